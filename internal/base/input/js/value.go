// Package js reads the values that scripts give us. A wrong one is thrown back
// into the script as a TypeError that says where it was and what is right.
package js

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"golang.org/x/net/http/httpguts"

	"fptload/internal/base/input"
	"fptload/internal/base/plain"
)

// Value is a script's value, with the names that led to it. Its methods panic as
// goja expects of a native function, so call them only under a call into the runtime.
type Value struct {
	Raw  goja.Value
	rt   *goja.Runtime
	path []string
}

// Named wraps raw, which errors then call name.
func Named(rt *goja.Runtime, name string, raw goja.Value) Value {
	return Value{raw, rt, []string{name}}
}

// Given reports whether the value is neither undefined nor null.
func (v Value) Given() bool { return v.Raw != nil && !goja.IsUndefined(v.Raw) && !goja.IsNull(v.Raw) }

// IsObject reports whether the value is an object, an array or a function.
func (v Value) IsObject() bool {
	_, ok := v.Raw.(*goja.Object)
	return ok
}

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool {
	object, ok := v.Raw.(*goja.Object)
	return ok && object.ClassName() == "Array"
}

// want throws an error that says what was wanted, and what the value is.
func (v Value) want(what string) {
	got := "nothing"
	switch {
	case v.IsArray():
		got = "an array"
	case v.IsObject():
		got = "an object"
	case v.Given() && goja.IsString(v.Raw):
		got = `"` + plain.Excerpt(v.Raw.String(), 40) + `"`
	case v.Raw != nil:
		got = v.Raw.String()
	}
	v.Fail(fmt.Sprintf("give %s, not %s", what, got))
}

// Get is a property. A value that is not given has none.
func (v Value) Get(key string) Value {
	field := Value{rt: v.rt, path: append(slices.Clip(v.path), key)}
	if object, ok := v.Raw.(*goja.Object); ok {
		field.Raw = object.Get(key)
	}
	return field
}

// Keys are an object's keys, in its own order.
func (v Value) Keys() []string {
	if !v.Given() {
		return nil
	}
	if _, callable := goja.AssertFunction(v.Raw); callable || !v.IsObject() || v.IsArray() {
		v.want("an object")
	}
	return v.Raw.(*goja.Object).Keys()
}

// Only refuses any key but the known ones, since a misspelt setting would otherwise be ignored.
func (v Value) Only(known ...string) Value {
	for _, key := range v.Keys() {
		if !slices.Contains(known, key) {
			v.Get(key).Must(input.Unknown("option", key, known))
		}
	}
	return v
}

// Items are the elements of an array, which may have up to most.
func (v Value) Items(most int) (items []Value) {
	if !v.IsArray() {
		v.want("an array")
	}
	length := v.Get("length").Raw.ToInteger()
	if length > int64(most) {
		v.Fail(fmt.Sprintf("%d items is over the limit of %d", length, most))
	}
	for i := range int(length) {
		items = append(items, v.Get(strconv.Itoa(i)))
	}
	return items
}

// Text reads a string. A number is refused, because an id past 2^53 has already lost its last digits.
func (v Value) Text() string {
	if !v.Given() || !goja.IsString(v.Raw) {
		v.want("a string")
	}
	return v.Raw.String()
}

// TextOr is Text, or fallback when the value is not given.
func (v Value) TextOr(fallback string) string {
	if !v.Given() {
		return fallback
	}
	return v.Text()
}

// Bool reads true or false. A value that is not given is false.
func (v Value) Bool() bool {
	if !v.Given() {
		return false
	}
	if v.IsObject() { // exporting one would follow it to any depth
		v.want("true or false")
	}
	truth, ok := v.Raw.Export().(bool)
	if !ok {
		v.want("true or false")
	}
	return truth
}

// Func gives a way to call a function, whose exceptions pass through the caller.
func (v Value) Func() func(args ...goja.Value) goja.Value {
	call, ok := goja.AssertFunction(v.Raw)
	if !ok {
		v.want("a function")
	}
	return func(args ...goja.Value) goja.Value {
		result, err := call(goja.Undefined(), args...)
		if err != nil {
			panic(err)
		}
		return result
	}
}

// Scalar reads a string, a number or a boolean as text.
func (v Value) Scalar() string {
	if !v.Given() || v.IsObject() {
		v.want("a string, a number or a boolean")
	}
	return v.Raw.String()
}

// Strings reads an object of strings, numbers and booleans as text. It is nil if there are none.
func (v Value) Strings() (all map[string]string) {
	for _, key := range v.Keys() {
		if all == nil {
			all = map[string]string{}
		}
		all[key] = v.Get(key).Scalar()
	}
	return all
}

// Header reads an object of request headers. Its errors never quote a value, which may be a secret.
func (v Value) Header() (header http.Header) {
	for name, value := range v.Strings() {
		value = strings.TrimSpace(value)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			v.Fail("a key is not a header's name; write { 'X-API-Key': value }")
		case !httpguts.ValidHeaderFieldValue(value):
			v.Get(name).Fail("the value holds a line break or a control character")
		case header == nil:
			header = http.Header{}
		}
		header.Set(name, value)
	}
	return header
}
