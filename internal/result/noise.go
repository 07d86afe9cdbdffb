package result

import "math"

// This file tells a change between two runs from chance.

const (
	// falseAlarm is how often chance alone may pass for a fall in good turns.
	falseAlarm = 0.001
	// spread gives each run's percentile a 99% interval. Two of those part by chance far less often than falseAlarm.
	spread = 2.58
)

// bounds are where the true percentile lies, whatever the distribution: the number of samples below it
// is binomial, so it is between two ranks. A bound is infinite when there are too few samples for it.
func (m *Metric) bounds(p float64) (low, high float64) {
	n, q := float64(m.Samples), p/100
	margin := spread * math.Sqrt(n*q*(1-q))
	low, high = math.Inf(-1), math.Inf(1)
	if rank := math.Ceil(n*q - margin); rank >= 1 {
		low = m.Percentile(100 * rank / n)
	}
	if rank := math.Floor(n*q+margin) + 1; rank <= n {
		high = m.Percentile(100 * rank / n)
	}
	return low, high
}

// A share is some of a Rate's samples.
type share struct{ some, of float64 }

func trues(m *Metric) share  { return share{m.Sum, float64(m.Samples)} }
func falses(m *Metric) share { return share{float64(m.Samples) - m.Sum, float64(m.Samples)} }

// countsCouldBeEqual takes two counts for those of rare events, at the chance falseAlarm.
func countsCouldBeEqual(a, b float64) bool {
	return math.Abs(a-b) <= 3.1*math.Sqrt(math.Abs(a)+math.Abs(b))
}

// chanceOfAsMany is Fisher's exact test: were the two shares one, how often would at least as many fall to next?
func chanceOfAsMany(base, next share) (chance float64) {
	a, b, bad, allBad := base.of, next.of, next.some, base.some+next.some
	for k := bad; k <= min(allBad, b) && k < bad+1e6; k++ {
		term := math.Exp(logChoose(b, k) + logChoose(a, allBad-k) - logChoose(a+b, allBad))
		if chance += term; !(term > 1e-12) || k+1 == k {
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
