package stats

import (
	"math"
	"slices"
	"time"
)

// Percentile is the smallest of sorted values that p percent of them do not exceed. It is 0 if there are none.
func Percentile[T int | float64 | time.Duration](sorted []T, p float64) T {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[max(int(math.Ceil(p/100*float64(len(sorted))))-1, 0)]
}

// Mean is 0 if there are no values.
func Mean(values []time.Duration) (sum time.Duration) {
	for _, value := range values {
		sum += value
	}
	return sum / time.Duration(max(len(values), 1))
}

// RankScore is Mann and Whitney's: how much more often than by chance a late value exceeds an early one.
// early must be sorted.
func RankScore(early, late []time.Duration) float64 {
	var above float64
	for _, value := range late {
		below, _ := slices.BinarySearch(early, value)
		above += float64(below)
	}
	a, b := float64(len(early)), float64(len(late))
	return (above - a*b/2) / math.Sqrt(a*b*(a+b+1)/12)
}
