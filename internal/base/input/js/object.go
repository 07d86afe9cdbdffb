package js

import "github.com/dop251/goja"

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
