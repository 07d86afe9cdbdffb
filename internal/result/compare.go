package result

import (
	"fmt"
	"slices"
	"time"
)

// Tolerance is how much worse a run may be without counting as a regression.
type Tolerance struct {
	// Share is of the base's figure.
	Share float64
	// Floor is the least change of a time that counts, since 1 ms against 2 ms is the machine's doing.
	Floor time.Duration
}

// DefaultTolerance is that of `fptload compare`.
var DefaultTolerance = Tolerance{Share: 0.1, Floor: 25 * time.Millisecond}

func (t Tolerance) String() string { return fmt.Sprintf("%.4g%% and %v", 100*t.Share, t.Floor) }

// Compare judges next against base, with a check for each figure that both have. A check fails only for
// a change that is beyond both the tolerance and noise. Parts are compared by name.
func Compare(base, next *Run, tolerance Tolerance) *Run {
	r := NewRun("compare", next.Target)
	r.Name = next.Name
	r.Duration = 1
	r.Settings.Private = base.IsPrivate() || next.IsPrivate()
	r.Settings.Plan = fmt.Sprintf("the run of %s against the baseline of %s, with a tolerance of %v",
		next.Started.UTC().Format(time.RFC3339), base.Started.UTC().Format(time.RFC3339), tolerance)
	for _, difference := range differences(base.Described(), next.Described()) {
		r.Warn("settings differ: " + difference)
	}
	c := comparison{base, next, tolerance}
	var checks []Check
	switch {
	case len(base.Parts) > 0 || len(next.Parts) > 0: // the sum of unlike parts means nothing
		checks = c.parts(r)
	case base.Capacity != nil && next.Capacity != nil: // nor do the timings of unlike rates
		checks = []Check{c.capacity()}
	default:
		checks = slices.Concat(c.goodTurns(), c.turnsWithText(), c.timings())
	}
	checks = append(checks, c.verdicts()...)
	if len(checks) == 0 {
		checks = []Check{{ID: "comparable", Detail: "the runs have no figure and no check in common"}}
	}
	r.Conclude(checks)
	return r
}

type comparison struct {
	base, next *Run
	tolerance  Tolerance
}

// parts adds a part to whole for each pair, and gives one check for each.
func (c comparison) parts(whole *Run) (checks []Check) {
	for _, next := range c.next.Parts {
		base := c.base.Part(next.Name)
		if base == nil || base.OnlySkipped() {
			checks = append(checks, Check{ID: next.Name, Status: Skipped, Detail: "the base did not run this part"})
			continue
		}
		if next.OnlySkipped() {
			continue
		}
		part := Compare(base, next, c.tolerance)
		whole.Parts = append(whole.Parts, part)
		check := Check{ID: next.Name, Status: Pass}
		check.Detail = fmt.Sprintf("no regression in %d comparisons", len(part.Checks))
		if why, found := part.Decisive(); found && part.Result != Pass {
			check.Status = part.Result
			check.Detail = why.ID + ": " + why.Detail
		}
		checks = append(checks, check)
		for _, warning := range part.Warnings {
			if !slices.Contains(whole.Warnings, warning) {
				whole.Warn(next.Name + ": " + warning)
			}
		}
	}
	for _, base := range c.base.Parts {
		if base.Command == whole.Command { // a night's comparison with the night before
			continue
		}
		if next := c.next.Part(base.Name); !base.OnlySkipped() && (next == nil || next.OnlySkipped()) {
			checks = append(checks, Check{ID: base.Name, Detail: "the new run did not run this part"})
		}
	}
	return checks
}

// verdicts compares the runs' own checks, but for those that stand for a part.
func (c comparison) verdicts() (checks []Check) {
	for _, next := range c.next.Checks {
		if c.next.Part(next.ID) != nil || c.base.Part(next.ID) != nil {
			continue
		}
		check := Check{ID: next.ID, Status: Pass, Detail: "new → " + next.Status.String()}
		was := Skipped
		if i := slices.IndexFunc(c.base.Checks, func(base Check) bool { return base.ID == next.ID }); i >= 0 {
			was = c.base.Checks[i].Status
			check.Detail = was.String() + " → " + next.Status.String()
		}
		goal := slices.IndexFunc(c.next.Settings.Thresholds, func(t Threshold) bool { return t.id == next.ID })
		switch {
		case next.Status == Skipped && was != Pass, next.Status == Pass && was == Skipped:
			continue
		case next.Status == Pass:
		case next.Status == Fail && goal >= 0:
			if c.worsened(c.next.Settings.Thresholds[goal]) {
				check.Status = Fail
			} else {
				check.Warning = true
			}
		case next.Status == was:
			check.Warning = true
		case next.Status != Fail:
			check.Status = Unknown
		default:
			check.Status = Fail
		}
		if next.Status != Pass {
			check.Detail += ": " + next.Detail
		}
		checks = append(checks, check)
	}
	return checks
}
