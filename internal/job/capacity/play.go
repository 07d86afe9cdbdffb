package capacity

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"fptload/chaos/dependency"
	"fptload/internal/base/clock"
	"fptload/internal/base/stats"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/target/link"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/contract"
)

// played is one load, from its first arrival to the end of its last turn.
type played struct {
	run *result.Run
	// turns holds those of the warm-up too.
	turns record.Turns
	// Arrivals came from began to stopped.
	began, stopped time.Time
	// collapsed says that we hung up on the last turns, since the agent did far less than it had done before.
	collapsed bool
	// model is what the fake model saw, if there is one.
	model    *link.Totals
	services dependency.Period
	// healthSilent says that /health gave no answer for too long.
	healthSilent bool
	// cores is how busy the agent's busiest process was during the arrivals, and memory is that of all, in bytes.
	cores  float64
	memory uint64
}

// A watcher sees a load as it goes on, and says what to do.
type watcher func(soFar record.Turns, began time.Time) action

type action int

const (
	goOn action = iota
	// stop ends the arrivals, and hangUp the open turns too.
	stop
	hangUp
)

func stopIf(enough bool) action {
	if enough {
		return stop
	}
	return goOn
}

// turnLog is the engine.Observer that collects the samples of a load.
type turnLog struct {
	marked bool
	open   atomic.Int64
	record.Log
}

func (l *turnLog) TurnStarted() { l.open.Add(1) }
func (*turnLog) Dropped(int64)  {}

func (l *turnLog) TurnEnded(t *record.Turn) {
	l.open.Add(-1)
	if t.Counts() {
		l.Add(sampleOf(t, l.marked))
	}
}

// mostLooks bounds how often a watcher goes through the turns of a long load.
const mostLooks = 60

// play runs a load on an engine of its own. Its turns get all the time that the contract allows,
// unless the agent collapses. Either way it has no turn of ours afterwards.
// It is judged on goals too.
func (s *search) play(
	ctx context.Context, plan engine.Plan, warmup time.Duration, watch watcher, goals ...record.Threshold,
) *played {
	log := &turnLog{marked: s.answersAreMarked()}
	config := s.Engine
	config.Warmup = warmup
	config.IterationsBefore = s.arrivals
	config.AcceptedBefore = s.whole.Turns.Good > 0
	config.Observers = append([]engine.Observer{log}, config.Observers...)
	plan.GracefulStop = config.Client.Config().Limits.Turn + engine.DefaultGracefulStop + 3*s.unloaded.arrival
	e := s.Load.NewEngine(config)

	p := new(played)
	period := s.startPeriod(ctx)
	endUsage := s.startUsage(p)
	p.began = time.Now()
	endServices := dependency.Measure(s.Dependencies)
	loading, closeTurns := context.WithCancel(ctx)
	defer closeTurns()
	if !s.deadline.IsZero() {
		defer time.AfterFunc(time.Until(s.deadline), closeTurns).Stop()
	}
	done := make(chan struct{})
	var watching sync.WaitGroup
	var silent atomic.Bool
	if s.deadline.IsZero() { // a bad minute has its own two rules
		watching.Go(func() { s.watchHealth(ctx, done, &silent) })
	}
	watching.Go(func() {
		length := warmup + plan.Duration
		every := max(min(s.meanTurnTime()/2, length/8), length/mostLooks, shortestUnit/4)
		next := goOn
		for next == goOn && clock.Sleep(done, every) && (plan.Duration == 0 || time.Since(p.began) < length) {
			if next = stopIf(silent.Load()); next == goOn && watch != nil {
				next = watch(log.Turns(), p.began)
			}
		}
		if next != goOn {
			e.Stop()
		}
		p.stopped = time.Now()
		if plan.Duration > 0 && p.stopped.Sub(p.began) > length {
			p.stopped = p.began.Add(length)
		}
		endUsage()
		for next == stop && s.deadline.IsZero() && !p.collapsed && clock.Sleep(done, every) {
			p.collapsed = s.hasCollapsed(log.Turns(), log.open.Load())
		}
		if p.collapsed || next == hangUp {
			closeTurns()
		}
	})
	s.Load.PlayPlan(loading, e, plan)
	close(done)
	watching.Wait()
	p.services = endServices()
	p.healthSilent = silent.Load()

	p.run = result.Of(command, s.whole.Target, e.Finish(ctx))
	s.account(p.run)
	p.run.Settings.Thresholds = append(goals, p.run.Settings.Thresholds...)
	verdict.Decide(p.run)
	s.endIfUnusable(p.run)
	p.turns = log.Turns()
	if period != nil {
		if totals, err := period.Totals(ctx); err == nil {
			p.model = &totals
		}
	}
	return p
}

func (s *search) account(run *result.Run) {
	s.arrivals += run.Iterations.Started + run.Turns.Warmup
	s.whole.Add(&run.Facts)
	if len(s.whole.Settings.Thresholds) == 0 {
		s.whole.Settings = run.Settings
	}
}

// endIfUnusable ends the search after a load that shows that no other can prove anything.
func (s *search) endIfUnusable(run *result.Run) {
	if s.Engine.Proof.Stopped() && len(s.endings) == 0 {
		s.end(record.Check{ID: "steps", Detail: "no more turns could be sent"})
	}
	expired := run.Named(verdict.CheckCredentials)
	if expired.ID != "" && expired.Status == record.Unknown && !s.Engine.Budget.CutShort() {
		s.end(expired)
	}
}

// answersAreMarked reports whether the fake model writes the answers, so that each can be checked exactly.
func (s *search) answersAreMarked() bool { return s.Engine.Model != nil && !s.Engine.Model.Upstream() }

// startPeriod is nil without a model. If the model cannot be read, the engine says so.
func (s *search) startPeriod(ctx context.Context) *link.Period {
	if s.Engine.Model == nil {
		return nil
	}
	period, err := s.Engine.Model.StartPeriod(ctx)
	if err != nil {
		return nil
	}
	return period
}

func (s *search) startUsage(into *played) (end func()) {
	if s.Process == nil {
		return func() {}
	}
	before := s.Process.Usage()
	return func() {
		now := s.Process.Usage()
		_, into.cores = now.CoresSince(before)
		into.memory = now.Memory
	}
}

// describe is the row of some turns in the table of steps.
func (s *search) describe(
	kind result.StepKind, rate float64, p *played, from, to time.Time, turns record.Turns,
) result.Step {
	waits := turns.Times((*record.Turn).Wait)
	return result.Step{
		Kind: kind, Rate: rate, Started: from.UTC(), Duration: contract.Took(to.Sub(from)),
		Turns:   int64(len(turns)),
		Good:    int64(len(turns) - turns.Count((*record.Turn).Bad)),
		WaitP50: contract.Span(stats.Percentile(waits, 50)).Millis(),
		WaitP95: contract.Span(stats.Percentile(waits, 95)).Millis(),
		Wait:    s.waitParts(turns, p.services),
		Failed:  int64(turns.Count(func(t *record.Turn) bool { return t.Outcome == contract.Failed })),
		Sent:    round(float64(len(turns)) / max(to.Sub(from), time.Millisecond).Seconds()),
	}
}
