package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"fptload/internal/base/stats"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

const (
	// badShareFloor is Floor for the share of turns that are not good.
	badShareFloor = 0.001
	// fewTurns is too few to put bounds on even a median.
	fewTurns = 10

	// A time is far worse when it has grown by this factor.
	farSlower = 5
	// A share is far worse when it has grown both by this factor and by this much.
	farMoreFactor = 3
	farMoreShare  = 0.03
)

// percentiles are those that are compared, each with the samples that it needs in both runs.
var percentiles = []struct {
	p       float64
	samples int64
}{{50, 1}, {95, 20}, {99, 100}, {99.9, 500}}

// A judgement is what a change of one figure amounts to.
type judgement int

const (
	acceptable judgement = iota // better, or worse within the tolerance
	noise                       // worse, but chance explains it
	unproven                    // too much worse to pass, yet not beyond chance
	regression
)

// check gives the judgement as the check of a figure.
func (j judgement) check(id, figures string) record.Check {
	switch j {
	case acceptable:
		return record.Check{ID: id, Status: record.Pass, Detail: figures}
	case noise:
		detail := figures + ", which noise could explain; longer runs would tell"
		return record.Check{ID: id, Status: record.Pass, Warning: true, Detail: detail}
	case unproven:
		detail := figures + ", which is clearly worse, but could be one bad moment; longer runs would tell"
		return record.Check{ID: id, Status: record.Unknown, Detail: detail}
	}
	return record.Check{ID: id, Status: record.Fail, Detail: figures + ", beyond noise and the tolerance"}
}

func percentChange(before, after float64) string {
	if before <= 0 {
		return ""
	}
	return fmt.Sprintf(" (%+.0f%%)", 100*(after-before)/before)
}

// capacity takes the gap between a passing and a failing rate for its noise.
func (c comparison) capacity() record.Check {
	const id = "turns a second"
	base, next := c.base.Capacity, c.next.Capacity
	figures := fmt.Sprintf("%g → %g turns a second%s", base.Pass, next.Pass, percentChange(base.Pass, next.Pass))
	switch {
	case next.Pass >= base.Pass*(1-c.tolerance.Share):
		return acceptable.check(id, figures)
	case next.Pass == 0 && c.next.Named("capacity").Status != record.Fail &&
		cmp.Or(next.Fail, math.Inf(1)) >= base.Pass:
		return record.Check{ID: id, Detail: "the new search ended before it had an answer"}
	case next.AtLeast != "" && cmp.Or(next.Fail, base.Pass) >= base.Pass:
		return record.Check{ID: id, Detail: figures + ", but the new search ended early: " + next.AtLeast}
	case next.Fail > base.Pass:
		return noise.check(id, figures)
	}
	return regression.check(id, figures)
}

func (c comparison) goodTurns() []record.Check {
	base, next := c.base.Metrics[record.Good], c.next.Metrics[record.Good]
	switch {
	case !base.Empty() && !next.Empty():
		figures := fmt.Sprintf("%.0f of %d → %.0f of %d", base.Sum, base.Samples, next.Sum, next.Samples)
		return []record.Check{c.unlessFew(c.rise(notGood(c.base), notGood(c.next)).check(record.Good, figures))}
	case len(c.base.Settings.Thresholds) == 0 && len(c.next.Settings.Thresholds) == 0: // neither is a load run
		return nil
	case next.Empty():
		return []record.Check{{ID: record.Good, Detail: "the new run has no turns to compare"}}
	}
	return []record.Check{{ID: record.Good, Detail: "the base has no turns to compare with"}}
}

func notGood(r *result.Run) spread {
	inPoint := func(p *record.Point) (found stats.Share) {
		for _, n := range p.Bad {
			found.Some += float64(n)
		}
		found.Of = found.Some + float64(p.Good)
		return found
	}
	return spread{falses(r.Metrics[record.Good]), windows(r, inPoint)}
}

// turnsWithText compares how many good turns had text. A turn with only a file or an activity is good
// too, and adds no sample to the times of text. So without this check, lost answers would not show.
func (c comparison) turnsWithText() []record.Check {
	base, next := withoutText(c.base), withoutText(c.next)
	if base.Of == 0 || next.Of == 0 || base.Some+next.Some == 0 {
		return nil
	}
	figures := fmt.Sprintf("%.0f of %.0f good turns → %.0f of %.0f",
		base.Of-base.Some, base.Of, next.Of-next.Some, next.Of)
	return []record.Check{c.unlessFew(c.rise(base, next).check("turns with text", figures))}
}

// withoutText is the share of good turns that had no text. It is too low if failed turns had text.
func withoutText(r *result.Run) spread {
	good := float64(r.Turns.Good)
	var withText float64
	if m := r.Metrics[record.FirstText]; m != nil {
		withText = float64(m.Samples - m.TimedOut)
	}
	inPoint := func(p *record.Point) stats.Share {
		return stats.Share{Some: max(float64(p.Good)-p.Wait.Over(0).Of, 0), Of: float64(p.Good)}
	}
	return spread{stats.Share{Some: max(good-withText, 0), Of: good}, windows(r, inPoint)}
}

