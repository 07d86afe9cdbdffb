// Package engine joins load to client: it plays the turns of a plan or a script,
// and records each. Flags and scripts share it, and so one judge and one result.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/base/repeat"
	"fptload/internal/record"
	"fptload/internal/target/link"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/executor"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// Config is what every load command sets. Only Client is required.
type Config struct {
	Client *client.Client
	// Model, if set, is the fake model behind Client's agent. Each turn is then linked to its calls.
	Model *link.Model
	// Proof, if set, holds turns back until Model is seen to answer them.
	Proof *Proof
	// Fallback, if set, matches an answer that the agent gives on purpose when Model fails.
	Fallback *regexp.Regexp
	// Private says that the users' words come from the user's own files. Prompts, if set, is such a file.
	Private bool
	Prompts *prompts.Set
	Seed    uint64
	Shard   record.Shard
	// Budget bounds the turns, and may be shared by several engines. The default is budget.New(0).
	Budget *budget.Budget
	// IterationsBefore are those of earlier runs that this one continues, so that it goes on through the prompts.
	IterationsBefore int64
	// AcceptedBefore says that the agent let an earlier run in with the same credentials.
	AcceptedBefore bool
	// Warmup keeps the turns of the first while out of the statistics.
	Warmup time.Duration
	// StartAt lines shards up.
	StartAt time.Time
	// Breaker, when set, is enforced: while it is tripped turns are refused unsent (H4).
	// Otherwise it is only simulated.
	Breaker *contract.Breaker
	// RequestsSuffice lets a script that makes HTTP requests and no turn be judged on those.
	RequestsSuffice bool
	// JudgeGoal, if set, judges the thresholds that have abortOnFail while the load goes on.
	JudgeGoal func(*record.Facts, record.Threshold) record.Check
	// Record keeps recordings of the first failures of each reason.
	Record bool
	// Repeat words the commands that do a part of this run again.
	Repeat repeat.Command
	// Options are the other flags that bear on the numbers, for the result.
	Options map[string]string
	// Tags are put on every sample.
	Tags record.Tags
	// Observers follow the run.
	Observers []Observer
	// OnRun, if set, is called when a load starts. What it returns is called when that load has ended.
	OnRun func(*Engine) (ended func())
}

// Describe adds the shard, the limit of turns to agent and the seed to the words of a plan.
func (c *Config) Describe(plan string, agent budget.Agent) string {
	if c.Shard.Count > 0 {
		plan += fmt.Sprintf(", shard %d of %d", c.Shard.Index, c.Shard.Count)
	}
	if c.Budget.Bounds(agent) {
		plan += fmt.Sprintf(", at most %d turns", c.Budget.Limit())
	}
	return fmt.Sprintf("%s (seed %d)", plan, c.Seed)
}

// Observer follows a run from many goroutines at once.
type Observer interface {
	TurnStarted()
	TurnEnded(*record.Turn)
	Dropped(n int64)
}

// Follower is an Observer that also reads the totals of a run while it goes on.
type Follower interface {
	Follow(*record.Collector)
	// Release is the last moment at which it may read them.
	Release(*record.Collector)
}

func (e *Engine) followers() (all []Follower) {
	for _, o := range e.config.Observers {
		if follower, ok := o.(Follower); ok {
			all = append(all, follower)
		}
	}
	return all
}

// OnTurn is an Observer of ended turns alone.
type OnTurn func(*record.Turn)

// TurnStarted implements Observer.
func (OnTurn) TurnStarted() {}

// TurnEnded implements Observer.
func (f OnTurn) TurnEnded(t *record.Turn) { f(t) }

// Dropped implements Observer.
func (OnTurn) Dropped(int64) {}

// Engine is one run: New, any Declare and Watch on its Collector, Run, and Finish.
// Turns may also be played outside Run, or without it.
type Engine struct {
	*record.Collector
	config   Config
	recorder *recorder
	usage    usage

	callsBefore link.Counts // of the model, when the engine was made
	linkFailure atomic.Pointer[error]
	garbled     sync.Once

	measureFrom atomic.Pointer[time.Time] // the end of the warm-up; nil until Run starts
	open        openCount
	iterations  atomic.Int64
	lastStart   atomic.Int64 // of a turn, in Unix nanoseconds
	stoppedAt   atomic.Pointer[time.Time]
	pauses      pauseWatch

	stop    chan struct{}
	aborted context.Context
	abort   context.CancelFunc

	mu       sync.Mutex // for what follows, and config.Breaker
	ended    int
	refusals int
}

// New prepares a run. It sends nothing.
func New(config Config) *Engine {
	config.Budget = cmp.Or(config.Budget, budget.New(0))
	run := record.NewFacts()
	agent := config.Client.Config()
	run.Settings = record.Settings{
		Seed: config.Seed, Shard: config.Shard, Limits: agent.Limits, Profile: agent.Profile, Options: config.Options,
		Tags: config.Tags, Private: config.Private,
	}
	e := &Engine{Collector: record.NewCollector(run), config: config, stop: make(chan struct{}), usage: currentUsage()}
	e.aborted, e.abort = context.WithCancel(context.Background())
	if config.Model != nil {
		e.DeclareModel()
		e.callsBefore = config.Model.Counts()
	}
	if config.AcceptedBefore {
		e.AcceptedBefore()
	}
	for _, follower := range e.followers() {
		follower.Follow(e.Collector)
	}
	if config.Record {
		e.recorder = newRecorder(client.ListenOn(agent.Limits))
	}
	return e
}

