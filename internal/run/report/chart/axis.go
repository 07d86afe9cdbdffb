package chart

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-analyze/charts/chartdraw"
)

// An Axis is one axis of a chart. From, To and the ticks are positions, as place returns them.
type Axis struct {
	Name     string
	From, To float64
	ticks    []chartdraw.Tick
	// place maps a value onto the axis; nil leaves it as it is.
	place func(float64) float64
}

// Tick marks a position.
func (a *Axis) Tick(position float64, label string) {
	a.ticks = append(a.ticks, chartdraw.Tick{Value: position, Label: label})
}

// at returns the position of a value, kept within the axis.
func (a Axis) at(value float64) float64 {
	if a.place != nil {
		value = a.place(value)
	}
	return min(max(value, a.From), a.To)
}

// sane clamps a value between least and a large bound, and turns NaN into least.
// Without it, a damaged summary could give an axis with no end.
func sane(value, least float64) float64 {
	if !(value > least) {
		return least
	}
	return min(value, 1e15)
}

// roundStep is 1, 2 or 5 times a power of ten, and at least step.
func roundStep(step float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(step)))
	for _, times := range []float64{1, 2, 5} {
		if times*unit >= step {
			return times * unit
		}
	}
	return 10 * unit
}

// LinearAxis runs from 0 to a round number that is at least most.
func LinearAxis(most float64, show func(float64) string) Axis {
	most = sane(most, 0)
	if most < 1e-6 {
		most = 1
	}
	step := roundStep(most / 5)
	return steppedAxis(math.Ceil(most/step)*step, step, show)
}

func steppedAxis(to, step float64, show func(float64) string) Axis {
	a := Axis{To: to}
	for n := 0.0; n*step <= to*1.000001; n++ {
		a.Tick(n*step, show(n*step))
	}
	a.Tick(to, "")
	return a
}

// clockSteps are the round numbers of seconds from 12 hours down to 15 s.
var clockSteps = []float64{43200, 21600, 14400, 7200, 3600, 1800, 900, 600, 300, 120, 60, 30, 15}

// ElapsedAxis is for seconds since a run's start. It has at most seven steps, each a round time.
func ElapsedAxis(seconds float64) Axis {
	const day = 86400
	seconds = sane(seconds, 0.001)
	leastStep := seconds / 7
	step := roundStep(leastStep)
	if step > 10 {
		step = day * roundStep(max(leastStep/day, 1))
		for _, round := range clockSteps {
			if round >= leastStep {
				step = round
			}
		}
	}
	return steppedAxis(seconds, step, func(s float64) string { return Clock(1000 * s) })
}

// LogAxis is for milliseconds, where a limit may be a thousand times what was measured.
func LogAxis(least, most float64) Axis {
	a := Axis{place: func(ms float64) float64 { return math.Log10(sane(ms, 0.1)) }}
	a.From = math.Floor(a.place(least))
	a.To = max(math.Ceil(a.place(most)+0.1), a.From+1)
	for power := a.From; power <= a.To; power++ {
		label := Clock(math.Pow(10, power))
		if power > 4 {
			label = Number(math.Pow(10, power-3)) + "s"
		}
		a.Tick(power, label)
	}
	return a
}

// Clock formats a round number of milliseconds for an axis, such as 500ms, 2m or 1h.
func Clock(ms float64) string {
	switch d := time.Duration(ms * float64(time.Millisecond)); {
	case ms == 0:
		return "0"
	case d < time.Second:
		return Number(ms) + "ms"
	case d < time.Minute || d%(10*time.Second) != 0:
		return Number(d.Seconds()) + "s"
	default:
		return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
	}
}

// Number keeps three digits, or all those of a whole number.
func Number(value float64) string {
	if value >= 100 {
		return humanize.Commaf(math.Round(value))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
