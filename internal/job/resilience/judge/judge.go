// Package judge says what an experiment proved, from its turns and what its
// faults hit. It does no I/O and reads no clock.
package judge

import (
	"fmt"
	"slices"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/result"
	"fptload/internal/wire/contract"
)

// Record is what happened in an experiment.
type Record struct {
	Expect  experiment.Expect
	Turns   []contract.Verdict
	Faults  []Fault // those that were injected
	Breaker result.Breaker
	// ThroughConsole says that the turns are a console's, and RunIDs already name all that a fault hit.
	ThroughConsole bool
	// OwnRoutes says that the console has error codes of its own, and a breaker that we cannot see.
	OwnRoutes bool
}

// Fault is a fault that was injected and healed. Both steps take time, so each has
// a timestamp from just before it (Injecting, Healing) and one from just after.
type Fault struct {
	experiment.Fault
	Injecting, Injected, Healing, Healed time.Time
	Hits                                 int // requests, turns or not
	RunIDs                               []string
}

// turn is a verdict with its part in the experiment.
type turn struct {
	*contract.Verdict
	hitBy []*Fault
}

type judge struct {
	Record
	turns       []turn // in order of their start
	untouched   []turn // those that no fault hit
	firstFault  time.Time
	lastHealing time.Time
}

// Checks judges a record. With an unhealthy baseline, there is nothing more to say.
func Checks(r Record) []result.Check {
	j := newJudge(r)
	checks := []result.Check{j.baseline()}
	if checks[0].Status != result.Pass {
		return checks
	}
	allFired := len(j.Faults) > 0
	for i := range j.Faults {
		fired := j.fired(i)
		checks = append(checks, fired)
		if fired.Status != result.Pass {
			allFired = false
		} else if !j.Faults[i].OnHealth() {
			checks = append(checks, j.verdict(i))
			if j.Faults[i].Within > 0 {
				checks = append(checks, j.inTime(i))
			}
		}
	}
	checks = append(checks, j.others())
	if !allFired {
		return append(checks, result.Check{ID: "recovery", Detail: "not judged, since not every fault fired"})
	}
	breaker := j.breaker()
	if j.OwnRoutes {
		breaker = result.Check{ID: breaker.ID, Status: result.Skipped, Detail: "an adapter cannot show a breaker"}
	}
	checks = append(checks, j.recovery(), breaker)
	if j.Expect.Refused != "" {
		checks = append(checks, j.refusals())
	}
	return checks
}

func newJudge(r Record) *judge {
	j := &judge{Record: r}
	hitBy := map[string][]*Fault{}
	for i := range r.Faults {
		f := &r.Faults[i]
		for _, id := range f.RunIDs {
			hitBy[id] = append(hitBy[id], f)
		}
		if i == 0 || f.Injecting.Before(j.firstFault) {
			j.firstFault = f.Injecting
		}
		if f.Healed.After(j.lastHealing) {
			j.lastHealing = f.Healed
		}
	}
	for i := range r.Turns {
		if v := &r.Turns[i]; v.Counts() {
			j.turns = append(j.turns, turn{v, hitBy[v.RunID]})
		}
	}
	slices.SortFunc(j.turns, func(a, b turn) int { return a.Time.Compare(b.Time) })
	for i := range j.turns {
		t := &j.turns[i]
		ambiguous := j.addConnectionFaults(t)
		if !ambiguous && len(t.hitBy) == 0 {
			j.untouched = append(j.untouched, *t)
		}
	}
	return j
}

// addConnectionFaults adds to t.hitBy the faults that act on new connections. Those never see a
// runId, so time decides. A turn is ambiguous if it got no reply while such a fault was being
// injected or healed: it may have been hit in any way, and proves nothing.
func (j *judge) addConnectionFaults(t *turn) (ambiguous bool) {
	end := t.Time.Add(t.Timings.Total.Duration())
	connected := end.Add(-t.Timings.Stream.Duration())
	for i := range j.Faults {
		f := &j.Faults[i]
		switch {
		case !f.OnConnections() || j.ThroughConsole || t.refused():
		case !t.Time.Before(f.Injected) && !connected.After(f.Healing):
			t.hitBy = append(t.hitBy, f)
		case t.Status == 0 && !t.Time.After(f.Healed) && !end.Before(f.Injecting):
			ambiguous = true
		}
	}
	return ambiguous
}

// refused is true of a turn that an enforced breaker did not let through (H4).
func (t turn) refused() bool {
	return t.Code == contract.EndpointUnavailable || t.Code == contract.ProtocolMismatch
}

func (t turn) bad() bool { return !t.Good() }

func (t turn) String() string {
	if t.Good() && t.Timings.TTFB == 0 {
		return fmt.Sprintf("run %s was good", t.RunID)
	}
	if t.Good() {
		return fmt.Sprintf("run %s was good, with its first frame after %v", t.RunID, t.Timings.TTFB)
	}
	return fmt.Sprintf("run %s got %s (%s)", t.RunID, t.Reason(), plain.Excerpt(t.Why(), 200))
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

func countTurns(n int) string {
	if n == 1 {
		return "1 turn"
	}
	return fmt.Sprint(n, " turns")
}
