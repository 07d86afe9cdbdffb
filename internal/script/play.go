package script

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/clock"
	"fptload/internal/base/input/js"
	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/executor"
)

// runningScenario is a scenario in progress.
type runningScenario struct {
	Scenario
	started atomic.Int64
}

// Play runs scenarios side by side, to their end. Errors in the script become checks of e's run.
func (s *Session) Play(ctx context.Context, e *engine.Engine, scenarios ...Scenario) {
	var loads []executor.Scenario
	// usersBefore counts the users of earlier scenarios, so that __VU is the same however the run is sharded.
	usersBefore := 0
	for _, scenario := range scenarios {
		p := &runningScenario{Scenario: scenario}
		first := usersBefore
		tags := withTag(s.script.tags, "scenario", scenario.Name)
		maps.Copy(tags, scenario.tags)
		usersBefore += scenario.users()
		e.Add(droppedIterations, 0, tags) // so that a threshold has a sample when none is dropped
		loads = append(loads, executor.Scenario{
			Name:         p.Name,
			Executor:     p.Executor,
			StartTime:    p.StartTime,
			GracefulStop: p.GracefulStop,
			OnDropped: func(planned time.Time, n int64) {
				if !e.WarmingUp(planned) {
					e.Add(droppedIterations, float64(n), tags)
				}
			},
			NewUser: func(id int) (executor.User, error) {
				u := newUser(s.script, s, first+id)
				u.localID = s.made.Add(1)
				u.env.layers = append(u.env.layers, p.env)
				if err := u.init(ctx); err != nil {
					return nil, err
				}
				u.engine = e
				u.scenario = p
				u.tags = tags
				return u, nil
			},
		})
	}
	cutBefore := s.cut.Load()
	madeBefore := s.made.Load()
	err := e.Run(ctx, loads...)
	s.abortOnError(e, "init", err)
	if !hasMetric(s.script.metrics, madeUsers) {
		e.Add(madeUsers, float64(s.made.Load()-madeBefore), s.script.tags)
	}
	e.With(func(r *record.Facts) {
		s.checks.report(r)
		if cut := s.cut.Load() - cutBefore; cut > 0 && ctx.Err() == nil && r.Stop == nil {
			r.Warn(fmt.Sprintf("iterations cut short by the end of the run: %d", cut))
		}
	})
}

// Iterate implements load.User.
func (u *user) Iterate(ctx context.Context, it executor.Iteration) {
	if u.stuck { // its runtime is still in use
		<-it.Stopping
		return
	}
	s := u.session
	began := time.Now()
	tags := u.tags
	u.iteration = it
	u.late = max(began.Sub(it.Planned), 0)
	u.local = u.scenario.started.Add(1) - 1
	u.hadTurn = false
	if !u.script.web.keepCookies {
		u.jar = nil
	}
	u.measureOptional(activeUsers, float64(s.active.Add(1)), u.script.tags)
	defer s.active.Add(-1)
	run := func(f func()) error { return u.call(ctx, f) }
	_, err := u.invoke(u.scenario.exec, false, run, u.setupData)
	if known, ok := errors.AsType[*scriptError](err); ok {
		s.threw(u.engine, known)
	}
	if !u.stuck {
		u.done++
		u.closeConnections()
	}
	if err != nil && (ctx.Err() != nil || errors.Is(err, errOver)) {
		s.cut.Add(1)
		return
	}
	s.completed.Add(1)
	if !u.engine.WarmingUp(it.Planned) {
		u.measure(iterationsMetric, 1, tags)
		u.measure(iterationDuration, millisSince(began), tags)
	}
	if rest := u.script.minIteration - time.Since(began); rest > 0 {
		clock.Sleep(it.Stopping, rest)
	}
}

// closeConnections closes the connections that only this user has.
func (u *user) closeConnections() {
	if u.web != nil {
		u.web.CloseIdleConnections()
	}
}

// setupData is this user's own copy of the result of setup.
func (u *user) setupData() goja.Value {
	if u.data == nil {
		u.data, _ = js.Parse(u.rt, u.session.data)
	}
	return u.data
}

// threw counts an exception, and prints it if it is the first from its line. Exceptions are
// grouped by line because their messages often differ only by an id.
func (s *Session) threw(e *engine.Engine, f *scriptError) {
	const maxShown = 20
	s.mu.Lock()
	message, seen := s.thrown[f.at.String()]
	if !seen {
		message = f.brief()
		s.thrown[f.at.String()] = message
	}
	show := !seen && len(s.thrown) <= maxShown
	s.mu.Unlock()
	e.Threw(message)
	if show {
		s.script.print("error   " + plain.Text(f.Error()))
	}
}
