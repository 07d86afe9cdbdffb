package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"fptload/fakes/model/internal/quota"
)

// Generate is Gemini's generateContent and streamGenerateContent.
var Generate = &API{
	Name: "gemini", Provider: Google{}, Read: readGenerate,
	Whole: generateWhole, Open: generateOpen, Token: generateToken, Close: generateClose,
	Fail: func(a *Answer, _ int) string { return lastChunk(a, Google{}.Error(overloaded)) },
	refusals: refusals{
		noResult: "Each function call needs a function response in the next turn, and %.80s has none.",
		noCall:   "A function response must come immediately after its function call, and %.80s does not.",
		tooLong:  "The input token count (%d) exceeds the maximum number of tokens allowed (%d).",
	},
}

// Google is the provider of Gemini.
type Google struct{}

var googleErrors = map[int]string{
	401: "UNAUTHENTICATED",
	403: "PERMISSION_DENIED",
	404: "NOT_FOUND",
	429: "RESOURCE_EXHAUSTED",
	503: "UNAVAILABLE",
	504: "DEADLINE_EXCEEDED",
}

// Error implements Provider.
func (Google) Error(f Failure) string {
	other := "INVALID_ARGUMENT"
	if f.Status >= 500 {
		other = "INTERNAL"
	}
	details := ""
	if f.RetryAfter > 0 {
		details = fmt.Sprintf(`,"details":[{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%.0fs"}]`,
			f.RetryAfter.Seconds())
	}
	return fmt.Sprintf(`{"error":{"code":%d,"message":%s,"status":"%s"%s}}`,
		f.Status, quote(f.Message), cmp.Or(googleErrors[f.Status], other), details)
}

// Header implements Provider. Gemini has no headers for its quotas.
func (Google) Header(string, quota.State) http.Header { return http.Header{} }

type geminiContent struct {
	Role  string `json:"role"`
	Parts oneOrMany[struct {
		Text             string          `json:"text"`
		FunctionCall     *named          `json:"functionCall"`
		FunctionResponse json.RawMessage `json:"functionResponse"`
	}] `json:"parts"`
}

type generateRequest struct {
	SystemInstruction geminiContent            `json:"systemInstruction"`
	Contents          oneOrMany[geminiContent] `json:"contents"`
	Tools             oneOrMany[struct {
		FunctionDeclarations []struct {
			function
			JSONSchema json.RawMessage `json:"parametersJsonSchema"`
		} `json:"functionDeclarations"`
	}] `json:"tools"`
	ToolConfig struct {
		Calling struct {
			Mode    string   `json:"mode"`
			Allowed []string `json:"allowedFunctionNames"`
		} `json:"functionCallingConfig"`
	} `json:"toolConfig"`
	Config struct {
		MaxOutputTokens int             `json:"maxOutputTokens"`
		MimeType        string          `json:"responseMimeType"`
		Schema          json.RawMessage `json:"responseSchema"`
		JSONSchema      json.RawMessage `json:"responseJsonSchema"`
		Candidates      int             `json:"candidateCount"`
		Logprobs        bool            `json:"responseLogprobs"`
	} `json:"generationConfig"`
}

// oneOrMany is a list, or one item alone, which Google's APIs accept in a list's place.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(raw []byte) error {
	if raw[0] == '{' {
		*list = make([]T, 1)
		return decode(raw, &(*list)[0])
	}
	return decode(raw, (*[]T)(list))
}

// snakeCase matches the other spelling of the fields above, which Google accepts and LiteLLM sends.
// Without its underscores a name matches, because encoding/json ignores case.
var snakeCase = regexp.MustCompile(`"(system_instruction|function_(call|response|declarations|calling_config)|` +
	`(tool|generation)_config|allowed_function_names|max_output_tokens|parameters_json_schema|` +
	`candidate_count|response_(mime_type|schema|json_schema|logprobs))"\s*:`)

