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

const (
	// badShareFloor is Floor for the share of turns that are not good.
	badShareFloor = 0.001
	// fewTurns is too few to put bounds on even a median.
	fewTurns = 10
)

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
	switch {
	case !base.Empty() && !next.Empty():
		figures := fmt.Sprintf("%.0f of %d → %.0f of %d", base.Sum, base.Samples, next.Sum, next.Samples)
		tolerated, noise := c.rise(falses(base), falses(next))
		return []Check{c.unlessFew(change(Good, figures, tolerated, noise))}
	case len(c.base.Settings.Thresholds) == 0 && len(c.next.Settings.Thresholds) == 0: // neither is a load run
		return nil
	case next.Empty():
		return []Check{{ID: Good, Detail: "the new run has no turns to compare"}}
	}
	return []Check{{ID: Good, Detail: "the base has no turns to compare with"}}
}

// rise judges a change in how often something bad happens.
func (c comparison) rise(base, next share) (tolerated, noise bool) {
	before, after := base.some/base.of, next.some/next.of
	tolerated = after-before <= max(c.tolerance.Share*before, badShareFloor)
	return tolerated, tolerated || chanceOfAsMany(base, next) > falseAlarm
}

// timed reports whether timings compares a series. The gaps of one turn are not
// independent, so their noise cannot be told; agent_max_gap stands for them.
func (c comparison) timed(series string) bool {
	base, next := c.base.Metrics[series], c.next.Metrics[series]
	return !base.Empty() && !next.Empty() && base.Time && base.Kind == Trend && next.Kind == Trend && series != Gap
}

func (c comparison) timings() (checks []Check) {
	show := func(ms float64) string { return contract.Span(ms * float64(time.Millisecond)).String() }
	for _, name := range slices.Sorted(maps.Keys(c.base.Metrics)) {
		if !c.timed(name) {
			continue
		}
		base, next := c.base.Metrics[name], c.next.Metrics[name]
		for _, p := range []float64{50, 95, 99} {
			_, baseHigh := base.bounds(p)
			if p > 50 && math.IsInf(baseHigh, 1) {
				break
			}
			before, after := base.Percentile(p), next.Percentile(p)
			nextLow, _ := next.bounds(p)
			figures := show(before) + " → " + show(after) + percentChange(before, after)
			check := change(name+" p"+strconv.Itoa(int(p)), figures, after-before <= c.allowed(base, before), nextLow-c.ownLag() <= baseHigh)
			if check.Warning && nextLow > baseHigh && c.next.Generator.Behind() {
				check = Check{ID: check.ID, Detail: figures + ", but the new run's generator fell behind by enough to explain it"}
			}
			checks = append(checks, c.unlessFew(check))
		}
	}
	return checks
}

// allowed is how far a figure of m may move from before.
func (c comparison) allowed(m *Metric, before float64) float64 {
	if m.Time {
		return max(c.tolerance.Share*math.Abs(before), contract.Span(c.tolerance.Floor).Millis())
	}
	return c.tolerance.Share * math.Abs(before)
}

// worsened reports whether a threshold that the new run missed is a regression of its own.
// A hair's change can cross a threshold, so the figures decide.
func (c comparison) worsened(t Threshold) bool {
	series := t.Series()
	base, next := c.base.Metrics[series], c.next.Metrics[series]
	if base == nil || next == nil || base.Kind != next.Kind || base.Empty() && base.Kind != Counter {
		return false
	}
	if series == Good || c.next.Capacity != nil || c.timed(series) && t.stat != "count" {
		return false // another check has those figures
	}
	before, after := t.Observe(base), t.Observe(next)
	if !t.holds(before) && math.Abs(after-t.limit) <= math.Abs(before-t.limit) {
		return false
	}
	switch next.Kind {
	case Rate:
		bad := trues
		if after < before {
			bad = falses
		}
		_, noise := c.rise(bad(base), bad(next))
		return !noise
	case Counter:
		if countsCouldBeEqual(base.Sum, next.Sum) {
			return false
		}
	}
	return math.Abs(after-before) > c.allowed(base, before)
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
