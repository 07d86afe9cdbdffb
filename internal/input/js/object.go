package js

import "github.com/dop251/goja"

// Native is a function that scripts can call.
type Native = func(goja.FunctionCall) goja.Value

// Object builds an object for a script.
type Object struct {
	*goja.Object
	rt *goja.Runtime
}

// NewObject starts an empty object.
func NewObject(rt *goja.Runtime) Object { return Object{rt.NewObject(), rt} }

// Extend adds to an object that exists.
func Extend(rt *goja.Runtime, object *goja.Object) Object { return Object{object, rt} }

// With sets a property to anything that goja can convert.
func (o Object) With(name string, value any) Object {
	_ = o.Set(name, value) // only a script that froze the object could make it fail
	return o
}

// WithGetter sets a property that is worked out at each read.
func (o Object) WithGetter(name string, get func() int64) Object {
	getter := o.rt.ToValue(func(goja.FunctionCall) goja.Value { return o.rt.ToValue(get()) })
	_ = o.DefineAccessorProperty(name, getter, nil, goja.FLAG_FALSE, goja.FLAG_TRUE)
	return o
}

// Guard holds back what a script's callback throws, so that it does not unwind
// through Go code that has a connection to close and a turn to record.
type Guard struct {
	rt     *goja.Runtime
	around func(func())
	thrown error
}

// NewGuard has nothing thrown yet. Each callback runs inside around.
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
