package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// Chat is OpenAI's chat completions.
var Chat = &API{
	Name: "chat", Provider: OpenAI{}, Read: readChat,
	Whole: chatWhole, Open: chatOpen, Token: chatToken, Close: chatClose,
	Fail: func(*Answer, int) string { return data(OpenAI{}.Error(overloaded)) },
	refusals: refusals{
		noResult: "An assistant message with 'tool_calls' must be followed by tool messages; none answers %.80s.",
		noCall:   "A message with role 'tool' must be a response to a message with 'tool_calls'; none has %.80s.",
		tooLong:  "This model's maximum context length is %[2]d tokens, and your messages have %[1]d tokens.",
		param:    "messages",
	},
}

type chatTool struct {
	Function function `json:"function"`
}

type chatCall struct {
	ID       string `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type chatRequest struct {
	Model    string `json:"model"`
	Messages []struct {
		Role       string     `json:"role"`
		Content    content    `json:"content"`
		ToolCalls  []chatCall `json:"tool_calls"`
		ToolCallID string     `json:"tool_call_id"`
	} `json:"messages"`
	Tools               []chatTool   `json:"tools"`
	ToolChoice          toolChoice   `json:"tool_choice"`
	ResponseFormat      outputFormat `json:"response_format"`
	MaxTokens           int          `json:"max_tokens"`
	MaxCompletionTokens int          `json:"max_completion_tokens"`
	N                   int          `json:"n"`
	Logprobs            bool         `json:"logprobs"`
	FunctionCall        named        `json:"function_call"`
	Stream              bool         `json:"stream"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

func readChat(_ *url.URL, body []byte) (Request, error) {
	var given chatRequest
	if err := decode(body, &given); err != nil {
		return Request{}, err
	}
	if len(given.Messages) == 0 {
		return Request{}, errors.New("messages is missing or empty")
	}
	if given.FunctionCall.Name != "" {
		return Request{}, notServed("function_call; use tools and tool_choice")
	}
	r := Request{
		Format: Format{
			Model: given.Model, Stream: given.Stream,
			usageChunk: given.StreamOptions.IncludeUsage, choices: given.N, logprobs: given.Logprobs,
		},
		Choice:    given.ToolChoice.Choice,
		MaxTokens: cmp.Or(given.MaxCompletionTokens, given.MaxTokens),
	}
	given.ResponseFormat.applyTo(&r)
	for _, m := range given.Messages {
		message := Message{Role: roleOf(m.Role), Text: m.Content.text()}
		for _, call := range m.ToolCalls {
			message.Calls = append(message.Calls, ToolCall{call.ID, call.Function.Name})
			message.Text += call.Function.Arguments
		}
		if m.Role == "tool" {
			message.Results = []string{m.ToolCallID}
		}
		r.Messages = append(r.Messages, message)
	}
	for _, tool := range given.Tools {
		if tool.Function.Name != "" {
			r.Tools = append(r.Tools, tool.Function.tool())
		}
	}
	return r, nil
}

func chatObject(a *Answer, kind, fields string) string {
	return fmt.Sprintf(`{"id":"chatcmpl-%s","object":"%s","created":%d,"model":%s,%s}`,
		a.ID, kind, a.Created, quote(a.Model), fields)
}

func chatUsage(a *Answer) string {
	return fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`,
		a.TokensIn, len(a.Tokens), a.TokensIn+len(a.Tokens))
}

func chatFinish(a *Answer) string {
	if a.Tool != "" {
		return `"tool_calls"`
	}
	if a.AtLimit {
		return `"length"`
	}
	return `"stop"`
}

// chatMessage returns the assistant's message with this text, or these arguments of its tool call.
func chatMessage(a *Answer, text string) string {
	if a.Tool == "" {
		return `{"role":"assistant","content":` + quote(text) + `,"refusal":null}`
	}
	index := ""
	if a.Stream {
		index = `"index":0,`
	}
	return fmt.Sprintf(`{"role":"assistant","content":null,"refusal":null,"tool_calls":`+
		`[{%s"id":"call_%s","type":"function","function":{"name":%s,"arguments":%s}}]}`,
		index, a.ID, quote(a.Tool), quote(text))
}

// chatLogprobs makes the model nearly sure of each token.
func chatLogprobs(a *Answer, tokens ...string) string {
	if !a.logprobs || a.Tool != "" {
		return "null"
	}
	var items []string
	for _, token := range tokens {
		item := `"token":` + quote(token) + `,"logprob":-0.01,"bytes":null`
		items = append(items, `{`+item+`,"top_logprobs":[{`+item+`}]}`)
	}
	return `{"content":[` + strings.Join(items, ",") + `],"refusal":null}`
}

func chatChoices(a *Answer, content, finish string, tokens ...string) string {
	rest := `,` + content + `,"logprobs":` + chatLogprobs(a, tokens...) + `,"finish_reason":` + finish + `}`
	return `"choices":[` + a.eachChoice(func(i int) string { return `{"index":` + strconv.Itoa(i) + rest }) + `]`
}

func chatWhole(a *Answer) string {
	choices := chatChoices(a, `"message":`+chatMessage(a, a.text()), chatFinish(a), a.Tokens...)
	return chatObject(a, "chat.completion", choices+","+chatUsage(a))
}

func chatChunk(a *Answer, delta, finish string, tokens ...string) string {
	return data(chatObject(a, "chat.completion.chunk", chatChoices(a, `"delta":`+delta, finish, tokens...)))
}

func chatOpen(a *Answer) string { return chatChunk(a, chatMessage(a, ""), "null") }

func chatToken(a *Answer, i int) string {
	token := quote(a.Tokens[i])
	if a.Tool != "" {
		return chatChunk(a, `{"tool_calls":[{"index":0,"function":{"arguments":`+token+`}}]}`, "null")
	}
	return chatChunk(a, `{"content":`+token+`}`, "null", a.Tokens[i])
}

func chatClose(a *Answer) string {
	end := chatChunk(a, "{}", chatFinish(a))
	if a.usageChunk {
		end += data(chatObject(a, "chat.completion.chunk", `"choices":[],`+chatUsage(a)))
	}
	return end + data("[DONE]")
}
