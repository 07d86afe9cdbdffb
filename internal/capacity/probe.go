package capacity

import (
	"context"
	"fmt"
	"time"

	"fptload/internal/contract"
	"fptload/internal/load"
	"fptload/internal/result"
)

// This file tries the agent with one user: before the steps, and after each overload.

const (
	baselineProbes = 3
	// The agent has this many steps' time to recover, and at least shortestStep.
	recoverySteps = 6
	// A recovered agent's slowest turn takes at most twice as long as it did unloaded, and this much more.
	recoverySlack = 500 * time.Millisecond
)

type baseline struct {
	// turn and conversation are medians.
	turn, conversation time.Duration
	slowestTurn        time.Duration
	turnsEach          float64
	missedGoal         bool
}

func (s *search) probe(ctx context.Context) (run *result.Run, whole bool) {
	plan := s.Plan
	plan.VUs, plan.Iterations = 1, 1
	return s.playPlan(ctx, plan)
}

func millis(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

// measureUnloaded reports whether there is anything to search for.
func (s *search) measureUnloaded(ctx context.Context) bool {
	all := result.NewRun("", "")
	var lengths []time.Duration
	s.unloaded.missedGoal = true
	for range baselineProbes {
		run, whole := s.probe(ctx)
		switch {
		case run.Interrupted:
			return false
		case !whole:
			s.bound = s.outOfTurns()
			return false
		case run.Stop != nil && run.Stop.Status != result.Fail:
			s.doubts = append(s.doubts, *run.Stop)
			return false
		}
		all.Add(run)
		lengths = append(lengths, run.Duration.Duration())
		s.unloaded.missedGoal = s.unloaded.missedGoal && run.Result == result.Fail
	}
	all.Judge() // with no goals, which leaves its doubts
	switch good := all.Metrics[result.Good]; {
	case !good.Empty() && good.Sum == 0:
		s.doubts = append(s.doubts, result.Check{
			ID: "one-user", Status: result.Fail, Detail: "no turn was good even with one user: " + commonestFailure(all), Fix: "see `fptload check`",
		})
	case len(all.Checks) > 0:
		s.doubts = append(s.doubts, all.Checks...)
	case good.Empty():
		s.doubts = append(s.doubts, result.Check{ID: "one-user", Detail: "no turn ran to its end, so there is nothing to measure"})
	default:
		turns := all.Metrics[result.TurnDuration]
		s.unloaded.turn, s.unloaded.slowestTurn = millis(turns.Percentile(50)), millis(turns.Max)
		s.unloaded.conversation, s.unloaded.turnsEach = median(lengths), float64(all.Turns.Started)/baselineProbes
	}
	return len(s.doubts) == 0
}

// recovers waits until the agent answers as it did unloaded: it may still be at work on turns that we gave up.
func (s *search) recovers(ctx context.Context) bool {
	began, patience := time.Now(), max(recoverySteps*s.Step, shortestStep)
	for pause := patience / 64; ; pause = min(2*pause, patience/8) {
		waited := time.Since(began)
		run, whole := s.probe(ctx)
		if !whole || run.Interrupted {
			s.recovery = result.Check{ID: s.recovery.ID, Status: result.Skipped, Detail: "the search ended before the agent was seen to recover"}
			if !whole {
				s.bound = s.outOfTurns()
			}
			return false
		}
		symptom := s.symptom(run)
		switch {
		case symptom == "":
			s.slowestRecovery = max(s.slowestRecovery, waited)
			s.recovery.Status, s.recovery.Detail = result.Pass, "the agent answered as usual as soon as each overload had drained"
			if s.slowestRecovery >= patience/64 {
				s.recovery.Detail = fmt.Sprintf("the agent answered as usual up to %v after an overload had drained", contract.Span(s.slowestRecovery))
			}
			return true
		case waited >= patience:
			s.recovery.Status, s.recovery.Detail = result.Fail, fmt.Sprintf("%v after the overload had drained, with one user: %s", contract.Span(waited), symptom)
			s.bound = "the agent did not recover from an overload"
			return false
		}
		load.Sleep(ctx.Done(), pause)
	}
}

// symptom is how a probe was worse than the baseline, if it was.
func (s *search) symptom(run *result.Run) string {
	if len(run.Failures) > 0 {
		return commonestFailure(run)
	}
	if slowest := millis(run.Metrics[result.TurnDuration].Max); slowest > 2*s.unloaded.slowestTurn+recoverySlack {
		return fmt.Sprintf("a turn took %v, against at most %v before", contract.Span(slowest), contract.Span(s.unloaded.slowestTurn))
	}
	return ""
}
