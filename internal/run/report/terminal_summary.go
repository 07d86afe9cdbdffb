package report

import (
	"fmt"

	"fptload/internal/run/result"
)

// Summary prints a load run on one screen.
func (t *Terminal) Summary(r *result.Run) {
	t.Opening(r)
	t.Checks(r.Checks)
	t.Warnings(r.Warnings)
	t.Table(failureRows(r)...)
	t.Table(timingRows(r)...)
	t.Table(roomRows(r.Headrooms())...)
	t.Table(otherMetricRows(r)...)
	t.Line("")
	field := func(name, value string) {
		if value != "" {
			t.Line(fmt.Sprintf("%-11s%s", name, value))
		}
	}
	field("turns", turnsLine(r))
	if len(r.Slowest) > 0 {
		slowest := r.Slowest[0]
		field("slowest", fmt.Sprintf("%v, runId %s%s; the report lists more",
			slowest.Timings.Total, slowest.RunID, traceNote(slowest.TraceID)))
	}
	field("heaviest", heaviestPromptLine(r))
	field("by turn", turnNumberLine(r))
	field("repeated", commonestAnswerLine(r))
	field("output", outputRateLine(r))
	field("model", modelLine(r))
	field("tools", toolsLine(r))
	field("findings", findingsLine(r))
	field("breaker", breakerLine(r))
	field("generator", generatorLine(&r.Generator))
}

// Any prints a run of any command, from what its summary holds.
func (t *Terminal) Any(r *result.Run) {
	switch {
	case r.Capacity != nil:
		t.capacity(r)
	case isLoad(r):
		t.Summary(r)
	default:
		t.Opening(r)
		t.Checks(r.Checks)
		t.Warnings(r.Warnings)
	}
}
