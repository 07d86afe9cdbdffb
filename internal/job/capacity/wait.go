package capacity

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"fptload/chaos/dependency"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// This file splits the wait for text by the steps of a turn.

// mostBands keeps a chart readable if an agent's steps have ever new names.
const mostBands = 8

// learnUses counts the uses of each dependency that come before a turn's text, from turns that went one at a time.
// Under load, a use cannot be linked to its turn.
func (r *reference) learnUses(solo record.Turns, uses []dependency.Use) {
	r.usesInWait = map[string]float64{}
	for _, use := range uses {
		awaited := func(t *record.Turn) bool {
			return use.Start.After(t.Time) && use.Start.Before(t.Time.Add(t.Wait()))
		}
		if slices.ContainsFunc(solo, awaited) {
			r.usesInWait[use.Step] += 1 / float64(len(solo))
		}
	}
}

// waitParts splits the mean wait of the turns that had text. Its steps add up to the wait, with Connect and Agent.
func (s *search) waitParts(all record.Turns, services dependency.Period) (sum result.WaitParts) {
	withText := all.Where(func(t *record.Turn) bool { return t.Wait() > 0 })
	n := contract.Span(max(len(withText), 1))
	steps := map[string]contract.Span{}
	for _, t := range withText {
		at := t.Timings
		sum.Connect += (at.Total - at.Stream) / n
		sum.FirstFrame += at.TTFB / n
		sum.AfterFrame += (at.FirstText - at.TTFB) / n
		if t.Model != nil && !t.ModelUnused {
			for step, took := range t.Model.WaitBySteps(t.Verdict) {
				steps[step] += contract.Span(took) / n
				sum.Model += contract.Span(took) / n
			}
		}
	}
	if sum.Model == 0 && len(s.unloaded.usesInWait) == 0 {
		return sum
	}
	sum.Agent = max(sum.FirstFrame+sum.AfterFrame-sum.Model, 0)
	for _, step := range slices.Sorted(maps.Keys(s.unloaded.usesInWait)) {
		took := contract.Span(s.unloaded.usesInWait[step] * float64(services.Steps[step].Each()))
		steps[step] = min(took, sum.Agent) // a step may run beside another
		sum.Agent -= steps[step]
	}
	longestFirst := slices.SortedFunc(maps.Keys(steps), func(a, b string) int {
		return cmp.Or(cmp.Compare(steps[b], steps[a]), cmp.Compare(a, b))
	})
	sum.Steps = map[string]contract.Span{}
	for i, step := range longestFirst {
		if i < mostBands {
			sum.Steps[step] = steps[step]
		} else {
			sum.Steps[record.Others] += steps[step]
		}
	}
	return sum
}

// grewMost is the step whose time grew most, and by how much.
func grewMost[T ~int64](before, now map[string]T) (name string, by T) {
	for _, step := range slices.Sorted(maps.Keys(now)) {
		if grew := now[step] - before[step]; grew > by {
			name, by = step, grew
		}
	}
	return name, by
}

// timeInServices is how long a turn spent in each step of a dependency, before its text or after.
func (p *played) timeInServices() map[string]time.Duration {
	times := map[string]time.Duration{}
	for step, load := range p.services.Steps {
		times[step] = load.Busy / time.Duration(max(len(p.turns), 1))
	}
	return times
}
