package checklist

import (
	"fmt"
	"time"

	"fptload/internal/wire/contract"
)

// heartbeat checks that the agent sends heartbeats while it works on a slow request (L3).
func heartbeat(p *prober) outcome {
	interval := p.heartbeatInterval()
	t := p.send(p.newThreadRequest(p.SlowPrompt))
	wasSlow := t.longestWithoutText.Duration() > interval
	switch {
	case t.inconclusive():
		return t.provesNothing()
	case p.missedHeartbeat(t):
		return p.failHeartbeat(t)
	case !wasSlow && t.Outcome == contract.Failed:
		return t.provesNothing()
	case !wasSlow:
		return unknown(fmt.Sprintf("the agent never worked for over %v without text (%v at most), "+
			"so no heartbeat was due; give a slower --slow-prompt", interval, t.longestWithoutText))
	case t.Has(contract.SlowHeartbeat):
		return warn(fmt.Sprintf("the longest silence, %v, is just over the %v allowed; send heartbeats more often",
			t.Timings.MaxGap, interval))
	}
	return pass(fmt.Sprintf("through %v without text, the longest silence was %v",
		t.longestWithoutText, t.Timings.MaxGap))
}

// anySilence fails if the turn of any probe was silent for too long. It needs no --slow-prompt.
func anySilence(p *prober) outcome {
	if t := p.find(p.missedHeartbeat); t != nil {
		return p.failHeartbeat(t)
	}
	return pass("")
}

// heartbeatInterval is how often a heartbeat is due (L3).
func (s *session) heartbeatInterval() time.Duration { return s.config.Limits.Heartbeat() }

// missedHeartbeat reports whether the turn was silent for too long. It allows 10% more than the
// interval, because an agent's timer that is set to exactly 15 s always fires a little later.
func (s *session) missedHeartbeat(t *turn) bool {
	allowed := s.heartbeatInterval() * 11 / 10
	return t.Code == contract.IdleTimeout || t.Timings.MaxGap.Duration() > allowed
}

func (s *session) failHeartbeat(t *turn) outcome {
	evidence := fmt.Sprintf("silent for %v; a heartbeat is due every %v, and the turn fails at %v",
		t.Timings.MaxGap, s.heartbeatInterval(), s.config.Limits.Idle)
	return t.fail(evidence, contract.SlowHeartbeat.Fix())
}
