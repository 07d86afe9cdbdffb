package checklist

import (
	"fmt"

	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// idempotency checks that a finished runId is not run again (Q5). It sends four turns:
//
//  1. A run.
//  2. The same run, which must get the same answer. That proves little, because a model can say the
//     same thing twice.
//  3. The same runId with a new code word. Only an agent that ran again can repeat that word.
//  4. A new run with that word, which shows that the agent would have repeated it.
//     With a fake model this is not needed, because its calls show what was run.
func idempotency(p *prober) outcome {
	const fix = judge.FixRepeat

	req := p.newThreadRequest(newWord().fill(p.RememberPrompt))
	first := p.send(req)
	if !first.answered() {
		return first.provesNothing()
	}

	p.awaitCalls(first)
	second := p.send(req)
	if !second.answered() && !second.refused() && second.Outcome != contract.AgentError {
		return second.provesNothing()
	}
	repeated := judge.RepeatRun([]judge.Repeat{{First: first.Turn, Again: second.Turn}})
	if repeated.Status == record.Fail {
		return verdictOf(repeated, second)
	}

	fresh := newWord()
	req.Input = fresh.fill(p.RememberPrompt)
	third := p.send(req)
	switch {
	case third.refused() && third.Code == contract.UpstreamRejected:
		third.refusalExpected = true
		return pass(fmt.Sprintf("a finished runId got its old answer, and HTTP %d when its input was changed",
			third.Status))
	case !third.answered():
		return third.provesNothing()
	case third.Answer != first.Answer || fresh.in(third.text):
		evidence := "a finished runId was run again when it came with a new code word, and got " + third.quote()
		return third.fail(evidence, fix)
	case first.Asked() && third.Model != nil:
		return pass("a finished runId got its old answer with no new model call, even with a new input")
	}

	control := p.send(p.client.NewRequest(req.ThreadID, req.Input))
	if !fresh.in(control.text) {
		return unknown("the answers were equal, but a new run does not repeat a code word either, " +
			"so a replay cannot be told from a fixed reply" + rewordHint)
	}
	return pass("a finished runId got its old answer, even with a new input")
}
