package view

import (
	"cmp"
	"slices"

	"fptload/internal/run/report"
	"fptload/internal/run/report/chart"
	"fptload/internal/run/result"
)

// capacityCharts draw the last step at each rate, and the light loads before them.
func capacityCharts(c *result.Capacity) report.Charts {
	var steps []*result.Step
	for _, s := range c.Steps {
		drawn := c.StepAt(s.Rate)
		// Past the limit, a ramp's waits are those of its own backlog.
		if drawn == nil && s.Kind != "" && s.Kind != result.Hold && s.Rate < cmp.Or(c.Pass, c.Fail) {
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
	return slices.Concat(waitPartsChart(steps, x, bands), []chart.Chart{
		{Title: "Wait for text, by load", X: x, Y: waitAxis, Series: []chart.Series{median, p95}, Bands: bands},
		{Title: "Turns that were not good, by load", X: x, Y: percentAxis, Series: []chart.Series{bad}, Bands: bands},
	})
}

// waitPartsChart shows where the mean wait goes. With a fake model it tells the agent's part from the model's.
func waitPartsChart(steps []*result.Step, x chart.Axis, bands []chart.Band) []chart.Chart {
	withModel := slices.ContainsFunc(steps, func(s *result.Step) bool { return s.Wait.Model > 0 })
	parts := []chart.Series{
		{Name: "connecting", Color: chart.Green, Dots: true},
		{Name: "until the first frame", Color: chart.Purple, Dots: true},
		{Name: "from there to the first text", Color: chart.Blue, Dots: true},
	}
	if withModel {
		parts[1].Name = "inside the agent"
		parts[2].Name = "inside the model"
	}
	for _, s := range steps {
		w := s.Wait
		if w == (result.WaitParts{}) {
			continue
		}
		second, third := w.FirstFrame, w.AfterFrame
		if withModel {
			second, third = w.Agent, w.Model
		}
		parts[0].Add(s.Rate, w.Connect.Millis())
		parts[1].Add(s.Rate, second.Millis())
		parts[2].Add(s.Rate, third.Millis())
	}
	most := max(parts[0].Most(), parts[1].Most(), parts[2].Most())
	if most <= 0 {
		return nil
	}
	const title = "Where the mean wait goes, by load"
	return []chart.Chart{{Title: title, X: x, Y: chart.LinearAxis(most, chart.Clock), Series: parts, Bands: bands}}
}
