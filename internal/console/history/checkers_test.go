package history

import (
	"slices"
	"strings"
	"testing"

	"fptload/internal/record"
	"fptload/internal/run/result"
)

// A case wants "pass", "unknown", or else a failure that says these words.
type cases []struct {
	want    string
	history History
}

const lost = "timed_out DRIVER_LOST"

// unnamed is a start whose turn id never arrived.
var unnamed = Op{Kind: OpStart, Outcome: Maybe}

var checkers = map[string]cases{
	"blocks-ordered": {
		{"pass", story(start(1, 2), follow(0, 1, 2))},
		{"unknown", story(start(), read(Running, 1, 2))},
		{"block 2 came after block 3", story(start(1, 3, 2))},
		{"block 1 came after block 2", story(read(Running, 2, 1))},
		{`with the event id "17-0"`, story(start(1).with(func(op *Op) { op.Events[0].ID = "17-0" }))},
	},
	"blocks-once": {
		{"pass", story(start(1, 2), follow(2, 3), follow(1, 2, 3))},
		{"unknown", story(start(1, 2), follow(2))},
		{"block 2 was sent again", story(follow(2, 2, 3))},
		{"block 1 came twice", story(start(1, 2, 1))},
		{"block 2 came twice", story(read(Running, 1, 2, 2))},
	},
	"blocks-none-lost": {
		{"pass", story(start(1), follow(1, 2).maybe(), follow(2, 3).ends("done", ""), read(Succeeded, 1, 2, 3))},
		{"unknown", story(start(1, 2).ends("done", ""), read(Succeeded, 1, 2))},
		{"pass", story(start(10), follow(10, 20, 30), read(Succeeded, 10, 20, 30))},
		{"block 20 was skipped", story(follow(10, 30), read(Running, 10, 20, 30))},
		{"block 1 was skipped", story(start(1), read(Running, 2))},
		{"ended without block 3", story(follow(1, 2).ends("status", Succeeded), read(Succeeded, 1, 2, 3))},
		// T9: a finished turn may get its final status alone, but a running one may not.
		{"unknown", story(follow(1).ends("status", Succeeded), read(Succeeded, 1, 2))},
		{"ended without block 2", story(follow(1).ends("status", Succeeded).until(5000), read(Succeeded, 1, 2))},
		{"was refused", story(start(1), follow(1).refused(400))},
	},
	"blocks-match-storage": {
		{"pass", story(start(1), read(Succeeded, 1, 2))},
		{"unknown", story(start(1))},
		{`is stored as text "other"`, story(
			start(1), read(Running, 1).with(func(op *Op) { op.Stored.Blocks[0].Text = "other" }))},
		{"is stored as reasoning", story(read(Running, 1), read(Running, 1).kinds("reasoning"))},
	},
	"blocks-match-agent": {
		{"pass", story(read(Succeeded, 1, 2), agent("finished", 0, 1, 2))},
		{"unknown", story(
			read(Cancelled, 1).with(func(op *Op) { op.Stored.Blocks[0].Text = "wor" }),
			agent("cancelled", 0, 1, 2))},
		{"unknown", story(read(Succeeded, 1), agent("cancelled", 0, 1, 2)).withFaults()}, // a clean cut (S8)
		{"which is not stored", story(read(Succeeded, 1), agent("finished", 0, 1, 2))},
		{"never sent", story(read(Cancelled, 1, 2), agent("cancelled", 0, 1))},
		{`but the agent sent text "words 2"`, story(read(Succeeded, 1), agent("finished", 0, 2))},
	},
	"stored-before-sent": {
		{"pass", story(start(1), read(Running, 1))},
		{
			"unknown", story(read(Running).until(100), start(1), read(Succeeded, 1)),
		}, // the first read began before the block
		{"a later read did not have it", story(start(1, 2), read(lost, 1)).withFaults()},
		{"did not know it", story(start(), read("").refused(404))},
	},
	"streams-end": {
		{"pass", story(read(Succeeded, 1), follow(1).ends("status", Succeeded))},
		{"unknown", story(read(Succeeded, 1), follow(1).maybe()).withFaults()},
		{"unknown", story(follow(1).maybe(), read(Succeeded, 1), follow(0, 1))},
		{"no final event", story(read(Succeeded, 1), follow(1).maybe())},
	},
	"agent-ran-once": {
		{"pass", story(agent("finished", 0))},
		{"unknown", story(agent("", 0).refused(404))},
		{"sent one run 2 times", story(agent("finished", 0).with(func(op *Op) { op.Run.Requests = 2 }))},
	},
	"answered-once": {
		{"pass", story(answer(), answer().refused(409), paused(Succeeded).runs(2))},
		{"unknown", story(answer().maybe(), answer(), paused(Succeeded).runs(2))},
		{"2 answers were accepted", story(answer(), answer(), paused(Succeeded).runs(2))},
		{"3 runs were started", story(answer().maybe(), answer(), paused(Succeeded).runs(3))},
		{"no run followed", story(answer(), paused(Cancelled))},
	},
	"legal-states": {
		{"pass", story(paused(Awaiting), answer().maybe(), paused(Running), stop(""), paused(Cancelled))},
		{"pass", story(paused(Running).until(100), answer(), paused(Succeeded))}, // the answer overlaps the read
		{"unknown", story(read(Running))},
		{`"done" is not a state`, story(read("done"))},
		{`cancelled with the code "X"`, story(read("cancelled X"))},
		{"pass", story(read(TurnFailed))}, // an adapter need not give codes
		{"is not a pause", story(read(Awaiting, 1))},
		{"with no answer", story(answer().refused(409), paused(Running), answer())},
		{"still running after Stop", story(stop(""), read(Running))},
	},
	"end-state-stays": {
		{"pass", story(read(Running).until(100), start(1).ends("error", ""), read(lost, 1), read(lost, 1))},
		{"unknown", story(read(Succeeded, 1))},
		{"is running again", story(start().ends("done", ""), read(Running))},
		{"became succeeded", story(read(lost), read(Succeeded))},
		{"later had 2", story(read(Cancelled, 1), read(Cancelled, 1, 2))},
		{"a stream ended with done", story(start().ends("done", ""), read(Cancelled))},
	},
	"turn-outlives-browser": {
		{"pass", story(start(1), read(Running, 1), read(Succeeded, 1, 2))},
		{"unknown", story(start(1), read(Succeeded, 1, 2))}, // it may have ended before the browser left
		{"unknown", story(start(1), stop("").maybe(), read(Cancelled, 1))},
		{"nobody pressed Stop", story(start(1), read(Cancelled, 1))},
	},
	"live-turn-lives": {
		{"pass", story(start(1), follow(1, 2), read(Succeeded, 1, 2))},
		{"unknown", story(start(1), read(lost, 1).at(3100)).withFaults()},
		{"unknown", story(unnamed, read(lost).at(3100))},
		{"unknown", story(start(), read(Running).at(6900), read(lost, 1).at(7100))}, // the reaper needs no silence
		{"of silence", story(start(1), read(lost, 1).at(900)).withFaults()},
		{"of silence", story(unnamed, read(lost).at(900))},
		{"of silence", story(start(), read(Running).at(3000), read(lost, 1).at(3500)).withFaults()},
		{"a run with no faults", story(start(1), read(lost, 1).at(3100))},
	},
	"pause-waits": {
		{"pass", story(paused(Awaiting), paused(Awaiting).at(7100))},
		{"unknown", story(paused(Awaiting), paused(Awaiting).at(6900))},
		{"unknown", story(paused(Awaiting), answer().maybe(), paused(lost))},
		{"while it waited", story(paused(Awaiting), paused(lost)).withFaults()},
	},
	"deadlines-kept": {
		{"pass", story(read(Running), read(Running).at(9900), read("timed_out TURN_TIMEOUT"))},
		{"unknown", story(read(Running), read(Running).runs(2).at(9000), read(Running).runs(2).at(12_000))},
		{"unknown", story(read(Running), outage().at(20_000), read(Running).at(23_900))}, // the reaper was down too
		{"unknown", story(read(Running), read(Running).until(20_000), read(Running).at(20_100))},
		{"pass", story(start().endless(), read("failed TOO_LONG"))},
		{"unknown", story(paused(Awaiting), answer(), paused(Running).at(20_000))}, // a new run, with no runIds
		{"still going after 10.085s", story(read(Running), read(Running).at(10_100))},
		{"still going", story(read(Running), outage().at(20_000), read(Running).at(24_100))},
		{"still going", story(read(Running), outage().on(1).at(20_000), read(Running).at(20_100))},
	},
	"stop-keeps-text": {
		{"pass", story(stop("wor"), read(Cancelled, 1))},
		{"unknown", story(stop("words 1"), read(Cancelled, 1, 2))},
		{"unknown", story(stop("wor"), read(Cancelled)).withFaults()},
		{"is not stored", story(stop("wor"), read(Cancelled))},
		{"is not stored", story(stop("wor").with(func(op *Op) { op.Cursor = 1 }), read(Cancelled, 1))},
	},
	"stop-reaches-agent": {
		{"pass", story(stop(""), read(Cancelled), agent("running", 0), agent("cancelled", 0))},
		{"unknown", story(stop(""), read(Cancelled), agent("finished", 0))},
		{"unknown", story(stop(""), read(Cancelled), agent("running", 0).at(2100)).withFaults()},
		{"still working", story(stop(""), read(Cancelled), agent("running", 0).at(2100))},
	},
	"audit-per-call": {
		{"pass", story(read(Succeeded), rows(OpAudit, 1, 2), agent("finished", 2))},
		{"unknown", story(read(Cancelled), rows(OpAudit, 1), agent("cancelled", 2))},
		{"2 model calls left 1", story(read(Succeeded), rows(OpAudit, 1), agent("finished", 2))},
		{"1 model calls left 2", story(read(Cancelled), rows(OpAudit, 1, 2), agent("cancelled", 1))},
		{"two audit rows", story(read(Succeeded), rows(OpAudit, 1, 1))},
	},
	"trace-per-tool": {
		{"pass", story(read(Succeeded, 1, 2).kinds("tool_call"), rows(OpTrace, 1))},
		{"unknown", story(
			read(Succeeded, 1).kinds("tool_call").with(func(op *Op) { op.Stored.Blocks[0].Served = true }),
			rows(OpTrace))},
		{"1 tool calls left 0", story(read(Succeeded, 1).kinds("tool_call"), rows(OpTrace))},
		{"1 tool calls left 2", story(read(Succeeded, 1).kinds("tool_call"), rows(OpTrace, 1, 2))},
		{"two trace rows", story(read(Succeeded, 1, 2).kinds("tool_call", "tool_call"), rows(OpTrace, 1, 1))},
	},
	"rename-wins": {
		{"pass", story(title("first"), rename("mine"), title("mine"))},
		{"unknown", story(rename("mine").maybe(), title("first"))},
		{`"mine" became "model's"`, story(rename("mine"), title("model's"))},
	},
	"requests-succeed": {
		{"pass", story(start().twin(), start().refused(409).twin(), answer(), answer().refused(409),
			stop("").refused(409), read(Succeeded), rows(OpAudit).refused(404), follow(0).closed())},
		{"pass", story(start(), outage().until(12_000)).withPause(100, 11_000)},
		{"unknown", story(start().refused(404))},
		{"unknown", story(start(), read("").refused(401))},
		{"1 of 2 requests to read failed", story(read("").refused(503).maybe(), read(Succeeded))},
		{"requests to start failed", story(start(), start().refused(429))},
		{"requests to stop failed", story(stop("").refused(404), read(Running))},
		{"requests to answer failed", story(answer().refused(409), paused(Awaiting))},
	},
	"turns-end-well": {
		{"pass", story(start(), read(Succeeded), start().endless().second(), read("timed_out X").second())},
		{"pass", story(read("failed X", 1), finished("error", 1, 2))},
		{"unknown", story(read(Succeeded), read("failed X").second())},
		{"the agent finished well", story(read("failed X", 1), finished("success", 1, 2))},
		{"the agent gave up", story(read(Succeeded, 1), finished("error", 1, 2))},
		{"with no pause", story(read(Succeeded, 1), finished("interrupt", 1, 2))},
	},
	"deltas-match-block": {
		{"pass", story(start(1).typed(10, 7, FitStart), follow(0, 1).typed(20, 3, FitPart))},
		{"unknown", story(start(1).typed(10, 5, FitNot)).withFaults()},
		{"unknown", story(start(2).typed(10, 9, FitNot), read(Succeeded, 1, 2))}, // blocks-none-lost fails this
		{"are not its text", story(start(1).typed(10, 5, FitNot))},
		{"add up to 9 bytes", story(start(1).typed(10, 9, FitNot)).withFaults()},
		{"that no block holds", story(start(1).ends("done", "").with(func(op *Op) { op.Open = &Deltas{Bytes: 2} }))},
	},
	"one-final-event": {
		{"pass", story(start().ends("done", ""), follow(0).ends("error", "").then("error"))},
		{"unknown", story(start(1))},
		{"was followed by error", story(start().ends("done", "").then("error"))},
		{"was followed by delta", story(start().ends("error", "").then("delta"))},
	},
	"history-keeps-turns": {
		{"pass", story(listing(), start(), read(Succeeded), start().second(), listing("turn", "2"))},
		{"unknown", story(start(), read(Succeeded))},
		{"does not list", story(start(), listing())},
		{"twice", story(start(), listing("turn", "turn"))},
		{"lists 2 turns, and was given 1", story(start(), listing("turn", "2"))},
		{"before the older", story(start(), start().second(), listing("2", "turn"))},
	},
	"submitted-once": {
		{"pass", story(start().twin(), start().twin())},
		{"pass", story(start().refused(409).twin(), start().twin())},
		{"unknown", story(start().twin(), start().twin().second(), read(Succeeded), read(Running).second())},
		{"two turns", story(start().twin(), start().twin().second(), read(Running), read(Running).second())},
	},
	"chats-private": {
		{"pass", story(other(false), other(false).refused(404))},
		{"unknown", story(other(false).refused(401))},
		{"another user was shown", story(other(false).refused(404), other(true))},
	},
	"text-arrives-live": {
		{"pass", story(start(1).watched().until(600).typed(200, 7, FitStart), read(Succeeded, 1))},
		{"unknown", story(start(1).watched().until(600).typed(599, 7, FitStart), read(Succeeded, 1))},
		{"came all at once", story(start(1).watched().until(600).typed(599, 7, FitStart), read(Succeeded, 1),
			finished("success", 200, 590))},
		// A burst that was read slowly, a stream that is late but keeps its pace, and one that catches up.
		{"came all at once", story(start(1).watched().until(700).typed(600, 7, FitStart), read(Succeeded, 1),
			finished("success", 200, 590))},
		{"pass", story(start(1).watched().until(990).typed(600, 7, FitStart), read(Succeeded, 1),
			finished("success", 200, 590))},
		{"pass", story(start(1).watched().until(600).typed(500, 7, FitStart), read(Succeeded, 1),
			finished("success", 200, 590))},
		{"unknown", story(start(1).watched().until(600).typed(599, 7, FitStart), read(Succeeded, 1),
			finished("success", 200, 590)).withPause(100, 598)},
		{"only after a reconnection", story(start().watched().closed(), follow(0, 1), read(Succeeded, 1))},
		{"no final event", story(start(1).watched().until(600).typed(200, 7, FitStart).closed(), read(Succeeded, 1))},
		{"missing from the middle", story(start(1).watched().until(600).typed(200, 5, FitHoles), read(Succeeded, 1))},
	},
	"lag-bounded": {
		{"pass", story(start(1).until(2500), read(Succeeded, 1).at(2510), finished("success", 500, 600))},
		{"waited 2.4s for block 1", story(start(1).until(3000), read(Succeeded, 1), finished("success", 500, 600))},
		{"unknown", story(start(1).until(3000), read(Succeeded, 1), finished("success", 500, 600)).withPause(1, 2999)},
		{"for block 1", story(read(Running, 1), follow(0).until(3000))},
		{"for the final event", story(read(Succeeded, 1), follow(1).closed().until(3000))},
		{"for the first text", story(start(1).until(5000).typed(4000, 7, FitStart), read(Succeeded, 1).at(5010),
			finished("success", 500, 4900))},
	},
	"turns-read-back": {
		{"pass", story(start(), read(Succeeded))},
		{"unknown", story(start(), read(Running))},
		{"unknown", story()},
	},
}

