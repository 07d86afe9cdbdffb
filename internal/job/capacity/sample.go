package capacity

import (
	"math"
	"net/http"
	"slices"
	"time"

	"fptload/fakes/model"
	"fptload/internal/result"
	"fptload/internal/target/link"
	"fptload/internal/wire/contract"
)

// A sample is what the search keeps of a turn that counts.
type sample struct {
	start time.Time
	// total and wait run from the real start, so that our own lag is no part of them. wait is 0 with no text.
	total, wait time.Duration
	parts       result.WaitParts
	// reason is why the turn was not good, or empty.
	reason string
	status int
	// chars and key stand for the answer.
	chars int
	key   uint64
	// calls are the turn's calls that the model did not refuse.
	calls []interval
}

type interval struct{ from, to time.Time }

// notTheModels is the reason of a turn whose answer lacks the words that the fake model gave it.
const notTheModels = "not-the-model's-answer"

// sampleOf describes a turn. marked says that the model's answers carry markers.
func sampleOf(t *result.Turn, marked bool) sample {
	v := t.Verdict
	at := v.Timings
	s := sample{start: v.Time, total: at.Total.Duration(), status: v.Status, chars: v.AnswerChars, key: v.AnswerKey}
	if !v.Good() {
		s.reason = v.Reason()
	}
	if at.FirstText != 0 {
		s.parts = result.WaitParts{
			Connect: at.Total - at.Stream, FirstFrame: at.TTFB, AfterFrame: at.FirstText - at.TTFB,
		}
		s.wait = (s.parts.Connect + at.FirstText).Duration()
	}
	if t.Model == nil {
		return s
	}
	for _, call := range t.Model.Calls {
		if call.Status != http.StatusTooManyRequests {
			s.calls = append(s.calls, interval{call.StartedAt, call.EndOr(s.end())})
		}
	}
	if own, known := t.Model.Overhead(v); known {
		s.parts.Agent = contract.Span(own)
		s.parts.Model = at.FirstText - s.parts.Agent
	}
	if marked && s.reason == "" && v.Outcome == contract.Success && !t.Model.Whole() && !endsUnmarked(t.Model) {
		s.reason = notTheModels
	}
	return s
}

// endsUnmarked reports whether the turn's last call got a whole answer that has no markers, as JSON has none.
func endsUnmarked(turn *link.Turn) bool {
	if len(turn.Calls) == 0 {
		return false
	}
	last := turn.Calls[len(turn.Calls)-1]
	return last.Status == http.StatusOK && last.End == model.Finished && last.Marker == "" && last.Tool == ""
}

func (s sample) end() time.Time { return s.start.Add(s.total) }
func (s sample) bad() bool      { return s.reason != "" }

// samples are in the order of their ends.
type samples []sample

func (all samples) where(keep func(sample) bool) (kept samples) {
	for _, s := range all {
		if keep(s) {
			kept = append(kept, s)
		}
	}
	return kept
}

func (all samples) count(is func(sample) bool) (n int) {
	for _, s := range all {
		if is(s) {
			n++
		}
	}
	return n
}

func (all samples) startedIn(from, to time.Time) samples {
	return all.where(func(s sample) bool { return !s.start.Before(from) && s.start.Before(to) })
}

func totalOf(s sample) time.Duration { return s.total }
func waitOf(s sample) time.Duration  { return s.wait }

// times are the sorted values of the good turns that have one.
func (all samples) times(of func(sample) time.Duration) (values []time.Duration) {
	for _, s := range all {
		if !s.bad() && of(s) > 0 {
			values = append(values, of(s))
		}
	}
	slices.Sort(values)
	return values
}

// percentile is of sorted values, and 0 with none.
func percentile[T int | time.Duration](sorted []T, p float64) T {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[max(int(math.Ceil(p/100*float64(len(sorted))))-1, 0)]
}

func mean(values []time.Duration) (sum time.Duration) {
	for _, value := range values {
		sum += value
	}
	return sum / time.Duration(max(len(values), 1))
}

// waitParts are the means over the turns that had text.
func (all samples) waitParts() (sum result.WaitParts) {
	withText := all.where(func(s sample) bool { return s.wait > 0 })
	n := contract.Span(max(len(withText), 1))
	for _, s := range withText {
		sum.Connect += s.parts.Connect / n
		sum.FirstFrame += s.parts.FirstFrame / n
		sum.AfterFrame += s.parts.AfterFrame / n
		sum.Agent += s.parts.Agent / n
		sum.Model += s.parts.Model / n
	}
	return sum
}

// commonest is the value that most samples have, and how many have it. The zero value does not count.
func commonest[T string | uint64](all samples, of func(sample) T) (value T, n int) {
	var none T
	counts := map[T]int{}
	for _, s := range all {
		key := of(s)
		if key == none {
			continue
		}
		counts[key]++
		if counts[key] > n {
			value = key
			n = counts[key]
		}
	}
	return value, n
}
