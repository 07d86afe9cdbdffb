package dependency

import (
	"maps"
	"math"
	"time"
)

// Load is what a step has had.
type Load struct {
	Uses int64
	// Busy is the time of the uses that have ended.
	Busy time.Duration
}

// Each is the mean time of a use.
func (l Load) Each() time.Duration { return l.Busy / time.Duration(max(l.Uses, 1)) }

// Period is what some proxies saw in a span of time.
type Period struct {
	// Steps are by Use.Step.
	Steps map[string]Load
	peaks []peak
}

// peak is the most connections to a service that were open at once.
type peak struct {
	proxy *Proxy
	open  int
}

// Measure begins a period, and end gives it. A proxy keeps one peak, so periods must not overlap.
func Measure(proxies []*Proxy) (end func() Period) {
	before := map[string]Load{}
	for _, p := range proxies {
		maps.Copy(before, p.Totals())
		p.takePeak()
	}
	return func() Period {
		period := Period{Steps: map[string]Load{}}
		for _, p := range proxies {
			for step, now := range p.Totals() {
				period.Steps[step] = Load{now.Uses - before[step].Uses, now.Busy - before[step].Busy}
			}
			period.peaks = append(period.peaks, peak{p, p.takePeak()})
		}
		return period
	}
}

// Totals are by step, since the start.
func (p *Proxy) Totals() (totals map[string]Load) {
	p.update(func() { totals = maps.Clone(p.totals) })
	return totals
}

func (p *Proxy) takePeak() (peak int) {
	p.update(func() { peak, p.peak = p.peak, len(p.conns) })
	return peak
}

// Pool names the service that had about one connection for each turn that the agent served at once.
// If other turns waited meanwhile, they may have waited for those connections. The name is empty if none had.
func (p Period) Pool(servedAtOnce int) (name string, connections int) {
	nearest := 0.25*float64(servedAtOnce) + 1
	for _, found := range p.peaks {
		off := math.Abs(float64(found.open - servedAtOnce))
		if found.proxy.HTTP() {
			off += 0.5 // an HTTP client seldom bounds its connections
		}
		if off < nearest && found.open > 0 {
			name, connections, nearest = found.proxy.Name, found.open, off
		}
	}
	return name, connections
}