func judge(h History, id string) (record.Check, []record.Violation) {
	checks, violations := h.Judge()
	return checks[slices.Index(CheckIDs(), id)], violations
}

func TestEachChecker(t *testing.T) {
	for _, id := range CheckIDs() {
		reached := map[record.Status]bool{}
		for i, c := range checkers[id] {
			got, _ := judge(c.history, id)
			reached[got.Status] = true
			if got.Status.String() != c.want && (got.Status != record.Fail || !strings.Contains(got.Detail, c.want)) {
				t.Errorf("%s, case %d: want %q, got %v: %s", id, i+1, c.want, got.Status, got.Detail)
			}
		}
		if !reached[record.Pass] || !reached[record.Unknown] || !reached[record.Fail] && id != readBackID {
			t.Errorf("%s needs a case that passes, one that fails and one that proves nothing", id)
		}
	}
}

func TestAFailureShowsTheShortestSlice(t *testing.T) {
	h := story(start(1, 2, 3), follow(3, 3, 4, 5, 6), read(Running, 1, 2, 3, 4, 5, 6))
	for _, op := range story(start(1), follow(0, 1), follow(1, 1), read(Running, 1)).Ops {
		op.Turn = "short\x1b[2J"
		op.Browser = 7
		h.Ops = append(h.Ops, op)
	}
	check, violations := judge(h, "blocks-once")
	named := strings.HasPrefix(check.Detail, "broken in 2 turns; in turn short")
	if !named || strings.Contains(check.Detail, "\x1b") || check.Rule == "" {
		t.Errorf("%+v", check)
	}
	if len(violations) != 1 || len(violations[0].Events) != 1 {
		t.Fatalf("%+v", violations)
	}
	if e := violations[0].Events[0]; e.Who != "browser 7" || e.What != "follow after 1: blocks 1, the browser left" {
		t.Errorf("%+v", e)
	}
}

