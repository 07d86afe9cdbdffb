package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/text/unicode/norm"

	"fptload/internal/base/plain"
	"fptload/internal/record"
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
	open := e.config.Model.Begin(marked, link.Options{Marker: t.Marker, Exact: !options.DropAnswer})
	if open == nil {
		return &t.Request, nil
	}
	options.DropAnswer = options.DropAnswer && e.config.Fallback == nil
	options.OnText = open.Hear
	return marked, open
}

// endLink gives a turn that has ended its calls.
func (e *Engine) endLink(ctx context.Context, open *link.OpenTurn, t *record.Turn) {
	if open == nil {
		return
	}
	if t.Interrupt != nil {
		open.Hear("", []byte(t.Interrupt.Prompt))
	}

	linked, err := open.End(ctx)
	if err != nil {
		e.linkFailure.CompareAndSwap(nil, &err)
		if errors.Is(err, link.ErrGone) && t.Counts() && t.Bad() {
			blameOurselves(t, err.Error()+", which can explain the "+t.Reason())
		}
		return
	}
	t.Model = linked
	t.ModelUnused = e.config.Model.Counts().Linked == 0
	e.judgeByCalls(t)
}

// judgeByCalls adds to a verdict what only the model's side shows.
func (e *Engine) judgeByCalls(t *record.Turn) {
	if why := t.Model.Undecided(); why != "" {
		blameOurselves(t, plain.Line(why)+"; give --model-tool NAME")
		return
	}

	e.warnIfGarbled(t)
	// If no user ever got the model's words, the answers may well come from somewhere else.
	refused := t.Model.Refused()
	if refused == nil || t.Outcome != contract.Success || t.Bad() || !e.config.Proof.Holds() {
		return
	}
	if fallback := e.config.Fallback; fallback == nil || !fallback.MatchString(norm.NFC.String(t.Answer)) {
		t.Note(contract.NoModelAnswer, fmt.Sprintf("the model gave no answer (%s), yet the turn was a success: %s",
			cmp.Or(refused.Fault, fmt.Sprint("HTTP ", refused.Status)), plain.Quote(t.AnswerExcerpt, 100)))
	}
}

// warnIfGarbled tells once of an answer that came to its end, and yet is not what the model said.
func (e *Engine) warnIfGarbled(t *record.Turn) {
	faulted := slices.ContainsFunc(t.Model.Calls, func(c record.Call) bool { return c.Fault != "" })
	if t.Bad() || faulted || t.Model.Shown == nil || !t.Model.Whole() || t.Model.Exact(t.Model.Spoken().Call) {
		return
	}
	e.garbled.Do(func() {
		const format = "the user did not get the model's answer letter for letter, but %s; " +
			"unless you rewrite it on purpose, read the model's stream as UTF-8, and pass each token on once"
		e.With(func(r *record.Facts) { r.Warn(fmt.Sprintf(format, plain.Quote(t.AnswerExcerpt, 100))) })
	})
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
func (e *Engine) prove(ctx context.Context, t *Turn, ended *record.Turn) {
	if proof := e.proofOf(t); proof != nil {
		if ended.Model != nil && !ended.Model.HasWords() && proof.mayExplain() {
			proof.explain(e.config.Model.LastCall(ctx, ended.Model))
		}
		proof.observe(ended.Verdict, ended.Model, e.config.Model.Counts() != link.Counts{})
		e.stopIfUnproven()
	}
}

func (e *Engine) stopIfUnproven() {
	if e.config.Proof.Stopped() {
		e.Stop()
	}
}

// reportModel adds the calls that belong to no turn, and says if the model's figures are missing.
func (e *Engine) reportModel(run *record.Facts) {
	if e.config.Model == nil {
		return
	}
	counts := e.config.Model.Counts()
	e.Add(record.ModelUnlinked, float64(counts.Unlinked-e.callsBefore.Unlinked), nil)
	e.Add(record.ModelLate, float64(counts.Late-e.callsBefore.Late), nil)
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
