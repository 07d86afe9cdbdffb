package script

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/clock"
	"fptload/internal/base/input/js"
)

const maxTimers = 10_000

// timers are those of setTimeout and setInterval. A call ends when it has none left.
type timers struct {
	pending []timer
	lastID  int64
}

type timer struct {
	id    int64
	due   time.Time
	every time.Duration // zero unless it repeats
	fire  func()
}

var timersModule = module{
	"setTimeout":    function((*user).setTimeout),
	"clearTimeout":  function((*user).clearTimeout),
	"setInterval":   function((*user).setInterval),
	"clearInterval": function((*user).clearTimeout),
}

func (u *user) setTimeout(call goja.FunctionCall) goja.Value {
	return u.addTimer("setTimeout", call, false)
}

func (u *user) setInterval(call goja.FunctionCall) goja.Value {
	return u.addTimer("setInterval", call, true)
}

func (u *user) addTimer(name string, call goja.FunctionCall, repeats bool) goja.Value {
	u.requireRunning(name + "()")
	callback := u.named(name, call.Argument(0)).Func()
	delay := u.named(name, call.Argument(1)).DurationOr(0, 0)
	if len(u.timers.pending) == maxTimers {
		js.Throw(u.rt, fmt.Sprintf("%s: over %d timers are waiting", name, maxTimers))
	}
	arguments := slices.Clone(call.Arguments[min(2, len(call.Arguments)):])
	u.timers.lastID++
	added := timer{id: u.timers.lastID, due: time.Now().Add(delay), fire: func() { callback(arguments...) }}
	if repeats {
		added.every = max(delay, time.Millisecond)
	}
	u.timers.pending = append(u.timers.pending, added)
	return u.rt.ToValue(added.id)
}

func (u *user) clearTimeout(call goja.FunctionCall) goja.Value {
	u.timers.remove(call.Argument(0).ToInteger())
	return goja.Undefined()
}

func (t *timers) remove(id int64) {
	t.pending = slices.DeleteFunc(t.pending, func(other timer) bool { return other.id == id })
}

// tasks are the requests of http.asyncRequest. A call ends when it has none left.
type tasks struct {
	open int
	// ended gets, from each task, what must then run in the script's runtime.
	ended chan func()
}

// inBackground runs work beside the script, and later runs then in its runtime.
func (u *user) inBackground(work func(context.Context), then func()) {
	if u.tasks.open == maxTimers {
		js.Throw(u.rt, fmt.Sprintf("over %d requests are open", maxTimers))
	}
	if u.tasks.ended == nil {
		u.tasks.ended = make(chan func())
	}
	u.tasks.open++
	ctx := u.ctx
	ended := u.tasks.ended
	go func() {
		work(ctx)
		ended <- then
	}()
}

// awaitTasks waits for the tasks of a call that has thrown or was cut, so that no turn outlives the run.
func (u *user) awaitTasks() {
	for ; u.tasks.open > 0; u.tasks.open-- {
		u.busySince.Store(nil)
		<-u.tasks.ended
	}
}

// runNext waits for the next timer or the end of a task, whichever comes first, and runs its code.
func (u *user) runNext() {
	next := timer{due: time.Now().Add(js.Year)}
	if len(u.timers.pending) > 0 {
		next = slices.MinFunc(u.timers.pending, func(a, b timer) int { return a.due.Compare(b.due) })
	}
	if then := u.awaitTask(next.due); then != nil {
		then()
		return
	}
	u.timers.remove(next.id)
	u.sleepUntil(next.due)
	if next.every > 0 {
		next.due = time.Now().Add(next.every)
		u.timers.pending = append(u.timers.pending, next)
	}
	next.fire()
}

// awaitTask returns the code to run for a task that ends before deadline, or nil.
func (u *user) awaitTask(deadline time.Time) (then func()) {
	if u.tasks.open == 0 {
		return nil
	}
	u.Wait(func(context.Context) { // a task ends soon after the context does
		select {
		case then = <-u.tasks.ended:
			u.tasks.open--
		case <-time.After(time.Until(deadline)):
		}
	})
	return then
}

// sleepUntil waits for due. If it wakes late, the next turn counts as having started that late.
func (u *user) sleepUntil(due time.Time) {
	if wait := time.Until(due); wait > 0 {
		u.Wait(func(ctx context.Context) { clock.Sleep(ctx.Done(), wait) })
		u.late = max(u.late, time.Since(due))
	}
}
