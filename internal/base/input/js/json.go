package js

import (
	"encoding/json"

	"github.com/dop251/goja"

	"fptload/internal/base/input"
)

// JSON is the value as JSON.stringify gives it, or "" where that gives nothing.
func (v Value) JSON() string {
	if v.Raw == nil {
		return ""
	}
	text := Named(v.rt, "JSON", v.rt.Get("JSON")).Get("stringify").Func()(v.Raw)
	if goja.IsUndefined(text) {
		return ""
	}
	return text.String()
}

// Parse is JSON.parse, and false for what is not JSON or nests too deep.
func Parse(rt *goja.Runtime, data []byte) (goja.Value, bool) {
	if !json.Valid(data) || input.ShapeOf(data).Depth > maxDepth {
		return goja.Undefined(), false
	}
	return Named(rt, "JSON", rt.Get("JSON")).Get("parse").Func()(rt.ToValue(string(data))), true
}

// From gives a script its own copy of anything that encoding/json can write.
func From[T any](rt *goja.Runtime, value T) goja.Value {
	data, err := json.Marshal(value)
	if err != nil {
		Throw(rt, err.Error())
	}
	parsed, _ := Parse(rt, data)
	return parsed
}
