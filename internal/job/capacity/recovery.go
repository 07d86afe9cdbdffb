package capacity

import (
	"context"
	"fmt"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/base/stats"
	"fptload/internal/record"
	"fptload/internal/run/verdict"
	"fptload/internal/wire/contract"
)

// A recovered agent's turn takes at most twice as long as its slowest unloaded one, and this much more.
const recoverySlack = 500 * time.Millisecond

// patience is how long the agent gets to recover: six steps, and more than a quota's minute.
func (s *search) patience() time.Duration {
	if s.Step > 0 && !s.quota {
		return max(6*s.Step, 10*time.Second)
	}
	return max(6*stepUnits*s.meanTurnTime(), quotaWindow*5/4)
}

// recovers waits until the agent answers as it did unloaded: it may still be at work on turns that we gave up.
func (s *search) recovers(ctx context.Context) bool {
	began, patience := time.Now(), s.patience()
	for pause := patience / 64; ; pause = min(2*pause, patience/8) {
		waited := time.Since(began)
		probe := s.play(ctx, s.closedPlan(1, 1, 0), 0, nil)
		if !s.deadline.IsZero() && time.Now().After(s.deadline) {
			s.noShock = overShockBudget
			return false
		}
		s.endIfRefused(probe, waited >= patience)
		if s.Engine.Budget.CutShort() {
			s.bound = s.outOfTurns()
		}
		if s.Engine.Budget.CutShort() || probe.run.Interrupted || len(s.endings) > 0 {
			s.recovery.Status = record.Skipped
			s.recovery.Detail = "the search ended before the agent was seen to recover"
			return false
		}
		worse := s.worseThanUnloaded(probe)
		if worse == "" {
			s.recovered(waited, patience/64)
			return true
		}
		if waited >= patience {
			s.recovery.Status = record.Fail
			s.recovery.Detail = fmt.Sprintf("%v after the overload had drained, with one user: %s",
				contract.Span(waited), worse)
			s.bound = "the agent did not recover from an overload"
			return false
		}
		clock.Sleep(ctx.Done(), pause)
	}
}

// endIfRefused puts the last probe's 401 down to the credentials, and not to the overload before it.
func (s *search) endIfRefused(probe *played, last bool) {
	if last && probe.run.Refused.Turns > 0 {
		s.end(record.Check{
			ID: verdict.CheckCredentials, Fix: "use a key or a token that lasts for the whole run",
			Detail: "even one user now gets 401 or 403: the credentials may have expired",
		})
	}
}

func (s *search) recovered(after, firstPause time.Duration) {
	s.slowestRecovery = max(s.slowestRecovery, after)
	s.recovery.Status = record.Pass
	s.recovery.Detail = "the agent answered as usual as soon as each overload had drained"
	if s.slowestRecovery >= firstPause {
		s.recovery.Detail = fmt.Sprintf("the agent answered as usual up to %v after an overload had drained",
			contract.Span(s.slowestRecovery))
	}
}

// worseThanUnloaded says how a probe was worse, or is empty.
func (s *search) worseThanUnloaded(probe *played) string {
	if probe.turns.Count((*record.Turn).Bad) > 0 {
		return commonestFailure(probe.turns, probe.run)
	}
	slowest := stats.Percentile(probe.turns.Times((*record.Turn).Took), 100)
	if slowest > 2*s.unloaded.slowestTurn+recoverySlack {
		return fmt.Sprintf("a turn took %v, against at most %v before",
			contract.Span(slowest), contract.Span(s.unloaded.slowestTurn))
	}
	return ""
}
