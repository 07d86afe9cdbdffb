// Package capacity finds the highest arrival rate at which an agent meets a goal.
// docs/reference/capacity.md describes the method.
//
// A search measures the unloaded agent (unloaded.go), raises the rate until it first
// struggles (ramp.go), and then tries the rates that bracket.go picks (step.go).
// Last, it plays a bad minute at the rate that it found (shock.go).
package capacity

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"fptload/chaos/dependency"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/target"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/contract"
)

// DefaultHold is how long an answer is confirmed for. A model's quotas are by the minute.
const DefaultHold = 2 * time.Minute

// Load is what the users of a search do. A workload.Session is one.
type Load interface {
	NewEngine(engine.Config) *engine.Engine
	Setup(context.Context, *engine.Engine) bool
	PlayPlan(context.Context, *engine.Engine, engine.Plan)
	Teardown(context.Context, *engine.Engine)
}

// Config is a search. Its rates count arrivals: turns, or a script's iterations.
type Config struct {
	// Engine is that of every step. Its Budget bounds them all together.
	Engine engine.Config
	// Plan says how users talk. The search sets its load.
	Plan engine.Plan
	Load Load
	// RelativeGoal adds a goal for the wait, from that of the unloaded agent.
	RelativeGoal bool
	// Process, if set, is the agent's, for its CPU and memory.
	Process *target.Process
	// Dependencies are the proxies before its services, and Health, if set, asks for its /health.
	Dependencies []*dependency.Proxy
	Health       func(context.Context) contract.Health
	// NoShock leaves out the bad minute.
	NoShock bool

	// StartRate, Step and Hold default to what suits the agent.
	StartRate, MaxRate float64
	Step, Hold         time.Duration
	// Think turns a rate into users. Users, if set, is how many the agent must hold.
	Think time.Duration
	Users int
	// Tell gets a line about each stage, for the user who waits.
	Tell func(label, text string)
	// OnStage, if set, hears what the search does next, and how long it expects to go on.
	OnStage func(text string, left time.Duration)
}

type search struct {
	Config
	whole    *result.Run
	unloaded reference
	bracket  bracket
	steps    []*step
	// quota says that the limit behaves like a quota by the minute, so that only long steps prove anything.
	quota bool
	// mostOpen is the most turns that were open at the start of a good one, in a step that failed.
	mostOpen int
	// bound is what last kept the search from a rate.
	bound    string
	arrivals int64

	healthAnswered bool
	// shocks are the bad minutes, and noShock is why no more were played. No load goes on past deadline, if it is set.
	shocks   []*step
	noShock  string
	deadline time.Time

	recovery        record.Check
	slowestRecovery time.Duration
	// endings are the checks that end a search early, and keep it from passing.
	endings []record.Check
}

// Search runs the steps, and gives all their turns as one run with the answer in its Capacity.
func Search(ctx context.Context, config Config) *result.Run {
	s := &search{Config: config, whole: result.New(command, config.Engine.Client.Target())}
	s.Plan.ExactCount = true
	s.bound = "it reached --max-rate"
	s.recovery = record.Check{ID: "recovery", Status: record.Skipped, Detail: "no step overloaded the agent"}
	if s.outsideSteps(ctx, func(ctx context.Context, e *engine.Engine) { s.Load.Setup(ctx, e) }) {
		if s.measureUnloaded(ctx) && s.fitToAgent() && s.ramp(ctx) {
			s.narrow(ctx)
			s.badMinutes(ctx)
		}
		s.outsideSteps(ctx, s.Load.Teardown)
	}
	return s.answer(ctx)
}

// Times are in units of the agent's mean turn.
const (
	stepUnits   = 8
	searchUnits = 50
	// shortestUnit keeps the steps of a very quick agent long enough to measure.
	shortestUnit = 400 * time.Millisecond
	// usersHeadroom is how far past --users a search looks.
	usersHeadroom = 2
)

func (s *search) meanTurnTime() time.Duration { return max(s.unloaded.arrival, shortestUnit) }

// wantedRate is the rate of arrivals that Users bring.
func (s *search) wantedRate() float64 {
	return roundUp(float64(s.Users) / (s.unloaded.meanTurn + s.Think).Seconds() / s.unloaded.turnsEach)
}

