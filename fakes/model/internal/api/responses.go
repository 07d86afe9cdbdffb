package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// Responses is OpenAI's Responses API.
var Responses = &API{
	Name: "responses", Provider: OpenAI{}, Read: readResponses,
	Whole: responseDone, Open: responsesOpen, Token: responsesToken, Close: responsesClose,
	Fail: responsesFail,
	refusals: refusals{
		noResult: "No tool output found for function call %.80s.",
		noCall:   "No tool call found for function call output with call_id %.80s.",
		tooLong:  "Your input exceeds the context window of this model: %d tokens, of at most %d.",
		param:    "input", anyOrder: true,
	},
}

const responsePrefix = "resp_"

type responsesRequest struct {
	Model        string     `json:"model"`
	Instructions content    `json:"instructions"`
	Input        inputItems `json:"input"`
	Tools        []function `json:"tools"`
	ToolChoice   toolChoice `json:"tool_choice"`
	Text         struct {
		Format outputFormat `json:"format"`
	} `json:"text"`
	MaxOutputTokens    int       `json:"max_output_tokens"`
	PreviousResponseID string    `json:"previous_response_id"`
	Conversation       reference `json:"conversation"`
	TopLogprobs        int       `json:"top_logprobs"`
	Stream             bool      `json:"stream"`
}

// reference is an id, alone or in an object.
type reference struct {
	ID string `json:"id"`
}

func (r *reference) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		return json.Unmarshal(raw, &r.ID)
	}
	type object reference
	return decode(raw, (*object)(r))
}

type inputItem struct {
	Type      string  `json:"type"`
	Role      string  `json:"role"`
	Content   content `json:"content"`
	Name      string  `json:"name"`
	CallID    string  `json:"call_id"`
	Arguments string  `json:"arguments"`
	Output    content `json:"output"`
}

// inputItems is a list of items, or a string that stands for one message of the user.
type inputItems []inputItem

func (items *inputItems) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		*items = inputItems{{Role: "user"}}
		return json.Unmarshal(raw, &(*items)[0].Content)
	}
	return decode(raw, (*[]inputItem)(items))
}

func readResponses(_ *url.URL, body []byte) (Request, error) {
	var given responsesRequest
	if err := decode(body, &given); err != nil {
		return Request{}, err
	}
	if len(given.Input) == 0 && given.PreviousResponseID == "" {
		return Request{}, errors.New("input is missing or empty")
	}
	if given.TopLogprobs > 0 {
		return Request{}, notServed("top_logprobs on this API")
	}
	r := Request{
		Format:       Format{Model: given.Model, Stream: given.Stream},
		Messages:     []Message{{Role: System, Text: given.Instructions.text()}},
		Choice:       given.ToolChoice.Choice,
		MaxTokens:    given.MaxOutputTokens,
		Continues:    strings.TrimPrefix(given.PreviousResponseID, responsePrefix),
		Conversation: given.Conversation.ID,
	}
	given.Text.Format.applyTo(&r)
	for _, item := range given.Input {
		switch {
		case item.Type == "function_call":
			calls := []ToolCall{{item.CallID, item.Name}}
			r.Messages = append(r.Messages, Message{Role: Assistant, Text: item.Arguments, Calls: calls})
		case item.Type == "function_call_output":
			results := []string{item.CallID}
			r.Messages = append(r.Messages, Message{Role: ToolResult, Text: item.Output.text(), Results: results})
		case item.Type == "item_reference":
			r.Partial = true
		case item.Role != "":
			r.Messages = append(r.Messages, Message{Role: roleOf(item.Role), Text: item.Content.text()})
		}
	}
	for _, tool := range given.Tools {
		// The provider's own tools, such as web search, have no parameters.
		if tool.Name != "" && tool.Parameters != nil {
			r.Tools = append(r.Tools, tool.tool())
		}
	}
	return r, nil
}

// CallOf is the call of a tool that an answer makes, as a later request refers to it.
func CallOf(a *Answer) ToolCall { return ToolCall{"call_" + a.ID, a.Tool} }

func finalStatus(a *Answer) string {
	if a.AtLimit {
		return "incomplete"
	}
	return "completed"
}

