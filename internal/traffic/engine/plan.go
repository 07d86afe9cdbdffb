package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"fptload/internal/record"
	"fptload/internal/traffic/executor"
	"fptload/internal/traffic/prompts"
)

// PlanScenario is the name of a Plan's one scenario.
const PlanScenario = "default"

// DefaultGracefulStop is how long turns may run on past the end of a plan.
const DefaultGracefulStop = 30 * time.Second

// OnInterrupt is how the users of a Plan answer an interrupt.
type OnInterrupt string

// The answers. The zero value leaves it unanswered too.
const (
	Leave   OnInterrupt = "none"
	Approve OnInterrupt = "approve"
	Reject  OnInterrupt = "reject"
)

// maxResumes keeps an agent that always asks again from holding a user for ever.
const maxResumes = 5

// Plan is a load made of flags alone. An iteration is one conversation. The zero value is one turn.
type Plan struct {
	// VUs picks the closed model, and Rate (iterations a second) the open one.
	VUs     int
	Rate    float64
	Poisson bool
	// ExactCount makes Poisson bring as many arrivals as its rate says.
	ExactCount bool
	// MaxOpen caps the open model's conversations in progress. The default is more than can be
	// open while the agent keeps to L4.
	MaxOpen int
	// Duration is the measured time, after any warm-up. Iterations is the total. The first to be reached ends the plan.
	Duration   time.Duration
	Iterations int64
	// RampUp raises the load in a straight line from the start.
	RampUp time.Duration
	// Rates, if set, is the open model's rate over time. Rate is then its peak.
	Rates *executor.Curve
	// Stages move the number of users from VUs to each target in turn. They give the plan its length.
	Stages []executor.Stage
	// A user waits between Think and ThinkMax after each turn.
	Think, ThinkMax time.Duration
	// Turns is how many each conversation has; 0 is as many as Prompts gives it.
	Turns        int
	OnInterrupt  OnInterrupt
	GracefulStop time.Duration
	// Threads, if set, makes an iteration one turn of a conversation, and not a whole one.
	Threads *Threads
	// Prompts default to the built-in set. With neither VUs nor Rate, a timed set gives the arrivals.
	Prompts *prompts.Set
}

func (p *Plan) replays() bool {
	return p.Prompts != nil && p.Prompts.Timed && p.VUs == 0 && p.Rate == 0 && p.Stages == nil
}

// iterations is the total, or 0 for no bound. With no length given, each user runs once.
func (p *Plan) iterations() int64 {
	if p.Iterations == 0 && p.Duration == 0 && !p.replays() && p.Stages == nil {
		return int64(max(p.VUs, 1))
	}
	return p.Iterations
}

// Validate refuses flags that contradict each other, or that would be ignored.
func (p *Plan) Validate(warmup time.Duration) error {
	timed := p.Prompts != nil && p.Prompts.Timed
	switch {
	case p.Stages != nil && (p.Rate > 0 || p.Duration > 0 || p.Iterations > 0 || p.RampUp > 0):
		return errors.New("--stage gives the whole load, so leave out --rate, --duration, --iterations and --ramp-up")
	case p.Stages != nil && p.stagedUsers().Duration() <= warmup:
		return errors.New("the stages leave no time to measure; give a longer one, such as --stage 30s:10")
	case p.VUs > 0 && p.Rate > 0:
		return errors.New("--vus and --rate are two models of load, so give one; " +
			"to cap the open streams of --rate, use --max-open")
	case p.Rate > 0 && p.Duration == 0 && p.Iterations == 0:
		return errors.New("--rate needs --duration or --iterations, as in --rate 20 --duration 1m")
	case p.Rate == 0 && p.Poisson:
		return errors.New("--arrivals needs --rate, as in --rate 20 --arrivals poisson")
	case p.MaxOpen > 0 && p.Rate == 0 && (p.VUs > 0 || !timed):
		return errors.New("--max-open needs --rate, as in --rate 20 --max-open 500")
	case p.Duration > 0 && p.RampUp > warmup+p.Duration:
		return fmt.Errorf("--ramp-up %v is longer than the run, so the full load would never come; raise --duration",
			p.RampUp)
	}
	return nil
}

func (p *Plan) stagedUsers() executor.Curve {
	return executor.Curve{Start: float64(max(p.VUs, 1)), Stages: p.Stages}
}

