package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"fptload/internal/result"
	"fptload/internal/target/link"
	"fptload/internal/wire/contract"
)

// A Wave is many turns that were sent at once, and stopped at the same stage.
type Wave struct {
	// Stage says when they were stopped, as in "mid-answer".
	Stage string
	// NeedsCall says that the stage is reached only with a model call open.
	NeedsCall bool
	Turns     []ModelTurn
	// PeakOpen is the most calls that were seen open at once.
	PeakOpen int
	// Seen is when the turns' calls were last read.
	Seen time.Time
}

// stopped are the turns whose connection we closed.
func (w Wave) stopped() []ModelTurn {
	return filter(w.Turns, func(t ModelTurn) bool { return t.Outcome == contract.Cancelled || t.Code.Timeout() })
}

// Stop checks that the agent closed its model calls when the Console closed their turns (E6).
func (m *Model) Stop(w Wave) result.Check {
	check := result.Check{ID: "stop: " + w.Stage, Rule: "E6", RuleMeaning: "a closed connection cancels the turn"}
	stopped := w.stopped()
	if len(stopped) == 0 {
		return unknown(check, "every turn ended before it could be stopped", "")
	}
	overrun := func(t ModelTurn) time.Duration { return t.OpenAfter(t.end(), w.Seen) }
	byOverrun := func(a, b ModelTurn) int { return cmp.Compare(overrun(a), overrun(b)) }
	late := filter(stopped, func(t ModelTurn) bool { return overrun(t) > m.StopGrace })
	inCall := filter(stopped, func(t ModelTurn) bool { return t.OpenAt(t.end()) })
	lateInCall := filter(late, func(t ModelTurn) bool { return t.OpenAt(t.end()) })
	if len(late) == 0 && w.NeedsCall && len(inCall) == 0 {
		return unknown(check, "no model call was open when a turn was stopped", "")
	}
	if len(late) == 0 {
		check.Headline = w.NeedsCall
		return pass(check, "%s stopped, %d of them in a model call; no call stayed open for over %v more",
			countTurns(len(stopped)), len(inCall), contract.Span(overrun(slices.MaxFunc(stopped, byOverrun))))
	}

	t := slices.MaxFunc(late, byOverrun)
	evidence := "the agent then called the model, and that call was open %v later"
	if len(lateInCall) > 0 {
		t = slices.MaxFunc(lateInCall, byOverrun)
		evidence = "the model call stayed open for %v more"
	}
	check.Fix = link.StopFix
	check = fail(check, "%d of %s went on after Stop: run %s: Stop at %v; %s", len(late), countTurns(len(stopped)),
		t.RunID, t.Timings.Total, fmt.Sprintf(evidence, contract.Span(overrun(t))))
	// An agent that ignores Stop does so in every turn that it can. A few turns among many are a race,
	// such as a cancellation that is lost while a call connects, and would fail a sound agent at random.
	if 5*len(late) <= len(stopped) && 2*len(lateInCall) <= len(inCall) {
		check.Status = result.Pass
		check.Warning = true
	}
	return check
}

// Capacity checks that the last wave reached the model as the first did. A quarter fewer calls
// still pass, because an agent with several workers does not share its turns out evenly.
func Capacity(waves []Wave) result.Check {
	check := result.Check{ID: "capacity"}
	before := waves[0].PeakOpen
	after := waves[len(waves)-1].PeakOpen
	stops := 0
	for _, w := range waves[:len(waves)-1] {
		stops += len(w.stopped())
	}
	detail := fmt.Sprintf("the agent had %s open at once before %d Stops, and %d after them",
		countCalls(before), stops, after)
	switch {
	case before == 0:
		return unknown(check, "no turn reached the model before the Stops", "")
	case 4*after < 3*before:
		check.Fix = "a stopped turn keeps its place in a pool or semaphore; free it in a finally block"
		return fail(check, "%s", detail)
	}
	return pass(check, "%s", detail)
}

// A Repeat is a finished turn, and the same request again.
type Repeat struct{ First, Again ModelTurn }

