package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"fptload/fakes/model/internal/quota"
)

// Messages is Anthropic's Messages API.
var Messages = &API{
	Name: "anthropic", Provider: Anthropic{}, Read: readMessages,
	Whole: messagesWhole, Open: messagesOpen, Token: messagesToken, Close: messagesClose,
	Fail: func(*Answer, int) string {
		return event("error", `"error":{"type":"overloaded_error","message":"Overloaded"}`)
	},
	refusals: refusals{
		noResult: "messages: `tool_use` ids were found without `tool_result` blocks immediately after: %.80s",
		noCall:   "messages: unexpected `tool_use_id` found in `tool_result` blocks: %.80s",
		tooLong:  "prompt is too long: %d tokens > %d maximum",
	},
}

// Anthropic is the provider of Messages.
type Anthropic struct{}

var anthropicErrors = map[int]string{
	401: "authentication_error",
	402: "billing_error",
	403: "permission_error",
	404: "not_found_error",
	413: "request_too_large",
	429: "rate_limit_error",
	504: "timeout_error",
	529: "overloaded_error",
}

// Error implements Provider.
func (Anthropic) Error(f Failure) string {
	other := "invalid_request_error"
	if f.Status >= 500 {
		other = "api_error"
	}
	return fmt.Sprintf(`{"type":"error","error":{"type":"%s","message":%s}}`,
		cmp.Or(anthropicErrors[f.Status], other), quote(f.Message))
}

// Header implements Provider.
func (Anthropic) Header(id string, state quota.State) http.Header {
	h := http.Header{"Request-Id": {"req_" + id}}
	for name, meter := range state.Meters() {
		prefix := "Anthropic-Ratelimit-" + name
		h.Set(prefix+"-Limit", strconv.Itoa(meter.Limit))
		h.Set(prefix+"-Remaining", strconv.Itoa(meter.Remaining))
		h.Set(prefix+"-Reset", time.Now().Add(meter.Reset).UTC().Format(time.RFC3339))
	}
	return h
}

type messagesRequest struct {
	Model    string  `json:"model"`
	System   content `json:"system"`
	Messages []struct {
		Role    string  `json:"role"`
		Content content `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"input_schema"`
	} `json:"tools"`
	ToolChoice   toolChoice   `json:"tool_choice"`
	OutputFormat outputFormat `json:"output_format"` // the older place of OutputConfig.Format
	OutputConfig struct {
		Format outputFormat `json:"format"`
	} `json:"output_config"`
	MaxTokens int  `json:"max_tokens"`
	Stream    bool `json:"stream"`
}

func readMessages(_ *url.URL, body []byte) (Request, error) {
	var given messagesRequest
	if err := decode(body, &given); err != nil {
		return Request{}, err
	}
	if len(given.Messages) == 0 {
		return Request{}, errors.New("messages is missing or empty")
	}
	r := Request{
		Format:    Format{Model: given.Model, Stream: given.Stream},
		Messages:  []Message{{Role: System, Text: given.System.text()}},
		Choice:    given.ToolChoice.Choice,
		MaxTokens: given.MaxTokens,
	}
	given.OutputFormat.applyTo(&r)
	given.OutputConfig.Format.applyTo(&r)
	for _, m := range given.Messages {
		message := Message{Role: roleOf(m.Role), Text: m.Content.text()}
		var results Message
		for _, block := range m.Content {
			switch block.Type {
			case "tool_use":
				message.Calls = append(message.Calls, ToolCall{block.ID, block.Name})
				message.Text += string(block.Input)
			case "tool_result":
				results.Results = append(results.Results, block.ToolUseID)
				results.Text += "\n" + block.Content.text()
			}
		}
		r.add(message, results)
	}
	for _, tool := range given.Tools {
		// The provider's own tools, such as web search, have no schema.
		if tool.InputSchema != nil {
			r.Tools = append(r.Tools, Tool{tool.Name, tool.Description, tool.InputSchema})
		}
	}
	return r, nil
}

func anthropicMessage(a *Answer, blocks, stopReason string, tokensOut int) string {
	return fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":%s,"content":[%s],`+
		`"stop_reason":%s,"stop_sequence":null,"usage":{"input_tokens":%d,"cache_creation_input_tokens":0,`+
		`"cache_read_input_tokens":0,"output_tokens":%d}}`,
		a.ID, quote(a.Model), blocks, stopReason, a.TokensIn, tokensOut)
}

// contentBlock returns a block with this text, or these arguments of the tool call.
func contentBlock(a *Answer, text string) string {
	if a.Tool != "" {
		return fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%s,"input":%s}`,
			a.ID, quote(a.Tool), cmp.Or(text, "{}"))
	}
	return `{"type":"text","text":` + quote(text) + `}`
}

func stopReason(a *Answer) string {
	if a.Tool != "" {
		return `"tool_use"`
	}
	if a.AtLimit {
		return `"max_tokens"`
	}
	return `"end_turn"`
}

func messagesWhole(a *Answer) string {
	if len(a.Tokens) == 0 {
		return anthropicMessage(a, "", stopReason(a), 0)
	}
	return anthropicMessage(a, contentBlock(a, a.text()), stopReason(a), len(a.Tokens))
}

func messagesOpen(a *Answer) string {
	start := event("message_start", `"message":`+anthropicMessage(a, "", "null", 0))
	if len(a.Tokens) == 0 {
		return start
	}
	return start + event("content_block_start", `"index":0,"content_block":`+contentBlock(a, "")) + event("ping", "")
}

func messagesToken(a *Answer, i int) string {
	delta := `{"type":"text_delta","text":`
	if a.Tool != "" {
		delta = `{"type":"input_json_delta","partial_json":`
	}
	return event("content_block_delta", `"index":0,"delta":`+delta+quote(a.Tokens[i])+`}`)
}

func messagesClose(a *Answer) string {
	delta := fmt.Sprintf(`"delta":{"stop_reason":%s,"stop_sequence":null},"usage":{"output_tokens":%d}`,
		stopReason(a), len(a.Tokens))
	end := event("message_delta", delta) + event("message_stop", "")
	if len(a.Tokens) == 0 {
		return end
	}
	return event("content_block_stop", `"index":0`) + end
}
