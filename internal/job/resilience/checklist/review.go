package checklist

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"fptload/internal/wire/contract"
)

// The probes of this file send nothing. They read the turns that the others sent.

// firstFrame checks that every turn had its first frame in time (L2).
func firstFrame(p *prober) outcome {
	const fix = "send a STEP_STARTED or a comment before calling the model, flush it, " +
		"and turn off buffering and compression; fptload diagnose finds the cause"
	if t := p.find(func(t *turn) bool { return t.Code == contract.TTFBTimeout }); t != nil {
		return t.fail(t.describeEnd(), fix)
	}
	var worst contract.Span
	for _, t := range p.countedTurns() {
		worst = max(worst, t.Timings.TTFB)
	}
	if worst == 0 {
		return unknown("no turn had a frame")
	}
	for _, id := range []contract.FindingID{contract.TTFBAtRisk, contract.Buffered} {
		if t := p.findWith(id); t != nil {
			return warn(t.describeFinding(id) + "; " + id.Fix())
		}
	}
	if p.plainTurn.opensWithAnswer() {
		return warn(fmt.Sprintf("the first frame came only with the answer, after %v, "+
			"so a slow model will time out; send one before calling it", p.plainTurn.Timings.TTFB))
	}
	return pass(fmt.Sprintf("the slowest first frame took %v of %v", worst, p.config.Limits.TTFB))
}

// opensWithAnswer reports whether the first text came together with the first frame or heartbeat.
func (t *turn) opensWithAnswer() bool {
	if t.Timings.FirstText == 0 {
		return false
	}
	// Frames within oneWrite were sent together. A first frame after lateFrame has waited for something.
	const oneWrite, lateFrame = 20 * time.Millisecond, 100 * time.Millisecond
	ttfb := t.Timings.TTFB.Duration()
	untilText := t.Timings.FirstText.Duration() - ttfb
	if t.opensWithText && untilText < oneWrite {
		return true
	}
	// Another frame came first, but it was late and the text followed almost at once.
	return ttfb > lateFrame && untilText < ttfb/10
}

var endingFindings = []contract.FindingID{contract.UnterminatedFrame, contract.MissingTerminal, contract.Unclosed}

var endingFixes = map[contract.Code]string{
	contract.StreamTruncated: "catch errors and end with RUN_ERROR; " +
		"look for a crash, or a proxy that cuts long responses",
	contract.TurnTimeout:       "bound the agent's loops and calls, or ask the operator for a longer limit",
	contract.LimitExceeded:     "send text in larger pieces, and large content as a link",
	contract.InterruptRejected: "send one interrupt that the Console can show",
}

// ending checks that every turn ended properly (S7, S8). It also reports any failed turn that no
// other check explains, so that no failure is left out.
func ending(p *prober) outcome {
	for _, id := range endingFindings {
		if t := p.findWith(id); t != nil {
			return t.fail(t.describeFinding(id), id.Fix())
		}
	}
	if t := p.find((*turn).unexplainedFailure); t != nil {
		const defaultFix = "look up this runId in the logs of the agent and of any proxy in front of it"
		return t.fail(t.describeEnd(), cmp.Or(endingFixes[t.Code], defaultFix))
	}
	ended := p.count(func(t *turn) bool { return t.Outcome != contract.Failed && t.Outcome != contract.Cancelled })
	if ended == 0 {
		return unknown("no turn reached its end")
	}
	evidence := fmt.Sprintf("each turn that ran to its end (%d) had a terminal frame, with nothing left open", ended)
	if t := p.find(func(t *turn) bool { return t.Outcome == contract.AgentError }); t != nil {
		return warn(evidence + ", but there was a " + t.Cause)
	}
	return pass(evidence)
}

// unexplainedFailure reports whether the turn failed and no check has reported it. The first-frame
// and heartbeat checks report their own timeouts.
func (t *turn) unexplainedFailure() bool {
	return t.failed() && !t.explained.Load() && t.Code != contract.TTFBTimeout && t.Code != contract.IdleTimeout
}

// frames fails on any finding of severity error, and warns of the other findings (S1 to S10).
func frames(p *prober) outcome {
	var warnings []string
	for _, id := range contract.FindingIDs() {
		t := p.findWith(id)
		if t == nil || id == contract.Egress { // egress has its own check
			continue
		}
		if id.Severity() == contract.Error {
			return t.fail(t.describeFinding(id), t.finding(id).Fix)
		}
		warnings = append(warnings, t.describeFinding(id)+"; "+t.finding(id).Fix)
	}
	total := 0
	for _, t := range p.countedTurns() {
		total += t.Frames
	}
	switch {
	case total == 0:
		return unknown("no turn had a frame")
	case warnings != nil:
		return warn(strings.Join(warnings, ". "))
	}
	return pass(fmt.Sprintf("no finding in %d frames", total))
}

// egress warns if the Console would refuse to connect to the agent's URL (E2).
func egress(p *prober) outcome {
	if p.plainTurn.Has(contract.Egress) {
		finding := p.plainTurn.finding(contract.Egress)
		return warn("advice: " + finding.Seen + "; " + finding.Fix)
	}
	if p.config.Proxy != nil {
		return warn("advice: the base URL is https, but a proxy hides the address that it resolves to")
	}
	return pass("https, on a public address")
}

// countedTurns returns all turns except those that the agent was expected to refuse.
func (s *session) countedTurns() []*turn {
	return slices.DeleteFunc(slices.Clone(s.turns), func(t *turn) bool { return t.refusalExpected })
}

// find returns the first counted turn that matches, or nil.
func (s *session) find(match func(*turn) bool) *turn {
	turns := s.countedTurns()
	if i := slices.IndexFunc(turns, match); i >= 0 {
		return turns[i]
	}
	return nil
}

// findWith returns the first counted turn that has this finding, or nil.
func (s *session) findWith(id contract.FindingID) *turn {
	return s.find(func(t *turn) bool { return t.Has(id) })
}

func (s *session) count(match func(*turn) bool) (n int) {
	for _, t := range s.countedTurns() {
		if match(t) {
			n++
		}
	}
	return n
}
