package faultmap

import (
	"context"
	"fmt"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/wire/contract"
)

// shortestRecovery is the least time that a speed-up leaves an agent to recover in.
const shortestRecovery = 5 * time.Second

// serves reports whether a new user gets an answer.
func (s *session) serves(ctx context.Context, c *column) bool {
	return s.answered(s.newUser(c).send(ctx, s.usual))
}

// recovers asks again and again, until a new user gets an answer, the time is over, or the process has ended.
func (s *session) recovers(ctx context.Context, c *column) bool {
	allowed := max(c.Expect.Recovery, shortestRecovery)
	for until := time.Now().Add(allowed); !s.serves(ctx, c); {
		_, dead := s.agent.Died()
		if dead || time.Now().After(until) || !clock.Sleep(ctx.Done(), allowed/experiment.RecoveryTries) {
			return false
		}
	}
	return true
}

// revive starts an agent again that does not recover, and notes that in broke. It reports whether the agent serves.
func (s *session) revive(ctx context.Context, c *column) bool {
	if s.recovers(ctx, c) {
		return true
	}
	if ctx.Err() != nil || c.engine.Stopping() {
		return false
	}
	s.broke = fmt.Sprintf("no user got an answer for %v", contract.Span(max(c.Expect.Recovery, shortestRecovery)))
	if how, dead := s.agent.Died(); dead {
		s.broke = "the agent's process ended (" + how + ")"
	}
	if !s.agent.CanRestart() {
		return false
	}
	err := s.agent.Restart(ctx)
	s.note(err)
	return err == nil && s.serves(ctx, c)
}
