package stats

import (
	"cmp"
	"math"
	"slices"
)

// This file tells whether later values are higher than earlier ones. A Margin asks whether the rise
// is large enough to matter, and a score whether it is too regular for chance.

// Margin is the least rise that matters: a Share of where it began, and also a Floor in the
// values' own unit, since a large share of a very small value is still small.
type Margin struct{ Share, Floor float64 }

// Exceeded reports whether after is higher than before by more than the margin.
func (m Margin) Exceeded(before, after float64) bool {
	return after-before > max(m.Share*math.Abs(before), m.Floor)
}

// ClearScore is three standard deviations, which chance reaches about once in 740 times.
const ClearScore = 3

// RankScore is the Mann-Whitney test: how much more often than by chance a late value exceeds an
// early one, in standard deviations. A tie counts against a rise. early must be sorted.
func RankScore[T Number](early, late []T) float64 {
	var above float64
	for _, value := range late {
		below, _ := slices.BinarySearch(early, value)
		above += float64(below)
	}
	a, b := float64(len(early)), float64(len(late))
	return (above - a*b/2) / math.Sqrt(a*b*(a+b+1)/12)
}

// TrendScore is the Mann-Kendall test: the pairs of values in which the later is higher, less those
// in which it is lower, in standard deviations of that count for a shuffled series. It uses only
// their order, so it assumes nothing about the noise, and one terrible value counts for little.
//
// gonum's stat.Kendall takes a tie for a rise, so that a flat series would get the highest score.
func TrendScore(values []float64) float64 {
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
