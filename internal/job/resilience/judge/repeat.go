package judge

import (
	"fmt"
	"slices"

	"fptload/internal/base/plain"
	"fptload/internal/record"
)

// A Repeat is a finished turn, and the same request again.
type Repeat struct{ First, Again *record.Turn }

// FixRepeat is the advice for an agent that runs a finished runId again.
const FixRepeat = "store each finished run's frames under its runId, in a store that all workers share, " +
	"and send them again before calling the model or any tool"

// called reports whether the second request is known to have called the model.
func (r Repeat) called() bool { return r.Again.Model != nil && len(r.Again.Model.Calls) > 0 }

// lost reports whether the second request ended worse than the first.
func (r Repeat) lost() bool {
	return r.Again.Outcome != r.First.Outcome || r.First.Good() && r.Again.Bad()
}

func (r Repeat) changed() bool { return r.lost() || r.Again.Answer != r.First.Answer }

// RepeatRun checks that each finished runId got its old answer, and called no model (Q5).
func RepeatRun(repeats []Repeat) record.Check {
	check := record.Check{
		ID:          "repeat",
		Headline:    true,
		Rule:        "Q5",
		RuleMeaning: "a finished runId gets its stored result",
		Fix:         FixRepeat,
	}
	repeats = filter(repeats, func(r Repeat) bool { return r.Again.Counts() })
	called := filter(repeats, Repeat.called)
	wrong := filter(repeats, Repeat.changed)

	// One call beside an unchanged answer may be late work of the first turn, such as making a title.
	reran := len(called) == len(repeats) || slices.ContainsFunc(called, Repeat.changed)
	switch {
	case len(repeats) == 0:
		return record.Check{ID: check.ID, Detail: "no turn finished with a model call, so none could be repeated"}
	case reran:
		again := called[0].Again
		in, out := again.Model.Tokens()
		return fail(check, "%d of %d finished runIds called the model again: run %s made %s, for %d tokens",
			len(called), len(repeats), again.RunID, countCalls(len(again.Model.Calls)), in+out)
	case len(wrong) > 0 && wrong[0].lost():
		return fail(check, "a finished runId did not get its old result: %v", wrong[0].Again)
	case len(wrong) > 0:
		return fail(check, "the finished run %s got another answer: %s",
			wrong[0].Again.RunID, difference(wrong[0].First.Answer, wrong[0].Again.Answer))
	}
	check.Warning = len(called) > 0
	return pass(check, "%d finished runIds got their old answer, and %d of them called the model",
		len(repeats), len(called))
}

// difference quotes two answers from just before their first difference, because they often start alike.
func difference(first, second string) string {
	a, b := []rune(first), []rune(second)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	from := max(same-20, 0)
	return fmt.Sprintf("from character %d, first %s, then %s",
		from+1, plain.Quote(string(a[from:]), 80), plain.Quote(string(b[from:]), 80))
}
