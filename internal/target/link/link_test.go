package link

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"fptload/fakes/model"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

func second(n int) time.Time { return time.Unix(int64(1000+n), 0) }

func TestACallIsLinkedOnlyWhenItsTurnIsCertain(t *testing.T) {
	l := newLedger()
	old := l.begin("r1", "t1", model.NewTurnMarker(), second(0))
	l.end(old, second(1))
	running := l.begin("r2", "t1", model.NewTurnMarker(), second(2))
	other := l.begin("r3", "t2", model.NewTurnMarker(), second(2))
	for name, c := range map[string]struct {
		latest, all []string
		want        *entry
	}{
		"its own marker":             {[]string{running.marker}, []string{other.marker, running.marker}, running},
		"history in one message":     {[]string{running.marker, old.marker}, nil, running},
		"a tool's result comes last": {nil, []string{old.marker, running.marker}, running},
		"after its turn":             {[]string{old.marker}, nil, old},
		"two running turns":          {[]string{running.marker, other.marker}, nil, nil},
		"another tester's marker":    {[]string{model.NewTurnMarker()}, nil, nil},
		"no marker":                  {nil, nil, nil},
	} {
		if got := l.owner(model.Call{Turns: c.latest, AllTurns: c.all, StartedAt: second(3)}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestTheLedgerStaysBounded(t *testing.T) {
	l := newLedger()
	long := l.begin("long", "long", model.NewTurnMarker(), second(0))
	for i := range 3 * keptTurns {
		id := fmt.Sprint(i)
		l.end(l.begin(id, id, model.NewTurnMarker(), second(0)), second(1))
	}
	if len(l.byMarker) != keptTurns+1 || len(l.byRun) != keptTurns+1 || len(l.byThread) != keptTurns+1 {
		t.Errorf("it keeps %d, %d and %d turns", len(l.byMarker), len(l.byRun), len(l.byThread))
	}
	if l.byMarker[long.marker] != long {
		t.Error("it forgot a turn that is still running")
	}
}

func TestOverheadCountsOverlapsOnce(t *testing.T) {
	var turn record.Linked
	for _, span := range [][2]int{{1, 4}, {2, 3}, {3, 5}, {8, 20}, {30, 31}} {
		call := model.Call{StartedAt: second(span[0]), EndedAt: second(span[1]), End: model.Finished}
		turn.Calls = append(turn.Calls, record.Call{Call: call})
	}
	v := &contract.Verdict{Time: second(0), Timings: contract.Timings{FirstText: contract.Span(10 * time.Second)}}
	if got, _ := turn.Overhead(v); got != 4*time.Second {
		t.Errorf("got %v, want 4s", got)
	}
}

// ask calls the model as an agent would, and returns its answer.
func ask(t *testing.T, root, input string) string {
	t.Helper()
	body := fmt.Sprintf(`{"model":"m","messages":[{"role":"user","content":%q}]}`, input)
	resp, err := http.Post(root+"/v1/chat/completions", "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	var reply struct {
		Choices []struct{ Message struct{ Content string } }
	}
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil {
		t.Fatal(err)
	}
	return reply.Choices[0].Message.Content
}

func TestTurnsOnAFakeModel(t *testing.T) {
	fake, err := model.New(model.Config{Speed: 1000, Token: "open-sesame"})
	if err != nil {
		t.Fatal(err)
	}
	defer fake.Close()
	server := httptest.NewServer(fake)
	defer server.Close()
	if _, err := Connect(t.Context(), server.URL, "wrong"); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("with a wrong token: %v", err)
	}
	m, err := Connect(t.Context(), server.URL, "open-sesame")
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	period, _ := m.StartPeriod(t.Context())

	// play lets the user hear a share of the answer, in pieces that split its markers.
	play := func(runID string, share float64) (*record.Linked, string) {
		req := contract.Request{RunID: runID, ThreadID: "t", Input: "Xin chào"}
		open := m.Begin(&req, Options{})
		answer := ask(t, server.URL, req.Input)
		for i := range int(share * float64(len(answer))) {
			open.Hear("m", []byte(answer[i:i+1]))
		}
		turn, err := open.End(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return turn, req.Input
	}
	ask(t, server.URL, "a call with no marker")
	whole, input := play("r1", 1)
	if len(whole.Calls) != 1 || !whole.Whole() {
		t.Errorf("%+v", whole)
	}
	half, sameInput := play("r1", 0.5)
	if len(half.Calls) != 1 || half.Calls[0].Words != record.SomeWords || half.Whole() || sameInput != input {
		t.Errorf("the same runId again, with input %q after %q: %+v", sameInput, input, half)
	}
	totals, _ := period.Totals(t.Context())
	if totals.Calls != 3 || m.Counts() != (Counts{Linked: 2, Unlinked: 1}) {
		t.Errorf("%+v, %+v", totals, m.Counts())
	}

	empty := contract.Request{RunID: "r2", ThreadID: "new"}
	resume := contract.Request{RunID: "r3", ThreadID: "t", Input: "A", Resume: &contract.Resume{}}
	if m.Begin(&empty, Options{}) != nil || m.Begin(&resume, Options{}) == nil || empty.Input != "" ||
		resume.Input != "A" {
		t.Errorf("inputs became %q and %q", empty.Input, resume.Input)
	}
}