// RepeatRun checks that a finished runId got its old answer, and called no model (Q5).
func RepeatRun(repeats []Repeat) result.Check {
	check := result.Check{
		ID: "repeat", Headline: true, Rule: "Q5", RuleMeaning: "a finished runId gets its stored result",
		Fix: "store each finished run's frames under its runId, in a store that all workers share, " +
			"and send them again before calling the model or any tool",
	}
	repeats = filter(repeats, func(r Repeat) bool { return r.First.Good() && r.First.Asked() && r.Again.Counts() })
	called := filter(repeats, func(r Repeat) bool { return len(r.Again.Calls) > 0 })
	changed := func(r Repeat) bool { return !r.Again.Good() || r.Again.Answer != r.First.Answer }
	// One call beside an unchanged answer may be late work of the first turn, such as making a title.
	reran := len(called) == len(repeats) || slices.ContainsFunc(called, changed)
	wrong := filter(repeats, changed)
	switch {
	case len(repeats) == 0:
		return unknown(result.Check{ID: check.ID}, "no turn finished with a model call, so none could be repeated", "")
	case reran:
		again := called[0].Again
		in, out := again.Tokens()
		return fail(check, "%d of %d finished runIds called the model again: run %s made %s, for %d tokens",
			len(called), len(repeats), again.RunID, countCalls(len(again.Calls)), in+out)
	case len(wrong) > 0 && !wrong[0].Again.Good():
		return fail(check, "a finished runId did not get its old result: %v", wrong[0].Again)
	case len(wrong) > 0:
		return fail(check, "run %s first got %s, and then %s",
			wrong[0].Again.RunID, quote(wrong[0].First.Answer), quote(wrong[0].Again.Answer))
	}
	check.Fix = ""
	check.Warning = len(called) > 0
	return pass(check, "%d finished runIds got their old answer, and %d of them called the model",
		len(repeats), len(called))
}

// Isolation judges the turns of several threads that ran at the same time (Q4).
func (m *Model) Isolation(turns []ModelTurn) []result.Check {
	answered := map[string]bool{}
	for _, t := range filter(turns, m.Answered) {
		answered[t.ThreadID] = true
	}
	checks := []result.Check{m.ownWords(turns), m.ownThread(turns)}
	bad := filter(turns, func(t ModelTurn) bool { return t.Counts() && !t.Good() })
	for i, c := range checks {
		switch {
		case c.Status != result.Pass:
		case len(answered) < 2:
			checks[i] = unknown(c, "fewer than two users got an answer", "lower load.vus")
		case len(bad) > 0:
			checks[i].Warning = true
			checks[i].Detail += fmt.Sprintf("; but %d went wrong: %v", len(bad), bad[0])
		}
	}
	return checks
}

// ownWords checks that no user got the words of a call that another thread made.
func (m *Model) ownWords(turns []ModelTurn) result.Check {
	check := result.Check{ID: "own-words", Headline: true}
	var leaks []string
	for _, t := range turns {
		heardBy := func(c link.Call) bool {
			return t.WordsOf(c.Call) != link.NoWords || slices.Contains(t.Heard, c.EndMarker)
		}
		at := slices.IndexFunc(turns, func(other ModelTurn) bool {
			return other.ThreadID != t.ThreadID && slices.ContainsFunc(other.Calls, heardBy)
		})
		if at >= 0 {
			const format = "run %s of thread %s got words that the model wrote for run %s of thread %s"
			leaks = append(leaks, fmt.Sprintf(format, t.RunID, t.ThreadID, turns[at].RunID, turns[at].ThreadID))
		}
	}
	traced := filter(turns, func(t ModelTurn) bool {
		return slices.ContainsFunc(t.Calls, func(c link.Call) bool { return c.Words != link.NoWords })
	})
	switch {
	case len(leaks) > 0:
		check.Fix = "keep a turn's text in a variable of that turn, never in one that requests share"
		return fail(check, "%d of %s held another user's words: %s", len(leaks), countTurns(len(turns)), leaks[0])
	case m.Upstream:
		check.Status = result.Skipped
		check.Detail = "a real model's words cannot be traced; run it with no upstream"
		return check
	case len(traced) == 0:
		return unknown(check, "no answer held the model's words, so they cannot be traced", "")
	}
	return pass(check, "%s at the same time as others held only their own model's words", countTurns(len(traced)))
}

// ownThread checks that no request to the model held the input of two threads.
// It leaves out embeddings, which an agent may ask for in one batch for many users.
func (m *Model) ownThread(turns []ModelTurn) result.Check {
	check := result.Check{ID: "own-thread"}
	threadOf := map[string]string{}
	for _, t := range slices.Concat(m.Baseline, turns) {
		threadOf[t.Marker] = t.ThreadID
	}
	asked := 0
	for _, call := range m.All {
		var threads []string
		for _, marker := range call.AllTurns {
			if thread := threadOf[marker]; thread != "" && !slices.Contains(threads, thread) {
				threads = append(threads, thread)
			}
		}
		if len(threads) == 0 || !(&link.Call{Call: call}).Answers() {
			continue
		}
		asked++
		if len(threads) > 1 {
			check.Fix = "key the history by threadId, and build a new list of messages for each turn"
			return fail(check, "one request to the model held the input of %d threads, such as %s and %s",
				len(threads), threads[0], threads[1])
		}
	}
	return pass(check, "each of %s held one thread only", countCalls(asked))
}
