package report

import (
	"fmt"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// liveBacklog is how many lines may wait for a slow terminal or pager.
const liveBacklog = 32 << 10

// Live returns callbacks that print a turn's frames as they come. Another goroutine does the printing,
// because time spent on a slow terminal would count against the agent. finish waits until all is printed.
func (t *Terminal) Live(redact func(string) string) (
	onFrame func(contract.Frame) bool, onComment func(time.Duration), finish func(),
) {
	lines := make(chan string, liveBacklog)
	done := make(chan struct{})
	unshown := 0
	go func() {
		defer close(done)
		for line := range lines {
			t.Line(line)
		}
	}()
	show := func(at time.Duration, text string) {
		select {
		case lines <- fmt.Sprintf("%9.1fms  %s", contract.Span(at).Millis(), text):
		default:
			unshown++
		}
	}
	onFrame = func(f contract.Frame) bool {
		show(f.At, fmt.Sprintf("%3d  %s", f.Number, frameLine(f, redact)))
		return true
	}
	onComment = func(at time.Duration) { show(at, "     (heartbeat)") }
	finish = func() {
		close(lines)
		<-done
		if unshown > 0 {
			t.Line(fmt.Sprintf("(%d lines came too fast to show)", unshown))
		}
		t.Line("")
	}
	return onFrame, onComment, finish
}

func frameLine(f contract.Frame, redact func(string) string) string {
	quote := func(text string) string { return plain.Excerpt(redact(text), 100) }
	switch {
	case f.Dropped && f.Why == "":
		return "dropped (sent before)  " + quote(string(f.Data))
	case f.Dropped:
		return fmt.Sprintf("dropped (%s)  %s", f.Why, quote(string(f.Data)))
	case f.Delta != "":
		return fmt.Sprintf("%-25s  %s", f.Type, quote(f.Delta))
	case f.Name != "":
		return fmt.Sprintf("%-25s  %s", f.Type, quote(f.Name))
	}
	return f.Type
}

// Verdict prints what the Console would say of one turn.
func (t *Terminal) Verdict(v *contract.Verdict, limits contract.Limits) {
	status := record.Fail
	headline := string(v.Outcome)
	switch {
	case v.Good():
		status = record.Pass
	case v.Code == contract.GeneratorError:
		status = record.Unknown
		headline += ": " + string(v.Code)
	case v.Code != "":
		headline += ": " + string(v.Code)
	case v.Outcome == contract.Cancelled:
		status = record.Unknown
	case v.Outcome != contract.AgentError:
		headline += ", but not a good turn: " + v.Reason()
	}
	t.Headline(status, headline)
	field := func(name, value string) {
		if value != "" {
			t.Line(fmt.Sprintf("  %-12s%s", name, value))
		}
	}
	field("cause", v.Cause)
	if status == record.Fail {
		field("who fixes", v.Code.Fixer())
	}
	if i := v.Interrupt; i != nil {
		field("asks", fmt.Sprintf("%s: %s", i.Kind, plain.Excerpt(i.Prompt+i.Provider, 200)))
	}
	field("answer", plain.Excerpt(v.Answer, 600))
	if at := v.Timings.FirstText; at != 0 {
		field("first text", at.String())
	}
	field("runId", v.RunID)
	field("threadId", v.ThreadID)
	field("trace", v.TraceID)
	field("time", v.Time.Format(time.RFC3339))
	for _, f := range v.Findings {
		field(string(f.Severity), fmt.Sprintf("%s (%s): %s", f.ID, f.ID.Rule(), f.Detail))
	}
	t.Table(roomRows(record.HeadroomsOf(v, limits))...)
}
