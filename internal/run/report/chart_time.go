package report

import (
	"math"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/result"
)

// overTime is a run's timeline, in seconds from its start.
type overTime struct {
	*result.Run
	step, length float64
	bands        []band
}

// timeCharts draw the run over time. A run that is too short to show a change has none.
func timeCharts(r *result.Run) []chart {
	points := r.Timeline.Points
	if len(points) < 2 {
		return nil
	}
	t := overTime{Run: r, step: float64(r.Timeline.Step), length: r.Duration.Duration().Seconds()}
	if last := t.begin(points[len(points)-1]); last >= t.length { // a merge of runs with a pause between them
		t.length = last + t.step
	}
	for _, m := range r.Marks {
		t.bands = append(t.bands, band{"fault: " + m.Label, amber, t.since(m.From), t.since(m.To)})
	}
	if r.Breaker.Tripped {
		t.bands = append(t.bands, band{"breaker trips", ink, t.since(r.Breaker.At), t.since(r.Breaker.At)})
	}
	charts := []chart{t.load(), t.streams(), t.latency(), t.errors()}
	for i := range charts {
		charts[i].x = elapsedAxis(t.length)
		charts[i].bands = t.bands
	}
	return charts
}

func (t overTime) since(moment time.Time) float64 { return moment.Sub(t.Started).Seconds() }

func (t overTime) begin(p *record.Point) float64 { return t.since(time.Unix(p.Unix, 0)) }

// perSecond gives an amount as a rate. The run may cover only part of its first and last step.
// Less than a third of a step is too short to give a rate, and is left out.
func (t overTime) perSecond(name string, c color, amount func(*record.Point) float64) series {
	s := series{name: name, color: c, bar: t.step}
	for _, p := range t.Timeline.Points {
		from := t.begin(p)
		if covered := min(from+t.step, t.length) - max(from, 0); covered >= t.step/3 {
			s.add(from, amount(p)/covered)
		}
	}
	return s
}

func barChart(title string, least float64, bars ...series) chart {
	stacked := map[float64]float64{}
	most := least
	for _, s := range bars {
		for i, x := range s.xs {
			stacked[x] += s.ys[i]
			most = max(most, stacked[x])
		}
	}
	return chart{title: title, y: linearAxis(most, figure), series: bars}
}

func (t overTime) load() chart {
	started := func(p *record.Point) float64 { return float64(p.Started) }
	dropped := func(p *record.Point) float64 { return float64(p.Dropped) }
	bars := []series{t.perSecond("started", blue, started)}
	if t.Turns.Dropped > 0 {
		bars = append(bars, t.perSecond("dropped, for lack of a free user", grey, dropped))
	}
	return barChart("Load: turns a second", 0, bars...)
}

func (t overTime) streams() chart {
	streamSeconds := func(p *record.Point) float64 { return p.StreamSeconds }
	return barChart("Open streams", 0, t.perSecond("mean", teal, streamSeconds))
}

func (t overTime) latency() chart {
	lines := []series{
		t.line("first frame, p95", teal, func(p *record.Point) float64 { return p.TTFB.Percentile(95) }),
		t.line("wait for text, median", blue, func(p *record.Point) float64 { return p.Wait.Percentile(50) }),
		t.line("wait for text, p95", purple, func(p *record.Point) float64 { return p.Wait.Percentile(95) }),
	}
	var most float64
	for _, line := range lines {
		most = max(most, line.most())
	}
	return chart{title: "Latency, by when the turn ended", y: linearAxis(most, clock), series: lines}
}

// line has a value in the middle of each step, and a gap where the timeline has no point.
func (t overTime) line(name string, c color, value func(*record.Point) float64) series {
	points := t.Timeline.Points
	s := series{name: name, color: c, dots: len(points) < 20}
	for i, p := range points {
		from := t.begin(p)
		middle := (max(from, 0) + min(from+t.step, t.length)) / 2
		if i > 0 && p.Unix-points[i-1].Unix > t.Timeline.Step {
			s.add(middle, math.NaN())
		}
		s.add(middle, value(p))
	}
	return s
}

func (t overTime) errors() chart {
	var bars []series
	reasons := mostFirst(t.Run.BadTurns())
	for i, reason := range reasons {
		if i < len(badColors) {
			bars = append(bars, series{name: reason, color: badColors[i], bar: t.step})
		}
		s := &bars[len(bars)-1]
		if i >= len(badColors) {
			s.name = "other reasons"
		}
		for _, p := range t.Timeline.Points {
			s.add(t.begin(p), float64(p.Bad[reason]))
		}
	}
	step := time.Duration(t.step * float64(time.Second))
	c := barChart("Errors: turns that were not good, in each "+step.String(), 4, bars...)
	if len(bars) == 0 {
		c.note = "There were none."
	}
	return c
}
