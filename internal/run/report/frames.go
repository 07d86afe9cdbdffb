package report

import (
	"fmt"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/wire/contract"
)

// liveBacklog is how many lines may wait for a slow terminal or pager.
const liveBacklog = 32 << 10

// Live returns callbacks that print a turn's frames as they come. Another goroutine does the printing,
// because time spent on a slow terminal would count against the agent. finish waits until all is printed.
func (t Terminal) Live(redact func(string) string) (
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
