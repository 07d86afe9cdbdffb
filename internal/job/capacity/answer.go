package capacity

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"fptload/internal/base/stats"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/wire/contract"
)

// fewTurns cannot show that 99 in 100 are good.
const fewTurns = 100

// decided is the last step that passed or failed at a rate, or nil.
func (s *search) decided(rate float64) *step {
	for _, st := range slices.Backward(s.steps) {
		if st.rate == rate && st.Result != record.Unknown {
			return st
		}
	}
	return nil
}

func (s *search) answer(ctx context.Context) *result.Run {
	c := &result.Capacity{Think: contract.Span(s.Think), WantedUsers: s.Users, Steps: []result.Step{}}
	each := s.unloaded.turnsEach
	pass, fail := s.bracket.ends()
	if len(s.steps) > 0 {
		c.Goal = s.goalInWords()
	}
	var checks []record.Check
	if at := s.decided(pass.rate); at != nil {
		s.describePass(c, at)
		checks = s.checksAt(at)
		s.endIfOneAnswer(append(s.lighter(at.rate), at.judged...))
	}
	if at := s.decided(fail.rate); at != nil {
		c.Fail = round(fail.rate * each)
		c.BrokeKind, c.Broke = s.whatBroke(at)
	}
	for _, st := range slices.Concat(s.steps, s.shocks) {
		row := st.Step
		row.Rate = round(row.Rate * each)
		c.Steps = append(c.Steps, row)
	}
	s.whole.Interrupted = ctx.Err() != nil
	if s.whole.Interrupted {
		s.end(record.Check{ID: verdict.CheckInterrupted, Detail: "the search was interrupted"})
	}
	if len(s.endings) > 0 {
		s.bound = s.endings[0].Detail
	}
	if c.Pass > 0 && (fail.rate == 0 || fail.rate > aimedResolution*pass.rate) {
		c.AtLeast = s.bound
	}
	s.whole.Capacity = c
	s.whole.Settings.Thresholds = append(s.relativeGoal(), s.whole.Settings.Thresholds...)
	answers := append(s.usersCheck(c), s.found(c))
	s.whole.Own = slices.Concat(answers, checks, []record.Check{s.describeShocks(c), s.recovery}, s.endings)
	return s.whole
}

func (s *search) describePass(c *result.Capacity, at *step) {
	turn := stats.Mean(at.judged.Times((*record.Turn).Took))
	c.Pass = round(at.rate * s.unloaded.turnsEach)
	c.TurnsPerArrival = round(s.unloaded.turnsEach)
	c.Confirmed = at.long
	c.Hold = at.Duration
	c.AtPass = at.run
	c.Streams = c.Pass * turn.Seconds()
	// The wait in a queue must not count as more users, so the shorter time of a turn is taken.
	c.Users = at.rate * s.unloaded.turnsEach * (s.unloaded.meanTurn + s.Think).Seconds()

	perHour := c.Pass * time.Hour.Seconds()
	in, out := at.run.Metrics[record.ModelTokensIn], at.run.Metrics[record.ModelTokensOut]
	if !in.Empty() && !out.Empty() {
		c.TokensIn = math.Round(in.Avg() * perHour)
		c.TokensOut = math.Round(out.Avg() * perHour)
		c.Calls = math.Ceil(at.run.Metrics[record.ModelCalls].Avg() * c.Pass * time.Minute.Seconds())
	}
	if s.answersAreMarked() {
		c.NotTested = append(c.NotTested, "your real model's speed, quota and length of answers")
	}
	c.NotTested = append(c.NotTested, fmt.Sprintf("this load for longer than %v", at.Duration))
	if !s.Plan.Poisson {
		c.NotTested = append(c.NotTested, "users who come at random, as people do (leave out --arrivals even)")
	}
	if s.Health != nil && !s.healthAnswered {
		c.NotTested = append(c.NotTested, "/health under load, since it never answered")
	}
	if s.Plan.Threads != nil && s.Plan.Prompts == nil {
		c.NotTested = append(c.NotTested, "your users' own prompts (--prompts)")
	}

	for _, warning := range at.run.Warnings {
		s.whole.Warn(warning)
	}
	if at.Turns < fewTurns {
		s.whole.Warn(fmt.Sprintf("the answer rests on %d turns, too few to show a failure in a hundred; raise --hold",
			at.Turns))
	}
}

// checksAt are the goals at the passing step. Failures that load did not cause are judged on all the turns up to it.
func (s *search) checksAt(at *step) []record.Check {
	turns := append(s.lighter(at.rate), at.judged...)
	bad := turns.Count((*record.Turn).Bad)
	var checks []record.Check
	for _, t := range at.run.Settings.Thresholds {
		check := at.run.Named(t.ID)
		switch {
		case goalOfGood(t) && bad > 0:
			check.Status = record.Pass
			if !t.Holds(1 - float64(bad)/float64(len(turns))) {
				check.Status = record.Fail
			}
			check.Warning = check.Status == record.Pass
			check.Detail = fmt.Sprintf("%s of %d turns up to this rate were not good (%s)",
				share(bad, len(turns)), len(turns), commonestFailure(turns, s.whole))
			if bad > at.judged.Count((*record.Turn).Bad) {
				check.Detail += "; that did not grow with load, so more servers would not help"
			}
		case check.Status == record.Fail: // a short step passes a goal that it misses by no more than chance
			check.Status = record.Unknown
		}
		checks = append(checks, check)
	}
	return checks
}

// found is the check that stands for the search.
func (s *search) found(c *result.Capacity) record.Check {
	check := record.Check{ID: "capacity"}
	switch {
	case c.Pass == 0 && c.Fail > 0 && s.bracket.exhausted():
		check.Status = record.Fail
		check.Detail = "no rate that was tried met the goal"
	case c.Pass == 0 && len(s.endings) > 0:
		check.Detail = "no step passed before the search ended"
	case c.Pass == 0:
		check.Detail = "no step passed before the search ended: " + s.bound
	case !c.Confirmed:
		check.Detail = fmt.Sprintf("%g turns a second passed a short step, but no hold confirmed it: %s",
			c.Pass, s.bound)
		check.Fix = fmt.Sprintf("a hold at that rate takes %.0f turns", c.Pass*s.Hold.Seconds())
	case c.AtLeast != "":
		check.Status = record.Pass
		check.Warning = true
		check.Detail = fmt.Sprintf("at least %g turns a second, held for %v", c.Pass, c.Hold)
	default:
		check.Status = record.Pass
		check.Detail = fmt.Sprintf("%g turns a second, held for %v; the limit is under %g", c.Pass, c.Hold, c.Fail)
	}
	return check
}

// usersCheck answers --users.
func (s *search) usersCheck(c *result.Capacity) []record.Check {
	if s.Users == 0 {
		return nil
	}
	check := record.Check{ID: "users", Detail: fmt.Sprintf("%d users were neither shown to hold nor to fail", s.Users)}
	pass, fail := s.bracket.ends()
	switch wanted := s.bracket.wanted; {
	case wanted > 0 && pass.long && pass.rate >= wanted:
		check.Status = record.Pass
		check.Detail = fmt.Sprintf("it holds %d users, with %s", s.Users, c.Headroom())
	case fail.rate > 0 && fail.rate <= wanted:
		check.Status = record.Fail
		check.Detail = fmt.Sprintf("it does not hold %d users: they send %g turns a second, and %g already failed",
			s.Users, round(wanted*s.unloaded.turnsEach), c.Fail)
	}
	return []record.Check{check}
}
