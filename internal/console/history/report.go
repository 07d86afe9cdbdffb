package history

import (
	"cmp"
	"fmt"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// The trends of a run: what its users felt.
const (
	TrendAdmit     = "console_admit"      // from sending a message to the head of the answer
	TrendFirstText = "console_first_text" // from sending a message to the first text on the screen
	TrendLag       = "console_lag"        // from the agent sending a block to a connected browser having it
	TrendCatchUp   = "console_catch_up"   // from reconnecting to having every block that was missed
)

// Trends lists them.
var Trends = []string{TrendAdmit, TrendFirstText, TrendLag, TrendCatchUp}

var outcomes = map[string]contract.Outcome{
	Succeeded:  contract.Success,
	Awaiting:   contract.Interrupted,
	TurnFailed: contract.Failed,
	TimedOut:   contract.Failed,
}

// Report judges the history, and adds its trends, its counts of turns and history.jsonl to the facts.
func (h History) Report(into *record.Facts) ([]record.Check, []record.Violation) {
	run := newRun(h)
	turns := observedTurns(h.Ops)
	checks, violations := h.judge(run, turns)
	into.Files[File] = h.Encode()
	into.Settings.Seed = h.Setup.Seed
	into.CutAtTurns = h.Setup.CutAtTurns
	into.Partial = h.Setup.Partial
	for _, t := range summarize(turns) {
		CountTurn(&into.Turns, t.Status, t.Code)
	}
	if h.Setup.Mistake == "" {
		measure(run, turns, into.Metrics)
	}
	for _, pause := range h.Setup.Pauses {
		into.Generator.Pause = max(into.Generator.Pause, contract.Took((pause.To - pause.From).Duration()))
	}
	if len(h.Setup.Pauses) > 0 {
		into.Warn(fmt.Sprintf("fptload itself stood still %d time(s), for up to %v; "+
			"waits and lost requests of those times are not held against the console",
			len(h.Setup.Pauses), into.Generator.Pause))
	}
	return checks, violations
}

// CountTurn counts a turn in the state that it was last read in. One that had not ended counts as cancelled.
func CountTurn(turns *record.TurnCounts, status, code string) {
	outcome := cmp.Or(outcomes[status], contract.Cancelled)
	turns.Planned++
	turns.Started++
	turns.Outcomes[outcome]++
	switch outcome {
	case contract.Success, contract.Interrupted:
		turns.Good++
	case contract.Failed:
		turns.Codes[contract.Code(plain.Excerpt(cmp.Or(code, status), 60))]++
	}
}

// measure fills the trends. It leaves out a wait during which fptload itself stood still.
func measure(run *run, turns []*observed, metrics map[string]*record.Metric) {
	for _, name := range Trends {
		metrics[name] = &record.Metric{Kind: record.Trend, Time: true}
	}
	add := func(trend string, from, to Millis) {
		if to > 0 && !run.pausedDuring(from, to) {
			metrics[trend].Add(float64(max(to-from, 0)))
		}
	}
	for _, r := range turns {
		start := r.start()
		add(TrendAdmit, start.Start, start.Opened)
		if start.Watched {
			add(TrendFirstText, start.Start, r.firstText())
		}
		for w := range r.waits(run) {
			if w.live {
				add(TrendLag, w.from, w.to)
			}
		}
		for _, op := range r.streams {
			add(TrendCatchUp, op.Start, op.caughtUp(r.seenBefore(op.Start).seq))
		}
	}
}

// firstText is when the first words of a text block reached a browser, or 0.
func (r *observed) firstText() Millis {
	for _, op := range r.streams {
		for _, e := range op.Events {
			if e.Kind == "text" {
				return e.firstShown()
			}
		}
	}
	return 0
}

// caughtUp is when a reconnection had brought the blocks up to stored. It is 0 if there were none
// to bring, or if the browser left before it had them.
func (op *Op) caughtUp(stored int) Millis {
	if op.Kind != OpFollow || op.Slow || stored <= op.Cursor {
		return 0
	}
	for _, e := range op.Events {
		if e.Seq >= stored || e.Final() {
			return e.At
		}
	}
	return 0
}
