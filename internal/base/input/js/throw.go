package js

import (
	"strings"

	"github.com/dop251/goja"
)

var pathKey = goja.NewSymbol("path")

// Fail throws a TypeError that starts with the value's path, such as "options.vus".
func (v Value) Fail(message string) {
	thrown := v.rt.NewTypeError("%s", strings.Join(v.path, ".")+": "+message)
	_ = thrown.SetSymbol(pathKey, v.path) // a new object takes any property
	panic(thrown)
}

// Must throws err, if there is one.
func (v Value) Must(err error) {
	if err != nil {
		v.Fail(err.Error())
	}
}

// Path gives the names that led to the value that Fail threw for, or nil for any other exception.
func Path(thrown goja.Value) (path []string) {
	if object, ok := thrown.(*goja.Object); ok && object.GetSymbol(pathKey) != nil {
		path, _ = object.GetSymbol(pathKey).Export().([]string)
	}
	return path
}

// Throw throws an Error that is not about a particular value.
func Throw(rt *goja.Runtime, message string) {
	thrown, err := rt.New(rt.Get("Error"), rt.ToValue(message))
	if err != nil {
		panic(err)
	}
	panic(thrown)
}

// Guard holds back what a script's callback throws, so that it does not unwind
// through Go code that has a connection to close and a turn to record.
type Guard struct {
	rt     *goja.Runtime
	around func(func())
	thrown error
}

// NewGuard returns a Guard that runs each callback inside around.
func NewGuard(rt *goja.Runtime, around func(func())) *Guard { return &Guard{rt: rt, around: around} }

// Run runs f, unless an earlier one threw, and reports whether it returned.
func (g *Guard) Run(f func()) bool {
	if g.thrown == nil {
		g.thrown = Try(g.rt, func() { g.around(f) })
	}
	return g.thrown == nil
}

// Rethrow passes on what was held back.
func (g *Guard) Rethrow() {
	if g.thrown != nil {
		panic(g.thrown)
	}
}

// Try runs f as a call into the runtime. Unlike goja's Try it also returns an
// interrupt or a stack overflow, and at the top level it runs the promise jobs.
func Try(rt *goja.Runtime, f func()) error {
	call, _ := goja.AssertFunction(rt.ToValue(func(goja.FunctionCall) goja.Value {
		f()
		return goja.Undefined()
	}))
	_, err := call(goja.Undefined())
	return err
}
