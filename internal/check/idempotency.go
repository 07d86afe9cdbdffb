package check

import (
	"fmt"

	"fptload/internal/contract"
	"fptload/internal/plain"
)

// idempotency sends a run three times. An equal second answer proves little, since
// a model can say the same thing twice. So the third has another code word, which
// only an agent that ran again can know. A last, new run shows that the agent would have said it.
func idempotency(a *asker) outcome {
	const fix = "store each finished run's frames under its runId, and send them again without calling the model or any tool"
	req := a.opening(newWord().put(a.RememberPrompt))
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
		return second.fails("a finished runId, sent again, got another answer: "+difference(first.Answer, second.Answer), fix)
	}

	fresh := newWord()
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
	}

	if control := a.send(a.client.NewRequest(req.ThreadID, req.Input)); !fresh.in(control.text) {
		return unknown("the answers were equal, but a new run does not repeat a code word either, so a replay cannot be told from a fixed reply" + reword)
	}
	return pass("a finished runId got its old answer, even with a new input")
}

// difference quotes two answers from just before they part, since they often open alike.
func difference(first, second string) string {
	a, b := []rune(first), []rune(second)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	from := max(same-20, 0)
	return fmt.Sprintf("from character %d, first “%s”, then “%s”", from+1, plain.Excerpt(string(a[from:]), 80), plain.Excerpt(string(b[from:]), 80))
}
