package js

import (
	"fmt"

	"github.com/dop251/goja"

	"fptload/internal/base/input"
)

// maxDepth is how deep a script's JSON may nest. goja sets no limit of its own. It follows any depth
// until Go's stack runs out, which ends the process, and its stringify takes the square of the depth in time.
const maxDepth = 1000

// LimitJSON makes JSON.parse and JSON.stringify throw on values that nest too deep.
func LimitJSON(rt *goja.Runtime) {
	builtin := Named(rt, "JSON", rt.Get("JSON"))
	parse := builtin.Get("parse").Func()
	stringify := builtin.Get("stringify").Func()

	limitedParse := func(call goja.FunctionCall) goja.Value {
		text := call.Argument(0).ToString()
		if input.ShapeOf(text.String()).Depth > maxDepth {
			throwTooDeep(rt, "JSON.parse")
		}
		return parse(text, call.Argument(1))
	}
	limitedStringify := func(call goja.FunctionCall) goja.Value {
		value, replacer, indent := call.Argument(0), call.Argument(1), call.Argument(2)
		if Named(rt, "replacer", replacer).IsArray() {
			// A list of keys takes the place of a function, so the depth needs a pass of its own.
			stringify(value, depthLimiter(rt, goja.Undefined()))
			return stringify(value, replacer, indent)
		}
		return stringify(value, depthLimiter(rt, replacer), indent)
	}
	Extend(rt, builtin.Raw.ToObject(rt)).With("parse", limitedParse).With("stringify", limitedStringify)
}

// depthLimiter returns a replacer for JSON.stringify that throws past maxDepth. It first applies the
// script's own replacer, if that is a function.
func depthLimiter(rt *goja.Runtime, replacer goja.Value) goja.Value {
	replace, hasReplacer := goja.AssertFunction(replacer)
	var path []*goja.Object // the objects around the value
	return rt.ToValue(func(call goja.FunctionCall) goja.Value {
		value := call.Argument(1)
		if hasReplacer {
			var err error
			value, err = replace(call.This, call.Arguments...)
			if err != nil {
				panic(err)
			}
		}
		object, isObject := value.(*goja.Object)
		if !isObject {
			return value
		}
		for len(path) > 0 && !path[len(path)-1].SameAs(call.This) {
			path = path[:len(path)-1]
		}
		if len(path) == maxDepth {
			throwTooDeep(rt, "JSON.stringify")
		}
		path = append(path, object)
		return value
	})
}

func throwTooDeep(rt *goja.Runtime, function string) {
	Throw(rt, fmt.Sprintf("%s: the value is nested deeper than the limit of %d levels", function, maxDepth))
}
