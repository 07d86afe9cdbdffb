package diagnose

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/testkit"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/contract"
)

const cutStart = "Tóm tắt hợp đồng"

func runWithCutPrompt(source string) *Earlier {
	verdict := &contract.Verdict{RunID: "NIGHT", Code: contract.TTFBTimeout}
	verdict.Timings.Total = contract.Span(time.Second)
	return &Earlier{record.Turns{{Verdict: verdict, Input: cutStart, InputCut: true, Source: source}}}
}

func setOf(inputs ...string) *prompts.Set {
	set := &prompts.Set{Name: "chats.txt"}
	for i, input := range inputs {
		set.Conversations = append(set.Conversations, []prompts.Prompt{{Input: input, Line: i + 1}})
	}
	return set
}

func TestACutPromptIsMadeWholeOnlyIfOneFits(t *testing.T) {
	for name, c := range map[string]struct {
		source string
		set    *prompts.Set
		want   string
	}{
		"one":              {"", setOf("hello", cutStart+" A", cutStart+" A"), cutStart + " A"},
		"none":             {"", setOf("hello", cutStart), cutStart},
		"two":              {"", setOf(cutStart+" A", cutStart+" B"), cutStart},
		"two, with a line": {"chats.txt:2", setOf(cutStart+" A", cutStart+" B"), cutStart + " B"},
	} {
		line := runWithCutPrompt(c.source).withWholeInputs(c.set).lines[0]
		if line.Input != c.want || line.InputCut != (c.want == cutStart) {
			t.Errorf("%s: got %q, cut %v", name, line.Input, line.InputCut)
		}
	}
}

func TestACutPromptIsNeverSent(t *testing.T) {
	testkit.Slow(t, "it waits for real timeouts")
	const whole = cutStart + " này"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request contract.Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.Input == cutStart {
			t.Errorf("the agent got %q, %v", request.Input, err)
		}
		if request.Input == whole {
			time.Sleep(1300 * time.Millisecond)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"Chào"}`, "\n\n")
		fmt.Fprint(w, `data: {"type":"RUN_FINISHED","outcome":{"type":"success"}}`, "\n\n")
	}))
	defer server.Close()
	for want, set := range map[Cause]*prompts.Set{Inconclusive: nil, SlowInput: setOf(whole, "a", "b", "c")} {
		d := probe(t.Context(), t, server.URL, Options{Earlier: runWithCutPrompt(""), Prompts: set}, 80)
		saysSo := strings.Contains(strings.Join(d.Evidence, " "), "could not be replayed")
		ticket := strings.Join(d.ticket("the agent"), " ")
		if d.Cause != want || saysSo != (set == nil) || !strings.Contains(ticket, "runId NIGHT") {
			t.Errorf("want %s, got %s: %q\n%s", want, d.Cause, d.Evidence, ticket)
		}
	}
}
