package script

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/engine"
	"fptload/internal/input/js"
	"fptload/internal/load"
	"fptload/internal/plain"
	"fptload/internal/result"
)

// playing is a scenario in progress.
type playing struct {
	Scenario
	started atomic.Int64
}

// Play runs scenarios side by side, to their end. What goes wrong in the script is put among e's checks.
func (s *Session) Play(ctx context.Context, e *engine.Engine, scenarios ...Scenario) {
	var loads []load.Scenario
	before := 0 // users of the scenarios so far, so that __VU is the same however the run is sharded
	for _, scenario := range scenarios {
		p, first, tags := &playing{Scenario: scenario}, before, withTag(s.script.tags, "scenario", scenario.Name)
		maps.Copy(tags, scenario.tags)
		before += scenario.users()
		e.Add(droppedIterations, 0, tags) // none dropped is a measurement too
		loads = append(loads, load.Scenario{
			Name: p.Name, Executor: p.Executor, StartTime: p.StartTime, GracefulStop: p.GracefulStop,
			OnDropped: func(planned time.Time, n int64) {
				if !e.WarmingUp(planned) {
					e.Add(droppedIterations, float64(n), tags)
				}
			},
			NewUser: func(id int) (load.User, error) {
				u := newUser(s.script, s, first+id)
				u.localID, u.env.layers = s.made.Add(1), append(u.env.layers, p.env)
				if err := u.init(ctx); err != nil {
					return nil, err
				}
				u.engine, u.scenario, u.tags = e, p, tags
				return u, nil
			},
		})
	}
	cutBefore := s.cut.Load()
	s.giveUp(e, "init", e.Run(ctx, loads...))
	e.With(func(r *result.Run) {
		s.checks.report(r)
		if cut := s.cut.Load() - cutBefore; cut > 0 && ctx.Err() == nil && r.Stop == nil {
			r.Warn(fmt.Sprintf("iterations cut short by the end of the run: %d", cut))
		}
	})
}

// Iterate implements load.User.
func (u *user) Iterate(ctx context.Context, it load.Iteration) {
	if u.stuck { // its runtime is still in use
		<-it.Stopping
		return
	}
	s, began, tags := u.session, time.Now(), u.tags
	u.iteration, u.late, u.local = it, max(began.Sub(it.Planned), 0), u.scenario.started.Add(1)-1
	s.active.Add(1)
	defer s.active.Add(-1)
	_, err := u.invoke(u.scenario.exec, false, func(f func()) error { return u.call(ctx, f) }, func() goja.Value {
		if u.data == nil {
			u.data, _ = js.Parse(u.rt, s.data)
		}
		return u.data
	})
	if known, ok := errors.AsType[*fault](err); ok {
		s.threw(u.engine, known)
	}
	if !u.stuck {
		u.done++
	}
	if err != nil && (ctx.Err() != nil || errors.Is(err, errOver)) {
		s.cut.Add(1)
		return
	}
	if s.completed.Add(1); !u.engine.WarmingUp(it.Planned) {
		u.measure(iterationsMetric, 1, tags)
		u.measure(iterationDuration, millisSince(began), tags)
	}
}

// threw counts an exception, and shows it if it is the first from its line: messages often differ by an id.
func (s *Session) threw(e *engine.Engine, f *fault) {
	const mostShown = 20
	s.mu.Lock()
	message, seen := s.thrown[f.at.String()]
	if !seen {
		message = f.brief()
		s.thrown[f.at.String()] = message
	}
	show := !seen && len(s.thrown) <= mostShown
	s.mu.Unlock()
	if e.Threw(message); show {
		s.script.print("error   " + plain.Text(f.Error()))
	}
}
