package injection

import (
	"context"
	"slices"

	"fptload/internal/job/resilience/checklist"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
)

// survivalChecks asks, after the faults, whether the agent still has its state.
type survivalChecks func(context.Context, []*injected) []record.Check

// prepareSurvivalChecks sends the turns whose context and runs e expects to survive the faults.
func (s *services) prepareSurvivalChecks(ctx context.Context, e experiment.Experiment) (survivalChecks, error) {
	wanted := e.Expect.Survives
	if !slices.Contains(wanted, experiment.Context) && !slices.Contains(wanted, experiment.FinishedRuns) {
		return func(context.Context, []*injected) []record.Check { return nil }, nil
	}

	fresh := s.direct
	fresh.NoReuse = true
	config := s.stage.Config
	var err error
	config.Client, err = client.New(fresh)
	if err != nil {
		return nil, err
	}
	asking := engine.New(config)
	s.stage.Agent.OnClose(func() { asking.Close(ctx) })

	ask := checklist.Remember(ctx, asking)
	return func(ctx context.Context, faults []*injected) (checks []record.Check) {
		if len(faults) == 0 {
			return nil
		}
		for _, c := range ask(ctx) {
			if !slices.Contains(wanted, c.ID) {
				continue
			}
			c.ID = "survives: " + c.ID
			checks = append(checks, c)
		}
		return checks
	}, nil
}
