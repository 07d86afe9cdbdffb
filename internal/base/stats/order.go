package stats

import (
	"math"
	"slices"
	"time"
)

// Number is a count, a figure or a time.
type Number interface{ int | float64 | time.Duration }

// Percentile is the smallest of sorted values that p percent of them do not exceed.
// It is 0 if there are none.
func Percentile[T Number](sorted []T, p float64) T {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[max(int(math.Ceil(p/100*float64(len(sorted))))-1, 0)]
}

// Median takes values in any order. Of two in the middle, it gives the lower.
func Median[T Number](values []T) T {
	return Percentile(slices.Sorted(slices.Values(values)), 50)
}

// Mean is 0 if there are no values.
func Mean[T Number](values []T) T {
	var sum T
	for _, value := range values {
		sum += value
	}
	return sum / T(max(len(values), 1))
}