func TestWhatARunLackedIsSkippedWithAdvice(t *testing.T) {
	h := story(start(1), read(Succeeded, 1), rows(OpAudit).refused(404))
	h.Setup = Setup{Actions: []Action{Watch}}
	for id, advice := range map[string]string{
		"blocks-once":    "the action drop",
		"agent-ran-once": "--agent",
		"pause-waits":    "--reader-window",
		"audit-per-call": "/audit",
	} {
		if got, _ := judge(h, id); got.Status != record.Skipped || !strings.Contains(got.Detail, advice) {
			t.Errorf("%+v", got)
		}
	}
}

func TestAGuaranteeThatNoTurnExercisedSaysWhatWouldHelp(t *testing.T) {
	oneBlock := []Op{start(), read(Running), follow(0, 1).ends("done", ""), read(Succeeded, 1)}
	twoBlocks := slices.Concat(oneBlock, []Op{read(Succeeded, 1, 2).second()})
	for name, c := range map[string]struct {
		ops       []Op
		fakeAgent bool
		advice    string
	}{
		"plain text":        {ops: oneBlock, advice: "each answer was one block"},
		"the fake agent":    {ops: oneBlock, fakeAgent: true, advice: "try a longer"},
		"one longer answer": {ops: twoBlocks, advice: "try a longer"},
		"no turn succeeded": {ops: []Op{start(), read(TurnFailed, 1)}, advice: "try a longer"},
		"no turn started":   {ops: []Op{start().refused(401)}, advice: "see turns-read-back"},
	} {
		h := story(c.ops...)
		h.Setup.Agent = c.fakeAgent
		for _, id := range []string{"blocks-none-lost", "stored-before-sent"} {
			if got, _ := judge(h, id); got.Status != record.Unknown || !strings.Contains(got.Detail, c.advice) {
				t.Errorf("%s: want unknown with %q, got %+v", name, c.advice, got)
			}
		}
	}
}

