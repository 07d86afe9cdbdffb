package runner

import (
	"context"

	"fptload/fakes/agent"
	"fptload/internal/job/workload"
	"fptload/internal/result"
	"fptload/internal/traffic/engine"
)

// SoakName names the part of a nightly run that has load and no fault.
const SoakName = "soak"

// Soak plays plan on the agent of the set-up, at its own speed. Its error is a failure of our own.
func Soak(ctx context.Context, plan engine.Plan, config engine.Config, opts Options) (*result.Run, error) {
	config.Command = "run"
	return withServices(ctx, SoakName, opts, func(s *services) (*result.Run, error) {
		if err := s.startAgent(ctx, agent.Config{Seed: opts.Seed}); err != nil {
			return nil, err
		}
		soakConfig := workload.Config{Workload: workload.Workload{Plan: plan}, Engine: config}
		soak, err := workload.PrepareOn(s.target, soakConfig)
		if err != nil {
			return nil, err
		}
		defer soak.Close()
		return soak.Run(ctx)
	})
}
