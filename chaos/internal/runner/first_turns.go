package runner

import (
	"cmp"
	"context"
	"errors"

	"fptload/fakes/agent"
	"fptload/internal/job"
	"fptload/internal/result"
	"fptload/internal/traffic/engine"
)

// FirstTurns starts the user's agent once before any experiment, and proves that its turns are free.
// It returns nil if the experiments may follow. A command that does not start gives an error and no run.
func FirstTurns(ctx context.Context, opts Options) (*result.Run, error) {
	if opts.Fake() || !opts.HasModel() {
		return nil, nil
	}

	var stopped *result.Run
	run, err := withServices(ctx, engine.CheckFirstTurns, opts, func(s *services) (_ *result.Run, err error) {
		if err := s.startAgent(ctx, agent.Config{}); err != nil {
			return nil, err
		}
		config := s.engineConfig()
		// A model that is already running tells only now whether it passes calls on.
		if err := config.Budget.Approve(opts); err != nil {
			return nil, job.BadInput(err)
		}
		stopped, err = engine.FirstTurns{}.Play(ctx, config)
		return cmp.Or(stopped, result.NewRun("", "")), err
	})

	if _, bad := errors.AsType[job.InputError](err); bad || stopped == nil && err == nil {
		return nil, err
	}
	return run, err
}
