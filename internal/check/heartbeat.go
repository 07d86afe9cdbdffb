package check

import (
	"fmt"

	"fptload/internal/contract"
)

func heartbeat(a *asker) outcome {
	if a.SlowPrompt == "" {
		return skipped(fmt.Sprintf("give --slow-prompt, a request that keeps the agent working for over %v", a.config.Limits.Idle/2))
	}
	t := a.send(a.opening(a.SlowPrompt))
	owed := a.config.Limits.Idle / 2
	switch {
	case t.inconclusive():
		return t.provesNothing()
	case a.silent(t):
		return a.silence(t)
	case t.longestWait.Duration() <= owed && t.Outcome == contract.Failed:
		return t.provesNothing()
	case t.longestWait.Duration() <= owed:
		return unknown(fmt.Sprintf("the agent never worked for over %v without text (%v at most), so no heartbeat was due; give a slower --slow-prompt", owed, t.longestWait))
	case t.Has(contract.SlowHeartbeat):
		return warn(fmt.Sprintf("the longest silence, %v, is just over the %v allowed; beat more often", t.Timings.MaxGap, owed))
	}
	return pass(fmt.Sprintf("through %v without text, the longest silence was %v", t.longestWait, t.Timings.MaxGap))
}

// overhear fails heartbeat on a silence in any other probe's turn, even with no --slow-prompt.
func (s *session) overhear() {
	if t := s.find(s.silent); t != nil && s.wants("heartbeat") {
		s.settle("heartbeat", s.silence(t))
	}
}

// silent allows a tenth more than L3 does: a timer set to exactly 15 s always fires a little later.
func (s *session) silent(t *turn) bool {
	return t.Code == contract.IdleTimeout || t.Timings.MaxGap.Duration() > s.config.Limits.Idle/2*11/10
}

func (s *session) silence(t *turn) outcome {
	idle := s.config.Limits.Idle
	return t.fails(fmt.Sprintf("silent for %v; a heartbeat is owed every %v, and the turn fails at %v", t.Timings.MaxGap, idle/2, idle),
		contract.SlowHeartbeat.Fix())
}
