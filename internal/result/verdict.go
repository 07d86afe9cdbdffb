package result

import (
	"fmt"
	"maps"
	"slices"

	"fptload/internal/base/plain"
	"fptload/internal/wire/contract"
)

// Verdict is what a run proves. Only Decide makes one.
type Verdict struct {
	Result Status  `json:"result"`
	Checks []Check `json:"checks"`
}

// The ids of the checks that Decide gives, besides those of thresholds and shards.
const (
	CheckDroppedArrivals = "dropped-arrivals"
	CheckGeneratorErrors = "generator-errors"
	CheckCutTurns        = "cut-turns"
	CheckCutRequests     = "cut-requests"
	CheckScriptErrors    = "script-errors"
	CheckMaxTurns        = "max-turns"
	CheckInterrupted     = "interrupted"
	CheckPartial         = "partial"
)

// tolerated is the share of arrivals or turns that may go unmeasured in a pass.
const tolerated = 0.01

// Decide is the one place that says whether a run passed. It reads no clock and changes nothing.
//
// own holds the checks that a command made itself, such as those of a chaos experiment.
// One of them replaces the check of the same id that the facts would give.
func Decide(f *Facts, own []Check) Verdict {
	checks := f.goalChecks()
	goals := len(checks)
	for _, check := range own {
		if i := indexOf(checks[:goals], check.ID); i >= 0 {
			checks[i] = check
		} else {
			checks = append(checks, check)
		}
	}
	rest := slices.Concat(
		f.stopChecks(), f.heldChecks(), f.requestChecks(), f.unmeasuredChecks(), f.endingChecks(),
		shardChecks(f.Sources),
	)
	for _, check := range rest {
		if indexOf(checks, check.ID) < 0 {
			checks = append(checks, check)
		}
	}
	return Verdict{Result: Overall(checks), Checks: checks}
}

func indexOf(checks []Check, id string) int {
	return slices.IndexFunc(checks, func(c Check) bool { return c.ID == id })
}

// goalChecks has one check for each threshold.
func (f *Facts) goalChecks() []Check {
	checks := []Check{}
	for _, t := range f.Settings.Thresholds {
		checks = append(checks, f.goalCheck(t))
	}
	return checks
}

// endedEarly reports whether the run was ended from outside, or has not ended yet.
func (f *Facts) endedEarly() bool { return f.Interrupted || f.Partial || f.Stop != nil }

func (f *Facts) stopChecks() []Check {
	if f.Stop == nil {
		return nil
	}
	return []Check{*f.Stop}
}

// unmeasuredChecks keep a run from passing on turns that it did not measure.
func (f *Facts) unmeasuredChecks() (checks []Check) {
	add := func(id string, count, of int64, what, fix string) {
		if float64(count) > tolerated*float64(of) {
			checks = append(checks, Check{ID: id, Detail: fmt.Sprintf("%d of %d %s", count, of, what), Fix: fix})
		}
	}
	turns := &f.Turns
	add(CheckDroppedArrivals, turns.Dropped, turns.Dropped+f.Iterations.Started,
		"arrivals found no free user", "raise --max-open (in a script, maxVUs), or lower the rate")
	add(CheckGeneratorErrors, turns.Codes[contract.GeneratorError], turns.Started,
		"turns could not be sent from this machine", "see the cause of GENERATOR_ERROR")
	if !f.endedEarly() {
		add(CheckCutTurns, turns.Cut, turns.Started,
			"turns were cut by the end of the run", "raise --graceful-stop (in a script, gracefulStop)")
	}
	if !f.endedEarly() && f.OnlyRequests() {
		add(CheckCutRequests, f.Iterations.CutRequests, f.Iterations.Requests,
			"requests were cut by the end of the run", "raise gracefulStop or gracefulRampDown, or give them a timeout")
	}

	var thrown int64
	for _, count := range f.Iterations.Errors {
		thrown += count
	}
	if thrown > 0 {
		first := slices.Min(slices.Collect(maps.Keys(f.Iterations.Errors)))
		detail := fmt.Sprintf("%d iterations threw, such as: %s", thrown, plain.Quote(first, 1000))
		checks = append(checks, Check{ID: CheckScriptErrors, Detail: detail})
	}
	return checks
}

// endingChecks keep a part of a plan from passing for the whole.
func (f *Facts) endingChecks() (checks []Check) {
	if f.CutAtTurns > 0 {
		checks = append(checks, Check{
			ID:     CheckMaxTurns,
			Detail: fmt.Sprintf("stopped after %d turns, the most allowed, before the plan was done", f.CutAtTurns),
			Fix:    "allow more with --max-turns, or plan fewer",
		})
	}
	if f.Partial {
		checks = append(checks, Check{
			ID:     CheckPartial,
			Detail: fmt.Sprintf("this is the run after %v; it is still going, or fptload was killed", f.Duration),
		})
	}
	if f.Interrupted {
		checks = append(checks, Check{ID: CheckInterrupted, Detail: "the run was interrupted before its plan was done"})
	}
	return checks
}
