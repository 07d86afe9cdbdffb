// Package judge says what an experiment proved, from its turns and what its
// faults hit. It does no I/O and reads no clock.
package judge

import (
	"fmt"
	"slices"
	"time"

	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// Record is what happened in an experiment.
type Record struct {
	Expect  experiment.Expect
	Turns   record.Turns
	Faults  []Fault // those that were injected
	Breaker record.Breaker
	// ThroughConsole says that the turns are a console's, and RunIDs already name all that a fault hit.
	ThroughConsole bool
	// OwnRoutes says that the console has error codes of its own, and a breaker that we cannot see.
	OwnRoutes bool

	// found says when a browser found each turn whose start got no answer.
	found map[*record.Turn]time.Time
}

// Fault is a fault that was injected and healed. Both steps take time, so each has
// a timestamp from just before it (Injecting, Healing) and one from just after.
type Fault struct {
	experiment.Fault
	Injecting, Injected, Healing, Healed time.Time
	Hits                                 int // requests, turns or not
	RunIDs                               []string
}

type judge struct {
	Record
	turns       record.Turns // in order of their start
	untouched   record.Turns // those that no fault hit
	hit         map[*record.Turn][]*Fault
	firstFault  time.Time
	lastHealing time.Time
}

// Checks judges a record. With an unhealthy baseline, there is nothing more to say.
func Checks(r Record) []record.Check {
	j := newJudge(r)
	checks := []record.Check{j.baseline()}
	if checks[0].Status != record.Pass {
		return checks
	}
	allFired := len(j.Faults) > 0
	for i := range j.Faults {
		fired := j.fired(i)
		checks = append(checks, fired)
		if fired.Status != record.Pass {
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
		return append(checks, record.Check{ID: "recovery", Detail: "not judged, since not every fault fired"})
	}
	breaker := j.breaker()
	if j.OwnRoutes {
		breaker = record.Check{ID: breaker.ID, Status: record.Skipped, Detail: "an adapter cannot show a breaker"}
	}
	checks = append(checks, j.recovery(), breaker)
	if j.Expect.Refused != "" {
		checks = append(checks, j.refusals())
	}
	return checks
}

func newJudge(r Record) *judge {
	j := &judge{Record: r, turns: r.Turns.Counted(), hit: map[*record.Turn][]*Fault{}}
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
	slices.SortFunc(j.turns, func(a, b *record.Turn) int { return a.Time.Compare(b.Time) })
	for _, t := range j.turns {
		j.hit[t] = slices.Concat(hitBy[t.RunID], j.hostFaultsOn(t))
		ambiguous := j.addConnectionFaults(t)
		if !ambiguous && len(j.hit[t]) == 0 {
			j.untouched = append(j.untouched, t)
		}
	}
	return j
}

// addConnectionFaults adds to j.hit the faults that act on new connections. Those never see a
// runId, so time decides. A turn is ambiguous if it got no reply while such a fault was being
// injected or healed: it may have been hit in any way, and proves nothing.
func (j *judge) addConnectionFaults(t *record.Turn) (ambiguous bool) {
	end := t.Time.Add(t.Timings.Total.Duration())
	connected := end.Add(-t.Timings.Stream.Duration())
	for i := range j.Faults {
		f := &j.Faults[i]
		switch {
		case !f.OnConnections() || j.ThroughConsole || refused(t):
		case !t.Time.Before(f.Injected) && !connected.After(f.Healing):
			j.hit[t] = append(j.hit[t], f)
		case t.Status == 0 && !t.Time.After(f.Healed) && !end.Before(f.Injecting):
			ambiguous = true
		}
	}
	return ambiguous
}

// hostFaultsOn lists the faults on the agent's host that hit t. They see no runId, so a turn that was open
// during one counts as hit if it went wrong, or if good is what the fault expects.
func (j *judge) hostFaultsOn(t *record.Turn) (hit []*Fault) {
	for i := range j.Faults {
		f := &j.Faults[i]
		if f.OnHosts() && !j.ThroughConsole && f.overlaps(t) && (t.Bad() || f.Expect.Holds(t.Verdict)) {
			hit = append(hit, f)
		}
	}
	return hit
}

// overlaps reports whether the turn was open at some time while the fault was active.
func (f *Fault) overlaps(t *record.Turn) bool {
	return !t.Time.After(f.Healed) && !t.End().Before(f.Injecting)
}

// refused is true of a turn that an enforced breaker did not let through (H4).
func refused(t *record.Turn) bool {
	return t.Code == contract.EndpointUnavailable || t.Code == contract.ProtocolMismatch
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

func pass(check record.Check, format string, args ...any) record.Check {
	return check.Passed(fmt.Sprintf(format, args...))
}

func fail(check record.Check, format string, args ...any) record.Check {
	return check.Failed(fmt.Sprintf(format, args...))
}
