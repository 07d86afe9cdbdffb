package trend

import (
	"slices"

	"fptload/internal/base/stats"
)

// This file finds a figure that got worse at once, and stayed so. The test for a creep can miss
// that, since the runs on each side of the jump are in no order, or even get a little better.

const (
	// lastingRuns is how many runs a jump must have lasted. Fewer may be a few bad nights in a row.
	lastingRuns = 5
	// levelRuns is how many runs before it are needed to show the earlier level.
	levelRuns = 3
	// obviousChange is a jump that needs no test of order, which takes 14 runs to prove anything.
	obviousChange = 0.5
)

// findJump gives the last run before the values rose and stayed up. If several runs would do,
// it is the one that puts the two levels furthest apart.
func (k kind) findJump(values []float64) (from int, found bool) {
	var widest float64
	for split := levelRuns; split <= len(values)-lastingRuns; split++ {
		early, late := values[:split], values[split:]
		gap := stats.Mean(late) - stats.Mean(early)
		if gap > widest && k.jumped(early, late) {
			widest = gap
			from = split - 1
		}
	}
	return from, widest > 0
}

// jumped compares the better of the late runs with the worse of the early ones. So a noisy figure
// must jump further, and one odd night on either side decides nothing.
func (k kind) jumped(early, late []float64) bool {
	early = slices.Sorted(slices.Values(early))
	before := stats.Percentile(early, 75)
	after := stats.Percentile(slices.Sorted(slices.Values(late)), 25)
	after = min(after, latestLevel(late)) // a jump that has been mended is over

	if stats.RankScore(early, late) >= stats.ClearScore {
		return stats.Margin{Share: LeastChange, Floor: k.floor}.Exceeded(before, after)
	}
	// A share of bad turns rests on a handful of them, and doubles by chance.
	return k.unit != Share && stats.Margin{Share: obviousChange, Floor: k.floor}.Exceeded(before, after)
}
