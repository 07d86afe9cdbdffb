// Package stats has the statistics that tell a change from chance.
package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/combin"
)

// Share is some of a number of samples.
type Share struct{ Some, Of float64 }

// ShareOf makes a Share of two counts.
func ShareOf(some, of int) Share { return Share{float64(some), float64(of)} }

// Ratio is 0 if there are no samples.
func (s Share) Ratio() float64 { return s.Some / max(s.Of, 1) }

// Plus pools the samples of both.
func (s Share) Plus(other Share) Share { return Share{s.Some + other.Some, s.Of + other.Of} }

// Shrunk is the same share of fewer samples.
func (s Share) Shrunk(factor float64) Share {
	return Share{math.Round(s.Some / factor), math.Round(s.Of / factor)}
}

// FisherPValue is Fisher's exact test, one-sided. If both had one true share, it is the chance that
// at least this many of the bad samples would fall in next. It is 1 if next is no higher than base.
func FisherPValue(base, next Share) (chance float64) {
	if next.Ratio() <= base.Ratio() {
		return 1
	}
	const mostTerms = 1e6 // a damaged file may claim any count
	both := base.Plus(next)
	for i := 0.0; i < mostTerms && next.Some+i <= min(both.Some, next.Of); i++ {
		bad := next.Some + i
		term := math.Exp(logChoose(next.Of, bad) + logChoose(base.Of, both.Some-bad) - logChoose(both.Of, both.Some))
		chance += term
		if math.IsNaN(term) || term <= 1e-12 { // the later terms are smaller still
			break
		}
	}
	return chance
}

// logChoose finds no way to choose an impossible k, which a damaged file may hold. gonum would panic.
func logChoose(n, k float64) float64 {
	if k < 0 || k > n {
		return math.Inf(-1)
	}
	return combin.LogGeneralizedBinomial(n, k)
}
