package engine

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/text/unicode/norm"

	"fptload/internal/base/plain"
	"fptload/internal/result"
	"fptload/internal/target/link"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// beginLink starts to follow a turn on the model's side, and makes options pass its text on.
// It returns the request to send. The marker is only in that copy, so that no record or history shows it.
// Without a model, or for another agent than the model's, it changes nothing.
func (e *Engine) beginLink(t *Turn, options *client.Options) (*contract.Request, *link.OpenTurn) {
	if e.config.Model == nil || options.Body != nil || !e.isOwn(t) {
		return &t.Request, nil
	}
	marked := new(t.Request)
	open := e.config.Model.Begin(marked)
	if open == nil {
		return &t.Request, nil
	}
	options.DropAnswer = options.DropAnswer && e.config.Fallback == nil
	onFrame := options.OnFrame
	options.OnFrame = func(f contract.Frame) bool {
		if f.Type == contract.TextContent && !f.Dropped {
			open.Hear(f.Delta)
		}
		return onFrame == nil || onFrame(f)
	}
	return marked, open
}

// endLink gives a turn that has ended its calls.
func (e *Engine) endLink(ctx context.Context, open *link.OpenTurn, t *Turn, record *result.Turn) {
	if open == nil {
		return
	}
	v := record.Verdict
	if v.Interrupt != nil {
		open.Hear(v.Interrupt.Prompt)
	}
	linked, err := open.End(ctx)
	if err != nil {
		e.linkFailure.CompareAndSwap(nil, &err)
		return
	}
	t.Linked = linked
	// Until a first call is linked, a turn with no call may have used another model, and proves no goal.
	if e.config.Model.Counts().Linked > 0 {
		record.Model = linked
	}
	e.judgeByCalls(v, linked)
}

// judgeByCalls adds to a verdict what only the model's side shows.
func (e *Engine) judgeByCalls(v *contract.Verdict, linked *link.Turn) {
	if why := linked.Undecided(); why != "" {
		v.Outcome = contract.Failed
		v.Code = contract.GeneratorError
		v.Cause = plain.Line(why) + "; give --model-tool NAME"
		return
	}

	// If no user ever got the model's words, the answers may well come from somewhere else.
	refused := linked.Refused()
	if refused == nil || v.Outcome != contract.Success || !v.Good() || !e.config.Proof.Holds() {
		return
	}
	if fallback := e.config.Fallback; fallback == nil || !fallback.MatchString(norm.NFC.String(v.Answer)) {
		v.Note(contract.NoModelAnswer, fmt.Sprintf("the model gave no answer (%s), yet the turn was a success: %s",
			cmp.Or(refused.Fault, fmt.Sprint("HTTP ", refused.Status)), plain.Quote(v.AnswerExcerpt, 100)))
	}
}

// isOwn reports whether a turn goes to the engine's own agent. A script may name others.
func (e *Engine) isOwn(t *Turn) bool { return t.Client.Target() == e.config.Client.Target() }

func (e *Engine) proofOf(t *Turn) *Proof {
	if e.config.Proof == nil || !e.isOwn(t) {
		return nil
	}
	return e.config.Proof
}

// prove shows the proof a turn that has ended.
func (e *Engine) prove(t *Turn, v *contract.Verdict) {
	if proof := e.proofOf(t); proof != nil {
		proof.observe(v, t.Linked, e.config.Model.Counts() != link.Counts{})
		e.stopIfUnproven()
	}
}

func (e *Engine) stopIfUnproven() {
	if e.config.Proof.Stopped() {
		e.Stop()
	}
}

// reportModel adds the calls that belong to no turn, and says if the model's figures are missing.
func (e *Engine) reportModel(run *result.Run) {
	if e.config.Model == nil {
		return
	}
	counts := e.config.Model.Counts()
	e.Add(result.ModelUnlinked, float64(counts.Unlinked-e.callsBefore.Unlinked), nil)
	e.Add(result.ModelLate, float64(counts.Late-e.callsBefore.Late), nil)
	switch failure := e.linkFailure.Load(); {
	case failure != nil:
		run.Warn("the model calls of some turns are not counted: " + (*failure).Error())
	case counts.Linked > 0 || run.Turns.Good == 0:
	case counts.Unlinked > 0:
		run.Warn("no call to the fake model could be linked to its turn: none held the marker that ends the input")
	case e.config.Proof.Holds(): // or else the proof says it
		run.Warn(link.NeverCalled + "; " + link.NeverCalledFix)
	}
}
