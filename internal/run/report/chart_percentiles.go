package report

import (
	"math"
	"slices"
	"time"

	"github.com/go-analyze/charts/chartdraw"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// A timingCurve is one metric in a percentile chart.
type timingCurve struct {
	metric, name string
	color        color
}

// percentileCharts draw each timing beside the Console's limit for it.
func percentileCharts(r *result.Run) (charts []chart) {
	limits := r.Settings.Limits
	add := func(title, limited string, allowed time.Duration, curves ...timingCurve) {
		curves = slices.DeleteFunc(curves, func(c timingCurve) bool { return r.Metrics[c.metric].Empty() })
		if len(curves) == 0 {
			return
		}
		ms := contract.Span(allowed).Millis()
		c := percentileChart(r, curves, ms)
		c.title = title
		if allowed > 0 {
			c.limits = []limit{{"limit for " + limited + ": " + clock(ms), ms}}
		}
		charts = append(charts, c)
	}
	// A heartbeat counts as a first frame while the user still waits, so show the wait beside it.
	add("First frame and first text", "first frame (L2)", limits.TTFB,
		timingCurve{record.TTFB, "first frame", teal}, timingCurve{record.Wait, "wait for text", purple})
	add("Whole turn", "a turn (L4)", limits.Turn, timingCurve{record.TurnDuration, "whole turn", blue})
	add("Longest silence in a turn", "silence (L3)", limits.Idle, timingCurve{record.MaxGap, "longest silence", blue})
	add("Connecting", "connecting (L1)", limits.Connect, timingCurve{record.Connect, "new connections", blue})
	return charts
}

// percentileChart draws the curves, on axes that hold them all and the limit.
func percentileChart(r *result.Run, curves []timingCurve, limitMillis float64) chart {
	var samples int64
	least := math.Inf(1)
	most := limitMillis
	for _, curve := range curves {
		m := r.Metrics[curve.metric]
		samples = max(samples, m.Samples)
		least = min(least, m.Min)
		most = max(most, m.Max)
	}
	c := chart{x: percentileAxis(samples), y: logAxis(least, most)}
	for _, curve := range curves {
		line := series{name: curve.name, color: curve.color}
		c.series = append(c.series, percentileCurve(r.Metrics[curve.metric], line, c.x.to))
	}
	return c
}

// percentileAxis counts nines: position 1 is p90, and 2 is p99. That gives the slow tail as much space
// as the rest. It goes only as far as the number of samples allows.
func percentileAxis(samples int64) axis {
	nines := math.Ceil(math.Log10(float64(max(samples, 1))))
	a := axis{
		to:    min(max(nines, 1), 5),
		ticks: []chartdraw.Tick{{Label: "min"}, {Value: math.Log10(2), Label: "p50"}},
	}
	names := []string{"p90", "p99", "p99.9", "p99.99"}
	for i, name := range names[:int(a.to)-1] {
		a.ticks = append(a.ticks, chartdraw.Tick{Value: float64(i + 1), Label: name})
	}
	a.ticks = append(a.ticks, chartdraw.Tick{Value: a.to, Label: "max"})
	return a
}

func percentileCurve(m *record.Metric, s series, nines float64) series {
	const points = 40
	for i := range points {
		x := nines * float64(i) / points
		s.add(x, m.Percentile(100*(1-math.Pow(10, -x))))
	}
	s.add(nines, m.Max)
	return s
}
