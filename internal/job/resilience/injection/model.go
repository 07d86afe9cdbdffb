package injection

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/target/link"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// modelRun is an experiment behind the agent. It sends turns straight to the agent, one step at a time.
type modelRun struct {
	experiment.Experiment
	agent  *client.Client
	model  *link.Model
	engine *engine.Engine
	period *link.Period
	judge  judge.Model
	checks []record.Check
	marks  []record.Mark

	mu sync.Mutex
	// failure is the first time that the model's control routes let us down. Nothing is proven after it.
	failure error
}

// onModel runs an experiment on the agent's model.
func onModel(ctx context.Context, e experiment.Experiment, s *services) (_ []record.Check, err error) {
	config := s.stage.Config
	e.Model.Fallback = config.Fallback
	m := &modelRun{Experiment: e, agent: config.Client, model: config.Model, engine: s.stage.Engine()}
	m.judge = judge.Model{Model: e.Model, Upstream: m.model.Upstream()}
	m.period, err = m.model.StartPeriod(ctx)
	if err != nil {
		return nil, err
	}

	m.play(ctx)
	s.stage.CloseEngine(ctx)
	run := s.stage.Run
	if m.failure != nil && !run.Interrupted {
		return nil, m.failure
	}
	run.Settings.Plan = fmt.Sprintf("%d users at a time", e.Load.VUs)
	run.Marks = m.marks
	run.Turns.Cut = 0 // we stopped those turns on purpose
	return m.checks, nil
}

func (m *modelRun) play(ctx context.Context) {
	// The first turn goes alone: an agent that has just started may be slow, and a wrong one costs one turn.
	for _, n := range []int{1, experiment.BaselineTurns - 1} {
		m.judge.Baseline = append(m.judge.Baseline, m.together(ctx, n, client.Options{})...)
		m.readCalls(ctx)
		m.checks = []record.Check{m.judge.CheckBaseline()}
		if m.checks[0].Status != record.Pass {
			return
		}
	}
	switch m.Model.Test {
	case experiment.Stop:
		m.stop(ctx)
	case experiment.RepeatRun:
		m.repeatRun(ctx)
	case experiment.Isolation:
		m.isolation(ctx)
	default:
		m.faults(ctx)
	}
}

// faults injects each fault for one round of turns, and then waits for the agent to recover.
func (m *modelRun) faults(ctx context.Context) {
	for _, f := range m.Model.Faults {
		id, heal := m.inject(ctx, f.String())
		turns := m.together(ctx, m.Load.VUs, client.Options{})
		heal()
		m.readCalls(ctx)
		m.checks = append(m.checks, m.judge.Fault(f, id, turns)...)
		if !m.recover(ctx, f.String()) {
			return
		}
	}
}

// shortestRecovery is the least time that a speed-up leaves an agent to recover in.
const shortestRecovery = 5 * time.Second

// recover sends turns until one is answered, and reports whether one was. An agent may need
// a while, for example because it has a circuit breaker of its own.
func (m *modelRun) recover(ctx context.Context, after string) bool {
	healed := time.Now()
	allowed := max(m.Expect.Recovery, shortestRecovery)
	var tries record.Turns
	for i := range experiment.RecoveryTries {
		due := healed.Add(allowed * time.Duration(i) / (experiment.RecoveryTries - 1))
		if !clock.Sleep(ctx.Done(), time.Until(due)) {
			break
		}
		tries = append(tries, m.together(ctx, 1, client.Options{})...)
		m.readCalls(ctx)
		if len(tries) == 0 {
			break
		}
		last := tries[len(tries)-1]
		if m.judge.Answered(last) || last.Time.Sub(healed) >= allowed {
			break
		}
	}
	check := m.judge.Recovery(after, healed, tries)
	m.checks = append(m.checks, check)
	return check.Status == record.Pass
}

