package engine

import (
	"slices"

	"fptload/internal/record"
	"fptload/internal/wire/client"
)

const (
	// promptShare is one in how many streams of a large run are read promptly. The gaps come from those.
	promptShare = 20
	// A run is large from largeCount users, or from largeRate arrivals a second for largeCount iterations.
	// Below that, reading costs little, and a twentieth of the turns would be too few.
	largeCount = 256
	largeRate  = 25
)

// readsSlowly reports whether most of a plan's streams may be read at intervals.
func (e *Engine) readsSlowly(p *Plan) bool {
	users := max(float64(p.VUs), p.stagedUsers().Peak())
	iterations := p.Executor(&e.config).MostIterations(largeCount)
	steadyRate := p.Rates == nil && p.Rate >= largeRate // a search's ramp is small for most of its time
	large := (users >= largeCount || steadyRate) && iterations >= largeCount
	var gapsAreJudged bool
	e.With(func(r *record.Facts) {
		gapsAreJudged = slices.ContainsFunc(r.Settings.Thresholds, func(t record.Threshold) bool {
			return t.Metric == record.Gap || t.Metric == record.MaxGap || t.Metric == record.OutputRate
		})
	})
	return large && !gapsAreJudged && !p.waitsOnEnds()
}

// waitsOnEnds reports whether the load would be lighter if we learned late that a turn has ended.
func (p *Plan) waitsOnEnds() bool {
	total := p.iterations()
	iteratesAgain := p.Rate == 0 && (total == 0 || total > int64(p.VUs))
	goesOn := iteratesAgain || p.turns() > 1 && p.Threads == nil
	return p.answers() || p.MaxOpen > 0 || goesOn && p.Think < client.ReadInterval
}
