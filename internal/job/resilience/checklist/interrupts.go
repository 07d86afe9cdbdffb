package checklist

import (
	"slices"

	"fptload/internal/record"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// interrupts checks that the agent pauses with a valid interrupt, and accepts the answer (I1 to I3).
func interrupts(p *prober) outcome {
	threadID := client.NewThreadID()
	asked := p.send(p.client.NewRequest(threadID, p.InterruptPrompt))
	switch {
	case asked.Code == contract.InterruptRejected:
		return asked.fail(asked.describeEnd(),
			"send one interrupt of a known kind; name each review item, "+
				"and give an https authorizeUrl with a host name")
	case asked.answered():
		return unknown("the agent did not pause, and said " + asked.quote() + "; reword --interrupt-prompt")
	case asked.Outcome != contract.Interrupted:
		return asked.provesNothing()
	}

	o := p.resume(threadID, asked.Interrupt)
	if o.Status == record.Pass && asked.Has(contract.BlankCard) {
		return warn(asked.describeFinding(contract.BlankCard) + "; " + contract.BlankCard.Fix() + ". Also: " + o.Detail)
	}
	return o
}

// resume answers the agent's question, and checks the turn that follows (I3).
func (p *prober) resume(threadID string, question *contract.Interrupt) outcome {
	what := "an interrupt of kind " + question.Kind
	// Agreeing may book a real ticket, so the probe agrees only with --on-interrupt approve.
	decision := contract.Resume{Decision: p.OnInterrupt}
	if p.OnInterrupt == "approve" {
		decision = question.Agree()
	} else if !slices.Contains(question.Decisions(), decision.Decision) {
		return warn(what + " is valid; it was left unanswered, " +
			"so give --on-interrupt approve to try resume too")
	}
	resume, input, err := question.Answer(decision)
	if err != nil {
		return unknown(err.Error())
	}
	req := p.client.NewRequest(threadID, input)
	req.Resume = resume
	next := p.send(req)

	const fix = "keep the pending question under its threadId, and act on resume.decision, even when input is empty"
	what = "the decision " + resume.Decision + " on " + what
	if resume.Decision == "authorized" {
		return p.judgeAuthorized(next, what, fix)
	}
	again := next.Interrupt
	if again == nil || again.Kind != question.Kind || again.Prompt != question.Prompt {
		return p.judgeAccepted(next, what, fix)
	}
	if resume.Decision == "respond" {
		// Our answer was made up, so a correct agent may ask again.
		return unknown(what + " brought the same question again, perhaps because our answer was not enough")
	}
	return next.fail(what+" brought the same question again", fix)
}

// judgeAuthorized judges the turn after the decision "authorized". That decision proves no grant,
// and the probe has granted nothing, so the sound agent is the one that asks again (I3).
func (p *prober) judgeAuthorized(next *turn, what, fix string) outcome {
	if next.Outcome == contract.AgentError {
		return warn(what + " ended with " + next.Cause + "; if the agent found no grant, it should ask again")
	}
	accepted := p.judgeAccepted(next, what, fix)
	switch {
	case accepted.Status != record.Pass:
		return accepted
	case next.Interrupt != nil && next.Interrupt.Kind == "authorization":
		return pass(what + " came with no real sign-in, and the agent rightly asked again")
	}
	return warn(what + " came with no grant, yet the agent did not ask again; " +
		"make sure that it looks for the token itself before it carries on")
}
