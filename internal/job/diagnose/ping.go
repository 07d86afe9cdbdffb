package diagnose

import (
	"slices"
	"strings"

	"fptload/internal/base/input"
)

const emptyEventEvidence = "The agent sends events with no data, such as `event: ping`. Those are neither frames " +
	"nor comments, so they do not stop the first-frame timer. Send a comment instead: `: ping`."

// sendsEmptyEvents reports whether an event with no data came before the first frame or comment.
// Its author most likely meant it as a heartbeat.
func (p Probe) sendsEmptyEvents() bool {
	_, body := p.reply()
	inEvent := false
	for line := range strings.Lines(input.LF(string(body))) {
		line = strings.TrimSpace(line)
		name, value, _ := strings.Cut(line, ":")
		switch {
		case inEvent && (line == "" || name == "event"):
			return true
		case strings.HasPrefix(line, ":"), name == "data" && value != "":
			return false
		case name == "event", name == "data":
			inEvent = true
		}
	}
	return false
}

// emptyEventNote points out empty events, if a late probe had any.
func emptyEventNote(probes []Probe) []string {
	if slices.ContainsFunc(withShape(probes, lateShapes...), Probe.sendsEmptyEvents) {
		return []string{emptyEventEvidence}
	}
	return nil
}
