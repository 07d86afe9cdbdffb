// Package stats has the statistics that tell a change from chance.
package stats

import "math"

// A share is some of a number of samples.
type Share struct{ Some, Of float64 }

func (s Share) Ratio() float64 { return s.Some / max(s.Of, 1) }

func (s Share) Plus(other Share) Share { return Share{s.Some + other.Some, s.Of + other.Of} }

// Shrunk is the same share of fewer samples.
func (s Share) Shrunk(factor float64) Share {
	return Share{math.Round(s.Some / factor), math.Round(s.Of / factor)}
}

// FisherPValue is Fisher's exact test. If both runs had one true share, it is the chance that
// at least this many of the bad samples would fall in next.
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

func logChoose(n, k float64) float64 {
	logFactorial := func(x float64) float64 {
		value, _ := math.Lgamma(x + 1)
		return value
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// ShareOf is some of a number of samples.
func ShareOf(some, of int) Share { return Share{float64(some), float64(of)} }
