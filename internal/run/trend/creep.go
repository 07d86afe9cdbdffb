package trend

import (
	"math"
	"slices"

	"fptload/internal/base/stats"
	"fptload/internal/record"
)

const (
	// FewestRuns is the shortest series whose order can be told from chance.
	FewestRuns = 7
	// LeastChange is how much worse a figure must have become, as a share of where it began.
	LeastChange = 0.15
)

// windows are how many of the latest runs we look at. A steep creep shows in a short window, and
// a gentle one in a long window.
var windows = []int{FewestRuns, 10, 14, 21, 30, 60}

// Creep is a figure that got worse over the latest runs, by more than chance explains.
type Creep struct {
	// From is the index of the last run before it began. Runs is how many later ones have the figure.
	From int `json:"from"`
	Runs int `json:"runs"`
	// Before is the median of three runs at its start, and After that of the last three.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Jump says that it got worse at once, and stayed so.
	Jump bool `json:"jump,omitempty"`
}

// PerRun is the mean change from one run to the next, as a share. It is NaN for a jump,
// and for a rise from zero.
func (c *Creep) PerRun() float64 {
	if c.Jump || c.Before <= 0 {
		return math.NaN()
	}
	// After stands for the middle of the last three runs.
	return math.Pow(c.After/c.Before, 1/float64(c.Runs-1)) - 1
}

func (f *Figure) judge() {
	// badness has the values with the sign that makes higher worse.
	var values, badness []float64
	var indexes []int
	for i, value := range f.Values {
		if value != nil {
			values = append(values, *value)
			badness = append(badness, f.kind.badness(*value))
			indexes = append(indexes, i)
		}
	}
	if len(values) < FewestRuns {
		return
	}
	from, creeps := inLongestWindow(badness, f.kind.findCreep)
	before := levelAt(values, from)
	jumped := false
	if !creeps {
		from, jumped = inLongestWindow(badness, f.kind.findJump)
		before = levelAt(values, from-1) // the run after from is already at the new level
	}
	if !creeps && !jumped {
		f.Status = record.Pass
		return
	}
	f.Status = record.Fail
	f.Creep = &Creep{
		From: indexes[from], Runs: len(values) - 1 - from,
		Before: before, After: latestLevel(values), Jump: jumped,
	}
}

// inLongestWindow gives the index at which find sees a change, in the longest window that shows one.
func inLongestWindow(values []float64, find func([]float64) (int, bool)) (from int, found bool) {
	for _, window := range slices.Backward(windows) {
		start := max(len(values)-window, 0)
		if at, ok := find(values[start:]); ok {
			return start + at, true
		}
	}
	return 0, false
}

// findCreep gives the last run before the values began to rise steadily.
func (k kind) findCreep(values []float64) (from int, found bool) {
	margin := stats.Margin{Share: LeastChange, Floor: k.floor}
	rose := margin.Exceeded(levelAt(values, 1), latestLevel(values))
	if !rose || stats.TrendScore(values) < stats.ClearScore {
		return 0, false
	}
	return onset(values), true
}

func latestLevel(values []float64) float64 { return levelAt(values, len(values)-2) }

// levelAt is the median of a run and its two neighbours, so that one odd night decides nothing.
func levelAt(values []float64, i int) float64 {
	i = min(max(i, 1), len(values)-2)
	return stats.Median(values[i-1 : i+2])
}

// onset is where a creep began. It tries each run as the corner of a line that is first flat and
// then straight up to the last level, and takes the line that lies nearest to the values.
func onset(values []float64) int {
	last := len(values) - 2
	best, least := 1, math.Inf(1)
	for corner := 1; corner < last-1; corner++ {
		flat := stats.Median(values[:corner+2])
		slope := (latestLevel(values) - flat) / float64(last-corner)
		distance := 0.0
		for i, value := range values {
			distance += math.Abs(value - flat - slope*float64(max(i-corner, 0)))
		}
		if distance < least {
			best = corner
			least = distance
		}
	}
	return best
}
