package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"fptload/chaos/dependency"
	"fptload/internal/base/stats"
	"fptload/internal/record"
)

// services is what the proxies before the agent's dependencies saw during a diagnosis.
type services struct {
	uses   []dependency.Use
	period dependency.Period
}

// watchServices begins to watch, and end gives what was seen.
func watchServices(proxies []*dependency.Proxy) (end func() services) {
	began, endPeriod := time.Now(), dependency.Measure(proxies)
	return func() services {
		return services{uses: dependency.Uses(proxies, began), period: endPeriod()}
	}
}

// heldBy is the step with one use that took over half of a turn's wait, or empty.
// A use cannot be linked to its turn, but one so long, which began in that wait, is seldom another's.
func (s services) heldBy(t *turn) (step string, took time.Duration) {
	end := t.start().Add(min(t.wait, cmp.Or(t.ended.Timings.TTFB, t.ended.Timings.Total).Duration()))
	for _, use := range s.uses {
		inWait := min(cmp.Or(use.End, end).Sub(use.Start), end.Sub(use.Start))
		if use.Start.After(t.start()) && inWait > max(took, end.Sub(t.start())/2) {
			step, took = use.Step, inWait
		}
	}
	return step, took
}

// stepEvidence names the step in which the wait of slow turns went, as far as the model and the proxies show it.
func (s services) stepEvidence(found conclusion, all []*turn) []string {
	held := map[string][]time.Duration{}
	for _, t := range found.shown {
		step, took := s.heldBy(t)
		held[step] = append(held[step], took)
	}
	for step, times := range held {
		if step != "" && 2*len(times) > len(found.shown) {
			return []string{fmt.Sprintf("The time went in %s: %v a turn, up to the first frame or the timeout.",
				step, span(stats.Mean(times)))}
		}
	}
	lines := modelEvidence(found.shown, all)
	var ended record.Turns
	for _, t := range all {
		ended = append(ended, t.ended)
	}
	pool, connections := s.period.Pool(ended.ServedAtOnce())
	moreWereOpen := slices.ContainsFunc(found.shown, func(t *turn) bool { return t.open > connections })
	if found.cause == Queueing && pool != "" && moreWereOpen && mostlyIn(found.shown, beforeCalls) {
		const pooled = "At most %d connections to %s were ever open, so turns may wait for that pool."
		lines = append(lines, fmt.Sprintf(pooled, connections, pool))
	}
	return lines
}
