package result

import (
	"cmp"
	"fmt"
	"slices"
	"time"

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

// heldChecks apply to a load alone. Every load has a goal for good turns.
func (f *Facts) heldChecks() (checks []Check) {
	goals := slices.DeleteFunc(slices.Clone(f.Settings.Thresholds), func(t Threshold) bool { return t.metric != Good })
	if len(goals) == 0 {
		return nil
	}
	const justUnderDefault = 0.9899
	acceptsFailures := !slices.ContainsFunc(goals, func(t Threshold) bool { return !t.holds(justUnderDefault) })
	for _, check := range slices.Concat(f.breakerCheck(), f.outageCheck()) {
		if acceptsFailures {
			check.Status = Pass
			check.Warning = true
		}
		checks = append(checks, check)
	}
	return slices.Concat(checks, f.credentialsCheck(), f.decayCheck())
}

// afterRefusals reports whether a moment lies in the final row of 401s, which expired credentials explain.
func (f *Facts) afterRefusals(moment time.Time) bool {
	return f.Refused.Turns > 0 && !moment.Before(f.Refused.From)
}

func (f *Facts) since(moment time.Time) contract.Span { return contract.Took(moment.Sub(f.Started)) }

func (f *Facts) breakerCheck() []Check {
	b := f.Breaker
	if !b.Tripped || f.afterRefusals(b.At) {
		return nil
	}
	const effect = "the Console would then refuse every turn until an operator checks the agent again"
	if b.Warmup {
		return []Check{{
			ID: CheckBreaker, Status: Pass, Warning: true,
			Detail: "three turns in a row failed in the warm-up; " + effect,
		}}
	}
	return []Check{{
		ID: CheckBreaker, Status: Fail,
		Detail: fmt.Sprintf("three turns in a row failed after %v, at turn %d; %s", f.since(b.At), b.Turn, effect),
	}}
}

// An outage is a row of outageTurns bad turns that lasts a second. Fewer will do if users
// waited in them for a tenth of the run or for longWait, and far longer than a turn takes.
const (
	outageTurns = 10
	shortWait   = 2 * time.Second
	longWait    = 30 * time.Second
)

func (f *Facts) outageCheck() (checks []Check) {
	usual := time.Duration(0)
	if turns := f.Metrics[TurnDuration]; !turns.Empty() {
		usual = time.Duration(turns.Percentile(50) * float64(time.Millisecond))
	}
	load := cmp.Or(f.LoadDuration, f.Duration).Duration()
	for _, o := range f.Outages {
		if f.afterRefusals(o.To) && o.Turns <= f.Refused.Turns || f.goodWithin(o) || f.ofOneShard(o) {
			continue
		}
		waited, length := o.Waited.Duration(), o.To.Sub(o.From)
		unusual := waited >= max(shortWait, 5*usual)
		detail := fmt.Sprintf("no turn was good for %v, from %v into the run", contract.Span(length), f.since(o.From))
		switch {
		case o.Turns >= outageTurns && length >= time.Second,
			o.Turns >= 2 && unusual && waited >= min(longWait, f.Duration.Duration()/10):
			detail += fmt.Sprintf(": %d in a row went wrong", o.Turns)
			return []Check{{ID: CheckOutage, Status: Fail, Detail: detail}}
		case o.Open && unusual && min(waited, load-o.From.Sub(f.Started)) >= min(longWait, load/4) && !f.endedEarly():
			const fix = "see whether the agent still answers"
			checks = []Check{{ID: CheckOutage, Detail: detail + " to its end", Fix: fix}}
		}
	}
	return checks
}

// goodWithin reports whether, in a merge, another shard had a good turn during the outage of one.
func (f *Facts) goodWithin(o *Outage) bool {
	return len(f.Sources) > 0 && slices.ContainsFunc(f.Timeline.Points, func(p *Point) bool {
		return p.Good > 0 && p.Unix > o.From.Unix() && p.Unix+f.Timeline.Step <= o.To.Unix()
	})
}

// ofOneShard reports whether a few bad turns in a row were one shard's bad luck. In a long merge, a step of
// the timeline is too long for goodWithin to tell. An agent that really stopped gives the other shards an outage too.
func (f *Facts) ofOneShard(o *Outage) bool {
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
	return atOnce < min(halfOfShards, keptOutages/2)
}

func (f *Facts) credentialsCheck() []Check {
	if f.Refused.Turns == 0 {
		return nil
	}
	check := Check{
		ID: CheckCredentials,
		Detail: fmt.Sprintf("turns were let in for %v, and the last %d got 401 or 403: "+
			"the credentials may have expired",
			f.since(f.Refused.From), f.Refused.Turns),
		Fix: "use a key or a token that lasts for the whole run",
	}
	if f.Refused.Turns < contract.BreakerFailures {
		check.Status = Pass
		check.Warning = true
	}
	return []Check{check}
}

// A run has decayed when the median of its last quarter is decayRatio times that of its first,
// and decayMillis more, under no more load. Each quarter needs decayTurns turns to have a steady median.
const (
	decayRatio  = 1.5
	decayMillis = 100
	decayTurns  = 30
	// loadRatio allows for a short ramp-up in the first quarter.
	loadRatio = 1.3
)

func (f *Facts) decayCheck() []Check {
	end := f.Started.Unix() + int64(f.LoadSeconds())
	points := slices.DeleteFunc(slices.Clone(f.Timeline.Points), func(p *Point) bool { return p.Unix > end })
	quarter := len(points) / 4
	if quarter < 2 {
		return nil
	}
	sum := func(points []*Point) (total Point) {
		for _, p := range points {
			total.add(p)
		}
		return total
	}
	first, last := sum(points[:quarter]), sum(points[len(points)-quarter:])
	if min(first.Good, last.Good) < decayTurns || float64(last.Started) > loadRatio*float64(first.Started) {
		return nil
	}
	for _, figure := range []struct {
		name        string
		first, last Sketch
	}{{"wait for text", first.Wait, last.Wait}, {"turn", first.Duration, last.Duration}} {
		before, after := figure.first.Percentile(50), figure.last.Percentile(50)
		if after >= decayRatio*before && after-before >= decayMillis {
			return []Check{{
				ID: CheckDecay, Status: Pass, Warning: true,
				Detail: fmt.Sprintf("the agent got slower under the same load: the median %s rose from %v "+
					"in the first quarter of the run to %v in the last", figure.name, spanOf(before), spanOf(after)),
				Fix: "look for a leak or a growing queue, and run for longer",
			}}
		}
	}
	return nil
}

func spanOf(millis float64) contract.Span { return contract.Span(millis * float64(time.Millisecond)) }
