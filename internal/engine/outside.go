package engine

import (
	"time"

	"fptload/internal/contract"
	"fptload/internal/result"
)

// This file is for scripts, which may reach an agent without Play.

// Witness records an admitted turn that play sends and judges by itself.
func (e *Engine) Witness(planned time.Time, tags result.Tags, play func(onGap func(time.Duration)) (verdict contract.Verdict, cut bool)) {
	record := &result.Turn{Planned: planned, Tags: tags, Warmup: e.WarmingUp(planned)}
	for _, o := range e.config.Observers {
		o.TurnStarted()
	}
	if open := e.open.Add(1); open > e.peak.Load() {
		e.peak.Store(open)
	}
	gaps := &gapBatch{engine: e, tags: tags}
	verdict, cut := play(func(gap time.Duration) {
		if !record.Warmup {
			gaps.add(gap)
		}
	})
	gaps.flush()
	e.open.Add(-1)
	record.Verdict, record.Cut = &verdict, cut
	e.record(record)
}
