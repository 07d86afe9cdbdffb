package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"fptload/internal/base/stats"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// This file is the part of Decide that asks whether the agent held throughout a load.

// The ids of those checks.
const (
	CheckBreaker     = "breaker"
	CheckOutage      = "outage"
	CheckCredentials = "credentials"
	CheckDecay       = "decay"
)

// availabilityChecks apply to a load alone. Every load has a goal for good turns.
func (f facts) availabilityChecks() []record.Check {
	if !f.HasGoal(record.Good) {
		return nil
	}

	// A goal that is looser than the default accepts failures, and so a few of them in a row.
	const justUnderDefault = 0.9899
	breaker := f.breakerCheck()
	if len(breaker) > 0 && f.accepts(justUnderDefault) {
		breaker[0].Status = record.Pass
		breaker[0].Warning = true
	}

	// It accepts an outage too, if the rest of the run's time would meet it. Counting turns cannot
	// tell that, since an agent that hangs takes few.
	outage, longest := f.outageCheck()
	if len(outage) > 0 && f.accepts(min(max(1-longest.Seconds()/f.LoadSeconds(), 0), justUnderDefault)) {
		outage[0].Status = record.Pass
		outage[0].Warning = true
	}
	return slices.Concat(breaker, outage, f.credentialsCheck(), f.decayCheck())
}

// accepts reports whether every goal for good turns would be met by this share of them.
func (f facts) accepts(share float64) bool {
	return !slices.ContainsFunc(f.Settings.Thresholds, func(t record.Threshold) bool {
		return t.Metric == record.Good && !t.Holds(share)
	})
}

// afterRefusals reports whether a moment lies in the final row of 401s, which expired credentials explain.
func (f facts) afterRefusals(moment time.Time) bool {
	return f.Refused.Turns > 0 && !moment.Before(f.Refused.From)
}

func (f facts) since(moment time.Time) contract.Span { return contract.Took(moment.Sub(f.Started)) }

func (f facts) breakerCheck() []record.Check {
	b := f.Breaker
	if !b.Tripped || f.afterRefusals(b.At) {
		return nil
	}
	const effect = "the Console would then refuse every turn until an operator checks the agent again"
	if b.Warmup {
		return []record.Check{{
			ID: CheckBreaker, Status: record.Pass, Warning: true,
			Detail: "three turns in a row failed in the warm-up; " + effect,
		}}
	}
	return []record.Check{{
		ID: CheckBreaker, Status: record.Fail,
		Detail: fmt.Sprintf("three turns in a row failed after %v, at turn %d; %s", f.since(b.At), b.Turn, effect),
	}}
}

// An outage is a row of outageTurns bad turns that lasts a second. Fewer will do if users
// waited in them for a tenth of the run or for longWait, and far longer than a turn takes.
const (
	outageTurns = 10
	shortWait   = 2 * time.Second
	longWait    = 30 * time.Second
	// unusualTurns is "far longer": the slowest turns of a healthy agent take about three times its median.
	unusualTurns = 5
)

// outageCheck gives at most one check, and the length of the longest outage that counts.
func (f facts) outageCheck() (checks []record.Check, longest time.Duration) {
	usual := time.Duration(0)
	if turns := f.Metrics[record.TurnDuration]; !turns.Empty() {
		usual = time.Duration(turns.Percentile(50) * float64(time.Millisecond))
	}
	load := cmp.Or(f.LoadDuration, f.Duration).Duration()
	for _, o := range f.Outages {
		if f.afterRefusals(o.To) && o.Turns <= f.Refused.Turns || f.goodWithin(o) || f.ofOneShard(o) {
			continue
		}
		waited, length := o.Waited.Duration(), o.To.Sub(o.From)
		unusual := waited >= max(shortWait, unusualTurns*usual)
		detail := fmt.Sprintf("no turn was good for %v, from %v into the run", contract.Span(length), f.since(o.From))
		switch {
		case o.Turns >= outageTurns && length >= time.Second,
			o.Turns >= 2 && unusual && waited >= min(longWait, f.Duration.Duration()/10):
			detail += fmt.Sprintf(": %d in a row went wrong", o.Turns)
			if len(checks) == 0 || checks[0].Status != record.Fail || length > longest {
				checks = []record.Check{{ID: CheckOutage, Status: record.Fail, Detail: detail}}
			}
			longest = max(longest, length)
		case o.Open && unusual && min(waited, load-o.From.Sub(f.Started)) >= min(longWait, load/4) && !f.EndedEarly():
			const fix = "see whether the agent still answers"
			if len(checks) == 0 {
				checks = []record.Check{{ID: CheckOutage, Detail: detail + " to its end", Fix: fix}}
			}
			longest = max(longest, length)
		}
	}
	return checks, longest
}

