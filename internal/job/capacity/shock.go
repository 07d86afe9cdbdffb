package capacity

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/traffic/executor"
)

// This file finds the highest rate that survives a bad minute, with the load still on.

const (
	// For shockTime, a fake model is slowerModel times slower. With none, there are moreArrivals times as many turns.
	shockTime    = 30 * time.Second
	slowerModel  = 3
	moreArrivals = 2
	// The goal must be met again within healTime after that.
	healTime = time.Minute
	// ShockBudget is the most that all bad minutes add to a search.
	ShockBudget = 5 * time.Minute
)

var overShockBudget = fmt.Sprint("it would take over ", ShockBudget)

// A shock is the times of one bad minute.
type shock struct {
	rate float64
	// The trouble comes after lead. Turns are judged in windows of that length.
	lead, window time.Duration
	began        time.Time
}

func (b shock) start() time.Time { return b.began.Add(b.lead) }
func (b shock) end() time.Time   { return b.start().Add(shockTime) }

// shockFactor is how many times more turns are open during the trouble, if nothing queues.
func (s *search) shockFactor() float64 {
	if s.answersAreMarked() {
		return slowerModel
	}
	return moreArrivals
}

// shockRates are the arrivals of a bad minute, up to its last window.
func (s *search) shockRates(b shock) executor.Curve {
	during := b.rate
	if !s.answersAreMarked() {
		during *= moreArrivals
	}
	return executor.Curve{Start: b.rate, Stages: []executor.Stage{
		{Duration: b.lead, Target: b.rate},
		{Target: during},
		{Duration: shockTime, Target: during},
		{Target: b.rate},
		{Duration: healTime + b.window, Target: b.rate},
	}}
}

// whyNoShock is empty if a bad minute fits into the limits of the search.
func (s *search) whyNoShock(b shock) string {
	const spare = 1.05 // a script's iterations differ in their turns
	rates := s.shockRates(b)
	switch {
	case rates.Peak() > s.MaxRate:
		return "it would pass --max-rate"
	case spare*(arrivalsBy(rates, rates.Duration())+2)*s.unloaded.turnsEach > float64(s.Engine.Budget.Left()):
		return "it would pass --max-turns"
	case time.Until(s.deadline) < b.lead+shockTime+b.window+s.unloaded.slowestTurn:
		return overShockBudget
	}
	return ""
}

// badMinutes tries the rate that was held, and then lower ones.
func (s *search) badMinutes(ctx context.Context) {
	held, _ := s.bracket.ends()
	if s.skipsShocks() || !held.long || len(s.endings) > 0 || s.recovery.Status == record.Fail {
		return
	}
	s.deadline = time.Now().Add(ShockBudget)
	defer func() { s.deadline = time.Time{} }()
	var passed, failed float64
	for rate := held.rate; ctx.Err() == nil; {
		const fewestTurns, shortest, longest = 20, 5 * time.Second, 20 * time.Second
		window := max(s.meanTurnTime(), time.Duration(fewestTurns/rate*float64(time.Second)))
		b := shock{rate: rate, lead: min(2*s.meanTurnTime(), longest/2), window: min(max(window, shortest), longest)}
		if s.noShock = s.whyNoShock(b); s.noShock != "" {
			return
		}
		st, drains := s.tryShock(ctx, b)
		switch st.Result {
		case record.Pass:
			passed = rate
		case record.Fail:
			failed = rate
		default:
			s.noShock = st.Detail
			return
		}
		// At this rate the trouble brings as many open turns as the hold had.
		safe := held.rate / s.shockFactor()
		switch {
		case failed <= resolution*passed || failed < safe/3:
			return
		case passed == 0 && failed <= apart*safe:
			rate = failed * 2 / 3
		case drains > apart*max(passed, safe) && drains < failed:
			rate = min(drains, failed/apart)
		case passed == 0 && len(s.shocks) > 1:
			rate = min(safe, clearlyLess*failed) // time is short, and an answer needs a rate that survived
		default:
			rate = math.Sqrt(cmp.Or(passed, safe) * failed)
		}
		rate = round(rate)
		if st.Result == record.Fail && !s.recovers(ctx) {
			return
		}
	}
}

