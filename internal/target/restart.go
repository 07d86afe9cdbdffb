package target

import (
	"context"
	"slices"
	"time"

	"fptload/internal/target/process"
	"fptload/internal/target/stack"
)

// stopGrace is how long a command may take to end by itself in a redeploy. Kubernetes allows the same.
const stopGrace = 30 * time.Second

// processGrace has the faults that can hit a command, each with the time that it allows before SIGKILL.
var processGrace = map[string]time.Duration{"kill": 0, "stop": stopGrace, "redeploy": stopGrace, "restart": stopGrace}

// FitsProcess reports whether a fault only stops and starts the agent, and so needs no container.
func FitsProcess(f stack.HostFault) bool {
	_, known := processGrace[f.Name]
	return known && slices.Equal(f.Hosts, []string{stack.Agent})
}

// Inject applies f to the containers, or else to the agent's command, which the healing starts again.
func (t *Target) Inject(ctx context.Context, f stack.HostFault) (heal func(context.Context) error, _ error) {
	if t.Containers != nil {
		return t.Containers.Inject(ctx, f)
	}

	if err := t.Process.stop(process.Command, processGrace[f.Name]); err != nil {
		return nil, err
	}
	if f.Instant() {
		return func(context.Context) error { return nil }, t.Process.Start(ctx)
	}
	return t.Process.Start, nil
}

// Died reports whether the agent's command has ended without our asking, and how.
func (t *Target) Died() (how string, dead bool) {
	if t.Process == nil {
		return "", false
	}
	return t.Process.died()
}

// CanRestart reports whether the agent is a command or a container.
func (t *Target) CanRestart() bool { return t.Process != nil || t.Containers != nil }

// Restart kills the agent, and starts it again.
func (t *Target) Restart(ctx context.Context) error {
	start, err := t.Inject(ctx, stack.HostFault{Name: "kill", Hosts: []string{stack.Agent}})
	if err != nil {
		return err
	}
	return start(ctx)
}