func TestATurnWithNoIdKeepsItsStart(t *testing.T) {
	turns := story(unnamed.on(1), read(lost, 1).at(4000)).Turns()
	want := Turn{
		ID:      "turn",
		Console: 1,
		Status:  TimedOut,
		Code:    "DRIVER_LOST",
		Runs:    1,
		Blocks:  1,
		Started: 10,
		Found:   4000,
		Ended:   4005,
	}
	if !slices.Equal(turns, []Turn{want}) {
		t.Errorf("%+v", turns)
	}
}

func TestWhatAnAdapterLeftOutIsNamed(t *testing.T) {
	h := story(start(1), read(Succeeded, 1), rename("named"), title("").with(func(op *Op) { op.Untitled = true }))
	h.Ops[1].Stored.RunIDs = nil
	h.Setup.Lacks = []string{"stop", NoPauseID, NoSecondUser}
	for id, name := range map[string]string{
		"stop-keeps-text": "stop", "answered-once": "pauseId", "chats-private": "user 1",
		"rename-wins": "title", "blocks-match-agent": "runIds",
	} {
		if got, _ := judge(h, id); got.Status != record.Skipped || !strings.Contains(got.Detail, name) {
			t.Errorf("%+v", got)
		}
	}
}

func TestAMistakeOfTheAdapterIsNoVerdictOnTheConsole(t *testing.T) {
	h := story(start(1, 1))
	h.Setup.Mistake = "mine.js:7: no such state"
	checks, violations := h.Judge()
	if record.Overall(checks) != record.Unknown || checks[0].Detail != h.Setup.Mistake || violations != nil {
		t.Errorf("%+v", checks)
	}
}

