package capacity

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fptload/internal/load"
	"fptload/internal/result"
	"fptload/internal/target/link"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/contract"
)

// played is one load, from its first arrival to the end of its last turn.
type played struct {
	run *result.Run
	// turns holds those of the warm-up too.
	turns samples
	// Arrivals came from began to stopped.
	began, stopped time.Time
	// collapsed says that we hung up on the last turns, since the agent did far less than it had done before.
	collapsed bool
	// model is what the fake model saw, if there is one.
	model *link.Totals
	// cores is how busy the agent's busiest process was during the arrivals, and memory is that of all, in bytes.
	cores  float64
	memory uint64
}

// A watcher sees a load as it goes on, and reports whether it has shown enough.
type watcher func(soFar samples, began time.Time) (enough bool)

// turnLog is the engine.Observer that collects the samples of a load.
type turnLog struct {
	marked bool
	open   atomic.Int64
	mu     sync.Mutex
	turns  samples
}

func (l *turnLog) TurnStarted() { l.open.Add(1) }
func (*turnLog) Dropped(int64)  {}

func (l *turnLog) TurnEnded(t *result.Turn) {
	l.open.Add(-1)
	if !t.Verdict.Counts() {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.turns = append(l.turns, sampleOf(t, l.marked))
}

func (l *turnLog) soFar() samples {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.turns)
}

// mostLooks bounds how often a watcher goes through the turns of a long load.
const mostLooks = 60

// play runs a load on an engine of its own. Its turns get all the time that the contract allows,
// unless the agent collapses. Either way it has no turn of ours afterwards.
func (s *search) play(ctx context.Context, plan engine.Plan, warmup time.Duration, watch watcher) *played {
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
	loading, hangUp := context.WithCancel(ctx)
	defer hangUp()
	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		length := warmup + plan.Duration
		every := max(min(s.unit()/2, length/8), length/mostLooks, shortestUnit/4)
		stoppedEarly := false
		for load.Sleep(done, every) && (plan.Duration == 0 || time.Since(p.began) < length) {
			if watch != nil && watch(log.soFar(), p.began) {
				e.Stop()
				stoppedEarly = true
				break
			}
		}
		p.stopped = time.Now()
		if plan.Duration > 0 && p.stopped.Sub(p.began) > length {
			p.stopped = p.began.Add(length)
		}
		endUsage()
		for stoppedEarly && !p.collapsed && load.Sleep(done, every) {
			p.collapsed = s.hasCollapsed(log.soFar(), log.open.Load())
		}
		if p.collapsed {
			hangUp()
		}
	})
	s.Load.PlayPlan(loading, e, plan)
	close(done)
	watching.Wait()

	p.run = e.Finish(ctx)
	p.turns = log.soFar()
	if period != nil {
		if totals, err := period.Totals(ctx); err == nil {
			p.model = &totals
		}
	}
	s.account(p.run)
	return p
}

func (s *search) account(run *result.Run) {
	s.arrivals += run.Iterations.Started + run.Turns.Warmup
	s.whole.Add(run)
	if len(s.whole.Settings.Thresholds) == 0 {
		s.whole.Settings = run.Settings
	}
	if s.Engine.Proof.Stopped() && len(s.endings) == 0 {
		s.end(result.Check{ID: "steps", Detail: "no more turns could be sent"})
	}
	at := slices.IndexFunc(run.Checks, func(c result.Check) bool { return c.ID == result.CheckCredentials })
	if at >= 0 && run.Checks[at].Status == result.Unknown && !s.Engine.Budget.CutShort() {
		s.end(run.Checks[at])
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
func describe(kind result.StepKind, rate float64, from, to time.Time, turns samples) result.Step {
	waits := turns.times(waitOf)
	return result.Step{
		Kind: kind, Rate: rate, Started: from.UTC(), Duration: contract.Took(to.Sub(from)),
		Turns:   int64(len(turns)),
		Good:    int64(len(turns) - turns.count(sample.bad)),
		WaitP50: contract.Span(percentile(waits, 50)).Millis(),
		WaitP95: contract.Span(percentile(waits, 95)).Millis(),
		Wait:    turns.waitParts(),
	}
}