// tryShock plays one bad minute. If a queue outlasted it, drains is the rate at which that should not.
func (s *search) tryShock(ctx context.Context, b shock) (st *step, drains float64) {
	rates := s.shockRates(b)
	plan := s.Plan
	plan.Rates = &rates
	plan.Rate = rates.Peak()
	plan.Duration = rates.Duration()
	if plan.Threads != nil {
		plan.Threads.Rest = s.Think
	}
	s.beginStage("shock", fmt.Sprintf("%g arrivals a second, and %s", b.rate, s.shockInWords()), time.Until(s.deadline))
	b.began = time.Now()
	endTrouble := s.slowModel(ctx, b)
	var seen symptom
	p := s.play(ctx, plan, 0, func(turns record.Turns, _ time.Time) action {
		// Only turns that started before this can be expected to have ended.
		settled := time.Now().Add(-s.unloaded.slowestTurn - goalSlack)
		if seen = s.shockSymptom(b, turns); seen.kind != "" {
			return hangUp
		}
		if _, healed := s.healed(b, turns, settled); healed {
			return stop
		}
		return goOn
	}, s.relativeGoal()...)
	troubleErr := endTrouble()

	st = &step{trial: trial{rate: b.rate}, played: *p, judged: p.turns}
	st.Step = s.describe(result.Shock, b.rate, p, p.began, p.stopped, p.turns)
	after, healed := s.healed(b, p.turns, p.stopped)
	if p.run.Breaker.Tripped {
		seen = trippedBreaker(p)
	} else if seen.kind == "" && !healed && p.stopped.After(b.end().Add(healTime)) {
		seen = symptom{kind: queue, detail: "the goal was not met again within a minute"}
	}
	switch {
	case p.run.Interrupted || len(s.endings) > 0:
		st.Detail = "the search ended"
	case troubleErr != nil:
		st.Detail = "the fake model could not be slowed: " + troubleErr.Error()
	case p.run.Turns.Dropped > 0 || seen.kind != "" && p.run.Generator.CPU > saturated:
		st.Detail = "the generator reached its own limit"
	case seen.kind != "":
		st.fail(seen)
	case !healed || p.run.Turns.Cut > 0:
		st.Detail = overShockBudget
	default:
		st.Result = record.Pass
		st.Detail = fmt.Sprintf("the goal was met again after %v", after)
	}
	s.shocks = append(s.shocks, st)
	s.Tell("step", fmt.Sprintf("%g arrivals a second: %s", b.rate, st.Verdict()))
	if seen.kind == queue {
		const margin = 0.96
		drains = margin * s.drainingRate(b, p.turns, p.stopped)
	}
	return st, drains
}

func (s *search) shockInWords() string {
	if s.answersAreMarked() {
		return fmt.Sprintf("the model is %d times slower for %v", slowerModel, shockTime)
	}
	return fmt.Sprintf("twice as many turns come for %v", shockTime)
}

// slowModel slows a fake model during the trouble. Once end has returned, the model has its usual pace.
func (s *search) slowModel(ctx context.Context, b shock) (end func() error) {
	if !s.answersAreMarked() {
		return func() error { return nil }
	}
	trouble, cancel := context.WithDeadline(ctx, b.end())
	result := make(chan error, 1)
	go func() {
		clock.Sleep(trouble.Done(), b.lead)
		restore, err := s.Engine.Model.SlowDown(context.WithoutCancel(ctx), slowerModel)
		<-trouble.Done()
		restore()
		result <- err
	}()
	return func() error {
		cancel()
		return <-result
	}
}

// shockSymptom ends a bad minute early, once it is lost. That leaves time for a lower rate.
func (s *search) shockSymptom(b shock, turns record.Turns) symptom {
	if tripsBreaker(turns) {
		return symptom{kind: breaker}
	}
	const clearly = 0.9
	paceIsKnown := time.Since(b.end()) > s.unloaded.slowTurn+max(healTime/6, s.unloaded.slowTurn)
	if paceIsKnown && s.drainingRate(b, turns, time.Now()) < clearly*b.rate {
		return symptom{kind: queue, detail: "turns piled up, and the agent would take over a minute to catch up"}
	}
	return symptom{}
}

