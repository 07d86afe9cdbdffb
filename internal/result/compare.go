package result

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"fptload/internal/contract"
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

const (
	// badShareFloor is Floor for the share of turns that are not good.
	badShareFloor = 0.001
	// fewTurns is too few to put bounds on even a median.
	fewTurns = 10
)

func (t Tolerance) String() string { return fmt.Sprintf("%.4g%% and %v", 100*t.Share, t.Floor) }

// Compare judges next against base, with a check for each figure that both have. A check fails only for
// a change that is beyond both the tolerance and noise. Parts are compared by name.
func Compare(base, next *Run, tolerance Tolerance) *Run {
	r := NewRun("compare", next.Target)
	r.Name, r.Duration = next.Name, 1
	r.Settings.Plan = fmt.Sprintf("the run of %s against that of %s, with a tolerance of %v",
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
		checks = append(c.goodTurns(), c.timings()...)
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

// Part is the part of that name, or nil.
func (r *Run) Part(name string) *Run {
	if i := slices.IndexFunc(r.Parts, func(part *Run) bool { return part.Name == name }); i >= 0 {
		return r.Parts[i]
	}
	return nil
}

// OnlySkipped reports whether a run tried nothing.
func (r *Run) OnlySkipped() bool {
	return len(r.Checks) > 0 && !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Status != Skipped })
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
		check := Check{ID: next.Name, Status: Pass, Detail: fmt.Sprintf("no regression in %d comparisons", len(part.Checks))}
		if i := slices.IndexFunc(part.Checks, func(c Check) bool { return c.Status == part.Result }); part.Result != Pass && i >= 0 {
			check.Status, check.Detail = part.Result, part.Checks[i].ID+": "+part.Checks[i].Detail
		}
		checks = append(checks, check)
		for _, warning := range part.Warnings {
			if !slices.Contains(whole.Warnings, warning) {
				whole.Warn(next.Name + ": " + warning)
			}
		}
	}
	for _, base := range c.base.Parts {
		if next := c.next.Part(base.Name); !base.OnlySkipped() && (next == nil || next.OnlySkipped()) {
			checks = append(checks, Check{ID: base.Name, Detail: "the new run did not run this part"})
		}
	}
	return checks
}

// change is the check of one figure.
func change(id, figures string, tolerated, noise bool) Check {
	switch {
	case tolerated:
		return Check{ID: id, Status: Pass, Detail: figures}
	case noise:
		return Check{ID: id, Status: Pass, Warning: true, Detail: figures + ", which noise could explain; longer runs would tell"}
	}
	return Check{ID: id, Status: Fail, Detail: figures + ", beyond noise and the tolerance"}
}

func percentChange(before, after float64) string {
	if before <= 0 {
		return ""
	}
	return fmt.Sprintf(" (%+.0f%%)", 100*(after-before)/before)
}

// capacity takes the gap between a passing and a failing rate for its noise.
func (c comparison) capacity() Check {
	base, next := c.base.Capacity, c.next.Capacity
	figures := fmt.Sprintf("%g → %g turns a second%s", base.Pass, next.Pass, percentChange(base.Pass, next.Pass))
	tolerated := next.Pass >= base.Pass*(1-c.tolerance.Share)
	if !tolerated && next.AtLeast != "" && cmp.Or(next.Fail, base.Pass) >= base.Pass {
		return Check{ID: "turns a second", Detail: figures + ", but the new search ended early: " + next.AtLeast}
	}
	return change("turns a second", figures, tolerated, next.Fail > base.Pass)
}

func (c comparison) goodTurns() []Check {
	base, next := c.base.Metrics[Good], c.next.Metrics[Good]
	if base.Empty() || next.Empty() {
		return nil
	}
	before, after := 1-base.Avg(), 1-next.Avg()
	figures := fmt.Sprintf("%.0f of %d → %.0f of %d", base.Sum, base.Samples, next.Sum, next.Samples)
	tolerated := after-before <= max(c.tolerance.Share*before, badShareFloor)
	return []Check{c.unlessFew(change(Good, figures, tolerated, tolerated || chanceOfAsManyBad(base, next) > falseAlarm))}
}

func (c comparison) timings() (checks []Check) {
	show := func(ms float64) string { return contract.Span(ms * float64(time.Millisecond)).String() }
	for _, name := range slices.Sorted(maps.Keys(c.base.Metrics)) {
		base, next := c.base.Metrics[name], c.next.Metrics[name]
		// The gaps of one turn are not independent, so their noise cannot be told; agent_max_gap stands for them.
		if base.Empty() || next.Empty() || !base.Time || base.Kind != Trend || next.Kind != Trend || name == Gap {
			continue
		}
		for _, p := range []float64{50, 95, 99} {
			_, baseHigh := base.bounds(p)
			if p > 50 && math.IsInf(baseHigh, 1) {
				break
			}
			before, after := base.Percentile(p), next.Percentile(p)
			nextLow, _ := next.bounds(p)
			tolerated := after-before <= max(c.tolerance.Share*before, contract.Span(c.tolerance.Floor).Millis())
			checks = append(checks, c.unlessFew(change(name+" p"+strconv.Itoa(int(p)),
				show(before)+" → "+show(after)+percentChange(before, after), tolerated, nextLow-c.ownLag() <= baseHigh)))
		}
	}
	return checks
}

// ownLag is how much of a timing the new run's generator may have added itself.
func (c comparison) ownLag() float64 {
	if lag := c.next.Generator.Lag; !lag.Empty() {
		return lag.Percentile(99)
	}
	return 0
}

// unlessFew keeps runs that are too short to show any regression from passing for that reason.
func (c comparison) unlessFew(check Check) Check {
	if check.Warning && min(c.base.Turns.Started, c.next.Turns.Started) < fewTurns {
		check.Status, check.Warning = Unknown, false
	}
	return check
}

// verdicts compares the runs' own checks, but for those that stand for a part.
func (c comparison) verdicts() (checks []Check) {
	for _, next := range c.next.Checks {
		if c.next.Part(next.ID) != nil || c.base.Part(next.ID) != nil {
			continue
		}
		check, was := Check{ID: next.ID, Status: Pass, Detail: "new → " + next.Status.String()}, Skipped
		if i := slices.IndexFunc(c.base.Checks, func(base Check) bool { return base.ID == next.ID }); i >= 0 {
			was = c.base.Checks[i].Status
			check.Detail = was.String() + " → " + next.Status.String()
		}
		switch {
		case next.Status == Skipped && was != Pass, next.Status == Pass && was == Skipped:
			continue
		case next.Status == Pass:
		case next.Status == was:
			check.Warning = true
		case next.Status != Fail:
			check.Status = Unknown
		case c.judgedOnFigures(next.ID): // a hair's change can cross a threshold, so the figures decide
			check.Warning = true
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

func (c comparison) judgedOnFigures(id string) bool {
	return slices.ContainsFunc(c.next.Settings.Thresholds, func(t Threshold) bool { return t.id == id })
}
