package checklist

import (
	"fmt"
	"time"

	fakemodel "fptload/fakes/model"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// This file has what the probes learn from the fake model, when the agent has one.

// sentModel reports whether the turn's request to the model held the input of another turn.
func (t *turn) sentModel(other *turn) bool {
	return t.Model != nil && other.Model != nil && t.Model.Sent(other.Model)
}

// remembered reports whether the agent still knew the thread's first turn in its second.
func (t *thread) remembered() bool {
	return t.recalled != nil && (t.word.in(t.recalled.text) || t.recalled.sentModel(t.told))
}

// awaitCalls waits for the work that may follow a turn, so that it is not taken for that of the next.
func (p *prober) awaitCalls(t *turn) {
	if t.Asked() {
		// If the model cannot be read, the next turn has no calls either, and is judged by its words.
		_ = p.engine.Config().Model.Settle(p.ctx, time.Second/2, 10*time.Second, t.Model)
	}
}

// stopsModel checks that the agent closes its model call when a turn is closed (E6).
// The result is skipped if there is no model call to watch.
func (p *prober) stopsModel() outcome {
	if !p.plainTurn.Asked() {
		return skipped("")
	}
	// By then the turn is in its last call, whether or not the agent streams.
	p.cancelAfter = p.plainTurn.Timings.Total.Duration() + time.Second/2
	defer func() { p.cancelAfter = 0 }()
	hold := p.cancelAfter + 3*record.StopGrace
	model := p.engine.Config().Model
	id, err := model.Inject(p.ctx, fakemodel.Fault{Spec: fmt.Sprint("drip=", hold)})
	if err != nil {
		return unknown(err.Error())
	}
	defer func() { _ = model.Heal(p.ctx, id) }() // if the model is gone, so is the fault

	t := p.sendUntil(p.newThreadRequest(p.Prompt), textFrame)
	if t.Outcome != contract.Cancelled || t.Model == nil {
		return skipped("")
	}
	if err := model.Settle(p.ctx, time.Second/2, hold, t.Model); err != nil {
		return unknown(err.Error())
	}
	wave := judge.Wave{NeedsCall: true, Turns: record.Turns{t.Turn}, Seen: time.Now()}
	stopped := judge.Stop(wave, record.StopGrace)
	if stopped.Status == record.Unknown { // no call was open
		return skipped("")
	}
	return verdictOf(record.Check{Status: stopped.Status, Detail: stopped.Detail, Fix: stopped.Fix}, t)
}

// cancel checks that the agent stops its work when a turn is closed, and goes on serving (E6).
func cancel(p *prober) outcome {
	stopped := p.stopsModel()
	if stopped.Status == record.Fail || stopped.Status == record.Unknown {
		return stopped
	}
	survived := survivesCloses(p)
	if survived.Status == record.Pass && stopped.Status == record.Pass {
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