// drainingRate is the highest rate whose queue would be gone in time, if the agent went on ending turns as it has.
// It is infinite for an agent with no queue.
func (s *search) drainingRate(b shock, turns record.Turns, now time.Time) float64 {
	endedBy := func(moment time.Time) float64 {
		return float64(turns.Count(func(t *record.Turn) bool { return t.End().Before(moment) })) / s.unloaded.turnsEach
	}
	rates := s.shockRates(b)
	open := arrivalsBy(rates, now.Sub(b.began)) - endedBy(now)
	since := b.end().Add(s.unloaded.slowTurn) // until then, turns of the slow model may still be ending
	if open < 2*b.rate*s.meanTurnTime().Seconds()+stepArrivals || !now.After(since) {
		return math.Inf(1)
	}
	pace := (endedBy(now) - endedBy(since)) / now.Sub(since).Seconds()
	last := b.end().Add(healTime)
	canEnd := endedBy(now) - endedBy(b.start()) + pace*last.Sub(now).Seconds()
	arriving := arrivalsBy(rates, last.Sub(b.began)) - arrivalsBy(rates, b.lead)
	return b.rate * canEnd / arriving
}

// healed finds the first window after the trouble whose turns met the goal. Windows end by until.
func (s *search) healed(b shock, turns record.Turns, until time.Time) (after time.Duration, found bool) {
	for ; after <= healTime && !b.end().Add(after+b.window).After(until); after += time.Second {
		from := b.end().Add(after)
		window := turns.StartedIn(from, from.Add(b.window))
		// The turns of a queue that is still there have not ended yet.
		ended := float64(len(window)) > b.rate*s.unloaded.turnsEach*b.window.Seconds()/2
		if ended && s.meetsGoal(b.rate, window) && s.growingQueue(window, from, until, s.unloaded.meanTurn).kind == "" {
			return after, true
		}
	}
	return 0, false
}

// meetsGoal judges some turns of a load. A goal that these turns cannot answer, such as one on a script's
// own metric, is left out.
func (s *search) meetsGoal(rate float64, turns record.Turns) bool {
	facts := record.NewFacts()
	collector := record.NewCollector(facts)
	collector.DeclareModel()
	goals := slices.DeleteFunc(slices.Concat(s.relativeGoal(), s.whole.Settings.Thresholds),
		func(t record.Threshold) bool { return t.Tagged() || collector.Watch(t) != nil })
	for _, t := range turns {
		collector.Turn(t)
	}
	missed := func(t record.Threshold) bool { return verdict.Goal(facts, t).Status == record.Fail }
	return !slices.ContainsFunc(goals, missed) && s.wrongAnswers(turns, 0, rate, nil).kind == ""
}

// describeShocks gives the second number of the answer, and its check. It never changes the exit status.
func (s *search) describeShocks(c *result.Capacity) record.Check {
	check := record.Check{ID: "bad-minute", Status: record.Skipped, Detail: cmp.Or(s.noShock, "no rate was held")}
	if s.skipsShocks() {
		check.Detail = "--no-shock and --step-duration leave it out"
	}
	var survived float64
	var lost *step
	for _, st := range s.shocks {
		if st.Result == record.Pass {
			survived = round(st.rate * s.unloaded.turnsEach)
		}
		if st.Result == record.Fail {
			lost = st
		}
	}
	if survived == 0 && lost == nil {
		if c.Pass > 0 {
			c.NotTested = append(c.NotTested, "a bad minute ("+check.Detail+")")
		}
		return check
	}
	c.Resilient = &survived
	c.ResilientUsers = c.Users * survived / c.Pass
	c.Shock = s.shockInWords()
	check.Status = record.Pass
	check.Detail = fmt.Sprintf("%g turns a second survived", survived)
	if survived == 0 {
		check.Detail = "no rate that was tried survived"
	}
	if lost != nil {
		check.Detail += fmt.Sprintf("; at %g, %s", round(lost.rate*s.unloaded.turnsEach), lost.Detail)
	}
	if s.noShock != "" {
		check.Detail += "; no more rates were tried: " + s.noShock
	}
	check.Warning = survived == 0 || c.ResilientUsers < float64(s.Users)
	return check
}
