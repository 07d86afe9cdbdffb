package check

import (
	"fmt"

	"fptload/internal/contract"
)

// idempotency sends a run three times. An equal second answer proves little, since
// a model can say the same thing twice. So the third has another code word, which
// only an agent that ran again can know.
func idempotency(a *asker) outcome {
	const fix = "store each finished run's frames under its runId, and send them again without calling the model or any tool"
	old, fresh := newWord(), newWord()
	req := a.opening(old.put(a.RememberPrompt))
	first := a.send(req)
	if !first.answered() {
		return first.provesNothing()
	}

	second := a.send(req)
	switch {
	case second.refused() || second.Outcome == contract.AgentError:
		return second.fails("a finished runId, sent again, did not get its old result: "+second.ended(), fix)
	case !second.answered():
		return second.provesNothing()
	case second.Answer != first.Answer:
		return second.fails(fmt.Sprintf("a finished runId, sent again, got another answer: first %s, then %s", first.quote(), second.quote()), fix)
	}

	req.Input = fresh.put(a.RememberPrompt)
	third := a.send(req)
	switch {
	case third.refused() && third.Code == contract.UpstreamRejected:
		third.provoked = true
		return pass(fmt.Sprintf("a finished runId got its old answer, and HTTP %d when its input was changed", third.Status))
	case !third.answered():
		return third.provesNothing()
	case third.Answer != first.Answer || fresh.in(third.text):
		return third.fails("a finished runId was run again when it came with a new code word, and got "+third.quote(), fix)
	case !old.in(third.text):
		return unknown("the answers were equal, but hold no code word, so a replay cannot be told from a fixed reply" + reword)
	}
	return pass("a finished runId got its old answer, even with a new input")
}
