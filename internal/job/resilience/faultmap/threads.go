package faultmap

import (
	"context"
	"fmt"
	"slices"
	"time"

	"fptload/fakes/model"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
)

// This file has the tests that a turn belongs to one run, and to one user.

// repeatRun sends each of several finished turns again, and then the answer to an interrupt.
func (s *session) repeatRun(ctx context.Context, c *column) []record.Check {
	repeats := parallel(c.Load.VUs, func() []judge.Repeat {
		u := s.newUser(c)
		return s.twice(ctx, u, u.prepare(ctx, s.usual))
	})
	checks := []record.Check{judge.RepeatRun(repeats)}

	for _, p := range s.paths {
		if !p.writesBy(time.Now()) {
			continue
		}
		check := record.Check{ID: "once: " + p.name, Rule: "Q5", Fix: judge.FixRepeat}
		u := s.newUser(c)
		_, why := s.start(ctx, u, p)
		began := time.Now()
		if why != "" || len(s.twice(ctx, u, u.prepare(ctx, p.second))) == 0 {
			check = check.Unproven("the turn that writes was not good a first time", "")
		} else if step, times := judge.WrittenAgain(p.uses, s.agent.Uses(began)); step != "" {
			detail := fmt.Sprintf("run %s came twice, and had %s carried out %d times", u.last.RunID, step, times)
			check = check.Failed(detail)
		} else {
			check = check.Passed("a finished runId that had written did not write again")
		}
		checks = append(checks, check)
	}
	return checks
}

// twice plays a turn, and the same request again. It gives nothing unless the first was good.
func (s *session) twice(ctx context.Context, u *user, t *engine.Turn) []judge.Repeat {
	same := *t
	first := u.play(ctx, t)
	if first == nil || first.Bad() {
		return nil
	}
	// Let the agent store the run, and end any work that follows it.
	s.note(s.model.Settle(ctx, time.Second, 30*time.Second, first.Model))
	again := u.play(ctx, &same)
	if again == nil {
		return nil
	}
	// An agent may give the old answer, and run the turn again all the same.
	s.note(s.model.Settle(ctx, time.Second/2, time.Second, again.Model))
	return []judge.Repeat{{First: first, Again: again}}
}

// isolation has many users chat at once. The model answers slowly enough for their answers to overlap.
func (s *session) isolation(ctx context.Context, c *column) []record.Check {
	period, err := s.model.StartPeriod(ctx)
	s.note(err)
	// All of a turn's calls stay well under the first-frame limit, which an agent that waits for them must meet.
	calls := time.Duration(len(s.paths[0].good.Model.Calls))
	eachCall := min(c.Limits.TTFB/3, 2*time.Second) / calls
	_, heal := s.inject(ctx, model.Fault{Spec: fmt.Sprint(experiment.Drip, "=", eachCall)})
	turns := parallel(c.Load.VUs, func() (thread record.Turns) {
		u := s.newUser(c)
		for range experiment.IsolationTurns {
			thread = append(thread, sent(u.send(ctx, s.usual))...)
		}
		return thread
	})
	heal()
	all, err := period.Calls(ctx)
	s.note(err)
	return append(judge.Isolation(turns, all, s.upstream), s.sameInput(ctx, c)...)
}

// sameInput has two users open a thread with the same words, one after the other, as a shared cache would like.
func (s *session) sameInput(ctx context.Context, c *column) []record.Check {
	at := slices.IndexFunc(s.paths, func(p *path) bool { return *p.second.tool != "" && p.good.Model.Spoken() != nil })
	first, second := s.newUser(c), s.newUser(c)
	if at < 0 || first.userID == second.userID && first.userID != "" {
		return nil
	}
	asked := first.prepare(ctx, s.paths[at].second)
	if first.play(ctx, asked) == nil {
		return nil
	}
	earlier := first.last
	first.rest(ctx)
	again := second.prepare(ctx, s.paths[at].second)
	again.Marker = asked.Marker
	if second.play(ctx, again) == nil {
		return nil
	}
	return []record.Check{judge.OwnData(earlier, second.last)}
}
