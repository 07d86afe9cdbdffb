package load

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// Closed is the closed model: each user starts its next iteration when its last has ended.
type Closed struct {
	// Users is how many are active over time. Its length bounds the scenario.
	Users Curve
	// Iterations, if set, is the total that the users share.
	Iterations int64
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

// shift is a period in which one user is active.
type shift struct{ from, to time.Duration }

// shifts follow user id through the curve: it starts when the level rises to id,
// and stops when the level has fallen to id-1.
func (c Closed) shifts(id int) (shifts []shift) {
	on, off := float64(id), float64(id-1)
	var begin, from time.Duration
	level, active := c.Users.Start, c.Users.Start >= on
	for _, s := range c.Users.Stages {
		crossing := func(at float64) time.Duration {
			return begin + time.Duration(float64(s.Duration)*(at-level)/(s.Target-level))
		}
		switch {
		case !active && s.Target >= on:
			active, from = true, crossing(on)
		case active && s.Target <= off:
			active, shifts = false, append(shifts, shift{from, crossing(off)})
		}
		begin, level = begin+s.Duration, s.Target
	}
	if active {
		shifts = append(shifts, shift{from, c.duration()})
	}
	return shifts
}

// closedRun hands out iterations.
type closedRun struct {
	Closed
	*execution
	stride int64 // the shards that have users, and so share the iterations
	taken  atomic.Int64
	// waiting ends the sleep of users whom a ramp has yet to start.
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
		users.Go(func() { r.drive(id, user) })
	}
	users.Wait()
	owed := c.PerUser * int64(len(x.users))
	if c.Iterations > 0 {
		owed = (c.Iterations - x.index + r.stride - 1) / r.stride
	}
	if left := owed - r.taken.Load(); left > 0 && !x.stopped() {
		x.dropped(time.Now(), left)
	}
}

func (r *closedRun) drive(id int, user User) {
	shifts := r.shifts(id)
	var done int64
	for i, s := range shifts {
		planned := r.start.Add(s.from)
		if now := time.Now(); i > 0 && now.After(planned) { // still busy from the shift before, which is no lag of ours
			planned = now
		}
		if !Sleep(r.waiting.Done(), time.Until(planned)) || !r.work(id, user, shifts[i:], planned, &done) {
			return
		}
	}
}

// work runs the first of shifts, and reports whether there are iterations left.
func (r *closedRun) work(id int, user User, shifts []shift, planned time.Time, done *int64) bool {
	ctx, end := r.ctx, r.start.Add(shifts[0].to)
	for len(shifts) > 1 && shifts[1].from <= shifts[0].to+r.GracefulRampDown { // wanted again before its grace is over
		shifts = shifts[1:]
	}
	if last := shifts[0].to; last < r.duration() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, r.start.Add(last+r.GracefulRampDown))
		defer cancel()
	}
	for ; planned.Before(end) && r.stopping.Err() == nil && !r.stopped(); planned = time.Now() {
		if r.PerUser > 0 && *done == r.PerUser {
			return false
		}
		number := (r.taken.Add(1)-1)*r.stride + r.index
		if r.PerUser > 0 { // shards may have unequal users, so only this numbers them 0 to the total with no hole
			number = *done*int64(r.ready()) + int64(id-1)
		}
		if r.Iterations > 0 && number >= r.Iterations {
			r.noneLeft()
			return false
		}
		*done++
		user.Iterate(ctx, Iteration{Number: number, Planned: planned, Start: r.start, Stopping: r.stopping.Done()})
	}
	return true
}