// Config is what the engine was made with.
func (e *Engine) Config() Config { return e.config }

// Stop starts no more iterations, and gives the running ones their grace.
func (e *Engine) Stop() {
	if e.stoppedAt.CompareAndSwap(nil, new(time.Now())) {
		close(e.stop)
	}
}

// LastStart is when the latest turn started.
func (e *Engine) LastStart() time.Time { return time.Unix(0, e.lastStart.Load()) }

// Stopping reports whether Stop has been called.
func (e *Engine) Stopping() bool { return e.stoppedAt.Load() != nil }

// Abort ends the run at once, and records the reason as a check.
func (e *Engine) Abort(why record.Check) {
	e.StopBecause(why)
	e.abort()
}

// StopBecause stops the run as Stop does, and records the reason as a check.
func (e *Engine) StopBecause(why record.Check) {
	e.With(func(r *record.Facts) {
		if r.Stop == nil {
			r.Stop = &why
		}
	})
	e.Stop()
}

// Run plays scenarios to their end, or until ctx ends. Its error is from a user that could not be made.
func (e *Engine) Run(ctx context.Context, scenarios ...executor.Scenario) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.aborted, cancel)()
	if e.config.OnRun != nil {
		ended := e.config.OnRun(e)
		defer ended()
	}

	scenarios = slices.Clone(scenarios)
	for i := range scenarios {
		scenarios[i] = e.counted(i, scenarios[i])
	}
	runner := executor.Runner{Shard: e.config.Shard, Stop: e.stop, OnDropped: e.dropped}
	if err := runner.Prepare(ctx, scenarios); err != nil && !errors.Is(err, ctx.Err()) {
		return err
	}
	start := e.awaitStart(ctx)
	from := start.Add(e.config.Warmup)
	e.measureFrom.Store(&from)
	e.usage = currentUsage()

	var watching sync.WaitGroup
	watching.Go(func() { e.watch(ctx, start) })
	err := runner.Run(ctx, start)
	cancel()
	watching.Wait()
	e.With(func(r *record.Facts) {
		r.Started = from.UTC()
		// As they are saved, so that a run that is read again shows the same rates.
		since := func(end time.Time) contract.Span { return contract.Took(end.Sub(from).Truncate(time.Microsecond)) }
		r.Duration = since(time.Now())
		r.LoadDuration = min(r.Duration, since(e.loadEnd(start, scenarios, r.Turns.Started)))
	})
	return err
}

// loadEnd is when the scenarios stopped starting turns. It may lie in the future if they ran out of iterations.
func (e *Engine) loadEnd(start time.Time, scenarios []executor.Scenario, turns int64) time.Time {
	end := start
	for _, s := range scenarios {
		var length time.Duration
		switch shape := s.Executor.(type) {
		case executor.Closed:
			length = shape.Users.Duration()
		case executor.Open:
			length = shape.Duration
			if (shape.Iterations > 0 || length == executor.Forever) && turns > 1 {
				// The arrivals ran out: n of them, one interval apart, stand for n intervals.
				last := e.LastStart().Sub(start) - s.StartTime
				length = min(length, last+last/time.Duration(turns-1))
			}
		}
		if own := start.Add(s.StartTime + length); own.After(end) {
			end = own
		}
	}
	if stopped := e.stoppedAt.Load(); stopped != nil && stopped.Before(end) {
		return *stopped
	}
	return end
}

func (e *Engine) awaitStart(ctx context.Context) time.Time {
	if at := e.config.StartAt; !at.IsZero() {
		if late := time.Since(at); late > time.Second {
			e.With(func(r *record.Facts) {
				const format = "started %v after --start-at, so its load did not line up with the other shards'"
				r.Warn(fmt.Sprintf(format, contract.Span(late)))
			})
		}
		clock.Sleep(ctx.Done(), time.Until(at))
	}
	return time.Now()
}

// WarmingUp reports whether what starts at that moment stays out of the statistics.
func (e *Engine) WarmingUp(moment time.Time) bool {
	from := e.measureFrom.Load()
	return e.config.Warmup > 0 && from != nil && moment.Before(*from)
}

func (e *Engine) dropped(planned time.Time, n int64) {
	if !e.WarmingUp(planned) {
		e.Dropped(planned, n)
	}
	for _, o := range e.config.Observers {
		o.Dropped(n)
	}
}

// Finish is Close for a load, which gets the default goal.
func (e *Engine) Finish(ctx context.Context) *record.Facts {
	e.WarnOfRepeats()
	facts := e.Close(ctx)
	facts.AddDefaultGoal(e.config.RequestsSuffice)
	return facts
}

// Close waits for the recordings that are still listening, and gives what was measured.
// If ctx has ended, the run counts as interrupted.
func (e *Engine) Close(ctx context.Context) (run *record.Facts) {
	for _, follower := range e.followers() {
		follower.Release(e.Collector)
	}
	e.With(func(r *record.Facts) { run = r })
	run.Interrupted = ctx.Err() != nil
	run.Iterations.Started = e.iterations.Load()
	e.config.Client.CloseIdle() // a run that ran out of files needs some back, to be saved
	e.reportHealth(run)
	e.reportModel(run)
	if e.recorder != nil {
		e.recorder.finish(ctx, run)
	}
	e.abort()
	run.End()
	return run
}