// repeatRun sends each of several finished turns again.
func (m *modelRun) repeatRun(ctx context.Context) {
	repeats := parallel(m.Load.VUs, func() []judge.Repeat {
		request := m.newUser()
		first, sent := m.send(ctx, request, client.Options{})
		if !sent || first.Bad() || !first.Asked() {
			return nil
		}
		// Let the agent store the run, and end any work that follows it.
		m.note(m.model.Settle(ctx, time.Second, 30*time.Second, first.Model))
		again, sent := m.send(ctx, request, client.Options{})
		if !sent {
			return nil
		}
		// An agent may give the old answer, and run the turn again all the same.
		m.note(m.model.Settle(ctx, time.Second/2, time.Second, again.Model))
		return []judge.Repeat{{First: first, Again: again}}
	})
	m.checks = append(m.checks, judge.RepeatRun(repeats))
}

// isolation has many users chat at once. The model answers slowly enough for their answers to overlap.
func (m *modelRun) isolation(ctx context.Context) {
	// Well under the first-frame limit, which an agent that waits for its model must still meet.
	_, heal := m.inject(ctx, fmt.Sprint(experiment.Drip, "=", min(m.Limits.TTFB/3, 2*time.Second)))
	turns := parallel(m.Load.VUs, func() (thread record.Turns) {
		request := m.newUser()
		for range experiment.IsolationTurns {
			turn, sent := m.send(ctx, request, client.Options{})
			if !sent {
				break
			}
			thread = append(thread, turn)
			request.RunID = m.agent.NewRequest(request.ThreadID, "").RunID
		}
		return thread
	})
	heal()
	m.readCalls(ctx)
	m.checks = append(m.checks, m.judge.Isolation(turns)...)
}

// newUser is the first request of a new user. Each has a userId of their own, because an agent
// may rightly share memory between the threads of one user.
func (m *modelRun) newUser() contract.Request {
	request := m.agent.NewRequest(client.NewThreadID(), m.Load.Input)
	if request.UserID == client.DefaultUserID {
		request.UserID = client.NewThreadID()
	}
	return request
}

// send plays one turn. It reports false if the turn was not sent, or its calls are not known.
func (m *modelRun) send(ctx context.Context, request contract.Request, options client.Options) (*record.Turn, bool) {
	ended, err := m.engine.Play(ctx, &engine.Turn{Request: request, Options: options})
	if err != nil {
		return nil, false
	}
	if ended.Model == nil {
		m.note(errors.New("the calls of a turn could not be read from the fake model at " + m.model.URL()))
		return nil, false
	}
	return &record.Turn{Verdict: new(m.agent.Masked(*ended.Verdict)), Model: ended.Model}, true
}

// together sends the first turns of n new users at once, and waits for their end.
func (m *modelRun) together(ctx context.Context, n int, options client.Options) record.Turns {
	return parallel(n, func() record.Turns {
		turn, sent := m.send(ctx, m.newUser(), options)
		if !sent {
			return nil
		}
		return record.Turns{turn}
	})
}

// parallel calls user n times at once, and joins the results.
func parallel[List ~[]T, T any](n int, user func() List) List {
	results := make([]List, n)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i] = user() })
	}
	group.Wait()
	return slices.Concat(results...)
}

// inject starts a fault on the model, until heal is called.
func (m *modelRun) inject(ctx context.Context, spec string) (id int, heal func()) {
	from := time.Now()
	id, err := m.model.Inject(ctx, spec)
	m.note(err)
	return id, func() {
		m.note(m.model.Heal(ctx, id))
		m.marks = append(m.marks, record.Mark{Label: spec, From: from.UTC(), To: time.Now().UTC()})
	}
}

// readCalls gives the judge every call so far.
func (m *modelRun) readCalls(ctx context.Context) {
	var err error
	m.judge.All, err = m.period.Calls(ctx)
	m.note(err)
}

// note keeps err if it is the first.
func (m *modelRun) note(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failure == nil {
		m.failure = err
	}
}
