package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"fptload/internal/record"
)

// place is where a part of the wait for the first frame went.
type place int

const (
	beforeCalls place = iota
	insideCalls
	inRetries
	betweenCalls
	places
)

var placeWords = [places]string{
	beforeCalls:  "before the model was called",
	insideCalls:  "inside a call to the model",
	inRetries:    "in retries of calls to the model",
	betweenCalls: "after the model had answered",
}

// modelTime divides a turn's wait by what the fake model saw of it.
type modelTime struct {
	spent [places]time.Duration
	// failed counts the calls that the model refused, or that the agent gave up and made again.
	calls, failed int
	// steps has the time inside calls, by the name of their step.
	steps map[string]time.Duration
}

// modelTime is for a turn whose calls are known. They are known only up to its verdict.
func (t *turn) modelTime() *modelTime {
	times := t.ended.Timings
	written := t.start().Add((times.Total - times.Stream).Duration())
	seen := cmp.Or(times.TTFB, times.Stream).Duration()
	return divideWait(t.ended.Model.Calls, written, written.Add(seen))
}

func callsAreKnown(t *turn) bool { return t.ended.Model != nil }

// divideWait divides the time from..to. Calls are in the order of their start.
// A failed call and the pause after it are time in retries.
func divideWait(calls []record.Call, from, to time.Time) *modelTime {
	m := &modelTime{steps: map[string]time.Duration{}}
	names := (&record.Linked{Calls: calls}).StepNames()
	spendUntil := func(moment time.Time, where place) {
		if moment.After(to) {
			moment = to
		}
		if moment.After(from) {
			m.spent[where] += moment.Sub(from)
			from = moment
		}
	}
	outside := beforeCalls
	for i, call := range calls {
		if !call.StartedAt.Before(to) {
			break
		}
		spendUntil(call.StartedAt, outside)
		repeated := slices.ContainsFunc(calls[i+1:], func(next record.Call) bool { return next.Digest == call.Digest })
		inside := insideCalls
		outside = betweenCalls
		if repeated || call.Status >= http.StatusBadRequest {
			m.failed++
			inside = inRetries
			outside = inRetries
		}
		m.calls++
		before := from
		spendUntil(call.EndOr(to), inside)
		m.steps[names[i]] += from.Sub(before)
	}
	spendUntil(to, outside)
	return m
}

// most is the place that took the most time.
func (m *modelTime) most() place {
	return place(slices.Index(m.spent[:], slices.Max(m.spent[:])))
}

// mostlyIn reports whether over half of the late turns spent most of their wait in that place.
func mostlyIn(turns []*turn, where place) bool {
	late := filter(turns, isLate)
	there := filter(late, func(t *turn) bool { return callsAreKnown(t) && t.modelTime().most() == where })
	return 2*len(there) > len(late)
}

// modelEvidence says where the wait of slow turns went. It says nothing without a model,
// or if no turn at all was seen to call it.
func modelEvidence(slow, all []*turn) []string {
	slow = filter(slow, callsAreKnown)
	called := func(t *turn) bool { return callsAreKnown(t) && len(t.ended.Model.Calls) > 0 }
	if len(slow) == 0 || !slices.ContainsFunc(all, called) {
		return nil
	}
	sum := modelTime{steps: map[string]time.Duration{}}
	for _, t := range slow {
		m := t.modelTime()
		for where, spent := range m.spent {
			sum.spent[where] += spent
		}
		for step, spent := range m.steps {
			sum.steps[step] += spent
		}
		sum.calls += m.calls
		sum.failed += m.failed
	}
	most := sum.most()
	line := fmt.Sprintf("The time went %s: %v a turn, up to the first frame or the timeout.",
		placeWords[most], span(sum.spent[most]/time.Duration(len(slow))))
	if most == insideCalls || most == inRetries {
		longest := func(a, b string) int { return cmp.Compare(sum.steps[a], sum.steps[b]) }
		line += fmt.Sprintf(" The step is %q.", slices.MaxFunc(slices.Sorted(maps.Keys(sum.steps)), longest))
	}
	line += fmt.Sprintf(" In that wait, %s made %s.",
		english.Plural(len(slow), "late turn", ""), english.Plural(sum.calls, "call", ""))
	if sum.failed > 0 {
		line += fmt.Sprintf(" %d of those failed and needed a retry.", sum.failed)
	}
	return []string{line}
}
