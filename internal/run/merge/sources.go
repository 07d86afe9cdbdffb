package merge

import (
	"time"

	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// busy is how long any of the runs, in the order of their starts, was going: the night between two
// runs must not lower a rate. The peaks of runs that overlap are added, which can only overstate.
func busy(sources []record.Source, endOf func(record.Source) time.Time) (length contract.Span, peak int64) {
	var end time.Time
	var open int64
	for _, s := range sources {
		if s.Started.After(end) {
			end = s.Started
			open = 0
		}
		if endOf(s).After(end) {
			length += contract.Span(endOf(s).Sub(end))
			end = endOf(s)
		}
		open += s.PeakOpen
		peak = max(peak, open)
	}
	return max(length, 1), peak
}