func TestTrendsAreWhatUsersFelt(t *testing.T) {
	run := result.New("verify", "")
	story(start(1).watched().until(650).typed(260, 7, FitStart), follow(0, 1).at(700).until(740),
		read(Succeeded, 1), finished("success", 200, 600)).Report(&run.Facts)
	for name, want := range map[string]float64{TrendAdmit: 1, TrendFirstText: 250, TrendLag: 50, TrendCatchUp: 40} {
		if m := run.Metrics[name]; m.Samples != 1 || m.Max != want {
			t.Errorf("%s has %d samples up to %v, want one of %v", name, m.Samples, m.Max, want)
		}
	}
}

func TestHowDeltasFitTheirBlock(t *testing.T) {
	at := func(offset int, text string) Stretch { return Stretch{offset, []byte(text)} }
	for _, c := range []struct {
		shown []Stretch
		want  Fit
	}{
		{[]Stretch{at(-1, "abc")}, FitStart},
		{[]Stretch{at(-1, "cd")}, FitPart},
		{[]Stretch{at(0, "a"), at(2, "cd")}, FitHoles},
		{[]Stretch{at(-1, "abcdd")}, FitNot},
		{[]Stretch{at(-1, "acd")}, FitNot},
		{[]Stretch{at(0, "ab"), at(1, "b")}, FitNot},
		{[]Stretch{at(9, "d")}, FitNot},
	} {
		if got := FitOf(c.shown, "abcd"); got != c.want {
			t.Errorf("%v is %s, want %s", c.shown, got, c.want)
		}
	}
}
