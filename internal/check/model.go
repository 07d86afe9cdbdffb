package check

import (
	"fmt"
	"time"

	"fptload/internal/result"
	"fptload/internal/target/link"
	"fptload/internal/wire/contract"
)

// This file has what the probes learn from the fake model, when the agent has one.

// askedModel reports whether the turn is known to have asked the model for an answer.
func (t *turn) askedModel() bool { return t.linked != nil && t.linked.Asked() }

// sentModel reports whether the turn's request to the model held the input of another turn.
func (t *turn) sentModel(other *turn) bool {
	return t.linked != nil && other.linked != nil && t.linked.Sent(other.linked)
}

// remembered reports whether the agent still knew the thread's first turn in its second.
func (t *thread) remembered() bool {
	return t.recalled != nil && (t.word.in(t.recalled.text) || t.recalled.sentModel(t.told))
}

// awaitCalls waits for the work that may follow a turn, so that it is not taken for that of the next.
func (p *prober) awaitCalls(t *turn) {
	if t.askedModel() {
		// If the model cannot be read, the next turn has no calls either, and is judged by its words.
		_ = p.Engine.Model.Settle(p.ctx, time.Second/2, 10*time.Second, t.linked)
	}
}

// stopsModel checks that the agent closes its model call when a turn is closed (E6).
// The result is skipped if there is no model call to watch.
func (p *prober) stopsModel() outcome {
	if !p.plainTurn.askedModel() {
		return skipped("")
	}
	// By then the turn is in its last call, whether or not the agent streams.
	p.cancelAfter = p.plainTurn.Timings.Total.Duration() + time.Second/2
	defer func() { p.cancelAfter = 0 }()
	hold := p.cancelAfter + 3*link.StopGrace
	model := p.Engine.Model
	id, err := model.Inject(p.ctx, fmt.Sprint("drip=", hold))
	if err != nil {
		return unknown(err.Error())
	}
	defer func() { _ = model.Heal(p.ctx, id) }() // if the model is gone, so is the fault

	t := p.sendUntil(p.newThreadRequest(p.Prompt), textFrame)
	if t.Outcome != contract.Cancelled || t.linked == nil {
		return skipped("")
	}
	stop := t.Time.Add(t.Timings.Total.Duration())
	if err := model.Settle(p.ctx, time.Second/2, hold, t.linked); err != nil {
		return unknown(err.Error())
	}
	overrun := t.linked.OpenAfter(stop, time.Now())
	switch {
	case overrun > link.StopGrace:
		const format = "Stop at %v; the model call stayed open for %v more"
		return t.fail(fmt.Sprintf(format, t.Timings.Total, contract.Span(overrun)), link.StopFix)
	case !t.linked.OpenAt(stop):
		return skipped("")
	}
	return pass(fmt.Sprintf("the agent closed its model call %v after Stop", contract.Span(overrun)))
}

// cancel checks that the agent stops its work when a turn is closed, and goes on serving (E6).
func cancel(p *prober) outcome {
	stopped := p.stopsModel()
	if stopped.Status == result.Fail || stopped.Status == result.Unknown {
		return stopped
	}
	survived := survivesCloses(p)
	if survived.Status == result.Pass && stopped.Status == result.Pass {
		survived.Detail = stopped.Detail + "; " + survived.Detail
	}
	return survived
}

// cancelTurns counts the turns of the cancel probe.
func cancelTurns(s *session) int {
	if s.hasModel {
		return len(stopPoints) + 2
	}
	return len(stopPoints) + 1
}
