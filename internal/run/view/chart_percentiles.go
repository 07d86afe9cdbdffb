package view

import (
	"math"
	"slices"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/report/chart"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// A timingCurve is one metric in a percentile chart.
type timingCurve struct {
	metric, name string
	color        chart.Color
}

// percentileCharts draw each timing beside the Console's limit for it.
func percentileCharts(r *result.Run) (charts report.Charts) {
	limits := r.Settings.Limits
	add := func(title, limited string, allowed time.Duration, curves ...timingCurve) {
		curves = slices.DeleteFunc(curves, func(c timingCurve) bool { return r.Metrics[c.metric].Empty() })
		if len(curves) == 0 {
			return
		}
		ms := contract.Span(allowed).Millis()
		c := percentileChart(r, curves, ms)
		c.Title = title
		if allowed > 0 {
			c.Limits = []chart.Limit{{Name: "limit for " + limited + ": " + chart.Clock(ms), At: ms}}
		}
		charts = append(charts, c)
	}
	// A heartbeat counts as a first frame while the user still waits, so show the wait beside it.
	add("First frame and first text", "first frame (L2)", limits.TTFB,
		timingCurve{record.TTFB, "first frame", chart.Teal}, timingCurve{record.Wait, "wait for text", chart.Purple})
	add("Whole turn", "a turn (L4)", limits.Turn, timingCurve{record.TurnDuration, "whole turn", chart.Blue})
	add("Longest silence in a turn", "silence (L3)", limits.Idle,
		timingCurve{record.MaxGap, "longest silence", chart.Blue})
	add("Connecting", "connecting (L1)", limits.Connect,
		timingCurve{record.Connect, "new connections", chart.Blue})
	return charts
}

// percentileChart draws the curves, on axes that hold them all and the limit.
func percentileChart(r *result.Run, curves []timingCurve, limitMillis float64) chart.Chart {
	var samples int64
	least := math.Inf(1)
	most := limitMillis
	for _, curve := range curves {
		m := r.Metrics[curve.metric]
		samples = max(samples, m.Samples)
		least = min(least, m.Min)
		most = max(most, m.Max)
	}
	c := chart.Chart{X: percentileAxis(samples), Y: chart.LogAxis(least, most)}
	for _, curve := range curves {
		line := chart.Series{Name: curve.name, Color: curve.color}
		c.Series = append(c.Series, percentileCurve(r.Metrics[curve.metric], line, c.X.To))
	}
	return c
}

// percentileAxis counts nines: position 1 is p90, and 2 is p99. That gives the slow tail as much space
// as the rest. It goes only as far as the number of samples allows.
func percentileAxis(samples int64) chart.Axis {
	nines := math.Ceil(math.Log10(float64(max(samples, 1))))
	a := chart.Axis{To: min(max(nines, 1), 5)}
	a.Tick(0, "min")
	a.Tick(math.Log10(2), "p50")
	names := []string{"p90", "p99", "p99.9", "p99.99"}
	for i, name := range names[:int(a.To)-1] {
		a.Tick(float64(i+1), name)
	}
	a.Tick(a.To, "max")
	return a
}

func percentileCurve(m *record.Metric, s chart.Series, nines float64) chart.Series {
	const points = 40
	for i := range points {
		x := nines * float64(i) / points
		s.Add(x, m.Percentile(100*(1-math.Pow(10, -x))))
	}
	s.Add(nines, m.Max)
	return s
}
