package record

import (
	"slices"
	"strconv"
	"time"

	"fptload/fakes/model"
)

// StopGrace is how long a model call may stay open after the Console has closed its turn (E6).
const StopGrace = 3 * time.Second

// OpenAt reports whether a call of the turn was open at that moment.
func (t *Linked) OpenAt(moment time.Time) bool {
	return slices.ContainsFunc(t.Calls, func(c Call) bool {
		return c.StartedAt.Before(moment) && (c.End == model.Open || c.EndedAt.After(moment))
	})
}

// OpenAfter is how long after stop the turn's last call ended. A call that is still open counts until now.
func (t *Linked) OpenAfter(stop, now time.Time) (longest time.Duration) {
	for _, call := range t.Calls {
		longest = max(longest, call.EndOr(now).Sub(stop))
	}
	return longest
}

// Asked reports whether the turn asked the model for an answer.
func (t *Linked) Asked() bool {
	return slices.ContainsFunc(t.Calls, func(c Call) bool { return c.Answers() })
}

// Sent reports whether the turn asked the model with the input of another turn in its request.
func (t *Linked) Sent(other *Linked) bool {
	return slices.ContainsFunc(t.Calls, func(c Call) bool {
		return c.Answers() && slices.Contains(c.AllTurns, other.Marker)
	})
}

// AnswerStep is the name of the step whose words reach the user.
const AnswerStep = "answer"

// StepNames names each call as a step of the turn. A name that comes again gets a number.
func (t *Linked) StepNames() (names []string) {
	seen := map[string]int{}
	spoken := t.Spoken()
	for _, call := range t.Calls {
		name := call.Step
		if spoken != nil && call.ID == spoken.ID {
			name = AnswerStep
		}
		seen[name]++
		if seen[name] > 1 {
			name += " " + strconv.Itoa(seen[name])
		}
		names = append(names, name)
	}
	return names
}

// ServedAtOnce is the most turns that were between their first call to the model and their end at one moment.
func (all Turns) ServedAtOnce() (most int) {
	var starts, ends []time.Time
	for _, t := range all.Where(func(t *Turn) bool { return t.Model != nil && len(t.Model.Calls) > 0 }) {
		starts = append(starts, t.Model.Calls[0].StartedAt)
		ends = append(ends, t.End())
	}
	slices.SortFunc(starts, time.Time.Compare)
	slices.SortFunc(ends, time.Time.Compare)
	for i, start := range starts {
		ended, _ := slices.BinarySearchFunc(ends, start, time.Time.Compare)
		most = max(most, i+1-ended)
	}
	return most
}