// rise judges a change in how often something bad happens.
func (c comparison) rise(base, next spread) judgement {
	before, after := base.Ratio(), next.Ratio()
	if after-before <= max(c.tolerance.Share*before, badShareFloor) {
		return acceptable
	}
	ifIndependent := stats.FisherPValue(base.Share, next.Share)
	farWorse := after >= farMoreFactor*before && after-before >= farMoreShare
	switch {
	case chanceInStreaks(base, next) <= falseAlarm:
		return regression
	case ifIndependent <= falseAlarm, farWorse && ifIndependent <= doubtful:
		return unproven
	}
	return noise
}

// timed reports whether timings compares a series. The gaps of one turn are not
// independent, so their noise cannot be told; agent_max_gap stands for them.
func (c comparison) timed(series string) bool {
	base, next := c.base.Metrics[series], c.next.Metrics[series]
	return !base.Empty() && !next.Empty() && base.Time && base.Kind == record.Trend && next.Kind == record.Trend &&
		series != record.Gap
}

// timings compares the percentiles of each time, and says what it had to leave out.
func (c comparison) timings() (checks []record.Check) {
	var leftOut []string
	for _, name := range slices.Sorted(maps.Keys(c.base.Metrics)) {
		base, next := c.base.Metrics[name], c.next.Metrics[name]
		if base.Time && !base.Empty() && next.Empty() && name != record.Gap {
			leftOut = append(leftOut, name+", which has no samples in the new run")
		}
		if !c.timed(name) {
			continue
		}
		for _, wanted := range percentiles {
			if min(base.Samples, next.Samples) >= wanted.samples {
				checks = append(checks, c.unlessFew(c.percentile(name, wanted.p)))
			} else if name == record.TurnDuration { // it has a sample for each turn, so it speaks for all
				why := fmt.Sprintf("p%g, which needs %d turns in each run", wanted.p, wanted.samples)
				leftOut = append(leftOut, why)
			}
		}
	}
	if leftOut != nil {
		skipped := record.Check{ID: "not compared", Status: record.Skipped, Detail: strings.Join(leftOut, "; ")}
		checks = append(checks, skipped)
	}
	return checks
}

// percentile compares one percentile of a time.
func (c comparison) percentile(series string, p float64) record.Check {
	show := func(ms float64) string { return contract.Span(ms * float64(time.Millisecond)).String() }
	base := c.base.Metrics[series]
	before, after := base.Percentile(p), c.next.Metrics[series].Percentile(p)
	id := fmt.Sprintf("%s p%g", series, p)
	figures := show(before) + " → " + show(after) + percentChange(before, after)
	if after-before <= c.allowed(base, before) {
		return acceptable.check(id, figures)
	}
	judged := c.slowdown(series, before, after, c.ownLag())
	if judged == noise && c.next.Generator.Behind() && c.slowdown(series, before, after, 0) != noise {
		return record.Check{
			ID:     id,
			Detail: figures + ", but the new run's generator fell behind by enough to explain it",
		}
	}
	return judged.check(id, figures)
}

// slowdown judges a time that grew past the tolerance, by how many samples of each run lie above the
// middle of the two figures. lag is taken off each of the new run's samples.
func (c comparison) slowdown(series string, before, after, lag float64) judgement {
	after -= lag
	if after <= before {
		return noise
	}
	middle := (before + after) / 2
	base := slowTurns(c.base, series, middle)
	next := slowTurns(c.next, series, middle+lag)
	short := base.short() || next.short()
	chance := chanceInStreaks(base, next)
	if short {
		chance = chanceInShortRuns(base, next)
	}
	ifIndependent := stats.FisherPValue(base.Share, next.Share)
	switch {
	case chance <= falseAlarm:
		return regression
	case short && ifIndependent <= falseAlarm, after >= farSlower*before && ifIndependent <= doubtful:
		return unproven
	}
	return noise
}

// allowed is how far a figure of m may move from before.
func (c comparison) allowed(m *record.Metric, before float64) float64 {
	if m.Time {
		return max(c.tolerance.Share*math.Abs(before), contract.Span(c.tolerance.Floor).Millis())
	}
	return c.tolerance.Share * math.Abs(before)
}

// worsened reports whether a threshold that the new run missed is a regression of its own.
// A hair's change can cross a threshold, so the figures decide.
func (c comparison) worsened(t record.Threshold) bool {
	series := t.Series()
	base, next := c.base.Metrics[series], c.next.Metrics[series]
	if base == nil || next == nil || base.Kind != next.Kind || base.Empty() && base.Kind != record.Counter {
		return false
	}
	if series == record.Good || c.next.Capacity != nil || c.timed(series) && t.Stat != "count" {
		return false // another check has those figures
	}
	before, after := t.Observe(base), t.Observe(next)
	if !t.Holds(before) && math.Abs(after-t.Limit) <= math.Abs(before-t.Limit) {
		return false
	}
	switch next.Kind {
	case record.Rate:
		bad := trues
		if after < before {
			bad = falses
		}
		// The timeline does not hold a script's metrics, so their samples count as independent.
		return c.rise(spread{Share: bad(base)}, spread{Share: bad(next)}) >= unproven
	case record.Counter:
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
func (c comparison) unlessFew(check record.Check) record.Check {
	if check.Warning && min(c.base.Turns.Started, c.next.Turns.Started) < fewTurns {
		check.Status = record.Unknown
		check.Warning = false
	}
	return check
}
