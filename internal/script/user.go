package script

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"fptload/internal/engine"
	"fptload/internal/input/js"
	"fptload/internal/load"
	"fptload/internal/result"
)

// user is one runtime, and what it is doing.
type user struct {
	script  *Script
	session *Session // nil for the first user, whose init code fills the script
	id      int      // __VU
	localID int64    // counts the users of this process
	rt      *goja.Runtime
	exports *goja.Object
	env     *env

	engine *engine.Engine // nil while nothing may be sent or measured
	ctx    context.Context
	tags   result.Tags // shared, so replaced and never changed
	// late is how far behind its plan the iteration started, until a turn has been charged for it.
	late     time.Duration
	timers   timers
	rejected []*goja.Promise
	secrets  []string

	scenario  *playing
	iteration load.Iteration
	done      int64 // __ITER
	local     int64 // the iteration's number in this process
	data      goja.Value

	// busySince is when the script last came back from a wait, and nil during one.
	busySince atomic.Pointer[time.Time]
	stuck     bool
}

const (
	maxCalls = 2000
	// spinning is how long a script must have run with no wait, when it is cut, to be taken for an endless loop.
	spinning = time.Second
	// patience is how long we wait for a script that ignores an interrupt, as a regular expression can.
	patience = 2 * time.Second
)

// errOver says that a call was ended from outside, through no fault of the script's.
var errOver = errors.New("the run is over")

func newUser(s *Script, session *Session, id int) *user {
	u := &user{script: s, session: session, id: id, rt: goja.New(), env: &env{layers: []map[string]string{s.env}}}
	u.env.rt = u.rt
	u.rt.SetMaxCallStackSize(maxCalls)
	u.rt.SetParserOptions(parser.WithDisableSourceMaps) // or eval would read the file that a comment names
	// An async function that throws returns normally, with a rejected promise.
	u.rt.SetPromiseRejectionTracker(func(p *goja.Promise, operation goja.PromiseRejectionOperation) {
		if u.rejected = slices.DeleteFunc(u.rejected, func(other *goja.Promise) bool { return other == p }); operation == goja.PromiseRejectionReject {
			u.rejected = append(u.rejected, p)
		}
	})
	u.setGlobals()
	return u
}

// init runs the script's top level.
func (u *user) init(ctx context.Context) error {
	return u.callWithin(ctx, "the init code", initTimeout, func() {
		wrapper, err := u.rt.RunProgram(u.script.program)
		if err != nil {
			panic(err)
		}
		module := js.NewObject(u.rt).With("exports", u.rt.NewObject())
		js.Named(u.rt, "script", wrapper).Func()(module.Object, module.Get("exports"), u.rt.ToValue(func(call goja.FunctionCall) goja.Value {
			return modules[call.Argument(0).String()][call.Argument(1).String()](u)
		}))
		u.exports = module.Get("exports").ToObject(u.rt)
	})
}

func (u *user) initializing() bool { return u.exports == nil }

// callWithin is call with a limit of its own, which is the script's fault to reach.
func (u *user) callWithin(parent context.Context, what string, limit time.Duration, f func()) error {
	ctx, cancel := context.WithTimeout(parent, limit)
	defer cancel()
	err := u.call(ctx, f)
	switch {
	case err != nil && parent.Err() != nil:
		return parent.Err()
	case err != nil && ctx.Err() != nil:
		at := place{file: u.script.Name}
		if known, ok := errors.AsType[*fault](err); ok {
			at = known.at
		}
		return at.fault(fmt.Sprintf("%s did not end within %v", what, limit))
	}
	return err
}

// call runs f in the runtime, then the timers that it set, and returns soon after ctx ends.
// Its error is a *fault or errOver. The script runs on a goroutine of its own, which
// can be left behind if it will not stop, and whose deep stack no idle user keeps.
func (u *user) call(ctx context.Context, f func()) error {
	if u.stuck || ctx.Err() != nil {
		return errOver
	}
	u.ctx, u.timers.pending, u.rejected = ctx, nil, nil
	u.rt.ClearInterrupt() // one that came too late for the last call would hit this one
	u.busySince.Store(new(time.Now()))
	done := make(chan error, 1)
	go func() { done <- u.execute(f) }()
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
		case <-time.After(patience):
			if u.stuck = u.busyFor(patience); u.stuck {
				return place{file: u.script.Name}.fault("a built-in call, such as a regular expression, was still running when the time was up")
			}
		}
	}
}

func (u *user) busyFor(d time.Duration) bool {
	since := u.busySince.Load()
	return since != nil && time.Since(*since) >= d
}

func (u *user) execute(f func()) (err error) {
	defer func() { // a panic inside goja must not lose the run
		if cause := recover(); cause != nil {
			err = place{file: u.script.Name}.fault(fmt.Sprintf("the JavaScript engine failed: %v", cause))
		}
	}()
	err = js.Try(u.rt, f)
	for err == nil && len(u.rejected) == 0 && len(u.timers.pending) > 0 {
		err = js.Try(u.rt, u.fireTimer)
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
	case cut.Value() != nil && u.busyFor(spinning):
		at := u.script.innermost(cut.Stack())
		at.text = u.redact(at.text)
		return at.fault("this code was still running when the time was up; is it an endless loop?")
	}
	return errOver
}

func isPromise(value goja.Value) bool {
	object, ok := value.(*goja.Object)
	return ok && object.ExportType() == reflect.TypeFor[*goja.Promise]()
}

// invoke calls one of the script's exports, and gives its result as JSON if that is wanted.
func (u *user) invoke(name string, wantJSON bool, run func(f func()) error, argument func() goja.Value) (text string, err error) {
	var result goja.Value
	err = run(func() { result = js.Named(u.rt, name, u.exports.Get(name)).Func()(argument()) })
	if err == nil && isPromise(result) {
		promise := result.Export().(*goja.Promise)
		if result = promise.Result(); promise.State() == goja.PromiseStatePending {
			return "", place{file: u.script.Name}.fault(name + "() awaits a promise that nothing will settle")
		}
	}
	if err != nil || !wantJSON {
		return "", err
	}
	err = run(func() { text = js.Named(u.rt, name, result).JSON() })
	return text, err
}

// halt ends the call in progress. No catch or finally of the script's sees it.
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

// Callback runs the script's code from inside a Wait. If that code is cut the user
// stays busy, so that an endless loop in onFrame is not taken for a slow agent.
func (u *user) Callback(f func()) {
	before := u.busySince.Swap(new(time.Now()))
	f()
	u.busySince.Store(before)
}

// running throws unless the script may send and measure.
func (u *user) running(what string) {
	if u.engine == nil {
		js.Throw(u.rt, "%s works only in an iteration, setup or teardown, not in init code or handleSummary", what)
	}
}

func (u *user) onlyInInit(what string) {
	if !u.initializing() {
		js.Throw(u.rt, "%s works only in init code; move it to the top level of the script", what)
	}
}

// redact hides the values of request headers: those of the flags, and this user's latest.
func (u *user) redact(text string) string {
	for _, secret := range u.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	if u.session != nil {
		text = u.session.host.Client.Redact(text)
	}
	return text
}
