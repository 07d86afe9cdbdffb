// Package experiment reads an experiment's file, and scales it to a speed.
package experiment

import (
	"cmp"
	"math"
	"slices"
	"time"

	"fptload/chaos/fault"
	"fptload/internal/target/stack"
	"fptload/internal/wire/contract"
)

// Experiment is steady load, faults at set times, and what they should do.
type Experiment struct {
	Name, About string
	Source      string // the file, for messages

	Load      Load
	Console   *Console         // nil sends the load straight to the agent
	Model     *Model           // if set, the experiment is behind the agent, and has no timeline
	TokenRate Behavior         // of the fake agent; empty is its default
	Behaviors []Behavior       // of the fake agent; if any is set, the experiment needs the fake
	Limits    contract.Limits  // non-zero timeouts override the flags
	Profile   contract.Profile // overrides the flag, unless empty
	Breaker   Breaker

	Baseline time.Duration
	Faults   []Fault
	Recovery time.Duration // how long the load continues after the last fault ends
	Expect   Expect
}

// Load is Rate turns a second, or else VUs users who each wait Think between turns.
type Load struct {
	Rate  float64
	VUs   int
	Think time.Duration
	Input string // empty for the built-in prompts
}

// Behavior is a behavior or a setting of the fake agent. The fake agent validates it, not this package.
type Behavior struct {
	Spec string
	Line int
}

// Breaker says whether the circuit breaker (H4) refuses turns, and when the operator checks the endpoint.
type Breaker struct {
	Enforce bool
	Checks  []time.Duration // from the baseline's end
}

// Fault is a fault in its place on the timeline.
type Fault struct {
	Spec     fault.Spec      // what a proxy does, unless Host is set
	Host     stack.HostFault // what happens to containers
	Browser  bool            // the proxy stands in front of the consoles, not of the agent
	At, For  time.Duration   // At counts from the baseline's end
	Expect   Verdicts        // of the turns that it hits
	TTFBOver time.Duration   // the minimum time to first frame of the turns that it hits
	Within   time.Duration   // how soon browsers must learn that a turn it broke has ended
}

// OnHosts reports whether f happens to containers.
func (f Fault) OnHosts() bool { return f.Host.Name != "" }

// OnHealth reports whether f hits /health and no turn.
func (f Fault) OnHealth() bool { return !f.OnHosts() && f.Spec.OnHealth() }

// OnConnections reports whether f hits every new connection.
func (f Fault) OnConnections() bool { return !f.OnHosts() && f.Spec.OnConnections() }

// Name is the fault's name, without its settings.
func (f Fault) Name() string {
	if f.OnHosts() {
		return f.Host.Name
	}
	return f.Spec.Name()
}

func (f Fault) String() string {
	if f.OnHosts() {
		return f.Host.String()
	}
	return f.Spec.String()
}

// Expect is what should be true of the whole experiment.
type Expect struct {
	Recovery time.Duration // how long turns may still fail after a fault ends
	Breaker  string        // Trips, Holds or empty
	Refused  contract.Code // of the turns that an enforced breaker refuses

	// Held and Broken are guarantees of a console's history that must be seen to hold, or to break.
	Held, Broken []string
	// Survives names what must be there again after the faults.
	Survives []string
}

// What a breaker can do.
const (
	Trips = "trips"
	Holds = "holds"
)

// Length is how long turns keep starting. For an experiment on the model it is a guess, made after Faster.
func (e *Experiment) Length() time.Duration {
	if e.Model != nil {
		return e.Model.length
	}
	var healed time.Duration
	for _, f := range e.Faults {
		healed = max(healed, f.At+f.For)
	}
	return e.Baseline + healed + e.Recovery
}

