package record

import (
	"net/http"
	"slices"
	"time"

	"fptload/fakes/model"
	"fptload/internal/wire/contract"
)

// Linked is a turn that has ended, as the model saw it. Its times are on our clock.
type Linked struct {
	// Marker is the word in the turn's input that its calls hold.
	Marker string
	// Calls are in the order of their start. A call that outlasted the turn is still open.
	Calls []Call
	// Heard are the markers of calls in the text that reached the user, whichever turn made those calls.
	Heard []string

	// Shown are digests of the model's words as the user got them: in the last message that has any, and in
	// all the text. There are none if the turn's text was not kept.
	Shown []string
	// Calls up to the id AfterID belong to an earlier turn with the same marker.
	AfterID uint64
}

// Call is a call to the model, and what the user got of its words.
type Call struct {
	model.Call
	Words Words
}

// Words says how much of a call's answer reached the user.
type Words int

// The amounts. A call with no marker, such as a tool call or one to a real model, always has NoWords.
const (
	NoWords Words = iota
	SomeWords
	AllWords
)

// WordsOf says how much of any call's answer is in the turn's text.
func (t *Linked) WordsOf(call model.Call) Words {
	switch {
	case t.Exact(call):
		return AllWords
	case !slices.Contains(t.Heard, call.Marker):
		return NoWords
	case slices.Contains(t.Heard, call.EndMarker):
		return AllWords
	}
	return SomeWords
}

// Exact reports whether the user got a call's answer letter for letter.
func (t *Linked) Exact(call model.Call) bool { return slices.Contains(t.Shown, call.Said) }

// HasWords reports whether any words of the model reached the user.
func (t *Linked) HasWords() bool { return len(t.Heard) > 0 || t.Spoken() != nil }

// Spoken is the last of the turn's calls whose words reached the user, or nil.
func (t *Linked) Spoken() *Call {
	for _, call := range slices.Backward(t.Calls) {
		if call.Words != NoWords {
			return &call
		}
	}
	return nil
}

// Whole reports whether the user got the words of Spoken to their end.
func (t *Linked) Whole() bool {
	spoken := t.Spoken()
	return spoken != nil && spoken.Words == AllWords
}

// Refused is the turn's last call for an answer, if the model gave none in it and the user got no other words
// of the model. A success in such a turn is an apology, or an answer that the agent made up.
func (t *Linked) Refused() *Call {
	if t.HasWords() {
		return nil
	}
	for _, call := range slices.Backward(t.Calls) {
		if !call.Answers() {
			continue
		}
		spoiled := call.Fault != "" && (call.End != model.Finished || call.TokensOut == 0)
		if call.Status >= http.StatusBadRequest || spoiled {
			return &call
		}
		break
	}
	return nil
}

// Undecided says which tools the model had to choose from, if the user had allowed none of them.
func (t *Linked) Undecided() string {
	for _, call := range t.Calls {
		if call.Undecided != "" {
			return call.Undecided
		}
	}
	return ""
}

// HasWords reports whether text holds words that a fake model wrote.
func HasWords(text string) bool { return len(model.CallMarkers(text)) > 0 }

// Tokens adds up the tokens of the turn's calls.
func (t *Linked) Tokens() (in, out int) {
	for _, call := range t.Calls {
		in += call.TokensIn
		out += call.TokensOut
	}
	return in, out
}

// Overhead is the part of the wait for the first text that was not spent on the model: no call was open, or
// the answer was already streaming and the agent held it back. It reports false for a turn with no text.
func (t *Linked) Overhead(v *contract.Verdict) (time.Duration, bool) {
	own := v.Timings.FirstText.Duration()
	for _, took := range t.waitByCalls(v) {
		own -= took
	}
	return own, v.Timings.FirstText != 0
}

// WaitBySteps is the rest of that wait, by the names of StepNames.
func (t *Linked) WaitBySteps(v *contract.Verdict) map[string]time.Duration {
	steps, names := map[string]time.Duration{}, t.StepNames()
	for i, took := range t.waitByCalls(v) {
		if took > 0 {
			steps[names[i]] = took
		}
	}
	return steps
}

// waitByCalls gives a time in which several calls were open to the earliest of them.
func (t *Linked) waitByCalls(v *contract.Verdict) []time.Duration {
	written := v.Time.Add((v.Timings.Total - v.Timings.Stream).Duration())
	firstText := v.Timings.FirstText.Duration()
	times := make([]time.Duration, len(t.Calls))
	var counted time.Duration
	for i, call := range t.Calls {
		end := call.EndOr(written.Add(firstText))
		if call.Words != NoWords && !call.FirstTokenAt.IsZero() {
			end = call.FirstTokenAt
		}
		to := min(end.Sub(written), firstText)
		times[i] = max(to-max(call.StartedAt.Sub(written), counted), 0)
		counted = max(counted, to)
	}
	return times
}

// EndOr is when the call ended, or now if it is still open.
func (c *Call) EndOr(now time.Time) time.Time {
	if c.End == model.Open {
		return now
	}
	return c.EndedAt
}
