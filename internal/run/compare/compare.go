// Package compare says whether a run is worse than an earlier one, beyond noise.
package compare

import (
	"fmt"
	"slices"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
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

// Runs judges next against base, with a check for each figure that both have. A check fails only for
// a change that is beyond both the tolerance and noise. Parts are compared by name.
func Runs(base, next *result.Run, tolerance Tolerance) *result.Run {
	r := result.New("compare", next.Target)
	r.Name = next.Name
	r.Duration = 1
	r.Settings.Private = base.IsPrivate() || next.IsPrivate()
	r.Settings.Plan = fmt.Sprintf("the run of %s against the baseline of %s, with a tolerance of %v",
		next.Started.UTC().Format(time.RFC3339), base.Started.UTC().Format(time.RFC3339), tolerance)
	for _, difference := range result.Differences(base.Described(), next.Described()) {
		r.Warn("settings differ: " + difference)
	}
	c := comparison{base, next, tolerance}
	var checks []record.Check
	switch {
	case len(base.Parts) > 0 || len(next.Parts) > 0: // the sum of unlike parts means nothing
		checks = c.parts(r)
	case base.Capacity != nil && next.Capacity != nil: // nor do the timings of unlike rates
		checks = []record.Check{c.capacity()}
	default:
		checks = slices.Concat(c.goodTurns(), c.turnsWithText(), c.timings())
	}
	checks = append(checks, c.verdicts()...)
	if len(checks) == 0 {
		checks = []record.Check{{ID: "comparable", Detail: "the runs have no figure and no check in common"}}
	}
	r.Own = checks
	return r
}

type comparison struct {
	base, next *result.Run
	tolerance  Tolerance
}

// parts adds a part to whole for each pair, and gives one check for each.
func (c comparison) parts(whole *result.Run) (checks []record.Check) {
	for _, next := range c.next.Parts {
		base := c.base.Part(next.Name)
		if base == nil || base.OnlySkipped() {
			skipped := record.Check{ID: next.Name, Status: record.Skipped, Detail: "the base did not run this part"}
			checks = append(checks, skipped)
			continue
		}
		if next.OnlySkipped() {
			continue
		}
		part := Runs(base, next, c.tolerance)
		verdict.Decide(part)
		whole.Parts = append(whole.Parts, part)
		check := record.Check{ID: next.Name, Status: record.Pass}
		check.Detail = fmt.Sprintf("no regression in %d comparisons", len(part.Checks))
		if why, found := part.Decisive(); found && part.Result != record.Pass {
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
			checks = append(checks, record.Check{ID: base.Name, Detail: "the new run did not run this part"})
		}
	}
	return checks
}

// verdicts compares the runs' own checks, but for those that stand for a part.
func (c comparison) verdicts() (checks []record.Check) {
	for _, next := range c.next.Checks {
		if c.next.Part(next.ID) != nil || c.base.Part(next.ID) != nil {
			continue
		}
		check := record.Check{ID: next.ID, Status: record.Pass, Detail: "new → " + next.Status.String()}
		was := record.Skipped
		if i := slices.IndexFunc(c.base.Checks, func(base record.Check) bool { return base.ID == next.ID }); i >= 0 {
			was = c.base.Checks[i].Status
			check.Detail = was.String() + " → " + next.Status.String()
		}
		goal := slices.IndexFunc(c.next.Settings.Thresholds, func(t record.Threshold) bool { return t.ID == next.ID })
		switch {
		case next.Status == record.Skipped && was != record.Pass, next.Status == record.Pass && was == record.Skipped:
			continue
		case next.Status == record.Pass:
		case next.Status == record.Fail && goal >= 0:
			if c.worsened(c.next.Settings.Thresholds[goal]) {
				check.Status = record.Fail
			} else {
				check.Warning = true
			}
		case next.Status == was:
			check.Warning = true
		case next.Status != record.Fail:
			check.Status = record.Unknown
		default:
			check.Status = record.Fail
		}
		if next.Status != record.Pass {
			check.Detail += ": " + next.Detail
		}
		checks = append(checks, check)
	}
	return checks
}