func readGenerate(target *url.URL, body []byte) (Request, error) {
	body = snakeCase.ReplaceAllFunc(body, func(name []byte) []byte {
		return []byte(strings.ReplaceAll(string(name), "_", ""))
	})
	var given generateRequest
	if err := decode(body, &given); err != nil {
		return Request{}, err
	}
	if len(given.Contents) == 0 {
		return Request{}, errors.New("contents is missing or empty")
	}
	if given.Config.Logprobs {
		return Request{}, notServed("responseLogprobs")
	}
	model, method, _ := strings.Cut(path.Base(target.Path), ":")
	calling := given.ToolConfig.Calling
	r := Request{
		Format: Format{
			Model:     model,
			Stream:    method == "streamGenerateContent",
			jsonArray: target.Query().Get("alt") != "sse",
			choices:   given.Config.Candidates,
		},
		Choice: Choice{
			None:     strings.EqualFold(calling.Mode, "none"),
			Required: strings.EqualFold(calling.Mode, "any"),
			Only:     calling.Allowed,
		},
		JSON:      given.Config.MimeType == "application/json",
		Label:     given.Config.MimeType == "text/x.enum",
		Schema:    firstGiven(given.Config.JSONSchema, given.Config.Schema),
		MaxTokens: given.Config.MaxOutputTokens,
	}
	r.SchemaName = titleOf(r.Schema)
	given.SystemInstruction.Role = "system"
	r.add(given.SystemInstruction.messages())
	for _, item := range given.Contents {
		r.add(item.messages())
	}
	for _, tool := range given.Tools {
		for _, declared := range tool.FunctionDeclarations {
			declared.Parameters = firstGiven(declared.JSONSchema, declared.Parameters)
			r.Tools = append(r.Tools, declared.tool())
		}
	}
	return r, nil
}

func (c geminiContent) messages() (message, results Message) {
	message.Role = roleOf(c.Role)
	var texts []string
	for _, p := range c.Parts {
		switch {
		case p.FunctionCall != nil:
			message.Calls = append(message.Calls, ToolCall{p.FunctionCall.Name, p.FunctionCall.Name})
		case firstGiven(p.FunctionResponse) != nil:
			var response named
			_ = decode(p.FunctionResponse, &response) // it is valid JSON, and with no name it answers no call
			results.Results = append(results.Results, response.Name)
			results.Text += string(p.FunctionResponse)
		default:
			texts = append(texts, p.Text)
		}
	}
	message.Text = strings.Join(texts, "\n")
	return message, results
}

// candidate returns a response with one part. Only the last response of an answer has a finishReason.
func candidate(a *Answer, part string, tokensOut int, last bool) string {
	finish := ""
	if last && a.AtLimit {
		finish = `"finishReason":"MAX_TOKENS",`
	} else if last {
		finish = `"finishReason":"STOP",`
	}
	candidates := a.eachChoice(func(i int) string {
		return fmt.Sprintf(`{"content":{"role":"model","parts":[%s]},%s"index":%d}`, part, finish, i)
	})
	return fmt.Sprintf(`{"candidates":[%s],`+
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d},`+
		`"modelVersion":%s,"responseId":"%s"}`,
		candidates, a.TokensIn, tokensOut, a.TokensIn+tokensOut, quote(a.Model), a.ID)
}

func textPart(text string) string { return `{"text":` + quote(text) + `}` }

func generateWhole(a *Answer) string {
	if a.Tool != "" {
		call := `{"functionCall":{"name":` + quote(a.Tool) + `,"args":` + a.text() + `}}`
		return candidate(a, call, len(a.Tokens), true)
	}
	return candidate(a, textPart(a.text()), len(a.Tokens), true)
}

func generateOpen(a *Answer) string {
	if a.jsonArray {
		return "["
	}
	return ""
}

func generateToken(a *Answer, i int) string {
	if a.Tool != "" {
		return "" // a tool call comes in one piece, at the end
	}
	chunk := candidate(a, textPart(a.Tokens[i]), i+1, false)
	if a.jsonArray {
		return chunk + ",\r\n"
	}
	return "data: " + chunk + "\r\n\r\n"
}

func generateClose(a *Answer) string {
	chunk := candidate(a, textPart(""), len(a.Tokens), true)
	if a.Tool != "" {
		chunk = generateWhole(a)
	}
	return lastChunk(a, chunk)
}

func lastChunk(a *Answer, chunk string) string {
	if a.jsonArray {
		return chunk + "]"
	}
	return "data: " + chunk + "\r\n\r\n"
}
