// Package experiment reads an experiment's file, and scales it to a speed.
package experiment

import (
	"cmp"
	"math"
	"slices"
	"time"

	"fptload/chaos/internal/fault"
	"fptload/fakes/stack"
	"fptload/internal/contract"
)

// Experiment is steady load, faults at set times, and what they should do.
type Experiment struct {
	Name, About string
	Source      string // the file, for messages

	Load      Load
	Console   *Console         // nil sends the load straight to the agent
	TokenRate Behavior         // of the fake agent; empty is its default
	Behaviors []Behavior       // of the fake agent; with any, no other agent will do
	Limits    contract.Limits  // the clocks that are not zero outrank the flags
	Profile   contract.Profile // outranks the flag, unless empty
	Breaker   Breaker

	Baseline time.Duration
	Faults   []Fault
	Recovery time.Duration // how long the load goes on after the last healing
	Expect   Expect
}

// Load is Rate turns a second, or else VUs users who each wait Think between turns.
type Load struct {
	Rate  float64
	VUs   int
	Think time.Duration
	Input string // empty for the built-in prompts
}

// Behavior is a behavior or a setting of the fake agent, which only the fake agent can check.
type Behavior struct {
	Spec string
	Line int
}

// Breaker says whether H4 refuses turns, and when the operator checks the endpoint.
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
	TTFBOver time.Duration   // what their first frame must take at least
	Within   time.Duration   // how soon browsers must learn of the end of those that it broke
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
	Recovery time.Duration // how long after a healing turns may still go wrong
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

// Length is how long turns keep starting.
func (e *Experiment) Length() time.Duration {
	var healed time.Duration
	for _, f := range e.Faults {
		healed = max(healed, f.At+f.For)
	}
	return e.Baseline + healed + e.Recovery
}

// Turns is the most turns that the experiment starts, the operator's included.
func (e *Experiment) Turns() int {
	turns := math.Ceil(e.Load.Rate * e.Length().Seconds())
	if e.Load.VUs > 0 {
		turns = float64(e.Load.VUs) * math.Ceil(float64(e.Length())/float64(e.Load.Think))
	}
	return int(turns) + len(e.Breaker.Checks)
}

// shortestLimit is as far as a speed shortens a limit. Under it, a busy machine would time turns out.
const shortestLimit = time.Second

// Faster returns e as it runs at speed, with all of its Limits filled in from flags.
func (e Experiment) Faster(speed float64, flags contract.Limits) Experiment {
	speed = e.Speed(speed)
	divide := func(d time.Duration) time.Duration { return time.Duration(float64(d) / speed) }
	nominal := flags
	nominal.Connect, nominal.TTFB = cmp.Or(e.Limits.Connect, flags.Connect), cmp.Or(e.Limits.TTFB, flags.TTFB)
	nominal.Idle, nominal.Turn = cmp.Or(e.Limits.Idle, flags.Idle), cmp.Or(e.Limits.Turn, flags.Turn)
	e.Limits = nominal
	for _, limit := range []*time.Duration{&e.Limits.Connect, &e.Limits.TTFB, &e.Limits.Idle, &e.Limits.Turn} {
		*limit = max(divide(*limit), min(*limit, shortestLimit))
	}
	// A duration that outlasts a limit shrinks only as much as the limit did. Otherwise
	// 12 s of latency at speed 20 would be 0.6 s against a limit of 1 s, and time nothing out.
	outlast := func(d, limit, scaled time.Duration) time.Duration {
		if d <= limit {
			return divide(d)
		}
		return time.Duration(float64(d) * float64(scaled) / float64(limit))
	}
	scale := func(d time.Duration, races fault.Limit) time.Duration {
		switch races {
		case fault.TTFB:
			return outlast(d, nominal.TTFB, e.Limits.TTFB)
		case fault.Idle:
			return outlast(d, nominal.Idle, e.Limits.Idle)
		}
		return divide(d)
	}

	// Faults on new connections race L1 for as long as they last, so they stretch the whole timeline.
	timeline := divide
	if slices.ContainsFunc(e.Faults, func(f Fault) bool { return f.OnConnections() && f.Spec.RacesConnect() && f.For > nominal.Connect }) {
		timeline = func(d time.Duration) time.Duration {
			return time.Duration(float64(d) * float64(e.Limits.Connect) / float64(nominal.Connect))
		}
	}
	e.Load.Rate *= float64(time.Hour) / float64(timeline(time.Hour))
	e.Load.Think, e.Baseline, e.Recovery = timeline(e.Load.Think), timeline(e.Baseline), timeline(e.Recovery)
	e.Expect.Recovery = timeline(e.Expect.Recovery)
	e.Faults, e.Breaker.Checks = slices.Clone(e.Faults), slices.Clone(e.Breaker.Checks)
	for i := range e.Faults {
		f := &e.Faults[i]
		f.At, f.For, f.TTFBOver, f.Within = timeline(f.At), timeline(f.For), divide(f.TTFBOver), divide(f.Within)
		if !f.OnHosts() {
			f.Spec = f.Spec.Faster(speed, scale)
		}
	}
	if e.Console != nil {
		c := *e.Console
		c.Window, c.Reaper, c.Hold = divide(c.Window), max(divide(c.Reaper), 100*time.Millisecond), timeline(c.Hold)
		e.Console = &c
	}
	for i, at := range e.Breaker.Checks {
		e.Breaker.Checks[i] = timeline(at)
	}
	return e
}
