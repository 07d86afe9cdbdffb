package diagnose

import "fmt"

// byFirstTurn cannot be tested, since a first turn comes only once. A search names it if no guess holds.
var byFirstTurn = &factor{probed: probes.onlyAtFirst}

// onlyAtFirst finds a cold start. The start may take so long that several turns end with no frame.
func (p probes) onlyAtFirst() (Cause, string) {
	n := len(p.late())
	if !p.someLate() || !allHaveShape(p.sequential[n:], onTime) || !allHaveShape(p.sequential[:n-1], silent) {
		return "", ""
	}
	return ColdStart, fmt.Sprintf("The first turn was late (%s). "+
		"Once the agent had answered, the first frame took %v at most, on a new connection too.",
		p.sequential[first].Summary(), slowest(p.sequential[n:]))
}
