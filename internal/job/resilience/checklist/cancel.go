package checklist

import (
	"fmt"
	"time"

	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// stopPoints are the moments at which the cancel probe closes a turn, as a user's Stop would.
var stopPoints = []func(contract.Frame) bool{anyFrame, textFrame, textFrame}

func anyFrame(contract.Frame) bool { return true }

func textFrame(f contract.Frame) bool { return f.ShowsText() }

// survivesCloses checks that the agent still works after some turns were closed early (E6).
func survivesCloses(p *prober) outcome {
	const fix = "stop work when the connection closes, " +
		"and free the turn's worker, locks and connections in a finally block"
	var closed int
	var threadID string
	for _, stop := range stopPoints {
		threadID = client.NewThreadID()
		t := p.sendUntil(p.client.NewRequest(threadID, p.Prompt), stop)
		switch {
		case t.inconclusive():
			return t.provesNothing()
		case t.failed() && p.anyClosedEarly():
			return t.fail("after an early close, a new turn: "+t.describeEnd(), fix)
		case t.Outcome == contract.Cancelled:
			closed++
		}
	}
	if closed == 0 {
		return unknown("every turn ended before it could be closed")
	}

	// The agent needs a moment to notice the close. The wait is 1 s by default, which is less than
	// a user needs to type again.
	select {
	case <-time.After(p.config.Limits.TTFB / 10):
	case <-p.ctx.Done():
	}
	when := fmt.Sprintf("after %d early closes", closed)
	health := p.client.Health(p.ctx)
	if health.State == contract.Unavailable && health.Code != contract.GeneratorError {
		return fail(when+", GET /health: "+health.Cause, fix)
	}

	// The user who pressed Stop writes again in the same conversation.
	what := when + ", the next turn of a stopped thread"
	t := p.send(p.client.NewRequest(threadID, p.Prompt))
	if t.failed() {
		return t.fail(what+": "+t.describeEnd(), fix)
	}
	return p.judgeAccepted(t, what, fix)
}

// anyClosedEarly reports whether any probe has closed a turn on purpose.
func (s *session) anyClosedEarly() bool {
	return s.find(func(t *turn) bool { return t.closedEarly }) != nil
}
