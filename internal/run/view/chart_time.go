package view

import (
	"math"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/report/chart"
	"fptload/internal/run/result"
)

// overTime is a run's timeline, in seconds from its start.
type overTime struct {
	*result.Run
	step, length float64
	bands        []chart.Band
}

// timeCharts draw the run over time. A run that is too short to show a change has none.
func timeCharts(r *result.Run) report.Charts {
	points := r.Timeline.Points
	if len(points) < 2 {
		return nil
	}
	t := overTime{Run: r, step: float64(r.Timeline.Step), length: r.Duration.Duration().Seconds()}
	if last := t.begin(points[len(points)-1]); last >= t.length { // a merge of runs with a pause between them
		t.length = last + t.step
	}
	for _, m := range r.Marks {
		t.mark("fault: "+m.Label, chart.Amber, m.From, m.To)
	}
	if r.Breaker.Tripped {
		t.mark("breaker trips", chart.Ink, r.Breaker.At, r.Breaker.At)
	}
	charts := []chart.Chart{t.load(), t.streams(), t.latency(), t.errors()}
	for i := range charts {
		charts[i].X = chart.ElapsedAxis(t.length)
		charts[i].Bands = t.bands
	}
	return charts
}

func (t *overTime) mark(name string, c chart.Color, from, to time.Time) {
	t.bands = append(t.bands, chart.Band{Name: name, Color: c, From: t.since(from), To: t.since(to)})
}

func (t overTime) since(moment time.Time) float64 { return moment.Sub(t.Started).Seconds() }

func (t overTime) begin(p *record.Point) float64 { return t.since(time.Unix(p.Unix, 0)) }

// perSecond gives an amount as a rate. The run may cover only part of its first and last step.
// Less than a third of a step is too short to give a rate, and is left out.
func (t overTime) perSecond(name string, c chart.Color, amount func(*record.Point) float64) chart.Series {
	s := chart.Series{Name: name, Color: c, Bar: t.step}
	for _, p := range t.Timeline.Points {
		from := t.begin(p)
		if covered := min(from+t.step, t.length) - max(from, 0); covered >= t.step/3 {
			s.Add(from, amount(p)/covered)
		}
	}
	return s
}

func barChart(title string, least float64, bars ...chart.Series) chart.Chart {
	stacked := map[float64]float64{}
	most := least
	for _, s := range bars {
		for i, x := range s.Xs {
			stacked[x] += s.Ys[i]
			most = max(most, stacked[x])
		}
	}
	return chart.Chart{Title: title, Y: chart.LinearAxis(most, figure), Series: bars}
}

func (t overTime) load() chart.Chart {
	started := func(p *record.Point) float64 { return float64(p.Started) }
	dropped := func(p *record.Point) float64 { return float64(p.Dropped) }
	bars := []chart.Series{t.perSecond("started", chart.Blue, started)}
	if t.Turns.Dropped > 0 {
		bars = append(bars, t.perSecond("dropped, for lack of a free user", chart.Grey, dropped))
	}
	return barChart("Load: turns a second", 0, bars...)
}

func (t overTime) streams() chart.Chart {
	streamSeconds := func(p *record.Point) float64 { return p.StreamSeconds }
	return barChart("Open streams", 0, t.perSecond("mean", chart.Teal, streamSeconds))
}

func (t overTime) latency() chart.Chart {
	lines := []chart.Series{
		t.line("first frame, p95", chart.Teal, func(p *record.Point) float64 { return p.TTFB.Percentile(95) }),
		t.line("wait for text, median", chart.Blue, func(p *record.Point) float64 { return p.Wait.Percentile(50) }),
		t.line("wait for text, p95", chart.Purple, func(p *record.Point) float64 { return p.Wait.Percentile(95) }),
	}
	var most float64
	for _, line := range lines {
		most = max(most, line.Most())
	}
	return chart.Chart{Title: "Latency, by when the turn ended", Y: chart.LinearAxis(most, chart.Clock), Series: lines}
}

// line has a value in the middle of each step, and a gap where the timeline has no point.
func (t overTime) line(name string, c chart.Color, value func(*record.Point) float64) chart.Series {
	points := t.Timeline.Points
	s := chart.Series{Name: name, Color: c, Dots: len(points) < 20}
	for i, p := range points {
		from := t.begin(p)
		middle := (max(from, 0) + min(from+t.step, t.length)) / 2
		if i > 0 && p.Unix-points[i-1].Unix > t.Timeline.Step {
			s.Add(middle, math.NaN())
		}
		s.Add(middle, value(p))
	}
	return s
}

// badColors tell the reasons of failures apart.
var badColors = []chart.Color{chart.Red, "4c1d95", "f472b6", "7c2d12", "eab308", chart.Grey}

func (t overTime) errors() chart.Chart {
	var bars []chart.Series
	reasons := mostFirst(t.Run.BadTurns())
	for i, reason := range reasons {
		if i < len(badColors) {
			bars = append(bars, chart.Series{Name: reason, Color: badColors[i], Bar: t.step})
		}
		s := &bars[len(bars)-1]
		if i >= len(badColors) {
			s.Name = "other reasons"
		}
		for _, p := range t.Timeline.Points {
			s.Add(t.begin(p), float64(p.Bad[reason]))
		}
	}
	step := time.Duration(t.step * float64(time.Second))
	c := barChart("Errors: turns that were not good, in each "+step.String(), 4, bars...)
	if len(bars) == 0 {
		c.Note = "There were none."
	}
	return c
}
