package runner

import (
	"context"

	"fptload/fakes/agent"
	"fptload/internal/check"
	"fptload/internal/result"
)

// ChecklistName names the part of a nightly run that is `fptload check`.
const ChecklistName = "check"

// Checklist goes through opts.Checklist on the agent of the set-up. Its error is a failure of our own.
func Checklist(ctx context.Context, opts Options) (*result.Run, error) {
	return withServices(ctx, ChecklistName, opts.forModel(), func(s *services) (*result.Run, error) {
		if err := s.startAgent(ctx, agent.Config{Seed: opts.Seed, Speed: opts.Speed}); err != nil {
			return nil, err
		}
		checklist := *opts.Checklist
		checklist.Engine = s.engineConfig()
		return check.PrepareOn(s.target, checklist).Run(ctx)
	})
}

// ChecklistTurns is the most turns that Checklist sends.
func ChecklistTurns(opts Options) int {
	return check.Turns(opts.Agent, opts.HasModel(), *opts.Checklist)
}
