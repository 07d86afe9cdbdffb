package onboard

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"fptload/fakes/model"
	"fptload/internal/base/input"
	"fptload/internal/target"
	"fptload/internal/target/rules"
	"fptload/internal/wire/contract"
)

// asker calls the model with more fields in the request, and gives its text or its tool's arguments.
type asker func(system, more string) string

func asJSON(name, properties string) string {
	const format = `,"response_format":{"type":"json_schema","json_schema":{"name":%q,"schema":{"properties":{%s}}}}`
	return fmt.Sprintf(format, name, properties)
}

// learn runs an agent that says what answer gives, and counts its turns.
func learn(t *testing.T, answer func(asker) string) (*Learned, int64) {
	fake, err := model.New(model.Config{})
	if err != nil {
		t.Fatal(err)
	}
	modelServer := httptest.NewServer(fake)
	defer modelServer.Close()
	defer fake.Close()

	var turns atomic.Int64
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req contract.Request
		if json.NewDecoder(r.Body).Decode(&req) != nil {
			return
		}
		turns.Add(1)
		text, _ := json.Marshal(answer(func(system, more string) string {
			const format = `{"messages":[{"role":"system","content":%q},{"role":"user","content":%q}]%s}`
			return complete(r, modelServer.URL, fmt.Sprintf(format, system, req.Input, more))
		}))
		w.Header().Set("Content-Type", "text/event-stream")
		for _, frame := range []string{
			`"TEXT_MESSAGE_START","messageId":"m"`, `"TEXT_MESSAGE_CONTENT","messageId":"m","delta":` + string(text),
			`"TEXT_MESSAGE_END","messageId":"m"`, `"RUN_FINISHED","outcome":{"type":"success"}`,
		} {
			fmt.Fprintf(w, "data: {\"type\":%s}\n\n", frame)
		}
	}))
	defer agent.Close()

	var spec target.Spec
	spec.Client.URL = agent.URL
	spec.Model.URL = modelServer.URL
	learned, err := Learn(t.Context(), Config{Agent: spec, Prompt: "Đơn đâu?", Tell: func(string) {}})
	if err != nil {
		t.Fatal(err)
	}
	return learned, turns.Load()
}

// complete gives "stop" once the turn has been closed.
func complete(turn *http.Request, root, body string) string {
	request, _ := http.NewRequestWithContext(turn.Context(), http.MethodPost, root+"/chat/completions",
		strings.NewReader(body))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "stop"
	}
	defer response.Body.Close()
	var parsed struct {
		Choices []struct {
			Message struct {
				Content string
				Calls   []struct{ Function struct{ Arguments string } } `json:"tool_calls"`
			}
		}
	}
	if json.NewDecoder(response.Body).Decode(&parsed) != nil || len(parsed.Choices) == 0 {
		return "stop"
	}
	message := parsed.Choices[0].Message
	for _, call := range message.Calls {
		message.Content = call.Function.Arguments
	}
	return strings.ReplaceAll(message.Content, `": `, `":`)
}

const flag = `{"type":"boolean"}`

func TestInitFindsTheWay(t *testing.T) {
	const forced = `,"tool_choice":"required","tools":[{"function":{"name":"Route","parameters":` +
		`{"required":["to"],"properties":{"to":{"enum":["x","y","z","w"]}}}}}]`
	for want, answer := range map[string]func(asker) string{
		"": func(ask asker) string { return ask("", "") },
		`- when: {schema: "a"} json: {"q":{"two":true}} - when: {system: "Pick a way\\."} tool: "Route" ` +
			`arguments: {"to":"y"}`: func(ask asker) string {
			first := ask("", asJSON("a", `"one":`+flag+`,"q":{"properties":{"two":`+flag+`}}`))
			if first != `{"one":false,"q":{"two":true}}` || ask("Pick a way. 12:00", forced) != `{"to":"y"}` {
				return "no"
			}
			return ask("", "")
		},
		`- when: {schema: "both"} json: {"a":true,"b":true}`: func(ask asker) string {
			if ask("", asJSON("both", `"a":`+flag+`,"b":`+flag)) != `{"a":true,"b":true}` {
				return "no"
			}
			return ask("", "")
		},
		`- when: {schema: "boss"} json: {"next":"FINISH"}`: func(ask asker) string {
			for next := ""; next != "stop" && next != `{"next":"FINISH"}`; {
				next = ask("", asJSON("boss", `"next":{"enum":["work","FINISH"]}`))
			}
			return ask("", "")
		},
		`- when: {schema: "polite"} json: {"allowed":true}`: func(ask asker) string {
			verdict := ask("", asJSON("polite", `"allowed":`+flag+`,"message":{"type":"string"}`))
			if !strings.Contains(verdict, "true") {
				return verdict
			}
			return ask("", "")
		},
	} {
		learned, turns := learn(t, answer)
		got := strings.Join(strings.Fields(strings.Join(learned.RulesToAdd(), " ")), " ")
		if !learned.Answered || got != want || turns > 10 {
			t.Errorf("after %d turns: %s, want %s; %+v", turns, got, want, learned)
		}
		top, err := input.YAMLNode("f", learned.File(nil, target.Spec{}))
		if err == nil && want != "" {
			_, err = rules.Parse("f", top.Content[1])
		}
		if err != nil {
			t.Errorf("the file does not open: %v", err)
		}
	}
}

func TestInitShowsTheRuleThatItCannotGuess(t *testing.T) {
	learned, turns := learn(t, func(ask asker) string {
		ask("Reply with fine or abusive.", "")
		return "no"
	})
	rule := strings.Join(learned.RulesToAdd(), "\n")
	if learned.Answered || turns != 1 || !strings.Contains(learned.Why, "fine or abusive") ||
		!strings.Contains(rule, `system: "Reply with fine or abusive\\."`) || !strings.Contains(rule, "text:") {
		t.Errorf("after %d turns: %+v\n%s", turns, learned, rule)
	}
}

func TestInitStopsAfterTwentyTurns(t *testing.T) {
	learned, turns := learn(t, func(ask asker) string {
		ask("", asJSON("wide", `"a":{"enum":[1,2,3,4,5,6]},"b":{"enum":[1,2,3,4,5,6]}`))
		return "no"
	})
	if learned.Answered || turns != mostTurns || len(learned.Rules) > 0 {
		t.Errorf("after %d turns: %+v", turns, learned)
	}
}
