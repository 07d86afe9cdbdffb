package executor

import (
	"sync"
	"time"

	"fptload/internal/base/clock"
)

// Open is the open model: iterations arrive on a plan, however slow the earlier ones are.
type Open struct {
	Pacer Pacer
	// Duration bounds the scenario.
	Duration time.Duration
	// Iterations, if set, bounds the arrivals.
	Iterations int64
	// PreAllocated users are made ahead. An arrival that finds all MaxUsers busy is dropped.
	PreAllocated, MaxUsers int
}

func (o Open) duration() time.Duration { return o.Duration }
func (o Open) ready() int              { return o.PreAllocated }

func (o Open) arrival(n int64) (time.Duration, bool) {
	if o.Iterations > 0 && n >= o.Iterations {
		return 0, false
	}
	at, ok := o.Pacer(n)
	return at, ok && at < o.Duration
}

// MostIterations implements Executor.
func (o Open) MostIterations(limit int64) (n int64) {
	for ; n <= limit; n++ {
		if _, ok := o.arrival(n); !ok {
			break
		}
	}
	return n
}

// freeUsers is a stack, so that a light load reuses the same few users.
type freeUsers struct {
	mu    sync.Mutex
	users []User
}

func (f *freeUsers) put(user User) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.users = append(f.users, user)
}

func (f *freeUsers) take() (user User) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last := len(f.users) - 1; last >= 0 {
		user = f.users[last]
		f.users = f.users[:last]
	}
	return user
}

func (o Open) execute(x *execution) {
	var free freeUsers
	made := len(x.users)
	for nth := made - 1; nth >= 0; nth-- {
		free.put(x.users[x.userID(nth)])
	}
	var running sync.WaitGroup
	defer running.Wait()
	for n := x.index; ; n += x.shards {
		at, ok := o.arrival(n)
		if !ok {
			return
		}
		// An arrival that was planned before the scenario's end still starts if we wake after that end.
		planned := x.start.Add(at)
		clock.Sleep(x.stopping.Done(), time.Until(planned))
		if x.stopped() {
			return
		}
		user := free.take()
		id := x.userID(made)
		// Every shard may make one user, even if MaxUsers is less than the number of shards.
		allBusy := user == nil && made > 0 && id > o.MaxUsers
		if allBusy || x.ctx.Err() != nil {
			x.dropped(planned, 1)
			continue
		}
		if user == nil {
			made++
		}
		running.Go(func() {
			var err error
			if user == nil {
				user, err = x.NewUser(id)
			}
			if err != nil {
				x.abort(err)
				return
			}
			user.Iterate(x.ctx, Iteration{Number: n, Planned: planned, Start: x.start, Stopping: x.stopping.Done()})
			free.put(user)
		})
	}
}
