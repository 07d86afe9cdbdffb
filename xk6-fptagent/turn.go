package fptagent

import (
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
	"fptload/internal/wire/contract"
)

// turnFields are the verdict as `send --json` prints it, and good.
var turnFields = []js.Field[*contract.Verdict]{
	always("good", (*contract.Verdict).Good),
	always("outcome", func(v *contract.Verdict) string { return string(v.Outcome) }),
	ifSet("code", func(v *contract.Verdict) string { return string(v.Code) }),
	ifSet("cause", func(v *contract.Verdict) string { return v.Cause }),
	always("runId", func(v *contract.Verdict) string { return v.RunID }),
	always("threadId", func(v *contract.Verdict) string { return v.ThreadID }),
	always("time", func(v *contract.Verdict) string { return v.Time.Format(time.RFC3339Nano) }),
	ifSet("status", func(v *contract.Verdict) int { return v.Status }),
	always("answer", func(v *contract.Verdict) string { return v.Answer }),
	always("frames", func(v *contract.Verdict) int { return v.Frames }),
	always("dropped", func(v *contract.Verdict) int { return v.Dropped }),
	always("comments", func(v *contract.Verdict) int { return v.Comments }),
	always("bytes", func(v *contract.Verdict) int { return v.Bytes }),
	always("maxFrameBytes", func(v *contract.Verdict) int { return v.MaxFrameBytes }),
	{Name: "findings", Make: func(rt *goja.Runtime, v *contract.Verdict) goja.Value {
		return js.From(rt, append([]contract.Finding{}, v.Findings...))
	}},
	{Name: "timings", Make: func(rt *goja.Runtime, v *contract.Verdict) goja.Value { return js.From(rt, v.Timings) }},
	{Name: "interrupt", Make: func(rt *goja.Runtime, v *contract.Verdict) goja.Value {
		if v.Interrupt == nil {
			return nil
		}
		interrupt := js.From(rt, v.Interrupt).ToObject(rt)
		return js.Extend(rt, interrupt).With("decisions", js.From(rt, v.Interrupt.Decisions())).Object
	}},
}

// always is a field that every turn has.
func always[T string | int | bool](name string, get func(*contract.Verdict) T) js.Field[*contract.Verdict] {
	return js.Field[*contract.Verdict]{
		Name: name,
		Make: func(rt *goja.Runtime, v *contract.Verdict) goja.Value { return rt.ToValue(get(v)) },
	}
}

// ifSet is a field that is left out when its value is zero.
func ifSet[T string | int](name string, get func(*contract.Verdict) T) js.Field[*contract.Verdict] {
	return js.Field[*contract.Verdict]{Name: name, Make: func(rt *goja.Runtime, v *contract.Verdict) goja.Value {
		var zero T
		if get(v) == zero {
			return nil
		}
		return rt.ToValue(get(v))
	}}
}

// frameArguments are the arguments of onFrame: the agent's own JSON, and what the judge made of it.
func frameArguments(rt *goja.Runtime, f contract.Frame) []goja.Value {
	frame, _ := js.Parse(rt, f.Data)
	if _, isObject := frame.(*goja.Object); !isObject {
		frame = rt.NewObject()
	}
	info := js.NewObject(rt).With("number", f.Number).With("at_ms", contract.Span(f.At).Millis()).
		With("dropped", f.Dropped).With("data", string(f.Data))
	if f.Why != "" {
		info.With("why", string(f.Why))
	}
	return []goja.Value{frame, info.Object}
}
