package view

import (
	"cmp"
	"maps"
	"slices"

	"fptload/internal/run/report"
	"fptload/internal/run/report/chart"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// capacityCharts draw the last step at each rate, and the light loads before them.
func capacityCharts(c *result.Capacity) report.Charts {
	var steps []*result.Step
	for _, s := range c.Steps {
		drawn := c.StepAt(s.Rate)
		// Past the limit, a ramp's waits are those of its own backlog.
		if drawn == nil && (s.Kind == result.Unloaded || s.Kind == result.Ramp) && s.Rate < cmp.Or(c.Pass, c.Fail) {
			drawn = &s
		}
		if drawn != nil && drawn.Turns > 0 && !slices.Contains(steps, drawn) {
			steps = append(steps, drawn)
		}
	}
	if len(steps) == 0 {
		return nil
	}
	slices.SortFunc(steps, func(a, b *result.Step) int { return cmp.Compare(a.Rate, b.Rate) })
	median := chart.Series{Name: "median", Color: chart.Blue, Dots: true}
	p95 := chart.Series{Name: "p95", Color: chart.Purple, Dots: true}
	bad := chart.Series{Name: "not good", Color: chart.Red, Dots: true}
	for _, s := range steps {
		if s.WaitP95 > 0 {
			median.Add(s.Rate, s.WaitP50)
			p95.Add(s.Rate, s.WaitP95)
		}
		bad.Add(s.Rate, 100*(1-float64(s.Good)/float64(s.Turns)))
	}
	x := chart.LinearAxis(steps[len(steps)-1].Rate, figure)
	x.Name = "turns a second"
	var bands []chart.Band
	if c.Pass > 0 {
		bands = append(bands, chart.Band{Name: "meets the goal", Color: chart.Green, To: c.Pass})
	}
	if c.Fail > 0 {
		bands = append(bands, chart.Band{Name: "misses it", Color: chart.Red, From: c.Fail, To: x.To})
	}
	waitAxis := chart.LinearAxis(p95.Most(), chart.Clock)
	percentAxis := chart.LinearAxis(max(bad.Most(), 4), func(v float64) string { return figure(v) + "%" })
	return slices.Concat(waitPartsChart(steps, x), []chart.Chart{
		{Title: "Wait for text, by load", X: x, Y: waitAxis, Series: []chart.Series{median, p95}, Bands: bands},
		{Title: "Turns that were not good, by load", X: x, Y: percentAxis, Series: []chart.Series{bad}, Bands: bands},
	})
}

// waitPartsChart stacks the parts of the mean wait, in a bar for each load.
func waitPartsChart(steps []*result.Step, x chart.Axis) []chart.Chart {
	colors := []chart.Color{
		chart.Blue,
		chart.Purple,
		chart.Teal,
		chart.Green,
		chart.Red,
		chart.Ink,
		chart.Pink,
		chart.Sky,
	}
	width := x.To / 50
	var bars []chart.Series
	var most float64
	for _, s := range steps {
		var total float64
		add := func(name string, color chart.Color, took contract.Span) {
			i := slices.IndexFunc(bars, func(bar chart.Series) bool { return bar.Name == name })
			if i < 0 {
				i = len(bars)
				bars = append(bars, chart.Series{Name: name, Color: cmp.Or(color, colors[i%len(colors)]), Bar: width})
			}
			bars[i].Add(s.Rate-width, took.Millis())
			total += took.Millis()
		}
		w := s.Wait
		add("connecting", chart.Grey, w.Connect)
		for _, name := range slices.Sorted(maps.Keys(w.Steps)) {
			add(name, "", w.Steps[name])
		}
		if w.Steps == nil && w.Model > 0 {
			add("the model", "", w.Model)
		}
		if w.Steps != nil || w.Model > 0 {
			add("the agent's own time", chart.Amber, w.Agent)
		} else {
			add("until the first frame", "", w.FirstFrame)
			add("from there to the first text", "", w.AfterFrame)
		}
		most = max(most, total)
	}
	if most <= 0 {
		return nil
	}
	const title = "Where the mean wait goes, by load"
	return []chart.Chart{{Title: title, X: x, Y: chart.LinearAxis(most, chart.Clock), Series: bars}}
}
