package executor

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// Pacer gives the planned time of arrival n, counted from 0, or false if the plan
// has ended by then. It depends on n alone, so a slow target cannot make it drift.
type Pacer func(n int64) (time.Duration, bool)

// Forever is the length of a stage that only a count of iterations ends.
const Forever = 100 * 365 * 24 * time.Hour

// Curve is a level over time, of users or of arrivals a second: it moves in a
// straight line to each stage's target.
type Curve struct {
	Start  float64
	Stages []Stage
}

// Stage is one piece of a Curve. With no Duration it is a jump.
type Stage struct {
	Duration time.Duration
	Target   float64
}

// Flat holds one level for d.
func Flat(level float64, d time.Duration) Curve { return Curve{level, []Stage{{d, level}}} }

// Duration is the curve's length.
func (c Curve) Duration() (d time.Duration) {
	for _, s := range c.Stages {
		d = min(d+min(s.Duration, Forever), Forever)
	}
	return d
}

// Peak is the highest level.
func (c Curve) Peak() float64 {
	peak := c.Start
	for _, s := range c.Stages {
		peak = max(peak, s.Target)
	}
	return peak
}

// rounding makes 0.1 a second for 30 s three arrivals, and not four.
const rounding = 1e-9

// reach returns when the area under the curve gets to x. In a stage from rate a with
// slope k the area is a·t + k·t²/2, and t = 2x / (a + √(a² + 2kx)) solves that
// without dividing by a k that may be 0.
func (c Curve) reach(x float64) (time.Duration, bool) {
	var begin time.Duration
	a := c.Start
	for _, s := range c.Stages {
		length := s.Duration.Seconds()
		area := (a + s.Target) / 2 * length
		if x < area-rounding {
			if x <= 0 {
				return begin, true
			}
			k := (s.Target - a) / length
			t := 2 * x / (a + math.Sqrt(max(a*a+2*k*x, 0)))
			return begin + time.Duration(math.Round(t*float64(time.Second))), true
		}
		x -= area
		begin += s.Duration
		a = s.Target
	}
	return 0, false
}

// Even spaces arrivals evenly along a curve of rates. The first comes at once.
func Even(rates Curve) Pacer {
	return func(n int64) (time.Duration, bool) { return rates.reach(float64(n)) }
}

// drawnPacer places each arrival with draw, which takes its number and the area under the curve at the one before.
// The pacer remembers the last area, so it is fast while n rises. It is not safe for concurrent use.
func drawnPacer(rates Curve, seed uint64, draw func(random *rand.Rand, n int64, before float64) float64) Pacer {
	var (
		random *rand.Rand
		drawn  int64
		area   float64
	)
	return func(n int64) (time.Duration, bool) {
		if random == nil || n+1 < drawn {
			random = rand.New(rand.NewPCG(seed, 0))
			drawn = 0
			area = 0
		}
		for ; drawn <= n && !math.IsInf(area, 1); drawn++ {
			area = draw(random, drawn, area)
		}
		return rates.reach(area)
	}
}

// Poisson spaces arrivals at random, as independent users do: arrival n comes when the
// area reaches a sum of n+1 exponential draws. It is not safe for concurrent use.
func Poisson(rates Curve, seed uint64) Pacer {
	return drawnPacer(rates, seed, func(random *rand.Rand, _ int64, before float64) float64 {
		return before + random.ExpFloat64()
	})
}

// Replay plays arrivals at the given times, which must be sorted.
func Replay(times []time.Duration) Pacer {
	return func(n int64) (time.Duration, bool) {
		if n >= int64(len(times)) {
			return 0, false
		}
		return times[n], true
	}
}

// Scattered has as many arrivals in each stage as Even has, each at a random time within it.
// So they queue as Poisson's do, but a short stage cannot be light or heavy by luck.
// It is not safe for concurrent use.
func Scattered(rates Curve, seed uint64) Pacer {
	var ends []float64 // the area under the curve at the end of each stage
	area, level := 0.0, rates.Start
	for _, s := range rates.Stages {
		area += (level + s.Target) / 2 * s.Duration.Seconds()
		level = s.Target
		ends = append(ends, area)
	}
	return drawnPacer(rates, seed, func(random *rand.Rand, n int64, at float64) float64 {
		stage := slices.IndexFunc(ends, func(end float64) bool { return float64(n) < end-rounding })
		if stage < 0 {
			return math.Inf(1) // no arrival is left
		}
		if stage > 0 {
			at = max(at, ends[stage-1])
		}
		// The earliest of k uniform draws from 0 to 1 is distributed as 1 − U^(1/k).
		left := math.Ceil(ends[stage] - rounding - float64(n))
		return at + (ends[stage]-at)*(1-math.Pow(random.Float64(), 1/left))
	})
}
