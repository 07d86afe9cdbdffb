package script

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
)

// This file runs a user's code, and ends it when the time is up.

const (
	maxCalls = 2000
	// endlessLoopAfter is how long a script must have run without a wait, at the moment when
	// it is interrupted, for us to report an endless loop.
	endlessLoopAfter = time.Second
	// interruptGrace is how long we wait for code that ignores an interrupt, as a regular expression can.
	interruptGrace = 2 * time.Second
)

// errOver says that a call was ended from outside. It is not an error in the script.
var errOver = errors.New("the run is over")

// callWithin runs f as call does, with a time limit. Reaching the limit is an error in the script.
func (u *user) callWithin(parent context.Context, what string, limit time.Duration, f func()) error {
	ctx, cancel := context.WithTimeout(parent, limit)
	defer cancel()
	err := u.call(ctx, f)
	switch {
	case err != nil && parent.Err() != nil:
		return parent.Err()
	case err != nil && ctx.Err() != nil:
		at := place{file: u.script.Name}
		if known, ok := errors.AsType[*scriptError](err); ok {
			at = known.at
		}
		return at.newError(fmt.Sprintf("%s did not end within %v", what, limit))
	}
	return err
}

// call runs f in the runtime, then the timers that it set, and returns soon after ctx ends.
// Its error is a *scriptError or errOver. The script runs on a goroutine of its own, so that we
// can leave it behind if it will not stop, and so that an idle user keeps no deep stack.
func (u *user) call(ctx context.Context, f func()) error {
	if u.stuck || ctx.Err() != nil {
		return errOver
	}
	u.ctx = ctx
	u.timers.pending = nil
	u.rejected = nil
	u.rt.ClearInterrupt() // one that came too late for the last call would hit this one
	u.busySince.Store(new(time.Now()))
	done := make(chan error, 1)
	go func() {
		growStack(0)
		done <- u.execute(f)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	for {
		u.rt.Interrupt(errOver)
		select {
		case err := <-done:
			return err
		case <-time.After(interruptGrace):
			u.stuck = u.busyFor(interruptGrace)
			if u.stuck {
				return u.script.wholeFile().newError(
					"a built-in call, such as a regular expression, was still running when the time was up")
			}
		}
	}
}

// growStack grows a new goroutine's stack to the size that a turn needs. Growing copies the
// stack, so it is cheapest now, while the stack is empty.
//
//go:noinline
func growStack(i int) byte {
	var room [10 << 10]byte
	return room[i]
}

// busyFor reports whether the script has run for d without a wait.
func (u *user) busyFor(d time.Duration) bool {
	since := u.busySince.Load()
	return since != nil && time.Since(*since) >= d
}

// execute runs f and then its timers and tasks, and turns an exception or a rejected promise into an error.
func (u *user) execute(f func()) (err error) {
	defer func() { // a panic inside goja must not lose the run
		if cause := recover(); cause != nil {
			err = u.script.wholeFile().newError(fmt.Sprintf("the JavaScript engine failed: %v", cause))
		}
	}()
	defer u.awaitTasks()
	err = js.Try(u.rt, f)
	for err == nil && len(u.rejected) == 0 && (len(u.timers.pending) > 0 || u.tasks.open > 0) {
		err = js.Try(u.rt, u.runNext)
	}
	if err == nil && len(u.rejected) > 0 {
		err = js.Try(u.rt, func() { panic(u.rejected[0].Result()) })
	}
	cut, isCut := errors.AsType[*goja.InterruptedError](err)
	switch {
	case err == nil:
		return nil
	case !isCut:
		return u.explain(err)
	case cut.Value() != nil && u.busyFor(endlessLoopAfter):
		at := u.script.innermost(cut.Stack())
		at.text = u.masker.Mask(at.text)
		return at.newError("this code was still running when the time was up; is it an endless loop?")
	}
	return errOver
}

func isPromise(value goja.Value) bool {
	object, ok := value.(*goja.Object)
	return ok && object.ExportType() == reflect.TypeFor[*goja.Promise]()
}

// invoke calls one of the script's exports, and gives its result as JSON if that is wanted.
func (u *user) invoke(
	name string, wantJSON bool, run func(f func()) error, argument func() goja.Value,
) (text string, err error) {
	var result goja.Value
	err = run(func() { result = u.named(name, u.exports.Get(name)).Func()(argument()) })
	if err == nil && isPromise(result) {
		promise := result.Export().(*goja.Promise)
		result = promise.Result()
		if promise.State() == goja.PromiseStatePending {
			return "", u.script.wholeFile().newError(name + "() awaits a promise that nothing will settle")
		}
	}
	if err != nil || !wantJSON {
		return "", err
	}
	err = run(func() { text = u.named(name, result).JSON() })
	return text, err
}

// halt ends the call in progress. The script cannot catch it, and its finally blocks do not run.
func (u *user) halt() { panic(&goja.InterruptedError{}) }

// Wait runs a call that blocks. If the iteration ends meanwhile the script goes no
// further, so that its checks do not fail on a turn that we cut.
func (u *user) Wait(block func(context.Context)) {
	u.busySince.Store(nil)
	block(u.ctx)
	u.busySince.CompareAndSwap(nil, new(time.Now()))
	if u.ctx.Err() != nil {
		u.halt()
	}
}

// Callback runs the script's code from inside a Wait. If that code is interrupted, the user
// stays marked as busy, so that an endless loop in onFrame is not blamed on a slow agent.
func (u *user) Callback(f func()) {
	before := u.busySince.Swap(new(time.Now()))
	f()
	u.busySince.Store(before)
}