// fitToAgent sets what depends on the unloaded agent, says so, and reports whether the search can go on.
func (s *search) fitToAgent() bool {
	u := &s.unloaded
	if s.Step > 0 && s.Step < u.slowTurn && u.slowTurn > 3*u.medianTurn && s.Step > u.medianTurn {
		s.end(record.Check{
			ID: "steps", Fix: "raise --step-duration, or leave it out",
			Detail: fmt.Sprintf("1 turn in 20 takes %v with no load, "+
				"so a step of %v would be judged by its quick turns", contract.Span(u.slowTurn), s.Step),
		})
		return false
	}
	enough := (5 * u.arrival).Round(time.Second / 10)
	if s.Step > 0 && s.Step < enough {
		s.whole.Warn(fmt.Sprintf("a step of %v is shorter than five turns (%v), so it can miss an overload; "+
			"raise --step-duration", s.Step, enough))
	}
	if s.Hold == 0 && s.Step > 0 {
		s.Hold = max(2*s.Step, enough)
	}
	s.Hold = cmp.Or(s.Hold, max(DefaultHold, stepUnits*s.meanTurnTime()).Round(time.Second))
	if s.Hold < DefaultHold {
		s.whole.Warn(fmt.Sprintf("a hold of %v is too short to show a model's quota, which is by the minute; "+
			"give --hold %v", s.Hold, DefaultHold))
	}

	s.bracket = bracket{floor: min(u.rate, 1/s.meanTurnTime().Seconds()) / 4, ceiling: s.MaxRate}
	if s.Users > 0 {
		s.bracket.wanted = s.wantedRate()
		if far := round(usersHeadroom * s.bracket.wanted); far < s.MaxRate {
			s.bracket.ceiling = far
			s.bound = "it reached twice --users"
		}
	}
	s.Tell("goal", s.goalInWords())
	loadTime := s.Hold + 3*stepUnits*s.meanTurnTime() + s.timeForShocks()*3/4
	s.Tell("expect", fmt.Sprintf(
		"about %v more, and %.0f turns for each turn a second that the agent takes; at most %d",
		s.timeLeft(), loadTime.Seconds(), s.Engine.Budget.Left()))
	return true
}

// timeLeft is a rough guess: the rest of the search's usual time, a hold, and the bad minutes.
func (s *search) timeLeft() time.Duration {
	searching := max(searchUnits*s.meanTurnTime()-time.Since(s.whole.Started), 0)
	return (searching + s.Hold + s.timeForShocks()).Round(time.Second)
}

func (c *Config) skipsShocks() bool { return c.NoShock || c.Step > 0 }

func (c *Config) timeForShocks() time.Duration {
	if c.skipsShocks() {
		return 0
	}
	return ShockBudget
}

// beginStage tells the user of a load that starts.
func (s *search) beginStage(label, text string, left time.Duration) {
	s.Tell(label, text)
	if s.OnStage != nil {
		s.OnStage(label+" "+text, left)
	}
}

// mostSteps ends a search whose steps contradict each other.
const mostSteps = 24

// narrow tries rates until the bracket is closed and its passing end is confirmed.
func (s *search) narrow(ctx context.Context) {
	for range mostSteps {
		t, found := s.bracket.next()
		if !found || ctx.Err() != nil || len(s.endings) > 0 {
			return
		}
		st := s.try(ctx, t)
		if st.retry && ctx.Err() == nil {
			st = s.try(ctx, t)
		}
		if !s.learn(st) || st.run != nil && st.Result != record.Pass && !s.recovers(ctx) {
			return
		}
	}
	s.bound = "the steps gave no steady answer"
}

// learn takes a step's result into the bracket, and reports whether the search goes on.
func (s *search) learn(st *step) bool {
	pass, _ := s.bracket.ends()
	switch {
	case len(s.endings) > 0 || st.run != nil && st.run.Interrupted:
		return false
	case st.Result == record.Fail && s.looksLikeQuota(st):
		s.turnToQuota(st)
	case st.Result != record.Unknown:
		s.bracket.record(st.trial)
	case st.bound == "":
		detail := fmt.Sprintf("the step at %g arrivals a second proved nothing: %s", st.rate, st.Detail)
		s.end(record.Check{ID: "steps", Detail: detail})
		return false
	case st.rate <= pass.rate || st.rate/2 < s.bracket.floor || pass.rate == 0 && st.run == nil:
		s.bound = st.bound
		return false
	default: // a limit of ours: all that is left is to confirm a lower rate
		s.bound = st.bound
		s.bracket.ceiling = cmp.Or(pass.rate, round(clearlyLess*st.rate))
	}
	return true
}

func (s *search) end(why record.Check) { s.endings = append(s.endings, why) }

func (s *search) outOfTurns() string {
	return fmt.Sprintf("it reached --max-turns %d", s.Engine.Budget.Limit())
}

// outsideSteps runs a script's setup or teardown, and reports whether that went well.
func (s *search) outsideSteps(ctx context.Context, work func(context.Context, *engine.Engine)) bool {
	e := s.Load.NewEngine(s.Engine)
	work(ctx, e)
	run := e.Finish(ctx)
	s.whole.Add(run)
	if run.Stop != nil {
		s.end(*run.Stop)
	}
	return run.Stop == nil
}
