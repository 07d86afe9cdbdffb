package executor

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"fptload/internal/base/clock"
)

// Closed is the closed model: each user starts its next iteration when its last has ended.
type Closed struct {
	// Users is how many users are active over time. The scenario ends when this curve does.
	Users Curve
	// Iterations, if set, is the total that the users share.
	Iterations int64
	// TimeMayEndFirst says that iterations left over at the end of Users were not owed, and so are not dropped.
	TimeMayEndFirst bool
	// PerUser, if set, is how many each user runs.
	PerUser int64
	// GracefulRampDown is how long an iteration may run on after the curve has dropped its user.
	GracefulRampDown time.Duration
}

func (c Closed) duration() time.Duration { return c.Users.Duration() }
func (c Closed) ready() int              { return int(math.Floor(c.Users.Peak())) }

// MostIterations implements Executor.
func (c Closed) MostIterations(limit int64) int64 {
	switch {
	case c.Iterations > 0:
		return min(c.Iterations, limit+1)
	case c.PerUser > 0:
		return min(min(c.PerUser, limit+1)*int64(c.ready()), limit+1)
	}
	return limit + 1
}

// period is a stretch of time in which one user is active, counted from the scenario's start.
type period struct{ from, to time.Duration }

// activePeriods returns when user id is active. The user starts when the curve rises to id,
// and stops when the curve falls to id-1.
func (c Closed) activePeriods(id int) (periods []period) {
	startLevel := float64(id)
	stopLevel := float64(id - 1)
	level := c.Users.Start
	active := level >= startLevel
	var stageStart, from time.Duration
	for _, stage := range c.Users.Stages {
		timeAt := func(wanted float64) time.Duration {
			return stageStart + time.Duration(float64(stage.Duration)*(wanted-level)/(stage.Target-level))
		}
		switch {
		case !active && stage.Target >= startLevel:
			active = true
			from = timeAt(startLevel)
		case active && stage.Target <= stopLevel:
			active = false
			periods = append(periods, period{from, timeAt(stopLevel)})
		}
		stageStart += stage.Duration
		level = stage.Target
	}
	if active {
		periods = append(periods, period{from, c.duration()})
	}
	return periods
}

// closedRun is a Closed scenario in progress. It hands out iterations to the users.
type closedRun struct {
	Closed
	*execution
	stride int64 // how many shards have users; they take the iterations in turn
	taken  atomic.Int64
	// Users who are not active sleep on waiting. noneLeft wakes them when the iterations run out.
	waiting  context.Context
	noneLeft context.CancelFunc
}

func (c Closed) execute(x *execution) {
	if len(x.users) == 0 {
		return
	}
	r := &closedRun{Closed: c, execution: x, stride: min(x.shards, int64(c.ready()))}
	r.waiting, r.noneLeft = context.WithCancel(x.stopping)
	defer r.noneLeft()
	var users sync.WaitGroup
	for id, user := range x.users {
		users.Go(func() { r.runUser(id, user) })
	}
	users.Wait()

	// Iterations that the scenario had no time for count as dropped.
	planned := c.PerUser * int64(len(x.users))
	if c.Iterations > 0 {
		planned = (c.Iterations - x.index + r.stride - 1) / r.stride
	}
	if left := planned - r.taken.Load(); left > 0 && !x.stopped() && !c.TimeMayEndFirst {
		x.dropped(time.Now(), left)
	}
}

// closedUser is one user, and how many iterations it has started.
type closedUser struct {
	User
	id      int
	started int64
}

func (r *closedRun) runUser(id int, user User) {
	u := &closedUser{User: user, id: id}
	periods := r.activePeriods(id)
	for i, p := range periods {
		planned := r.start.Add(p.from)
		if now := time.Now(); i > 0 && now.After(planned) {
			// The user was still busy with the period before. That is not the generator's lag.
			planned = now
		}
		slept := clock.Sleep(r.waiting.Done(), time.Until(planned))
		if !slept {
			return
		}
		moreLeft := r.runPeriod(u, periods[i:], planned)
		if !moreLeft {
			return
		}
	}
}

// runPeriod runs iterations until periods[0] ends. It reports whether the user has iterations left.
func (r *closedRun) runPeriod(u *closedUser, periods []period, planned time.Time) bool {
	ctx := r.ctx
	if stop := r.rampDownTime(periods); stop < r.duration() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, r.start.Add(stop+r.GracefulRampDown))
		defer cancel()
	}
	end := r.start.Add(periods[0].to)
	for planned.Before(end) && r.stopping.Err() == nil && !r.stopped() {
		number, ok := r.nextIteration(u)
		if !ok {
			return false
		}
		u.started++
		u.Iterate(ctx, Iteration{Number: number, Planned: planned, Start: r.start, Stopping: r.stopping.Done()})
		planned = time.Now()
	}
	return true
}

// rampDownTime returns when the user is stopped for longer than GracefulRampDown.
// A shorter pause between two periods does not interrupt an iteration.
func (r *closedRun) rampDownTime(periods []period) time.Duration {
	for len(periods) > 1 && periods[1].from <= periods[0].to+r.GracefulRampDown {
		periods = periods[1:]
	}
	return periods[0].to
}

// nextIteration returns the number of the user's next iteration, or false if none is left.
func (r *closedRun) nextIteration(u *closedUser) (int64, bool) {
	if r.PerUser > 0 && u.started == r.PerUser {
		return 0, false
	}
	nth := r.taken.Add(1) - 1
	number := nth*r.stride + r.index
	if r.PerUser > 0 {
		// Shards may have different numbers of users. Counting by user leaves no gap in the numbers.
		number = u.started*int64(r.ready()) + int64(u.id-1)
	}
	if r.Iterations > 0 && number >= r.Iterations {
		r.noneLeft()
		return 0, false
	}
	return number, true
}
