package checklist

import (
	"fmt"

	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// The probes of this file send a request that is unusual but valid.

// validationTurn sends the turn with which an operator tests an endpoint (H3).
func validationTurn(p *prober) outcome {
	t := &turn{Turn: &record.Turn{Request: new(contract.Request)}}
	ended, valid, _ := p.engine.Validate(p.ctx, p.engineTurn(t))
	p.take(t, ended)
	t.closedEarly = valid
	p.record(t)
	const fix = `treat a threadId such as "validate-0123456789abcdef" as any other string, and send a frame at once`
	switch {
	case t.inconclusive():
		return t.provesNothing()
	case !valid:
		return t.fail("the operator's check would get no valid frame: "+t.describeEnd(), fix)
	case t.Outcome == contract.AgentError:
		return warn("the operator's check would pass, but its first frame is " + t.Cause)
	}
	return pass(fmt.Sprintf(`"Hello" on a validate- thread got a valid frame in %v`, t.Timings.Stream))
}

// emptyInput checks that the agent accepts an empty input (Q1).
func emptyInput(p *prober) outcome {
	t := p.send(p.newThreadRequest(""))
	if t.Outcome == contract.AgentError {
		// S7: an agent that has no answer should send RUN_ERROR, so this is not a failure.
		return warn("an empty input ends with " + t.Cause)
	}
	return p.judgeAccepted(t, "an empty input",
		`accept "input": "", which the Console sends when the user only presses a button`)
}

// noUser checks that the agent accepts a request with no userId (Q1).
func noUser(p *prober) outcome {
	req := p.newThreadRequest(p.Prompt)
	req.UserID = ""
	t := p.send(req)
	return p.judgeAccepted(t, "a turn with no userId",
		"make userId optional; it is absent when no person is behind a turn")
}

// judgeAccepted checks that the agent served an unusual request. It fails only if the turn went worse
// than the plain turn, because only then is the request the cause.
func (p *prober) judgeAccepted(t *turn, what, fix string) outcome {
	bothAgentErrors := t.Outcome == contract.AgentError && p.plainTurn.Outcome == contract.AgentError
	switch {
	case t.inconclusive(), t.Code.Timeout(), bothAgentErrors:
		return t.provesNothing()
	case t.Outcome == contract.Failed, t.Outcome == contract.AgentError:
		return t.fail(what+": "+t.describeEnd(), fix)
	}
	for _, f := range t.Findings {
		if f.Severity == contract.Error && !p.plainTurn.Has(f.ID) {
			return t.fail(what+": "+t.describeFinding(f.ID), fix)
		}
	}
	return pass(what + " is served")
}
