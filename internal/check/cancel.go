package check

import (
	"fmt"
	"time"

	"fptload/internal/client"
	"fptload/internal/contract"
)

// hangUps are the moments at which a user presses Stop.
var hangUps = []func(contract.Frame) bool{anyFrame, firstText, firstText}

func anyFrame(contract.Frame) bool { return true }

func firstText(f contract.Frame) bool { return f.Type == contract.TextContent }

func cancel(a *asker) outcome {
	const fix = "stop work when the connection closes, and free the turn's worker, locks and connections in a finally block"
	closed, thread := 0, ""
	for _, when := range hangUps {
		thread = client.NewThreadID()
		switch t := a.sendUntil(a.client.NewRequest(thread, a.Prompt), when); {
		case t.inconclusive():
			return t.provesNothing()
		case t.failed() && a.find(func(t *turn) bool { return t.hungUp }) != nil:
			return t.fails("after an early close, a new turn: "+t.ended(), fix)
		case t.Outcome == contract.Cancelled:
			closed++
		}
	}
	if closed == 0 {
		return unknown("every turn ended before it could be closed")
	}
	// Nobody types faster than this (1 s by default), and the agent needs a moment to see the close.
	select {
	case <-time.After(a.config.Limits.TTFB / 10):
	case <-a.ctx.Done():
	}
	after := fmt.Sprintf("after %d early closes", closed)
	if health := a.client.Health(a.ctx); health.State == contract.Unavailable && health.Code != contract.GeneratorError {
		return fail(after+", GET /health: "+health.Cause, fix)
	}
	// The user who pressed Stop writes again in the same conversation.
	what := after + ", the next turn of a stopped thread"
	t := a.send(a.client.NewRequest(thread, a.Prompt))
	if t.failed() {
		return t.fails(what+": "+t.ended(), fix)
	}
	return a.accepted(t, what, fix)
}
