package trend

import (
	"cmp"
	"math"
	"slices"

	"fptload/internal/record"
)

const (
	// FewestRuns is the shortest series whose order can be told from chance.
	FewestRuns = 7
	// leastScore is in standard deviations. Chance reaches it in one series of about 750.
	leastScore = 3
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
}

// PerRun is the mean change from one run to the next, as a share. It is NaN for a rise from zero.
func (c *Creep) PerRun() float64 {
	if c.Before <= 0 {
		return math.NaN()
	}
	// After stands for the middle of the last three runs.
	return math.Pow(c.After/c.Before, 1/float64(c.Runs-1)) - 1
}

func (f *Figure) judge() {
	var values []float64
	var indexes []int
	for i, value := range f.Values {
		if value != nil {
			values = append(values, *value)
			indexes = append(indexes, i)
		}
	}
	if len(values) < FewestRuns {
		return
	}
	f.Status = record.Pass
	for _, window := range slices.Backward(windows) {
		start := max(len(values)-window, 0)
		if !f.kind.creeps(values[start:]) {
			continue
		}
		from := start + onset(values[start:])
		f.Status = record.Fail
		f.Creep = &Creep{
			From: indexes[from], Runs: len(values) - 1 - from,
			Before: levelAt(values, from), After: levelAt(values, len(values)-2),
		}
		return
	}
}

func (k kind) creeps(values []float64) bool {
	before := levelAt(values, 1)
	worse, score := levelAt(values, len(values)-2)-before, risingScore(values)
	if k.moreIsBetter {
		worse = -worse
		score = -score
	}
	return score >= leastScore && worse > max(LeastChange*before, k.floor)
}

// levelAt is the median of a run and its two neighbours, so that one odd night decides nothing.
func levelAt(values []float64, i int) float64 {
	i = min(max(i, 1), len(values)-2)
	return slices.Sorted(slices.Values(values[i-1 : i+2]))[1]
}

// onset is where a creep began. It tries each run as the corner of a line that is first flat and
// then straight up or down to the last level, and takes the line that lies nearest to the values.
func onset(values []float64) int {
	last := len(values) - 2
	best, least := 1, math.Inf(1)
	for corner := 1; corner < last-1; corner++ {
		flat := slices.Sorted(slices.Values(values[:corner+2]))[(corner+2)/2]
		slope := (levelAt(values, last) - flat) / float64(last-corner)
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

// risingScore is the Mann-Kendall test: the pairs of runs in which the later is higher, less those in
// which it is lower, in standard deviations of that count for a shuffled series. It uses only the
// order of the values, so it assumes nothing about the noise, and one terrible night counts for little.
func risingScore(values []float64) float64 {
	sum := 0
	for i, earlier := range values {
		for _, later := range values[i+1:] {
			sum += cmp.Compare(later, earlier)
		}
	}
	n := float64(len(values))
	corrected := sum - cmp.Compare(sum, 0) // for a count, which is not continuous
	return float64(corrected) / math.Sqrt(n*(n-1)*(2*n+5)/18)
}