// Turns is the most turns that the experiment starts, the operator's included.
func (e *Experiment) Turns() int {
	if e.Model != nil {
		return e.Model.turns(e.Load.VUs)
	}
	turns := math.Ceil(e.Load.Rate * e.Length().Seconds())
	if e.Load.VUs > 0 {
		turns = float64(e.Load.VUs) * math.Ceil(float64(e.Length())/float64(e.Load.Think))
	}
	return int(turns) + len(e.Breaker.Checks)
}

// shortestLimit is the lowest timeout that a speed-up may produce. With a shorter
// one, turns would time out on a busy machine.
const shortestLimit = time.Second

// Faster returns e as it runs at speed. Limits that e does not set are taken from flags.
func (e Experiment) Faster(speed float64, flags contract.Limits) Experiment {
	speed = e.Speed(speed)
	divide := func(d time.Duration) time.Duration { return time.Duration(float64(d) / speed) }

	nominal := flags
	nominal.Connect = cmp.Or(e.Limits.Connect, flags.Connect)
	nominal.TTFB = cmp.Or(e.Limits.TTFB, flags.TTFB)
	nominal.Idle = cmp.Or(e.Limits.Idle, flags.Idle)
	nominal.Turn = cmp.Or(e.Limits.Turn, flags.Turn)
	e.Limits = nominal
	for _, limit := range []*time.Duration{&e.Limits.Connect, &e.Limits.TTFB, &e.Limits.Idle, &e.Limits.Turn} {
		*limit = max(divide(*limit), min(*limit, shortestLimit))
	}

	// A duration that exceeds a limit shrinks only as much as that limit did. Otherwise, 12 s of
	// latency at speed 20 would be 0.6 s against a limit of 1 s, and nothing would time out.
	scale := func(d time.Duration, races fault.Limit) time.Duration {
		switch {
		case races == fault.TTFB && d > nominal.TTFB:
			return shrinkLike(d, nominal.TTFB, e.Limits.TTFB)
		case races == fault.Idle && d > nominal.Idle:
			return shrinkLike(d, nominal.Idle, e.Limits.Idle)
		}
		return divide(d)
	}

	// A fault that blocks new connections must still outlast the connect timeout (L1).
	// With such a fault, the whole timeline shrinks only as much as that timeout did.
	outlastsConnect := func(f Fault) bool {
		return f.OnConnections() && f.Spec.RacesConnect() && f.For > nominal.Connect
	}
	timeline := divide
	if slices.ContainsFunc(e.Faults, outlastsConnect) {
		timeline = func(d time.Duration) time.Duration {
			return shrinkLike(d, nominal.Connect, e.Limits.Connect)
		}
	}

	e.Load.Rate *= float64(time.Hour) / float64(timeline(time.Hour))
	e.Load.Think = timeline(e.Load.Think)
	e.Baseline = timeline(e.Baseline)
	e.Recovery = timeline(e.Recovery)
	e.Expect.Recovery = timeline(e.Expect.Recovery)
	e.Faults = slices.Clone(e.Faults)
	for i := range e.Faults {
		f := &e.Faults[i]
		f.At = timeline(f.At)
		f.For = timeline(f.For)
		f.TTFBOver = divide(f.TTFBOver)
		f.Within = divide(f.Within)
		if !f.OnHosts() {
			f.Spec = f.Spec.Faster(speed, scale)
		}
	}
	if e.Model != nil {
		e.Model = e.Model.faster(speed, nominal, e.Limits)
	}
	if e.Console != nil {
		c := *e.Console
		c.Window = divide(c.Window)
		c.Reaper = max(divide(c.Reaper), 100*time.Millisecond)
		c.Hold = timeline(c.Hold)
		e.Console = &c
	}
	e.Breaker.Checks = slices.Clone(e.Breaker.Checks)
	for i, at := range e.Breaker.Checks {
		e.Breaker.Checks[i] = timeline(at)
	}
	return e
}

// shrinkLike scales d by the ratio in which a limit went from before to after.
func shrinkLike(d, before, after time.Duration) time.Duration {
	return time.Duration(float64(d) * float64(after) / float64(before))
}