// goodWithin reports whether, in a merge, another shard had a good turn during the outage of one.
func (f facts) goodWithin(o *record.Outage) bool {
	return len(f.Sources) > 0 && slices.ContainsFunc(f.Timeline.Points, func(p *record.Point) bool {
		return p.Good > 0 && p.Unix > o.From.Unix() && p.Unix+f.Timeline.Step <= o.To.Unix()
	})
}

// ofOneShard reports whether a few bad turns in a row were one shard's bad luck. In a long merge, a step of
// the timeline is too long for goodWithin to tell. An agent that really stopped gives the other shards an outage too.
func (f facts) ofOneShard(o *record.Outage) bool {
	holdsAStep := o.To.Unix()-o.From.Unix() > 2*f.Timeline.Step
	if len(f.Sources) < 2 || holdsAStep || o.Open || o.Turns >= outageTurns {
		return false
	}
	atOnce := 0
	for _, other := range f.Outages {
		if !other.From.After(o.To) && !other.To.Before(o.From) {
			atOnce++
		}
	}
	halfOfShards := max(2, len(f.Sources)/2)
	return atOnce < min(halfOfShards, record.KeptOutages/2)
}

func (f facts) credentialsCheck() []record.Check {
	if f.Refused.Turns == 0 {
		return nil
	}
	check := record.Check{
		ID: CheckCredentials,
		Detail: fmt.Sprintf("turns were let in for %v, and the last %d got 401 or 403: "+
			"the credentials may have expired",
			f.since(f.Refused.From), f.Refused.Turns),
		Fix: "use a key or a token that lasts for the whole run",
	}
	if f.Refused.Turns < contract.BreakerFailures {
		check.Status = record.Pass
		check.Warning = true
	}
	return []record.Check{check}
}

// A run has decayed when the median of its last quarter is half as long again as that of its first,
// and 100 ms longer, under no more load.
var decayMargin = stats.Margin{Share: 0.5, Floor: 100}

const (
	// decayTurns in each quarter give it a steady median.
	decayTurns = 30
	// loadRatio allows for a short ramp-up in the first quarter.
	loadRatio = 1.3
)

func (f facts) decayCheck() []record.Check {
	end := f.Started.Unix() + int64(f.LoadSeconds())
	points := slices.DeleteFunc(slices.Clone(f.Timeline.Points), func(p *record.Point) bool { return p.Unix > end })
	quarter := len(points) / 4
	if quarter < 2 {
		return nil
	}
	sum := func(points []*record.Point) (total record.Point) {
		for _, p := range points {
			total.Add(p)
		}
		return total
	}
	first, last := sum(points[:quarter]), sum(points[len(points)-quarter:])
	if min(first.Good, last.Good) < decayTurns || float64(last.Started) > loadRatio*float64(first.Started) {
		return nil
	}
	for _, figure := range []struct {
		name        string
		first, last record.Sketch
	}{{"wait for text", first.Wait, last.Wait}, {"turn", first.Duration, last.Duration}} {
		before, after := figure.first.Percentile(50), figure.last.Percentile(50)
		if decayMargin.Exceeded(before, after) {
			return []record.Check{{
				ID: CheckDecay, Status: record.Pass, Warning: true,
				Detail: fmt.Sprintf("the agent got slower under the same load: the median %s rose from %v "+
					"in the first quarter of the run to %v in the last", figure.name, spanOf(before), spanOf(after)),
				Fix: "look for a leak or a growing queue, and run for longer",
			}}
		}
	}
	return nil
}

func spanOf(millis float64) contract.Span { return contract.Span(millis * float64(time.Millisecond)) }