func response(a *Answer, status, output, usage string) string {
	incomplete := "null"
	if status == "incomplete" {
		incomplete = `{"reason":"max_output_tokens"}`
	}
	return fmt.Sprintf(`{"id":"%s","object":"response","created_at":%d,"status":"%s","model":%s,"output":[%s],`+
		`"error":null,"incomplete_details":%s,"instructions":null,"metadata":{},"parallel_tool_calls":true,`+
		`"temperature":1,"top_p":1,"tool_choice":"auto","tools":[],"usage":%s}`,
		responsePrefix+a.ID, a.Created, status, quote(a.Model), output, incomplete, usage)
}

func responseDone(a *Answer) string {
	usage := fmt.Sprintf(`{"input_tokens":%d,"input_tokens_details":{"cached_tokens":0},`+
		`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`,
		a.TokensIn, len(a.Tokens), a.TokensIn+len(a.Tokens))
	return response(a, finalStatus(a), outputItem(a, true), usage)
}

func outputItem(a *Answer, done bool) string {
	status := "in_progress"
	var text, parts string
	if done {
		status = finalStatus(a)
		text = a.text()
		parts = outputText(text)
	}
	if a.Tool != "" {
		return fmt.Sprintf(
			`{"id":"fc_%s","type":"function_call","status":"%s","call_id":"call_%s","name":%s,"arguments":%s}`,
			a.ID, status, a.ID, quote(a.Tool), quote(text))
	}
	return fmt.Sprintf(`{"id":"msg_%s","type":"message","status":"%s","role":"assistant","content":[%s]}`,
		a.ID, status, parts)
}

func outputText(text string) string {
	return `{"type":"output_text","annotations":[],"logprobs":[],"text":` + quote(text) + `}`
}

// place returns the fields that say which item, and which part of it, an event belongs to.
func place(a *Answer) string {
	if a.Tool != "" {
		return `"item_id":"fc_` + a.ID + `","output_index":0`
	}
	return `"item_id":"msg_` + a.ID + `","output_index":0,"content_index":0`
}

// numbered collects events, and gives each the next sequence number.
type numbered struct {
	next int
	text string
}

func (n *numbered) add(name, fields string) {
	n.text += event("response."+name, fmt.Sprintf(`"sequence_number":%d,%s`, n.next, fields))
	n.next++
}

// fromToken returns a list of events that starts where the i-th token's event belongs.
func fromToken(a *Answer, i int) numbered {
	if a.Tool != "" {
		return numbered{next: 3 + i}
	}
	return numbered{next: 4 + i}
}

func responsesOpen(a *Answer) string {
	var events numbered
	started := `"response":` + response(a, "in_progress", "", "null")
	events.add("created", started)
	events.add("in_progress", started)
	events.add("output_item.added", `"output_index":0,"item":`+outputItem(a, false))
	if a.Tool == "" {
		events.add("content_part.added", place(a)+`,"part":`+outputText(""))
	}
	return events.text
}

func responsesToken(a *Answer, i int) string {
	events := fromToken(a, i)
	delta := place(a) + `,"delta":` + quote(a.Tokens[i])
	if a.Tool != "" {
		events.add("function_call_arguments.delta", delta)
	} else {
		events.add("output_text.delta", delta+`,"logprobs":[]`)
	}
	return events.text
}

func responsesClose(a *Answer) string {
	events := fromToken(a, len(a.Tokens))
	if a.Tool != "" {
		events.add("function_call_arguments.done", place(a)+`,"name":`+quote(a.Tool)+`,"arguments":`+quote(a.text()))
	} else {
		events.add("output_text.done", place(a)+`,"logprobs":[],"text":`+quote(a.text()))
		events.add("content_part.done", place(a)+`,"part":`+outputText(a.text()))
	}
	events.add("output_item.done", `"output_index":0,"item":`+outputItem(a, true))
	events.add(finalStatus(a), `"response":`+responseDone(a))
	return events.text
}

func responsesFail(a *Answer, i int) string {
	const format = `"sequence_number":%d,"code":"server_error","message":%s,"param":null`
	return event("error", fmt.Sprintf(format, fromToken(a, i).next, quote(overloaded.Message)))
}
