package capacity

import (
	"net/http"
	"time"

	"fptload/fakes/model"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

type interval struct{ from, to time.Time }

// endsUnmarked reports whether the turn's last call got a whole answer that has no markers, as JSON has none.
func endsUnmarked(turn *record.Linked) bool {
	if len(turn.Calls) == 0 {
		return false
	}
	last := turn.Calls[len(turn.Calls)-1]
	return last.Status == http.StatusOK && last.End == model.Finished && last.Marker == "" && last.Tool == ""
}

// commonest is the value that most samples have, and how many have it. The zero value does not count.
func commonest[T string | uint64](all record.Turns, of func(*record.Turn) T) (value T, n int) {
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

// sampleOf is what a search keeps of a turn. marked says that the fake model writes the answers.
// An overloaded agent may cut those short, so a success without a whole one is then not good.
func sampleOf(t *record.Turn, marked bool) *record.Turn {
	kept := t.Brief()
	kept.Input = t.Input
	if t.Model == nil || t.ModelUnused || !marked {
		return kept
	}
	if t.Good() && t.Outcome == contract.Success && !t.Model.Whole() && !endsUnmarked(t.Model) {
		kept.Note(contract.NoModelAnswer, "the user did not get the model's whole answer")
	}
	return kept
}

// reasonOf is empty for a good turn.
func reasonOf(t *record.Turn) string {
	if t.Good() {
		return ""
	}
	return t.Reason()
}

// servedCalls are the times of the turn's calls that the model did not refuse for its quota.
func servedCalls(t *record.Turn) (calls []interval) {
	if t.Model == nil {
		return nil
	}
	for _, call := range t.Model.Calls {
		if call.Status != http.StatusTooManyRequests {
			calls = append(calls, interval{call.StartedAt, call.EndOr(t.End())})
		}
	}
	return calls
}

// prompts counts the different inputs of some turns.
func prompts(turns record.Turns) int {
	seen := map[string]bool{}
	for _, t := range turns {
		seen[t.Input] = true
	}
	return len(seen)
}
