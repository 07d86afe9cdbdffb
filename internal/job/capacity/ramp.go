package capacity

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/traffic/executor"
	"fptload/internal/wire/contract"
)

// doublingUnits is how many turns' time the ramp takes to double its rate.
const doublingUnits = 3

// meanOfDoubling is the mean rate during one doubling, as a share of the rate at its end.
const meanOfDoubling = 0.7

// ramp doubles the rate with no pause until the agent struggles. That proves little, but what the
// agent got done meanwhile says where its limit is. It reports whether the search goes on.
func (s *search) ramp(ctx context.Context) bool {
	rates := s.rampRates()
	if len(rates.Stages) == 0 {
		s.bracket.aim = trial{rate: rates.Start, long: rates.Start == s.bracket.ceiling}
		return true
	}
	s.beginStage("ramp", fmt.Sprintf("from %g arrivals a second, doubling every %v until the agent slows or fails",
		rates.Start, contract.Span(rates.Stages[0].Duration)), s.timeLeft())
	plan := s.Plan
	plan.Poisson = false // a burst would end the ramp before the agent had shown how much it can do
	plan.Rates = &rates
	plan.Rate = rates.Peak()
	plan.Duration = rates.Duration()

	// Most of the budget is for the hold.
	reserve := s.Engine.Budget.Left() * 2 / 3
	var failing symptom
	struggled := false
	p := s.play(ctx, plan, 0, func(turns record.Turns, began time.Time) action {
		rate := rateAt(rates, time.Since(began))
		recent := turns.Where(func(t *record.Turn) bool { return time.Since(t.End()) < doublingUnits*s.meanTurnTime() })
		window := min(doublingUnits*s.meanTurnTime(), time.Since(began))
		planned := int(meanOfDoubling * rate * s.unloaded.turnsEach * window.Seconds())
		failing = s.wrongAnswers(recent, planned, rate, nil)
		struggled = failing.kind != "" || s.slowed(turns, rate) || s.backlogged(turns, rates, began)
		return stopIf(struggled || s.Engine.Budget.Left() < reserve)
	})
	top := round(rateAt(rates, p.stopped.Sub(p.began)))
	last := s.addRampSteps(p, rates)
	last.trial = trial{rate: top, throughput: s.throughput(p, top, p.stopped.Add(-s.meanTurnTime()*3/2))}
	if p.run.Interrupted || len(s.endings) > 0 {
		return false
	}
	if p.run.Breaker.Tripped && failing.kind == "" {
		failing = trippedBreaker(p)
	}

	if p.healthSilent && failing.kind == "" {
		failing = silentHealth()
	}
	switch {
	case failing.kind != "" && p.run.Generator.CPU <= saturated:
		last.fail(failing)
		last.Rate = top
		s.bracket.record(last.trial)
	case !struggled && p.run.Turns.Dropped == 0:
		s.bracket.aim = trial{rate: top, long: top == s.bracket.ceiling}
		return true
	default:
		s.bracket.measure(last.throughput)
		s.bracket.aim = trial{rate: min(round(cmp.Or(overAim*last.throughput, top/2)), s.bracket.ceiling)}
	}
	if s.looksLikeQuota(last) {
		s.turnToQuota(last)
	}
	return s.recovers(ctx)
}

func (s *search) rampRates() executor.Curve {
	rate := min(cmp.Or(s.StartRate, round(1.5*s.unloaded.rate)), s.bracket.ceiling)
	length := cmp.Or(s.Step, doublingUnits*s.meanTurnTime())
	rates := executor.Curve{Start: rate}
	for rate < s.bracket.ceiling {
		rate = min(2*rate, s.bracket.ceiling)
		rates.Stages = append(rates.Stages, executor.Stage{Duration: length, Target: rate})
	}
	return rates
}

func rateAt(rates executor.Curve, elapsed time.Duration) float64 {
	rate := rates.Start
	for _, stage := range rates.Stages {
		if elapsed < stage.Duration {
			return rate + (stage.Target-rate)*float64(elapsed)/float64(stage.Duration)
		}
		elapsed -= stage.Duration
		rate = stage.Target
	}
	return rate
}

// arrivalsBy is how many arrivals the rates have brought after some time.
func arrivalsBy(rates executor.Curve, elapsed time.Duration) (arrivals float64) {
	const slices = 100
	for i := range slices {
		arrivals += rateAt(rates, elapsed*time.Duration(2*i+1)/(2*slices)) * elapsed.Seconds() / slices
	}
	return arrivals
}

// backlogged reports whether far fewer turns have ended than an unloaded agent would have ended.
// It shows a collapse sooner than the times of ended turns can.
func (s *search) backlogged(turns record.Turns, rates executor.Curve, began time.Time) bool {
	// A smaller backlog comes by chance: in turns, and as a share of those that are usually open.
	const least, leastShare = 10, 0.55
	u := &s.unloaded
	elapsed := time.Since(began)
	due := arrivalsBy(rates, max(elapsed-u.arrival, 0)) * u.turnsEach
	usuallyOpen := rateAt(rates, elapsed) * u.turnsEach * s.meanTurnTime().Seconds()
	return due-float64(len(turns)) > max(leastShare*usuallyOpen, least)
}

// addRampSteps gives each doubling a row in the table of steps, and returns the last.
func (s *search) addRampSteps(p *played, rates executor.Curve) (last *step) {
	length := rates.Stages[0].Duration
	for from := p.began; last == nil || from.Add(length/10).Before(p.stopped); from = from.Add(length) {
		to := from.Add(min(length, p.stopped.Sub(from)))
		rate := round(rateAt(rates, from.Sub(p.began)+to.Sub(from)/2))
		turns := p.turns.StartedIn(from, to)
		last = &step{played: *p, Step: s.describe(result.Ramp, rate, p, from, to, turns)}
		last.judged = turns
		s.steps = append(s.steps, last)
	}
	// The first doublings had far less load than the agent felt, so they tell more of its unloaded tail.
	if light := p.stopped.Add(-5 * length / 2); light.After(p.began) {
		turns := p.turns.StartedIn(p.began, light)
		if !feltLoad(s.unloaded.turns, turns) {
			s.unloaded.add(turns[:min(len(turns), 4*tailTurns)])
		}
	}
	return last
}
