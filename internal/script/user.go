package script

import (
	"cmp"
	"context"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"fptload/internal/base/input/js"
	"fptload/internal/base/secret"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/executor"
)

// user is one virtual user: a JavaScript runtime, and what it is doing.
type user struct {
	script  *Script
	session *Session // nil for the first user, whose init code fills the script
	id      int      // __VU
	localID int64    // counts the users of this process
	rt      *goja.Runtime
	exports *goja.Object
	env     *env

	engine *engine.Engine // nil while nothing may be sent or measured
	// afterRun says that the run has been judged, and that engine is only there for k6/http.
	afterRun bool
	ctx      context.Context
	tags     record.Tags // shared, so replaced and never changed
	// late is how far the user is behind its plan. The next turn takes it over.
	late     time.Duration
	timers   timers
	tasks    tasks
	rejected []*goja.Promise
	masker   *secret.Masker

	jar      *cookiejar.Jar  // nil until it is needed
	web      *http.Transport // set only with the option noVUConnectionReuse
	expected *statuses
	hadTurn  bool // in this iteration

	scenario  *runningScenario
	iteration executor.Iteration
	done      int64 // __ITER
	local     int64 // the iteration's number in this process
	data      goja.Value

	// busySince is when the script last came back from a wait, and nil during one.
	busySince atomic.Pointer[time.Time]
	// stuck says that the script ignored an interrupt, so its runtime cannot be used again.
	stuck bool
}

func newUser(s *Script, session *Session, id int) *user {
	u := &user{script: s, session: session, id: id, rt: goja.New(), env: &env{layers: []map[string]string{s.env}}}
	u.env.rt = u.rt
	u.expected = usualStatuses
	if session != nil {
		u.masker = session.Masker()
	} else {
		u.masker = cmp.Or(s.masker, new(secret.Masker))
		u.masker.Add(s.secrets()...)
	}
	u.rt.SetMaxCallStackSize(maxCalls)
	u.rt.SetParserOptions(parser.WithDisableSourceMaps) // or eval would read the file that a comment names
	// An async function that throws returns normally, with a rejected promise.
	u.rt.SetPromiseRejectionTracker(func(p *goja.Promise, operation goja.PromiseRejectionOperation) {
		u.rejected = slices.DeleteFunc(u.rejected, func(other *goja.Promise) bool { return other == p })
		if operation == goja.PromiseRejectionReject {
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
		// native makes an export of one of our modules; see moduleSource.
		native := func(call goja.FunctionCall) goja.Value {
			path := call.Argument(0).String()
			name := call.Argument(1).String()
			return modules[path][name](u)
		}
		u.named("script", wrapper).Func()(module.Object, module.Get("exports"), u.rt.ToValue(native))
		u.exports = module.Get("exports").ToObject(u.rt)
	})
}

// named wraps a value of the script's, which errors then call name.
func (u *user) named(name string, value goja.Value) js.Value { return js.Named(u.rt, name, value) }

// requireRunning throws unless the script may send and measure.
func (u *user) requireRunning(what string) {
	if u.engine == nil {
		js.Throw(u.rt, what+" works only in an iteration, setup or teardown, not in init code")
	}
}

// requireJudged throws if what the script does now could not reach the verdict.
func (u *user) requireJudged(what string) {
	u.requireRunning(what)
	if u.afterRun {
		js.Throw(u.rt, what+" does not work in handleSummary, since the run has been judged")
	}
}

// requireInit throws unless the top level of the script is running.
func (u *user) requireInit(what string) {
	if u.exports != nil {
		js.Throw(u.rt, what+" works only in init code; move it to the top level of the script")
	}
}
