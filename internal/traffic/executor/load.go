// Package executor decides when work starts: pacers, and executors of virtual users.
// It knows nothing of HTTP or JavaScript.
package executor

import (
	"context"
	"errors"
	"sync"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/record"
)

// User runs one iteration at a time.
type User interface {
	// Iterate must return soon after ctx ends.
	Iterate(ctx context.Context, it Iteration)
}

// Iteration is one piece of work for a user.
type Iteration struct {
	// Number counts from 0 within the scenario, and no two shards share one.
	Number int64
	// Planned is when it should have started.
	Planned time.Time
	// Start is when its scenario started.
	Start time.Time
	// Stopping is closed when the scenario starts no more iterations.
	Stopping <-chan struct{}
}

// Scenario is one executor with the users that it drives.
type Scenario struct {
	Name     string
	Executor Executor
	// StartTime delays the scenario.
	StartTime time.Duration
	// GracefulStop is how long iterations may run on past the scenario's end.
	GracefulStop time.Duration
	// NewUser makes user id, counted from 1 within the scenario over all shards. It may be called concurrently.
	NewUser func(id int) (User, error)
	// OnDropped, if set, counts this scenario's dropped iterations. Runner.OnDropped counts them too.
	OnDropped func(planned time.Time, n int64)
}

// Executor is Closed or Open.
type Executor interface {
	// MostIterations is how many iterations the plan can start over all shards.
	// It is limit+1 if that is more than limit, or if the plan has no bound.
	MostIterations(limit int64) int64
	// Estimate is what the plan will do, if each iteration takes that long.
	Estimate(each time.Duration) Estimate
	duration() time.Duration
	// ready is how many users, over all shards, to make before the clock starts.
	ready() int
	execute(x *execution)
}

// Runner runs scenarios side by side.
type Runner struct {
	Shard record.Shard
	// Stop, once closed, ends every scenario as if its time were up.
	Stop <-chan struct{}
	// OnDropped counts iterations that never started for lack of a user.
	OnDropped func(planned time.Time, n int64)

	executions []*execution
}

// execution is a scenario in progress.
type execution struct {
	*Scenario
	runner   *Runner
	index    int64 // of this shard, from 0
	shards   int64
	users    map[int]User
	start    time.Time
	runCtx   context.Context // ends when the whole run is cancelled
	stopping context.Context // ends when no more iterations may start
	ctx      context.Context // ends GracefulStop later, and interrupts the iterations
	abort    context.CancelCauseFunc
}

// Prepare makes the users that are needed from the start, so that their cost delays no arrival.
func (r *Runner) Prepare(ctx context.Context, scenarios []Scenario) error {
	for i := range scenarios {
		x := &execution{
			Scenario: &scenarios[i],
			runner:   r,
			users:    map[int]User{},
			index:    int64(max(r.Shard.Index-1, 0)),
			shards:   int64(max(r.Shard.Count, 1)),
		}
		for id := x.userID(0); id <= x.Executor.ready(); id += int(x.shards) {
			user, err := x.NewUser(id)
			if err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			x.users[id] = user
		}
		r.executions = append(r.executions, x)
	}
	return nil
}

// userID is the id of this shard's nth user, counted from 0.
func (x *execution) userID(nth int) int { return nth*int(x.shards) + int(x.index) + 1 }

// Run runs the prepared scenarios until every iteration has ended. It fails only if a user could not be made.
func (r *Runner) Run(parent context.Context, start time.Time) error {
	ctx, abort := context.WithCancelCause(parent)
	defer abort(nil)
	var all sync.WaitGroup
	for _, x := range r.executions {
		x.start = start.Add(x.StartTime)
		x.abort = abort
		all.Go(func() { x.run(ctx) })
	}
	all.Wait()
	if cause := context.Cause(ctx); !errors.Is(cause, context.Cause(parent)) {
		return cause
	}
	return nil
}

func (x *execution) run(parent context.Context) {
	ctx, interrupt := context.WithCancel(parent)
	defer interrupt()
	stopping, stop := context.WithDeadline(ctx, x.start.Add(x.Executor.duration()))
	defer stop()
	x.runCtx = parent
	x.stopping = stopping
	x.ctx = ctx
	go func() {
		select {
		case <-x.runner.Stop:
			stop()
		case <-stopping.Done():
		}
		clock.Sleep(ctx.Done(), x.GracefulStop)
		interrupt()
	}()
	x.Executor.execute(x)
}

func (x *execution) dropped(planned time.Time, n int64) {
	x.runner.OnDropped(planned, n)
	if x.OnDropped != nil {
		x.OnDropped(planned, n)
	}
}

// stopped reports whether the run was ended from outside, rather than by the scenario's own time.
func (x *execution) stopped() bool {
	select {
	case <-x.runner.Stop:
		return true
	default:
		return x.runCtx.Err() != nil
	}
}
