package report

import (
	"math"
	"time"

	"fptload/internal/result"
)

// overTime is a run's timeline, in seconds from its start.
type overTime struct {
	*result.Run
	step, length float64
	bands        []band
}

// timeCharts are left out of a run too short to show a change.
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
		charts[i].x, charts[i].bands = elapsedAxis(t.length), t.bands
	}
	return charts
}

func (t overTime) since(moment time.Time) float64 { return moment.Sub(t.Started).Seconds() }

func (t overTime) begin(p *result.Point) float64 { return t.since(time.Unix(p.Unix, 0)) }

// perSecond divides by the part of a step that the run covered. A sliver is too short to give a rate.
func (t overTime) perSecond(name string, c color, amount func(*result.Point) float64) series {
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
	stacked, most := map[float64]float64{}, least
	for _, s := range bars {
		for i, x := range s.xs {
			stacked[x] += s.ys[i]
			most = max(most, stacked[x])
		}
	}
	return chart{title: title, y: linearAxis(most, figure), series: bars}
}

func (t overTime) load() chart {
	bars := []series{t.perSecond("started", blue, func(p *result.Point) float64 { return float64(p.Started) })}
	if t.Turns.Dropped > 0 {
		bars = append(bars, t.perSecond("dropped, for lack of a free user", grey, func(p *result.Point) float64 { return float64(p.Dropped) }))
	}
	return barChart("Load: turns a second", 0, bars...)
}

func (t overTime) streams() chart {
	return barChart("Open streams", 0, t.perSecond("mean", teal, func(p *result.Point) float64 { return p.StreamSeconds }))
}

func (t overTime) latency() chart {
	lines := []series{{name: "first frame, p95", color: teal}, {name: "wait for text, median", color: blue}, {name: "wait for text, p95", color: purple}}
	var most float64
	for i, p := range t.Timeline.Points {
		from := t.begin(p)
		middle := (max(from, 0) + min(from+t.step, t.length)) / 2
		for n, y := range []float64{p.TTFB.Percentile(95), p.Wait.Percentile(50), p.Wait.Percentile(95)} {
			if i > 0 && p.Unix-t.Timeline.Points[i-1].Unix > t.Timeline.Step {
				lines[n].add(middle, math.NaN())
			}
			lines[n].add(middle, y)
			lines[n].dots, most = len(t.Timeline.Points) < 20, max(most, lines[n].most())
		}
	}
	return chart{title: "Latency, by when the turn ended", y: linearAxis(most, clock), series: lines}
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
	c := barChart("Errors: turns that were not good, in each "+time.Duration(t.step*float64(time.Second)).String(), 4, bars...)
	if len(bars) == 0 {
		c.note = "There were none."
	}
	return c
}
