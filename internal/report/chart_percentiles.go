package report

import (
	"math"

	"github.com/go-analyze/charts/chartdraw"

	"fptload/internal/contract"
	"fptload/internal/result"
)

// percentileCharts put each of the contract's clocks beside what it limits.
func percentileCharts(r *result.Run) (charts []chart) {
	type line struct {
		metric, name string
		color        color
	}
	limits := r.Settings.Limits
	for _, c := range []struct {
		title, rule string
		limit       contract.Span
		lines       []line
	}{
		// A heartbeat satisfies L2 while the user still waits, so the wait is always beside it.
		{"First frame and first text", "first frame (L2)", contract.Span(limits.TTFB), []line{{result.TTFB, "first frame", teal}, {result.Wait, "wait for text", purple}}},
		{"Whole turn", "a turn (L4)", contract.Span(limits.Turn), []line{{result.TurnDuration, "whole turn", blue}}},
		{"Longest silence in a turn", "silence (L3)", contract.Span(limits.Idle), []line{{result.MaxGap, "longest silence", blue}}},
		{"Connecting", "connecting (L1)", contract.Span(limits.Connect), []line{{result.Connect, "new connections", blue}}},
	} {
		var samples int64
		least, most := math.Inf(1), c.limit.Millis()
		for _, l := range c.lines {
			if m := r.Metrics[l.metric]; !m.Empty() {
				samples, least, most = max(samples, m.Samples), min(least, m.Min), max(most, m.Max)
			}
		}
		if samples == 0 {
			continue
		}
		drawing := chart{title: c.title, x: percentileAxis(samples), y: logAxis(least, most)}
		for _, l := range c.lines {
			if m := r.Metrics[l.metric]; !m.Empty() {
				drawing.series = append(drawing.series, percentileCurve(m, series{name: l.name, color: l.color}, drawing.x.to))
			}
		}
		if c.limit > 0 {
			drawing.limits = []limit{{"limit for " + c.rule + ": " + clock(c.limit.Millis()), c.limit.Millis()}}
		}
		charts = append(charts, drawing)
	}
	return charts
}

// percentileAxis counts nines, so that the tail has as much room as the bulk: 2 is p99.
// It goes as far as there are samples for.
func percentileAxis(samples int64) axis {
	a := axis{to: min(max(math.Ceil(math.Log10(float64(samples))), 1), 5), ticks: []chartdraw.Tick{{Label: "min"}, {Value: math.Log10(2), Label: "p50"}}}
	for i, name := range []string{"p90", "p99", "p99.9", "p99.99", ""}[:int(a.to)] {
		a.ticks = append(a.ticks, chartdraw.Tick{Value: float64(i + 1), Label: name})
	}
	a.ticks[len(a.ticks)-1].Label = "max"
	return a
}

func percentileCurve(m *result.Metric, s series, nines float64) series {
	const points = 40
	for i := range points {
		x := nines * float64(i) / points
		s.add(x, m.Percentile(100*(1-math.Pow(10, -x))))
	}
	s.add(nines, m.Max)
	return s
}
