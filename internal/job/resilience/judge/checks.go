package judge

import (
	"fmt"
	"slices"
	"time"

	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// baseline checks the turns before the first fault. It never fails: an agent that is unhealthy
// with no fault proves nothing about a fault.
func (j *judge) baseline() record.Check {
	check := record.Check{ID: "baseline"}
	turns := j.untouched.Where(func(t *record.Turn) bool { return len(j.Faults) == 0 || t.Time.Before(j.firstFault) })
	bad := turns.Where((*record.Turn).Bad)
	switch {
	case len(bad) > 0:
		detail := fmt.Sprintf("%d of %s went wrong with no fault: %v", len(bad), turns.InWords(), bad[0])
		return check.Unproven(detail, "get `fptload send` to pass first")
	case len(turns) == 0:
		return check.Unproven("no turn ran to its end before the first fault", "give a longer baseline")
	}
	return pass(check, "%s before any fault, all good", turns.InWords())
}

// label names a fault, with its place in the file if another has its name.
func (j *judge) label(i int) string {
	name := j.Faults[i].Name()
	for other := range j.Faults {
		if other != i && j.Faults[other].Name() == name {
			return fmt.Sprintf("%s #%d", name, i+1)
		}
	}
	return name
}

func (j *judge) hitBy(f *Fault) record.Turns {
	return j.turns.Where(func(t *record.Turn) bool { return slices.Contains(j.hit[t], f) })
}

// fired checks that fault i hit something.
func (j *judge) fired(i int) record.Check {
	f := &j.Faults[i]
	check := record.Check{ID: "fired: " + j.label(i)}
	hit := len(j.hitBy(f))
	switch {
	case hit > 0:
		return pass(check, "%v hit %s", f.Fault, countTurns(hit))
	case f.OnHealth() && f.Hits > 0:
		return pass(check, "%v hit %d of the operator's checks", f.Fault, f.Hits)
	}
	return check.Unproven(fmt.Sprintf("%v hit nothing", f.Fault),
		"raise its share or its time, or the load; see that the agent's replies have what the fault acts on")
}

// explains reports whether t ended as f is expected to make it end.
func (f *Fault) explains(t *record.Turn) bool {
	noFrame := t.Timings.TTFB == 0 && t.Code == contract.TTFBTimeout
	lateEnough := noFrame || t.Timings.TTFB.Duration() >= f.TTFBOver
	return f.Expect.Holds(t.Verdict) && lateEnough
}

// verdict checks the turns that fault i hit. A turn that several faults hit may fail as any of them
// expects, but this fault's verdict must appear at least once. A good turn is never excused by
// another, harmless fault: this one should still have broken it.
func (j *judge) verdict(i int) record.Check {
	f := &j.Faults[i]
	check := record.Check{ID: "verdict: " + j.label(i), Headline: true}
	expected := f.Expect.String()
	if f.TTFBOver > 0 {
		expected += fmt.Sprint(", with no frame for ", contract.Span(f.TTFBOver))
	}
	hit := j.hitBy(f)
	explained := hit.Where(f.explains)
	wrong := hit.Where(func(t *record.Turn) bool {
		excuses := func(other *Fault) bool { return other.explains(t) && (other == f || t.Bad()) }
		return !slices.ContainsFunc(j.hit[t], excuses)
	})
	switch {
	case len(wrong) > 0:
		return fail(check, "expected %s, but %d of %s differed: %v",
			expected, len(wrong), hit.InWords(), wrong[0])
	case len(explained) == 0:
		return check.Unproven("another fault decided every turn that this one hit", "keep the faults apart in time")
	}
	return pass(check, "%s: %s", explained.InWords(), expected)
}

// inTime checks how soon the turns that fault i broke ended. It counts from the fault, or from
// the turn's start if that came later. A turn whose start got no answer counts from when a browser
// found it, since the console had nobody to tell before.
func (j *judge) inTime(i int) record.Check {
	f := &j.Faults[i]
	check := record.Check{ID: "in time: " + j.label(i)}
	broken := j.hitBy(f).Where((*record.Turn).Bad)
	if len(broken) == 0 {
		return check.Unproven("the fault broke no turn", "")
	}
	var longest time.Duration
	for _, t := range broken {
		from := slices.MaxFunc([]time.Time{t.Time, f.Injected, j.found[t]}, time.Time.Compare)
		longest = max(longest, t.End().Sub(from))
	}
	check = pass(check, "browsers knew of the end of %s after %v at most, with %v allowed",
		broken.InWords(), contract.Span(longest), f.Within)
	if longest > f.Within {
		check.Status = record.Fail
	}
	return check
}

// mayFail reports whether the experiment allows t to go wrong though no fault hit it:
// the breaker refused it as expected, or it started in the time given for recovery.
func (j *judge) mayFail(t *record.Turn) bool {
	if refused(t) && j.Expect.Refused != "" {
		return true
	}
	recovering := func(f Fault) bool {
		return !t.Time.Before(f.Healing) && t.Time.Before(f.Healed.Add(j.Expect.Recovery))
	}
	return j.Expect.Recovery > 0 && slices.ContainsFunc(j.Faults, recovering)
}

// others checks that the turns which no fault hit stayed good.
func (j *judge) others() record.Check {
	check := record.Check{ID: "others"}
	turns := j.untouched.Where(func(t *record.Turn) bool { return !t.Time.Before(j.firstFault) && !j.mayFail(t) })
	during := turns.Where(func(t *record.Turn) bool { return t.Time.Before(j.lastHealing) })
	bad := turns.Where((*record.Turn).Bad)
	switch {
	case len(bad) > 0:
		return fail(check, "%d of %s that no fault hit went wrong: %v", len(bad), turns.InWords(), bad[0])
	case len(turns) == 0:
		return check.Unproven("there was no turn outside the faults and the recovery", "give a longer recovery")
	}
	return pass(check, "%s that no fault hit stayed good, %d of them before the last healing",
		turns.InWords(), len(during))
}

// recovery checks the time from the last healing to the start of the last turn that went wrong.
func (j *judge) recovery() record.Check {
	check := record.Check{ID: "recovery"}
	after := j.untouched.Where(func(t *record.Turn) bool { return !t.Time.Before(j.lastHealing) })
	if len(after) == 0 {
		return check.Unproven("no turn started after the last healing", "give a longer recovery")
	}
	bad := after.Where((*record.Turn).Bad)
	if len(bad) == 0 {
		return pass(check, "at once: %s after the last healing, all good", after.InWords())
	}
	lastBad := bad[len(bad)-1]
	took := lastBad.Time.Sub(j.lastHealing)
	allowed := j.Expect.Recovery
	recovered := after[len(after)-1].Good()
	summary := fmt.Sprintf("took %v, with %v allowed; %s went wrong meanwhile",
		contract.Span(took), allowed, bad.InWords())
	switch {
	case took >= allowed && !recovered:
		return fail(check, "none: %v after the last healing, %v", contract.Span(took), lastBad)
	case took >= allowed:
		return fail(check, "%s; %v", summary, lastBad)
	case !recovered:
		return check.Unproven("the load ended before a good turn", "give a longer recovery")
	}
	return pass(check, "%s", summary)
}

// breaker checks that the Console's breaker (H4) tripped or held, as the experiment expects.
func (j *judge) breaker() record.Check {
	check := record.Check{ID: "breaker", Rule: "H4", RuleMeaning: breakerRule}
	actual := experiment.Holds
	detail := "holds: never three failures in a row"
	if j.Breaker.Tripped {
		actual = experiment.Trips
		detail = fmt.Sprintf("trips %v after the first fault: "+
			"the Console refuses every turn until an operator checks again",
			contract.Span(j.Breaker.At.Sub(j.firstFault)))
	}
	if j.Expect.Breaker != "" && j.Expect.Breaker != actual {
		return fail(check, "expected that it %s, but it %s", j.Expect.Breaker, detail)
	}
	return pass(check, "%s", detail)
}

// refusals checks that the tripped breaker refused turns with the expected code.
func (j *judge) refusals() record.Check {
	check := record.Check{ID: "refused", Rule: "H4", RuleMeaning: breakerRule, Headline: true}
	unsent := j.turns.Where(refused)
	wrong := unsent.Where(func(t *record.Turn) bool { return t.Code != j.Expect.Refused })
	switch {
	case len(unsent) == 0:
		return fail(check, "expected %s, but no turn was refused", j.Expect.Refused)
	case len(wrong) > 0:
		return fail(check, "expected %s, but %v", j.Expect.Refused, wrong[0])
	}
	return pass(check, "%s refused unsent: %s", unsent.InWords(), j.Expect.Refused)
}

const breakerRule = "after three failures in a row, the Console refuses every turn"