// Executor is the plan's load, whatever its users do.
func (p *Plan) Executor(config *Config) executor.Executor {
	if p.Stages != nil {
		return executor.Closed{Users: p.stagedUsers(), GracefulRampDown: cmp.Or(p.GracefulStop, DefaultGracefulStop)}
	}
	length := executor.Forever
	if p.Duration > 0 {
		length = config.Warmup + p.Duration
	}
	ramp := func(from, to float64) executor.Curve {
		if p.Rates != nil {
			return *p.Rates
		}
		if p.RampUp == 0 {
			return executor.Flat(to, length)
		}
		rise := executor.Stage{Duration: p.RampUp, Target: to}
		stay := executor.Stage{Duration: max(length-p.RampUp, 0), Target: to}
		return executor.Curve{Start: from, Stages: []executor.Stage{rise, stay}}
	}
	open := executor.Open{Duration: length, Iterations: p.iterations(), MaxUsers: cmp.Or(p.MaxOpen, math.MaxInt32)}
	switch {
	case p.replays():
		var times []time.Duration
		for _, c := range p.Prompts.Conversations {
			times = append(times, c[0].At)
		}
		open.Pacer = executor.Replay(times)
	case p.Rate == 0:
		users := ramp(1, float64(max(p.VUs, 1)))
		return executor.Closed{Users: users, Iterations: p.iterations(), TimeMayEndFirst: true}
	case p.Poisson && p.ExactCount:
		open.Pacer = executor.Scattered(ramp(0, p.Rate), config.Seed+uint64(config.IterationsBefore))
	case p.Poisson:
		open.Pacer = executor.Poisson(ramp(0, p.Rate), config.Seed)
	default:
		open.Pacer = executor.Even(ramp(0, p.Rate))
	}
	if p.MaxOpen == 0 && p.Rate > 0 {
		longest := time.Duration(p.turns()) * (config.Client.Config().Limits.Turn + max(p.Think, p.ThinkMax))
		open.MaxUsers = int(min(1000+2*p.Rate*longest.Seconds(), MostUsers))
	}
	return open
}

// MostUsers is the most users, or open conversations, of one generator.
const MostUsers = 200_000

// turns is the most that one conversation has, before any resume.
func (p *Plan) turns() int {
	if p.Turns == 0 && p.Prompts != nil {
		return p.Prompts.Longest()
	}
	return max(p.Turns, 1)
}

func (p *Plan) answers() bool { return p.OnInterrupt == Approve || p.OnInterrupt == Reject }

// MostTurns is how many turns the plan can send, or more than limit if that is more or has no bound.
func (p *Plan) MostTurns(config Config, limit int64) int64 {
	each := int64(p.turns())
	if p.answers() {
		each *= 1 + maxResumes
	}
	return p.Executor(&config).MostIterations(limit) * each
}

// String describes the plan in a line.
func (p *Plan) String() string {
	parts := []string{countOf(int64(max(p.VUs, 1)), "user")}
	switch users := p.stagedUsers(); {
	case p.Stages != nil:
		parts[0] = fmt.Sprintf("up to %s, in %s over %v",
			countOf(int64(users.Peak()), "user"), countOf(int64(len(p.Stages)), "stage"), users.Duration())
	case p.replays():
		parts[0] = "the arrival times of " + p.Prompts.Name
	case p.Poisson:
		parts[0] = fmt.Sprintf("%g Poisson arrivals a second", p.Rate)
	case p.Rate > 0:
		parts[0] = fmt.Sprintf("%g arrivals a second", p.Rate)
	}
	add := func(when bool, words string) {
		if when {
			parts = append(parts, words)
		}
	}
	if p.Duration > 0 {
		parts[0] += " for " + p.Duration.String()
	}
	add(p.iterations() > 0, countOf(p.iterations(), "iteration"))
	add(p.RampUp > 0, "ramp-up "+p.RampUp.String())
	add(p.turns() > 1, fmt.Sprintf("up to %d turns a conversation", p.turns()))
	add(p.ThinkMax > p.Think, fmt.Sprintf("think time %v to %v", p.Think, p.ThinkMax))
	add(p.ThinkMax <= p.Think && p.Think > 0, "think time "+p.Think.String())
	add(p.answers(), "interrupts answered with "+string(p.OnInterrupt))
	return strings.Join(parts, ", ")
}

func countOf(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// RunPlan plays a plan, and gives what was measured.
func (e *Engine) RunPlan(ctx context.Context, plan Plan) *record.Facts {
	e.PlayPlan(ctx, plan)
	return e.Finish(ctx)
}

// PlayPlan is Run for a plan.
func (e *Engine) PlayPlan(ctx context.Context, plan Plan) {
	if plan.Prompts == nil {
		plan.Prompts = prompts.Builtin(e.config.Seed)
	}
	e.With(func(r *record.Facts) { r.Settings.Plan = plan.String() })
	user := &planUser{engine: e, plan: &plan, tags: record.Tags{"scenario": PlanScenario}, slow: e.readsSlowly(&plan)}
	_ = e.Run(ctx, executor.Scenario{ // only NewUser can fail
		Name: PlanScenario, Executor: plan.Executor(&e.config),
		GracefulStop: cmp.Or(plan.GracefulStop, DefaultGracefulStop),
		NewUser:      func(int) (executor.User, error) { return user, nil },
	})
}
