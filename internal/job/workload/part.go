package workload

import (
	"context"

	"fptload/internal/job"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
)

// This file lets a workload be one part of a longer job, which starts the agent itself.

// Check refuses a workload that makes no sense, before any agent has started.
func (w *Workload) Check(withModel bool) error {
	if err := w.complete(0); err != nil {
		return err
	}
	if _, _, err := w.describe(new(engine.Config)); err != nil {
		return err
	}
	return w.checkGoals(withModel)
}

// PlayOn plays the workload on an agent that is running.
func (w *Workload) PlayOn(ctx context.Context, agent *job.Agent, config engine.Config) (*record.Facts, error) {
	config.RequestsSuffice = true
	s, err := w.Start(agent, &config)
	if err != nil {
		return nil, err
	}
	if s.script != nil {
		defer s.script.Close()
	}
	text, _, _ := w.describe(&config) // Check has made the same call without error
	return s.PlayAll(ctx, s.NewEngine(config), text), nil
}
