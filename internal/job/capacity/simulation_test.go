package capacity

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/executor"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// A simulated agent has no HTTP, so that hundreds of searches take seconds. The engine, its
// pacers and the search are the real ones, on synctest's clock.
type simulated struct {
	slots int
	// draw gives the seconds before a turn's text, and after it. mean is that of their sum.
	draw func(*rand.Rand) (wait, rest float64)
	mean float64
	// flaky is the share of turns that fail at any load.
	flaky float64
	// refuses turns when all slots are busy, in place of queueing them.
	refuses bool
	// collapses makes a turn take twice as long when it starts with a long queue behind it.
	collapses bool
	// quota is the turns allowed in any minute, or with bucket the refill of a minute's bucket.
	quota  float64
	bucket bool
	// apologises answers a turn that is over the quota with a short success.
	apologises bool
	// silent sends nothing while a turn waits for a slot, so that the Console times it out.
	silent bool
	// retries does the work of a turn three times if it waited this long, as one does whose own calls time out.
	retries time.Duration

	mu       sync.Mutex
	random   *rand.Rand
	busy     chan struct{}
	open     int
	admitted []time.Time
	tokens   float64
	refilled time.Time
}

func (a *simulated) withinQuota() bool {
	now := time.Now()
	if a.bucket {
		a.tokens = min(a.quota, a.tokens+now.Sub(a.refilled).Minutes()*a.quota)
		a.refilled = now
		if a.tokens < 1 {
			return false
		}
		a.tokens--
		return true
	}
	for len(a.admitted) > 0 && now.Sub(a.admitted[0]) >= time.Minute {
		a.admitted = a.admitted[1:]
	}
	if a.quota > 0 && float64(len(a.admitted)) >= a.quota {
		return false
	}
	a.admitted = append(a.admitted, now)
	return true
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func (a *simulated) turn(ctx context.Context) *contract.Verdict {
	v := &contract.Verdict{Time: time.Now(), Outcome: contract.Success, Status: 200}
	a.mu.Lock()
	wait, rest := a.draw(a.random)
	v.AnswerChars = 300 + a.random.IntN(300)
	v.AnswerKey = a.random.Uint64()
	refused := a.random.Float64() < a.flaky || a.refuses && a.open >= a.slots
	overQuota := !refused && !a.withinQuota()
	if !refused && !overQuota {
		a.open++
	}
	a.mu.Unlock()

	switch {
	case overQuota && a.apologises:
		v.AnswerChars, v.AnswerKey = 30, 1
		time.Sleep(20 * time.Millisecond)
		v.Timings.FirstText = contract.Took(time.Since(v.Time))
	case overQuota:
		v.Outcome = contract.AgentError
	case refused:
		v.Outcome, v.Code, v.Status = contract.Failed, contract.UpstreamUnavailable, 503
	default:
		a.serve(ctx, v, wait, rest)
	}
	v.Timings.Total = contract.Took(time.Since(v.Time))
	v.Timings.Stream = v.Timings.Total
	return v
}

func (a *simulated) serve(ctx context.Context, v *contract.Verdict, wait, rest float64) {
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.open--
		if ctx.Err() != nil {
			v.Outcome = contract.Cancelled
		}
	}()
	var timeout <-chan time.Time
	if a.silent {
		timeout = time.After(contract.DefaultLimits().TTFB)
	}
	select {
	case <-timeout:
		v.Outcome, v.Code = contract.Failed, contract.TTFBTimeout
		return
	case a.busy <- struct{}{}:
		defer func() { <-a.busy }()
	case <-ctx.Done():
		return
	}
	a.mu.Lock()
	if a.collapses && a.open > a.slots*5/4 {
		wait, rest = 2*wait, 2*rest
	}
	a.mu.Unlock()
	if a.retries > 0 && time.Since(v.Time) > a.retries {
		wait += 2 * (wait + rest)
	}
	clock.Sleep(ctx.Done(), seconds(wait))
	v.Timings.FirstText = contract.Took(time.Since(v.Time))
	clock.Sleep(ctx.Done(), seconds(rest))
}

func (*simulated) NewEngine(config engine.Config) *engine.Engine { return engine.New(config) }
func (*simulated) Setup(context.Context, *engine.Engine) bool    { return true }
func (*simulated) Teardown(context.Context, *engine.Engine)      {}

func (a *simulated) PlayPlan(ctx context.Context, e *engine.Engine, plan engine.Plan) {
	user := simulatedUser{a, e, plan.Rate == 0, plan.Think}
	_ = e.Run(ctx, executor.Scenario{
		Executor: plan.Executor(new(e.Config())), GracefulStop: plan.GracefulStop,
		NewUser: func(int) (executor.User, error) { return user, nil },
	})
}

type simulatedUser struct {
	agent  *simulated
	engine *engine.Engine
	closed bool
	pause  time.Duration
}

func (u simulatedUser) Iterate(ctx context.Context, it executor.Iteration) {
	if !u.engine.Admit(u.engine.Config().Client) {
		return
	}
	u.engine.Config().Observers[0].TurnStarted()
	turn := &record.Turn{Verdict: u.agent.turn(ctx), Warmup: u.engine.WarmingUp(it.Planned)}
	u.engine.Turn(turn)
	for _, o := range u.engine.Config().Observers {
		o.TurnEnded(turn)
	}
	if u.closed {
		clock.Sleep(it.Stopping, u.pause)
	}
}

func (a *simulated) reset(seed uint64) {
	a.random = rand.New(rand.NewPCG(seed, 7))
	a.busy = make(chan struct{}, a.slots)
	a.tokens, a.refilled, a.admitted = a.quota, time.Now(), nil
}

// search gives the run, how long it took besides the hold that confirmed it, and what it told the user.
func (a *simulated) search(
	t *testing.T, seed uint64, config Config,
) (run *result.Run, searching time.Duration, log string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		a.reset(seed)
		unused, err := client.New(client.Config{URL: "http://127.0.0.1"})
		if err != nil {
			t.Fatal(err)
		}
		config.Engine = engine.Config{
			Client: unused,
			Budget: cmp.Or(config.Engine.Budget, budget.New(FreeTurns)),
			Seed:   seed,
		}
		config.Load, config.RelativeGoal, config.MaxRate = a, true, cmp.Or(config.MaxRate, DefaultMaxRate)
		var told strings.Builder
		began, holding := time.Now(), time.Time{}
		var lastHold, confirming time.Duration
		config.Tell = func(label, text string) {
			fmt.Fprintf(&told, "%4.0f %s %s\n", time.Since(began).Seconds()/a.mean, label, text)
			if label == "hold" {
				holding = time.Now()
			} else if !holding.IsZero() {
				lastHold = time.Since(holding)
				holding = time.Time{}
				if strings.HasSuffix(text, "pass") {
					confirming = lastHold
				}
			}
		}
		run = decidedSearch(t.Context(), config)
		searching = time.Since(began) - confirming
		log = told.String()
	})
	return run, searching, log
}

func steady(*rand.Rand) (wait, rest float64) { return 1, 3 }

// likeAModel waits 0.5 to 4 s for its first token, and its answers vary in length.
func likeAModel(r *rand.Rand) (wait, rest float64) {
	return 0.5 + 3.5*r.Float64(), 2.75 * math.Exp(0.6*r.NormFloat64()-0.18)
}

// twoSpeeds runs a slow tool in one turn of five.
func twoSpeeds(r *rand.Rand) (wait, rest float64) {
	if r.IntN(5) == 0 {
		return 6, 4
	}
	return 0.5, 2
}
