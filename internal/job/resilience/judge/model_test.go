package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"fptload/fakes/model"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/wire/contract"
)

const faultID = 7

func ms(n int) time.Time { return time.Unix(1000, 0).Add(time.Duration(n) * time.Millisecond) }

// textCall is a whole answer, from and to so many milliseconds. Its markers are name and name+"-end".
func textCall(name string, from, to int) model.Call {
	return model.Call{
		API: "chat", StartedAt: ms(from), EndedAt: ms(to), Status: 200, End: model.Finished, TokensOut: 100,
		Marker: name, EndMarker: name + "-end", Said: name + " " + name + "-end",
	}
}

func toolCall(from, to int) model.Call {
	c := textCall("", from, to)
	c.EndMarker = ""
	c.Tool = "lookup"
	return c
}

func faulted(c model.Call, fault string, end model.End, tokens int) model.Call {
	c.Fault = fault
	c.FaultID = faultID
	c.End = end
	c.TokensOut = tokens
	return c
}

// refusedCall got status at once. Calls with the same request are retries of each other.
func refusedCall(status, at int, request string) model.Call {
	c := model.Call{
		API: "chat", StartedAt: ms(at), EndedAt: ms(at), Status: status, End: model.Finished,
		Fault: "error", FaultID: faultID, Digest: request,
	}
	if status == 429 {
		c.Fault = experiment.RateLimit
		c.RetryAfter = 2
	}
	return c
}

// modelTurn lasts a second, and its answer holds the words in heard.
func modelTurn(outcome contract.Outcome, heard string, calls ...model.Call) *record.Turn {
	t := &record.Turn{
		Verdict: &contract.Verdict{Outcome: outcome, RunID: "R", ThreadID: "T", Time: ms(0), Answer: heard},
		Model:   &record.Linked{Heard: strings.Fields(heard), Shown: []string{heard}},
		Request: new(contract.Request),
	}
	t.Timings.Total = contract.Span(time.Second)
	for i, c := range calls {
		c.ID = uint64(i + 1)
		t.Model.Calls = append(t.Model.Calls, record.Call{Call: c, Words: t.Model.WordsOf(c)})
	}
	return t
}

