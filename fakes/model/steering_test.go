package model_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tiktoken-go/tokenizer/codec"

	"fptload/fakes/model"
)

const (
	orderSchema = `{"type":"object","required":["id","note"],"properties":{"id":{"type":"string"},` +
		`"note":{"type":"string"}}}`
	guardSchema = `{"title":"guard","type":"object","properties":{"ok":{"type":"boolean"},"kind":{"enum":["a"]}}}`
)

// A dialect is how one API writes the same requests.
type dialect struct {
	path string
	// request takes the system prompt, the list of messages, and further fields.
	request, user string
	// call and result are messages. guard and tools are fields, and limit takes a number.
	call, result, guard, tools, limit string
	atLimit, tooLong                  string
}

var dialects = []dialect{
	{
		path: chatPath, request: `{"model":"m","messages":[{"role":"system","content":%q},%s]%s}`,
		user:   `{"role":"user","content":%q}`,
		call:   `{"role":"assistant","tool_calls":[{"id":"c1","function":{"name":"orders","arguments":"{}"}}]}`,
		result: `{"role":"tool","tool_call_id":"c1","content":"ok"}`,
		guard:  `,"response_format":{"type":"json_schema","json_schema":{"name":"guard","schema":` + guardSchema + `}}`,
		tools:  `,"tools":[{"function":{"name":"orders","parameters":` + orderSchema + `}}]`,
		limit:  `,"max_tokens":%d`, atLimit: `"length"`, tooLong: `"context_length_exceeded"`,
	},
	{
		path: "/v1/responses", request: `{"model":"m","instructions":%q,"input":[%s]%s}`,
		user:   `{"role":"user","content":%q}`,
		call:   `{"type":"function_call","call_id":"c1","name":"orders","arguments":"{}"}`,
		result: `{"type":"function_call_output","call_id":"c1","output":"ok"}`,
		guard:  `,"text":{"format":{"type":"json_schema","name":"guard","schema":` + guardSchema + `}}`,
		tools:  `,"tools":[{"name":"orders","parameters":` + orderSchema + `}]`,
		limit:  `,"max_output_tokens":%d`, atLimit: `"max_output_tokens"`, tooLong: `"context_length_exceeded"`,
	},
	{
		path: "/v1/messages", request: `{"model":"m","system":%q,"messages":[%s]%s}`,
		user:   `{"role":"user","content":%q}`,
		call:   `{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"orders","input":{}}]}`,
		result: `{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"ok"}]}`,
		guard:  `,"output_config":{"format":{"type":"json_schema","schema":` + guardSchema + `}}`,
		tools:  `,"tools":[{"name":"orders","input_schema":` + orderSchema + `}]`,
		limit:  `,"max_tokens":%d`, atLimit: `"max_tokens"`, tooLong: "prompt is too long",
	},
	{
		path:    "/v1beta/models/m:generateContent",
		request: `{"systemInstruction":{"parts":{"text":%q}},"contents":[%s]%s}`,
		user:    `{"role":"user","parts":[{"text":%q}]}`,
		call:    `{"role":"model","parts":[{"functionCall":{"name":"orders"}}]}`,
		result:  `{"role":"user","parts":[{"functionResponse":{"name":"orders","response":{}}}]}`,
		guard:   `,"generationConfig":{"responseMimeType":"application/json","responseSchema":` + guardSchema + `}`,
		tools:   `,"tools":[{"functionDeclarations":[{"name":"orders","parameters":` + orderSchema + `}]}]`,
		limit:   `,"generationConfig":{"maxOutputTokens":%d}`,
		atLimit: `"MAX_TOKENS"`,
		tooLong: "exceeds the maximum",
	},
}

func (d dialect) says(text string) string { return fmt.Sprintf(d.user, text) }

