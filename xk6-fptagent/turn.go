package fptagent

import (
	"time"

	"github.com/dop251/goja"

	"fptload/internal/contract"
	"fptload/internal/input/js"
)

// turnObject is the verdict as `send --json` prints it, and good. It is built field by
// field because a trip through JSON costs more than judging a short turn does.
func turnObject(rt *goja.Runtime, v *contract.Verdict) goja.Value {
	timings, at := js.NewObject(rt), &v.Timings
	for _, clock := range [...]struct {
		name string
		span contract.Span
	}{
		{"connect_ms", at.Connect}, {"headers_ms", at.Headers}, {"ttfb_ms", at.TTFB}, {"first_text_ms", at.FirstText},
		{"max_gap_ms", at.MaxGap}, {"stream_ms", at.Stream}, {"total_ms", at.Total},
	} {
		if clock.span != 0 {
			timings.With(clock.name, clock.span.Millis())
		}
	}
	var findings []any
	for _, f := range v.Findings {
		findings = append(findings, js.NewObject(rt).With("id", string(f.ID)).With("severity", string(f.Severity)).With("detail", f.Detail).Object)
	}
	turn := js.NewObject(rt).With("good", v.Good()).With("outcome", string(v.Outcome)).
		With("runId", v.RunID).With("threadId", v.ThreadID).With("time", v.Time.Format(time.RFC3339Nano)).With("answer", v.Answer).
		With("frames", v.Frames).With("dropped", v.Dropped).With("comments", v.Comments).With("bytes", v.Bytes).
		With("maxFrameBytes", v.MaxFrameBytes).With("findings", rt.NewArray(findings...)).With("timings", timings.Object)
	if v.Code != "" {
		turn.With("code", string(v.Code))
	}
	if v.Cause != "" {
		turn.With("cause", v.Cause)
	}
	if v.Status != 0 {
		turn.With("status", v.Status)
	}
	if v.Interrupt != nil {
		turn.With("interrupt", js.Extend(rt, js.From(rt, v.Interrupt).ToObject(rt)).With("decisions", js.From(rt, v.Interrupt.Decisions())).Object)
	}
	return turn.Object
}

// frameArguments are onFrame's: the agent's own JSON, and what the judge made of it.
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