func wantChecks(t *testing.T, name string, want string, checks ...record.Check) {
	t.Helper()
	run := result.New("", "")
	run.Own = checks
	verdict.Decide(run)
	why, _ := run.Decisive()
	if got := fmt.Sprint(why.Status, ": ", why.Detail); !regexp.MustCompile("^" + want).MatchString(got) {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func TestStop(t *testing.T) {
	for name, c := range map[string]struct {
		calls []model.Call
		want  string
	}{
		"closes its call":      {[]model.Call{textCall("a", 10, 1020)}, "pass.*over 20ms"},
		"lets it run":          {[]model.Call{textCall("a", 10, 10_800)}, "fail.*Stop at 1s; .* open for 9.8s more"},
		"makes a call after":   {[]model.Call{textCall("a", 5000, 6000)}, "fail.*then called the model"},
		"never reached a call": {nil, "unknown"},
	} {
		stopped := modelTurn(contract.Cancelled, "", c.calls...)
		wave := Wave{NeedsCall: true, Seen: ms(20_000), Turns: []*record.Turn{stopped}}
		wantChecks(t, name, c.want, Stop(wave, record.StopGrace))
	}
	for after, want := range map[int]string{20: "pass", 17: "pass", 10: "fail.*20 model calls .* 10 after"} {
		wantChecks(t, "capacity", want, Capacity([]Wave{{PeakOpen: 20}, {PeakOpen: after}}))
	}
}

func TestEveryStoppedTurnMustEnd(t *testing.T) {
	for name, c := range map[string]struct {
		late, closed, queued int
		want                 record.Status
	}{
		"all end":                   {0, 20, 20, record.Pass},
		"one in five":               {8, 32, 0, record.Fail},
		"one of many":               {1, 19, 20, record.Fail},
		"one worker of four":        {10, 30, 0, record.Fail},
		"every call of a few slots": {4, 0, 36, record.Fail},
	} {
		turns := slices.Concat(
			slices.Repeat([]*record.Turn{modelTurn(contract.Cancelled, "", textCall("a", 10, 9000))}, c.late),
			slices.Repeat([]*record.Turn{modelTurn(contract.Cancelled, "", textCall("a", 10, 1010))}, c.closed),
			slices.Repeat([]*record.Turn{modelTurn(contract.Cancelled, "")}, c.queued))
		got := Stop(Wave{Seen: ms(20_000), Turns: turns}, record.StopGrace)
		if got.Status != c.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAFewCancellationsMayBeLostBeforeACall(t *testing.T) {
	for late, want := range map[int]string{2: "pass.*2 of 40", 8: "fail.*8 of 40"} {
		turns := slices.Concat(
			slices.Repeat([]*record.Turn{modelTurn(contract.Cancelled, "", textCall("a", 1010, 9000))}, late),
			slices.Repeat([]*record.Turn{modelTurn(contract.Cancelled, "")}, 40-late))
		wantChecks(t, "at the start", want, Stop(Wave{Seen: ms(20_000), Turns: turns}, record.StopGrace))
	}
}

func TestRepeatRun(t *testing.T) {
	first := modelTurn(contract.Success, "a", textCall("a", 0, 9))
	replayed := Repeat{first, modelTurn(contract.Success, "a")}
	besideACall := Repeat{first, modelTurn(contract.Success, "a", textCall("title", 0, 9))}
	rerun := Repeat{first, modelTurn(contract.Success, "c", textCall("c", 0, 9))}
	for name, c := range map[string]struct {
		repeats []Repeat
		want    string
	}{
		"replays":                 {[]Repeat{replayed, replayed}, "pass"},
		"one late title":          {[]Repeat{replayed, besideACall}, "pass"},
		"always calls":            {[]Repeat{besideACall, besideACall}, "fail: 2 of 2"},
		"one worker of two knows": {[]Repeat{replayed, rerun}, "fail: 1 of 2"},
		"refuses":                 {[]Repeat{{first, modelTurn(contract.AgentError, "")}}, "fail.*old result"},
		"nothing finished":        {nil, "unknown"},
	} {
		wantChecks(t, name, c.want, RepeatRun(c.repeats))
	}
}

func TestIsolation(t *testing.T) {
	user := func(name, heard, api string, sent ...string) *record.Turn {
		before := textCall("before-"+name, 0, 1)
		before.API = api
		before.AllTurns = sent
		turn := modelTurn(contract.Success, heard, before, textCall(name, 1, 9))
		turn.ThreadID = name
		turn.Model.Marker = "from-" + name
		return turn
	}
	a := user("a", "a a-end", "chat", "from-a")
	for name, c := range map[string]struct {
		other *record.Turn
		want  string
	}{
		"apart":                {user("c", "c c-end", "chat", "from-c"), "pass"},
		"mixes words":          {user("c", "c a c-end", "chat", "from-c"), "fail.*thread c got words .* thread a"},
		"takes the last word":  {user("c", "c a-end c-end", "chat", "from-c"), "fail.*got words"},
		"mixes history":        {user("c", "c c-end", "chat", "from-a", "from-c"), "fail.*input of 2 threads"},
		"batches embeddings":   {user("c", "c c-end", "embeddings", "from-a", "from-c"), "pass"},
		"serves one user":      {modelTurn(contract.Cancelled, ""), "unknown"},
		"fails beside another": {modelTurn(contract.AgentError, ""), "fail.*1 of 2 turns at the same time"},
	} {
		both := record.Turns{a, c.other}
		wantChecks(t, name, c.want, Isolation(both, CallsOf(both), false)...)
	}
}
