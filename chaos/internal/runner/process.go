package runner

import (
	"context"
	"slices"
	"time"

	"fptload/internal/job/resilience/experiment"
	"fptload/internal/target/stack"
)

// processGrace is how long each host fault lets the agent's command end by itself, as in containers.
var processGrace = map[string]time.Duration{
	"kill": 0, "stop": 30 * time.Second, "redeploy": 30 * time.Second, "restart": 30 * time.Second,
}

// fitsProcess reports whether e needs no real host but the agent, and only stops and starts that.
func fitsProcess(e experiment.Experiment) bool {
	for _, f := range e.Faults {
		_, known := processGrace[f.Host.Name]
		if f.OnHosts() && (!known || !slices.Equal(f.Host.Hosts, []string{stack.Agent})) {
			return false
		}
	}
	return e.Console == nil || !e.Console.Nginx
}

// injectIntoHosts applies f to the containers, or else to the agent's command, which the healing starts again.
func (s *services) injectIntoHosts(ctx context.Context, f stack.HostFault) (heal func(context.Context) error, _ error) {
	if s.containers != nil {
		return s.containers.Inject(ctx, f)
	}
	agent := s.target.Process
	if err := agent.Stop(processGrace[f.Name]); err != nil {
		return nil, err
	}
	if f.Instant() {
		return func(context.Context) error { return nil }, agent.Start(ctx)
	}
	return agent.Start, nil
}
