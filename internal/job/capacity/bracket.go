package capacity

import (
	"math"
	"slices"
	"strconv"

	"fptload/internal/base/stats"
)

const (
	// resolution is how near the passing and the failing rate must come.
	resolution = 1.12
	// aimedResolution is enough when the measured throughput is within resolution of a rate that a hold confirmed.
	aimedResolution = 1.35
	// An overloaded agent works at about its limit. So the next steps are overAim and underAim times its throughput.
	overAim  = 1.18
	underAim = 0.93
	// stepDown is the share of a failed hold that is tried next, if nothing says more.
	stepDown = 0.92
	// A pass this many times the throughput shows that the throughput was measured too low.
	disprovesAim = 1.1 * overAim
	// apart is how much two rates must differ for the second to tell something new.
	apart = 1.03
	// A short step can pass a little over the limit. So the hold after it is tried at these shares of the pass and
	// of the failure above it.
	ofShortPass, ofFailure = 0.9, 0.87
	// cautiousTrials is how many passes are followed by a small step up. After them the rate doubles.
	cautiousTrials = 2
	// roundingMargin makes up for what round can take away.
	roundingMargin = 1.005
)

// A trial is an arrival rate to try, for one step or for a hold.
type trial struct {
	rate   float64
	long   bool
	passed bool
	// throughput is how many arrivals a second the agent served well while it could not keep up, or 0.
	throughput float64
}

// bracket picks the rates to try. It does no I/O.
type bracket struct {
	floor, ceiling float64
	// wanted, if set, is a rate that must end up on one side of the answer.
	wanted float64
	// aim is the first trial, unless a failure gives a better one.
	aim trial
	// onlyLong says that short steps prove nothing of this agent.
	onlyLong bool
	// tried has the last trial at each rate.
	tried []trial
	// throughputs are those of the overloads so far. Each is a rough measure of the limit.
	throughputs []float64
}

func (b *bracket) record(t trial) {
	b.tried = slices.DeleteFunc(b.tried, func(old trial) bool {
		// A hold that passed outranks every short pass, and a short failure below it.
		return old.rate == t.rate || t.long && t.passed && !old.long && (old.passed || old.rate < t.rate)
	})
	b.tried = append(b.tried, t)
	if t.long && !t.passed {
		b.onlyLong = true
		b.throughputs = nil // they aimed too high, and a hold measures better
	}
	if t.passed && t.rate > disprovesAim*b.limit() {
		b.throughputs = nil // they aimed too low
	}
	b.measure(t.throughput)
}

func (b *bracket) measure(throughput float64) {
	if throughput > 0 {
		b.throughputs = append(b.throughputs, throughput)
	}
}

// limit is where the throughputs put the agent's limit, or 0.
func (b *bracket) limit() float64 { return stats.Mean(b.throughputs) }

// ends are the lowest failure, and the highest pass below it. One that there is none of has the rate 0.
func (b *bracket) ends() (pass, fail trial) {
	for _, t := range b.tried {
		if !t.passed && (fail.rate == 0 || t.rate < fail.rate) {
			fail = t
		}
	}
	for _, t := range b.tried {
		if t.passed && t.rate > pass.rate && (fail.rate == 0 || t.rate < fail.rate) {
			pass = t
		}
	}
	return pass, fail
}

// closed reports whether the agent's own limit has been found.
func (b *bracket) closed() bool {
	pass, fail := b.ends()
	aimed := pass.long && b.limit() > 0 && b.limit() <= resolution*pass.rate
	return fail.rate > 0 && (fail.rate <= resolution*pass.rate || aimed && fail.rate <= aimedResolution*pass.rate)
}

// next is the trial to run, if one is left.
func (b *bracket) next() (t trial, found bool) {
	pass, fail := b.ends()
	switch {
	case pass.rate > 0 && (b.closed() && (pass.long || b.limit() == 0) || pass.rate >= b.ceiling):
		return b.confirm(pass, fail)
	case fail.rate > 0:
		t = b.between(pass, fail)
	case pass.rate == 0:
		t = b.aim
	case len(b.tried) <= cautiousTrials:
		t.rate = overAim * pass.rate
	default:
		t.rate = 2 * pass.rate
	}
	t.rate = min(round(t.rate), b.ceiling)
	t.long = t.long || b.onlyLong || t.rate == b.ceiling
	return t, t.rate >= b.floor
}

// confirm holds the passing rate, and then the wanted one if it is still in doubt.
func (b *bracket) confirm(pass, fail trial) (t trial, found bool) {
	if !pass.long {
		return trial{rate: pass.rate, long: true}, true
	}
	return trial{rate: b.wanted, long: true}, pass.rate < b.wanted && b.wanted < fail.rate && b.wanted <= b.ceiling
}

func (b *bracket) between(pass, fail trial) trial {
	over, under := overAim*b.limit(), underAim*min(b.limit(), fail.rate)
	held := 0.0
	if pass.long {
		held = pass.rate
	} else if under > 0 { // a short pass is evidence too
		under = max(under, min(ofShortPass*pass.rate, ofFailure*fail.rate))
	}
	switch {
	case under > apart*held && (fail.long || fail.rate <= aimedResolution*under):
		return trial{rate: under, long: true}
	case over > apart*pass.rate && apart*over < fail.rate:
		return trial{rate: over}
	case fail.long && !pass.long:
		return trial{rate: max(stepDown*fail.rate, pass.rate)}
	case pass.rate == 0:
		return trial{rate: fail.rate / 2}
	case fail.rate <= resolution*pass.rate:
		return trial{rate: pass.rate, long: true}
	}
	return trial{rate: min(math.Sqrt(pass.rate*fail.rate), aimedResolution*pass.rate)}
}

// round keeps three digits.
func round(rate float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(rate, 'g', 3, 64), 64)
	return rounded
}

func roundUp(rate float64) float64 { return round(roundingMargin * rate) }

// exhausted reports whether every rate down to the floor has failed.
func (b *bracket) exhausted() bool {
	_, more := b.next()
	return !more
}
