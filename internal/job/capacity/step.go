package capacity

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/traffic/executor"
	"fptload/internal/wire/contract"
)

const (
	// stepArrivals are the fewest in which a growing queue can show.
	stepArrivals = 30
	// saturated is the share of our own CPU past which timings are ours as much as the agent's.
	saturated = 0.9
	// allServed is the share of its arrivals from which an agent counts as having kept up.
	allServed = 0.99
)

// A step is a trial and what came of it. Its run is nil if it was never started.
type step struct {
	trial
	played
	result.Step
	// judged are the turns that the step's result rests on.
	judged  record.Turns
	symptom symptom
	// bound is the limit of ours that kept an unknown step from proving anything, and retry says that it may pass by.
	bound string
	retry bool
}

func (st *step) fail(why symptom) {
	st.symptom = why
	st.Result = record.Fail
	st.Detail = why.detail
}

// length is how long a trial may take, and how much of that comes first and is not judged.
func (s *search) length(t trial) (length, warmup time.Duration) {
	enough := time.Duration(stepArrivals / t.rate * float64(time.Second))
	switch {
	case s.quota:
		return s.Hold, quotaWindow // the quota must first forget the steps before
	case t.long && s.Step > 0:
		return s.Hold, 0
	case t.long:
		return max(s.Hold, enough), 0
	}
	return cmp.Or(s.Step, max(stepUnits*s.meanTurnTime(), enough)), 0
}

// try plays a trial until its result is clear, or its time is over.
func (s *search) try(ctx context.Context, t trial) *step {
	length, warmup := s.length(t)
	// One arrival is kept back, to see whether the agent recovers.
	arrivals := float64(s.Engine.Budget.Left())/s.unloaded.turnsEach - 2
	affordable := time.Duration(arrivals/t.rate*float64(time.Second)) - warmup
	if affordable < min(length, 3*s.meanTurnTime()) {
		return &step{trial: t, bound: s.outOfTurns()}
	}
	plan := s.Plan
	plan.Rate = t.rate
	plan.Duration = min(length, affordable)
	if plan.Threads != nil {
		plan.Threads.Rest = 0
		if t.long { // a short step would otherwise have nothing but first turns
			plan.Threads.Rest = s.Think
		}
	}
	s.announce(t, warmup+plan.Duration)

	var seen symptom
	p := s.play(ctx, plan, warmup, func(turns record.Turns, began time.Time) action {
		from := began.Add(warmup)
		seen = s.clearSymptom(t, turns.StartedIn(from, time.Now()), from, time.Now().Add(-s.meanTurnTime()))
		if t.long || s.Step > 0 || seen.kind != "" && seen.kind != queue {
			return stopIf(seen.kind != "")
		}
		// A small queue does no harm, and the step then measures the agent's throughput for longer.
		// After a backlog the judge sees all the turns, and so the queue.
		overloaded := time.Since(began) > stepUnits/2*s.meanTurnTime() &&
			s.backlogged(turns, executor.Flat(t.rate, length), began)
		return stopIf(overloaded || s.bracket.limit() == 0 && (seen.kind != "" || s.clearlyFine(turns, t.rate, began)))
	}, s.relativeGoal()...)
	from := p.began.Add(warmup)
	st := &step{trial: t, played: *p, judged: p.turns.StartedIn(from, time.Now())}
	st.Step = s.describe("", t.rate, p, from, p.stopped, st.judged)
	if t.long {
		st.Kind = result.Hold
	}
	s.judge(st, seen, from)
	if st.passed && plan.Duration < length {
		st.long = false // it proved no more than a short step does
	}
	s.steps = append(s.steps, st)
	s.Tell("step", fmt.Sprintf("%g arrivals a second for %v: %s", t.rate, st.Duration, st.Verdict()))
	return st
}

func (s *search) announce(t trial, length time.Duration) {
	label := "try"
	if t.long {
		label = "hold"
	}
	text := fmt.Sprintf("%g arrivals a second for up to %v", t.rate, contract.Span(length))
	pass, fail := s.bracket.ends()
	if pass.rate > 0 {
		text += fmt.Sprintf("; %g has passed", pass.rate)
	}
	if fail.rate > 0 {
		text += fmt.Sprintf("; %g has failed", fail.rate)
	}
	left := s.timeLeft()
	if t.long {
		left = length + s.timeForShocks()
	}
	s.beginStage(label, text, left)
}

// judge gives a step its result, from its verdict and what only a search can see.
// seen is what stopped it early, if anything did.
func (s *search) judge(st *step, seen symptom, from time.Time) {
	run := st.run
	switch seen.kind {
	case "":
		seen = s.finalSymptom(st, from)
	case breaker:
		seen = trippedBreaker(&st.played)
	}
	if st.collapsed && seen.kind == "" {
		seen = symptom{kind: queue, detail: "turns piled up, and the agent finished fewer of them than before"}
	}
	unproven := slices.IndexFunc(run.Checks, func(c record.Check) bool { return c.Status == record.Unknown })
	switch {
	case run.Interrupted:
		st.Detail = "interrupted"
	case len(s.endings) > 0:
		st.Detail = s.endings[0].Detail
	case seen.kind != "" && run.Generator.CPU > saturated:
		st.bound = "the generator ran out of CPU"
	case seen.kind != "":
		st.fail(seen)
		st.throughput = s.throughput(&st.played, st.rate, st.stopped.Add(-st.stopped.Sub(st.began)*3/4))
		if (seen.kind == missedGoal || seen.kind == health) && st.throughput > allServed*st.rate {
			st.throughput = 0 // it kept up, so this says nothing of where its limit is
		}
		if st.long && st.throughput > 0 && (st.Duration.Duration() > s.Hold/3 || seen.kind == breaker) {
			// It was near the limit: it lasted, or a few failures ended it before its throughput could show.
			st.throughput = max(st.throughput, stepDown*st.rate)
		}
	case unproven >= 0:
		st.explainUnknown(run.Checks[unproven], s.outOfTurns())
	default:
		st.Result = record.Pass
		st.passed = true
	}
	st.Detail = cmp.Or(st.bound, st.Detail)
}

func (st *step) explainUnknown(why record.Check, outOfTurns string) {
	st.Detail = fmt.Sprintf("%s (%s)", why.ID, why.Detail)
	switch g := &st.run.Generator; {
	case why.ID == record.CheckMaxTurns:
		st.bound = outOfTurns
	case g.PausedTurns > 0 || g.Behind():
		st.bound = "the generator fell behind"
		st.retry = true
	case why.ID == verdict.CheckDroppedArrivals || why.ID == verdict.CheckGeneratorErrors:
		st.bound = "the generator reached its own limit: " + why.Detail
	}
}
