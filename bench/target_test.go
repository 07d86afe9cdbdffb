package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

// The margins are how far past its target a figure may be before the benchmark fails.
// They cover the noise of a shared machine; docs/performance.md states them.
const (
	cpuMargin    = 0.10
	memoryMargin = 0.05
	noMargin     = 0
)

// rounds is how often every figure is measured, whether it is good or bad.
func rounds() int { return pick(3, 5) }

// target is a bound on one figure.
type target struct {
	what    string
	bound   float64
	isFloor bool // the figure must be at least the bound, not at most
	margin  float64
}

func atMost(what string, bound, margin float64) target {
	return target{what: what, bound: bound, margin: margin}
}

// atLeast is a target for a ratio of CPU times.
func atLeast(what string, bound float64) target {
	return target{what: what, bound: bound, margin: cpuMargin, isFloor: true}
}

// limit is the bound with its margin.
func (t target) limit() float64 {
	if t.isFloor {
		return t.bound * (1 - t.margin)
	}
	return t.bound * (1 + t.margin)
}

func (t target) within(figure, limit float64) bool {
	if t.isFloor {
		return figure >= limit
	}
	return figure <= limit
}

// median takes the worse of the two middle values when their number is even.
// NaN, which is a round that measured nothing, is the worst value.
func (t target) median(rounds []float64) float64 {
	worstFirst := slices.Sorted(slices.Values(rounds)) // NaN sorts first
	if !t.isFloor {
		measured := len(slices.DeleteFunc(slices.Clone(rounds), math.IsNaN))
		slices.Reverse(worstFirst[len(rounds)-measured:])
	}
	return worstFirst[(len(rounds)-1)/2]
}

func (t target) passes(rounds []float64) bool { return t.within(t.median(rounds), t.limit()) }

// describe gives the figure, its target, its margin and every round, in one line.
func (t target) describe(rounds []float64) string {
	figure := t.median(rounds)
	status := "FAILED"
	if t.within(figure, t.bound) {
		status = "met"
	} else if t.passes(rounds) {
		status = "MISSED, but within the margin"
	}
	side := "at most"
	if t.isFloor {
		side = "at least"
	}
	return fmt.Sprintf("%s: %.3g, %s (target: %s %g; fails past %.3g, a margin of %.0f%%; rounds: %.3g)",
		t.what, figure, status, side, t.bound, t.limit(), 100*t.margin, rounds)
}

// measureRounds calls measure, which returns one figure for each target. It returns each target's figures.
func measureRounds(measure func() []float64, targets int) [][]float64 {
	figures := make([][]float64, targets)
	for range rounds() {
		for i, figure := range measure() {
			figures[i] = append(figures[i], figure)
		}
	}
	return figures
}

// requireAll fails the benchmark unless the median of each figure is within its target's margin.
func requireAll(b *testing.B, measure func() []float64, targets ...target) {
	b.Helper()
	for i, rounds := range measureRounds(measure, len(targets)) {
		b.Log(targets[i].describe(rounds))
		if !targets[i].passes(rounds) {
			b.Fail()
		}
	}
}

// require is requireAll for a single figure.
func require(b *testing.B, t target, measure func() float64) {
	b.Helper()
	requireAll(b, func() []float64 { return []float64{measure()} }, t)
}

// requireRatio measures two costs in each round, and holds the first over the second to a target.
// The two take turns to go first, so that a machine that is slowing down favors neither.
func requireRatio(b *testing.B, t target, first, second func() float64) {
	b.Helper()
	var firsts, seconds []float64
	round := func() []float64 {
		n := len(firsts)
		if n%2 == 0 {
			firsts = append(firsts, first())
			seconds = append(seconds, second())
		} else {
			seconds = append(seconds, second())
			firsts = append(firsts, first())
		}
		return []float64{firsts[n] / seconds[n]}
	}
	requireAll(b, round, t)
	b.Logf("from %.3g over %.3g µs a frame", firsts, seconds)
}

func TestTheGateIgnoresNoiseAndCatchesARegression(t *testing.T) {
	ceiling := atMost("cost", 1.2, cpuMargin)
	floor := atLeast("gain", 10)
	nan := math.NaN()
	for name, c := range map[string]struct {
		target target
		rounds []float64 // exactly those that it must take
		want   string
	}{
		"quiet":             {ceiling, []float64{1.1, 1.2, 1.2}, "1.2, met"},
		"just over":         {ceiling, []float64{1.25, 1.18, 1.3}, "1.25, MISSED"},
		"one noisy round":   {ceiling, []float64{2, 1.1, 1.15}, "1.15, met"},
		"one lucky round":   {ceiling, []float64{1, 1.4, 1.4}, "1.4, FAILED"},
		"nothing measured":  {ceiling, []float64{1, nan, nan}, "NaN, FAILED"},
		"a floor, noisy":    {floor, []float64{5, 13, 14}, "13, met"},
		"a floor, too slow": {floor, []float64{14, 8, 8}, "8, FAILED"},
	} {
		taken := 0
		measure := func() []float64 {
			taken++
			return c.rounds[taken-1 : taken]
		}
		got := c.target.describe(measureRounds(measure, 1)[0])
		if taken != len(c.rounds) || !strings.Contains(got, c.want) {
			t.Errorf("%s: took %d rounds of %d, and says %s", name, taken, len(c.rounds), got)
		}
	}
}
