package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"fptload/internal/contract"
)

// The probes of this file send nothing. They read the turns that the others sent.

func firstFrame(a *asker) outcome {
	const fix = "send a STEP_STARTED or a comment before calling the model, flush it, and turn off buffering and compression; fptload diagnose finds the cause"
	if t := a.find(func(t *turn) bool { return t.Code == contract.TTFBTimeout }); t != nil {
		return t.fails(t.ended(), fix)
	}
	var worst contract.Span
	for _, t := range a.heard() {
		worst = max(worst, t.Timings.TTFB)
	}
	if worst == 0 {
		return unknown("no turn had a frame")
	}
	for _, id := range []contract.FindingID{contract.TTFBAtRisk, contract.Buffered} {
		if t := a.find(func(t *turn) bool { return t.Has(id) }); t != nil {
			return warn(t.finding(id) + "; " + id.Fix())
		}
	}
	if a.plain.opensWithAnswer() {
		return warn(fmt.Sprintf("the first frame came only with the answer, after %v, so a slow model will time out; send one before calling it", a.plain.Timings.TTFB))
	}
	return pass(fmt.Sprintf("the slowest first frame took %v of %v", worst, a.config.Limits.TTFB))
}

// opensWithAnswer reports whether nothing reached us much before the first text.
func (t *turn) opensWithAnswer() bool {
	ttfb := t.Timings.TTFB.Duration()
	lead := t.Timings.FirstText.Duration() - ttfb
	if t.Timings.FirstText == 0 {
		return false
	}
	return t.opensWithText && lead < 20*time.Millisecond || ttfb > 100*time.Millisecond && lead < ttfb/10
}

var endingFindings = []contract.FindingID{contract.UnterminatedFrame, contract.MissingTerminal, contract.Unclosed}

var endingFixes = map[contract.Code]string{
	contract.StreamTruncated:   "catch errors and end with RUN_ERROR; look for a crash, or a proxy that cuts long responses",
	contract.TurnTimeout:       "bound the agent's loops and calls, or ask the operator for a longer limit",
	contract.LimitExceeded:     "send text in larger pieces, and large content as a link",
	contract.InterruptRejected: "send one interrupt that the Console can show",
}

// ending also answers for every failed turn that no other check explains, so that none goes unreported.
func ending(a *asker) outcome {
	for _, id := range endingFindings {
		if t := a.find(func(t *turn) bool { return t.Has(id) }); t != nil {
			return t.fails(t.finding(id), id.Fix())
		}
	}
	if t := a.find(func(t *turn) bool {
		return t.failed() && !t.explained && t.Code != contract.TTFBTimeout && t.Code != contract.IdleTimeout
	}); t != nil {
		return t.fails(t.ended(), cmp.Or(endingFixes[t.Code], "look up this runId in the logs of the agent and of what stands before it"))
	}
	ended := a.count(func(t *turn) bool { return t.Outcome != contract.Failed && t.Outcome != contract.Cancelled })
	if ended == 0 {
		return unknown("no turn reached its end")
	}
	evidence := fmt.Sprintf("each turn that ran to its end (%d) had a terminal frame, with nothing left open", ended)
	if t := a.find(func(t *turn) bool { return t.Outcome == contract.AgentError }); t != nil {
		return warn(evidence + ", but there was a " + t.Cause)
	}
	return pass(evidence)
}

func frames(a *asker) outcome {
	var lesser []string
	for _, id := range contract.FindingIDs() {
		t := a.find(func(t *turn) bool { return t.Has(id) })
		switch {
		case t == nil || id == contract.Egress:
		case id.Severity() == contract.Error:
			return t.fails(t.finding(id), t.remedy(id))
		default:
			lesser = append(lesser, t.finding(id)+"; "+t.remedy(id))
		}
	}
	total := 0
	for _, t := range a.heard() {
		total += t.Frames
	}
	switch {
	case total == 0:
		return unknown("no turn had a frame")
	case lesser != nil:
		return warn(strings.Join(lesser, ". "))
	}
	return pass(fmt.Sprintf("no finding in %d frames", total))
}

func egress(a *asker) outcome {
	if a.plain.Has(contract.Egress) {
		seen, fix := a.plain.detail(contract.Egress)
		return warn("advice: " + seen + "; " + fix)
	}
	if a.config.Proxy != nil {
		return warn("advice: the base URL is https, but a proxy hides the address that it resolves to")
	}
	return pass("https, on a public address")
}

// heard leaves out the turns that we meant to be refused.
func (s *session) heard() []*turn {
	return slices.DeleteFunc(slices.Clone(s.turns), func(t *turn) bool { return t.provoked })
}

func (s *session) find(match func(*turn) bool) *turn {
	turns := s.heard()
	if i := slices.IndexFunc(turns, match); i >= 0 {
		return turns[i]
	}
	return nil
}

func (s *session) count(match func(*turn) bool) (n int) {
	for _, t := range s.heard() {
		if match(t) {
			n++
		}
	}
	return n
}