// ask returns the status, and the body with no backslashes, so that JSON inside a string reads as it does outside.
func (d dialect) ask(s server, system, more string, messages ...string) (int, string) {
	got := s.post(d.path, fmt.Sprintf(d.request, system, strings.Join(messages, ","), more))
	return got.status, strings.ReplaceAll(got.body, `\`, "")
}

func TestRulesSteerEveryAPI(t *testing.T) {
	s := start(t, model.Config{Rules: []model.Rule{
		{When: model.When{Model: "other"}, Text: "never"},
		{When: model.When{Schema: "guard"}, JSON: []byte(`{"ok":true}`)},
		{When: model.When{System: "SAFE or"}, Text: "SAFE"},
		{When: model.When{Input: "đơn"}, Tool: "orders", Arguments: []byte(`{"id":"DH1"}`)},
		{When: model.When{Input: "đơn"}, Text: "Final: {answer}"},
	}})
	for _, d := range dialects {
		order := d.says("đơn của tôi " + model.NewTurnMarker())
		for want, request := range map[string][]string{
			`{"kind":"a","ok":true}`:   {"", d.guard, order},
			`"SAFE"`:                   {"Say SAFE or UNSAFE", "", order},
			`{"id":"DH1","note":"fptl`: {"", d.tools, order, d.call, d.result, order},
			`"Final: fpta`:             {"", d.tools, order, d.call, d.result},
		} {
			if _, body := d.ask(s, request[0], request[1], request[2:]...); !strings.Contains(body, want) {
				t.Errorf("%s: want %s in %s", d.path, want, body)
			}
		}
	}
	if used := control[model.Rules](s, http.MethodGet, "rules", "").Used; !slices.Equal(used, []int64{0, 4, 4, 4, 4}) {
		t.Errorf("the rules were used %v times", used)
	}
}

func TestItRefusesWhatProvidersRefuse(t *testing.T) {
	s := start(t, model.Config{ContextWindow: 1000})
	for _, d := range dialects {
		user := d.says("chào")
		for _, c := range []struct {
			name     string
			messages []string
			status   int
		}{
			{"a call and its result", []string{user, d.call, d.result, user}, 200},
			{"no result", []string{user, d.call, user}, 400},
			{"no result at the end", []string{user, d.call}, 400},
			{"no call", []string{user, d.result}, 400},
			{"near the window", []string{d.says(strings.Repeat("xin ", 950))}, 200},
		} {
			if status, body := d.ask(s, "", "", c.messages...); status != c.status {
				t.Errorf("%s, %s: %d %s", d.path, c.name, status, body)
			}
		}
		status, body := d.ask(s, "", "", d.says(strings.Repeat("xin ", 1100)))
		if status != 400 || !strings.Contains(body, d.tooLong) {
			t.Errorf("%s over the window: %d %s", d.path, status, body)
		}
	}
	image := `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"%s"}}]}]}`
	if got := s.post(chatPath, fmt.Sprintf(image, strings.Repeat("A", 1<<20))); got.status != 200 {
		t.Errorf("an image was counted as text: %s", got.body)
	}
}

func TestALimitCutsTextButNeitherMarkersNorJSON(t *testing.T) {
	s := start(t, model.Config{})
	for _, d := range dialects {
		_, body := d.ask(s, "", fmt.Sprintf(d.limit, 1), d.says(model.NewTurnMarker()))
		if !strings.Contains(body, d.atLimit) || len(model.CallMarkers(body)) != 2 || s.lastCall().TokensOut != 1 {
			t.Errorf("%s: %s", d.path, body)
		}
	}
	d := dialects[0]
	if _, body := d.ask(s, "", d.guard+`,"max_tokens":2`, d.says("a")); !strings.Contains(body, `false}`) ||
		strings.Contains(body, d.atLimit) || s.lastCall().TokensOut > 2 {
		t.Error(body)
	}
}

