package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"fptload/internal/record"
	"fptload/internal/target/link"
	"fptload/internal/wire/contract"
)

// A Wave is many turns that were sent at once, and stopped at the same stage.
type Wave struct {
	// Stage says when they were stopped, as in "mid-answer".
	Stage string
	// NeedsCall says that the stage is reached only with a model call open.
	NeedsCall bool
	Turns     record.Turns
	// PeakOpen is the most calls that were seen open at once.
	PeakOpen int
	// Seen is when the turns' calls were last read.
	Seen time.Time
}

// stopped are the turns whose connection we closed.
func (w Wave) stopped() record.Turns {
	return w.Turns.Where(func(t *record.Turn) bool { return t.Outcome == contract.Cancelled || t.Code.Timeout() })
}

// tooManyLate is the share of the turns stopped at their very start that may not go on. Correct code on httpx loses
// about one cancellation in twenty that lands while it connects to its model.
const tooManyLate = 0.2

// Stop checks that the agent closed its model calls when the Console closed their turns (E6).
// Every turn that was stopped in a call must do so within grace.
func Stop(w Wave, grace time.Duration) record.Check {
	check := record.Check{ID: "stop: " + w.Stage, Rule: "E6", RuleMeaning: "a closed connection cancels the turn"}
	stopped := w.stopped()
	if len(stopped) == 0 {
		return check.Unproven("every turn ended before it could be stopped", "")
	}
	overrun := func(t *record.Turn) time.Duration { return t.Model.OpenAfter(t.End(), w.Seen) }
	byOverrun := func(a, b *record.Turn) int { return cmp.Compare(overrun(a), overrun(b)) }
	late := stopped.Where(func(t *record.Turn) bool { return overrun(t) > grace })
	inCall := stopped.Where(func(t *record.Turn) bool { return t.Model.OpenAt(t.End()) })
	lateInCall := late.Where(func(t *record.Turn) bool { return t.Model.OpenAt(t.End()) })
	if len(late) == 0 && w.NeedsCall && len(inCall) == 0 {
		return check.Unproven("no model call was open when a turn was stopped", "")
	}
	if len(late) == 0 {
		check.Headline = w.NeedsCall
		return pass(check, "%s stopped, %d of them in a model call; no call stayed open for over %v more",
			stopped.InWords(), len(inCall), contract.Span(overrun(slices.MaxFunc(stopped, byOverrun))))
	}

	t := slices.MaxFunc(late, byOverrun)
	evidence := "the agent then called the model, and that call was open %v later"
	if len(lateInCall) > 0 {
		t = slices.MaxFunc(lateInCall, byOverrun)
		evidence = "the model call stayed open for %v more"
	}
	check.Fix = link.StopFix
	check = fail(check, "%d of %s went on after Stop: run %s: Stop at %v; %s", len(late), stopped.InWords(),
		t.RunID, t.Timings.Total, fmt.Sprintf(evidence, contract.Span(overrun(t))))
	if !w.NeedsCall && len(lateInCall) == 0 && float64(len(late)) < tooManyLate*float64(len(stopped)) {
		check.Status = record.Pass
		check.Warning = true
	}
	return check
}

// keptCapacity is under 1, because an agent with several workers does not share its turns out evenly.
const keptCapacity = 0.75

// Capacity checks that the last wave reached the model as the first did.
func Capacity(waves []Wave) record.Check {
	check := record.Check{ID: "capacity"}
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
		return check.Unproven("no turn reached the model before the Stops", "")
	case float64(after) < keptCapacity*float64(before):
		check.Fix = "a stopped turn keeps its place in a pool or semaphore; free it in a finally block"
		return fail(check, "%s", detail)
	}
	return pass(check, "%s", detail)
}
