// Package verdict says whether a run passed. Jobs give facts and checks, and never a result.
package verdict

import (
	"fmt"
	"maps"
	"slices"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// The ids of the checks that Decide gives, besides those of thresholds and shards.
const (
	CheckDroppedArrivals = "dropped-arrivals"
	CheckGeneratorErrors = "generator-errors"
	CheckCutTurns        = "cut-turns"
	CheckCutRequests     = "cut-requests"
	CheckScriptErrors    = "script-errors"
	CheckInterrupted     = "interrupted"
	CheckPartial         = "partial"
)

// tolerated is the share of arrivals or turns that may go unmeasured in a pass.
const tolerated = 0.01

// Decide gives a run that has ended its verdict. Call it once, when all facts and checks are in.
func Decide(r *result.Run) {
	r.End()
	r.Verdict = Of(r)
}

// Of is the verdict that a run's facts and its job's own checks give. It reads no clock and changes nothing.
// An own check replaces the check of the same id that the facts would give.
func Of(r *result.Run) record.Verdict {
	f := judgedFacts(r)
	checks := f.goalChecks()
	goals := len(checks)
	for _, check := range r.Own {
		if i := indexOf(checks[:goals], check.ID); i >= 0 {
			checks[i] = check
		} else {
			checks = append(checks, check)
		}
	}

	rest := slices.Concat(
		f.stopChecks(), f.availabilityChecks(), f.requestChecks(), f.unmeasuredChecks(), f.endingChecks(),
		shardChecks(f.Sources),
	)
	for _, check := range rest {
		if indexOf(checks, check.ID) < 0 {
			checks = append(checks, check)
		}
	}

	// What fptload itself caused is never the target's failure.
	for i, check := range checks {
		if f.Trouble != "" && check.Status == record.Fail {
			checks[i] = check.Unproven(check.Detail, f.Trouble)
		}
	}
	return record.Verdict{Result: record.Overall(checks), Checks: checks}
}

// Goal judges one threshold.
func Goal(f *record.Facts, t record.Threshold) record.Check { return facts{f}.goalCheck(t) }

// facts are those that a verdict rests on.
type facts struct{ *record.Facts }

// judgedFacts leaves out the totals of a run that is made of steps or parts.
// Each of those was judged by itself, and some were overloaded or faulted on purpose.
func judgedFacts(r *result.Run) facts {
	if r.Capacity == nil && len(r.Parts) == 0 {
		return facts{&r.Facts}
	}
	return facts{&record.Facts{Interrupted: r.Interrupted, Partial: r.Partial, Sources: r.Sources}}
}

func indexOf(checks []record.Check, id string) int {
	return slices.IndexFunc(checks, func(c record.Check) bool { return c.ID == id })
}

// goalChecks has one check for each threshold.
func (f facts) goalChecks() []record.Check {
	checks := []record.Check{}
	for _, t := range f.Settings.Thresholds {
		checks = append(checks, f.goalCheck(t))
	}
	return checks
}

func (f facts) stopChecks() []record.Check {
	if f.Stop == nil {
		return nil
	}
	return []record.Check{*f.Stop}
}

// unmeasuredChecks keep a run from passing on turns that it did not measure.
func (f facts) unmeasuredChecks() (checks []record.Check) {
	add := func(id string, count, of int64, what, fix string) {
		if float64(count) > tolerated*float64(of) {
			checks = append(checks, record.Check{ID: id, Detail: fmt.Sprintf("%d of %d %s", count, of, what), Fix: fix})
		}
	}
	turns := &f.Turns
	add(CheckDroppedArrivals, turns.Dropped, turns.Dropped+f.Iterations.Started,
		"arrivals found no free user", "raise --max-open (in a script, maxVUs), or lower the rate")
	add(CheckGeneratorErrors, turns.Codes[contract.GeneratorError], turns.Started,
		"turns could not be sent from this machine", "see the cause of GENERATOR_ERROR")
	if !f.EndedEarly() {
		add(CheckCutTurns, turns.Cut, turns.Started,
			"turns were cut by the end of the run", "raise --graceful-stop (in a script, gracefulStop)")
	}
	if !f.EndedEarly() && f.OnlyRequests() {
		add(CheckCutRequests, f.Iterations.CutRequests, f.Iterations.Requests,
			"requests were cut by the end of the run", "raise gracefulStop or gracefulRampDown, or give them a timeout")
	}

	var thrown int64
	for _, count := range f.Iterations.Errors {
		thrown += count
	}
	if thrown > 0 {
		messages := slices.Sorted(maps.Keys(f.Iterations.Errors))
		first := messages[max(slices.IndexFunc(messages, func(m string) bool { return m != record.Others }), 0)]
		detail := fmt.Sprintf("%d iterations threw, such as: %s", thrown, plain.Quote(first, 1000))
		checks = append(checks, record.Check{ID: CheckScriptErrors, Detail: detail})
	}
	return checks
}

// endingChecks keep a part of a plan from passing for the whole.
func (f facts) endingChecks() (checks []record.Check) {
	if f.CutAtTurns > 0 {
		checks = append(checks, record.Check{
			ID:     record.CheckMaxTurns,
			Detail: fmt.Sprintf("stopped after %d turns, the most allowed, before the plan was done", f.CutAtTurns),
			Fix:    "allow more with --max-turns, or plan fewer",
		})
	}
	if f.Partial {
		checks = append(checks, record.Check{
			ID:     CheckPartial,
			Detail: fmt.Sprintf("this is the run after %v; it is still going, or fptload was killed", f.Duration),
		})
	}
	if f.Interrupted {
		checks = append(checks, record.Check{
			ID:     CheckInterrupted,
			Detail: "the run was interrupted before its plan was done",
		})
	}
	return checks
}