func TestACallThatHoldsOnlyAnEarlierOutputIsLinked(t *testing.T) {
	s := start(t, model.Config{Tools: []string{"orders"}})
	d, turn := dialects[0], model.NewTurnMarker()
	_, rewritten := d.ask(s, "", "", d.says(turn))
	_, argument := d.ask(s, "", d.tools, d.says(turn))
	numbers, _, _ := codec.NewCl100kBase().Encode(model.Marked(rewritten))
	asNumbers, _ := json.Marshal([][]uint{numbers})
	for path, body := range map[string]string{
		chatPath:         chat(model.Marked(rewritten), false),
		"/v1/messages":   chat(argument, false),
		"/v1/embeddings": `{"input":` + string(asNumbers) + `}`,
	} {
		s.post(path, body)
		if got := s.lastCall().Turns; !slices.Equal(got, []string{turn}) {
			t.Errorf("%s is linked to %v", path, got)
		}
	}
}

func TestWhatFrameworksAlsoAskFor(t *testing.T) {
	s := start(t, model.Config{Dimensions: 2})
	const messages = `"messages":[{"role":"user","content":"a"}]`
	for _, c := range []struct{ path, body, want string }{
		{chatPath, `{"n":3,` + messages + `}`, `{"index":2,"message"`},
		{chatPath, `{"logprobs":true,` + messages + `}`, `"logprobs":{"content":[{"token"`},
		{"/v1/moderations", `{"input":["a","b"]}`, `}},{"flagged":false`},
		{"/v1/conversations", `{}`, `"id":"conv_`},
		{"/v1/responses/input_tokens", `{"input":"a"}`, `"input_tokens":4`},
		{"/v1/responses", `{"conversation":"c","input":"BADEKOLIMU"}`, "BADEKOLIMU"},
		{"/v1/responses", `{"conversation":{"id":"c"},"input":"again"}`, "BADEKOLIMU"},
	} {
		if got := s.post(c.path, c.body); !strings.Contains(got.body, c.want) || !json.Valid([]byte(got.body)) {
			t.Errorf("%s %s: %.300s", c.path, c.body, got.body)
		}
	}
	for body, want := range map[string]int{`{"input":"a"}`: 2, `{"input":"a","dimensions":5}`: 5} {
		var got struct {
			Data []struct{ Embedding []float64 }
		}
		if json.Unmarshal([]byte(s.post("/v1/embeddings", body).body), &got) != nil ||
			len(got.Data[0].Embedding) != want {
			t.Errorf("%s: %v", body, got)
		}
	}
}

func TestALongerPromptIsAnsweredLater(t *testing.T) {
	s := start(t, model.Config{PrefillRate: 10_000})
	s.post(chatPath, chat(strings.Repeat("xin ", 2000), true))
	if call := s.lastCall(); call.FirstTokenAt.Sub(call.StartedAt).Milliseconds() < 200 {
		t.Errorf("%+v", call)
	}
}

func TestAFaultCanBeAimedAtOneStepOfOneTurn(t *testing.T) {
	s := start(t, model.Config{})
	d, turn := dialects[0], model.NewTurnMarker()
	control[model.Fault](s, http.MethodPost, "faults", `{"spec":"error","step":"query","skip":1,"turns":["`+turn+`"]}`)
	var got []int
	for _, call := range [][2]string{
		{"You are a query rewriter", turn}, {"Answer", turn}, {"You are a query rewriter", model.NewTurnMarker()},
		{"You are a query rewriter", turn},
	} {
		status, _ := d.ask(s, call[0], "", d.says(call[1]))
		got = append(got, status)
	}
	if !slices.Equal(got, []int{200, 200, 200, 503}) {
		t.Errorf("got %v", got)
	}
}

func TestAModelThatLoopsCallsOnlyAToolThatIsAllowed(t *testing.T) {
	d := dialects[0]
	for tool, want := range map[string]string{"orders": "orders", "other": ""} {
		s := start(t, model.Config{Tools: []string{tool}, Faults: []string{"tool-loop"}})
		d.ask(s, "", d.tools, d.says("a"), d.call, d.result)
		if got := s.lastCall().Tool; got != want {
			t.Errorf("with %s allowed, it called %q", tool, got)
		}
	}
}
