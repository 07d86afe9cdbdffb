package runner

import (
	"context"

	"fptload/fakes/agent"
	"fptload/internal/client"
	"fptload/internal/engine"
	"fptload/internal/result"
)

// SoakName names the part of a night that has load and no fault.
const SoakName = "soak"

// Soak plays plan on the agent of the set-up, at its own speed. Its error is a failure of our own.
func Soak(ctx context.Context, plan engine.Plan, config engine.Config, opts Options) (*result.Run, error) {
	return onStage(ctx, SoakName, opts, func(s *stage) (_ *result.Run, err error) {
		if err := s.startAgent(ctx, agent.Config{Seed: opts.Seed}); err != nil {
			return nil, err
		}
		if config.Client, err = client.New(s.direct); err != nil {
			return nil, err
		}
		defer config.Client.Close()
		config.Command = "run"
		return engine.New(config).RunPlan(ctx, plan), nil
	})
}
