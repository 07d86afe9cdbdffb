package history

import (
	"fmt"
	"slices"
	"strings"
)

// Deltas sums up the deltas of one block on one stream. Their text is not kept, only how it fits the block.
type Deltas struct {
	Count int    `json:"count"`
	Bytes int    `json:"bytes"`
	First Millis `json:"first"`
	Fit   Fit    `json:"fit,omitempty"`
}

// Fit is how the deltas that a browser was shown compare with their block.
type Fit string

// The fits, from the best to the worst.
const (
	FitStart Fit = "start" // they are the block, or its start
	FitPart  Fit = "part"  // they are a later stretch of it, as for a browser that connected midway
	FitHoles Fit = "holes" // each is at its offset, and some between them are missing
	FitNot   Fit = "other" // they hold text that the block does not have there
)

var fits = []Fit{FitStart, FitPart, FitHoles, FitNot}

// Better reports whether f is a closer fit than other.
func (f Fit) Better(other Fit) bool { return slices.Index(fits, f) < slices.Index(fits, other) }

// A Stretch is deltas that followed each other with no gap. Its Offset is -1 if the console gives none.
type Stretch struct {
	Offset int
	Text   []byte
}

// FitOf compares what was shown with the text of its block.
func FitOf(shown []Stretch, block string) Fit {
	reached := 0
	for _, s := range shown {
		at := s.Offset
		if at < 0 {
			at = reached + strings.Index(block[reached:], string(s.Text))
		}
		if at < reached || at > len(block) || !strings.HasPrefix(block[at:], string(s.Text)) {
			return FitNot
		}
		reached = at + len(s.Text)
	}
	switch {
	case len(shown) > 1:
		return FitHoles
	case len(shown) == 1 && reached > len(shown[0].Text):
		return FitPart
	}
	return FitStart
}

func (op *Op) hasDeltas() bool {
	return op.Open != nil || slices.ContainsFunc(op.Events, func(e Event) bool { return e.Deltas != nil })
}

// firstShown is when the first of a block's text reached the browser.
func (e Event) firstShown() Millis {
	if e.Deltas != nil {
		return e.Deltas.First
	}
	return e.At
}

func deltasMatchBlock(run *run, r *observed) (v verdict) {
	for _, op := range r.streams {
		if _, skipped := r.skippedBy(op); skipped {
			continue // the deltas of the skipped block would be taken for those of the next
		}
		for _, e := range op.Events {
			d := e.Deltas
			switch {
			case d == nil:
			case d.Fit != FitNot:
				v.exercised = true
			case d.Bytes > len(e.Text):
				return broken(fmt.Sprintf("the deltas of block %d add up to %d bytes, and the block has %d",
					e.Seq, d.Bytes, len(e.Text)), op)
			case !run.Faults: // T4: a fault may lose deltas, and without offsets nobody can tell where
				return broken(fmt.Sprintf("the deltas of block %d are not its text, %s", e.Seq, quote(e.Text)), op)
			}
		}
		final := op.final()
		if final != nil && final.agreesWith(Succeeded) && op.Open != nil && !run.Faults {
			what := fmt.Sprintf("the stream ended well with %d bytes of deltas that no block holds", op.Open.Bytes)
			return broken(what, op)
		}
	}
	return v
}
