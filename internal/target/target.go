package target

import (
	"context"
	"fmt"
	"slices"

	"fptload/chaos/dependency"
	"fptload/fakes/agent"
	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/target/link"
	"fptload/internal/target/process"
	"fptload/internal/target/stack"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// Target is an agent, with what stands behind it. It must be closed, however far Start got.
type Target struct {
	Spec   Spec
	Client *client.Client
	// Model is the fake model behind the agent, or nil.
	Model *link.Model
	// Process is the agent of a Command, or nil.
	Process *Process
	// Dependencies are the proxies before the services that the user named.
	Dependencies []*dependency.Proxy
	// Stack holds the fakes, and can start more services beside them.
	Stack stack.Stack
	// Containers is Stack again, if that is in containers.
	Containers *stack.Containers

	modelFaults []string // those that a model at a URL already had
	launched    bool
	closers     []func()
}

// New starts nothing yet.
func New(spec Spec) *Target {
	spec.Client.Masker = spec.Masker()
	return &Target{Spec: spec, Stack: new(stack.Local)}
}

// Start starts the fakes and containers. It sends no turn, and leaves a command to Launch.
func (t *Target) Start(ctx context.Context) (err error) {
	if t.Spec.Kind() == Image {
		if err := t.Spec.Connect(ctx, []string{stack.Agent, stack.Model}); err != nil {
			return err
		}
	}
	if t.Spec.Containers && t.Spec.docker != nil {
		t.Spec.Stack.Redact = t.Spec.Client.Masker.Mask
		t.Containers, err = t.Spec.docker.NewStack(ctx, t.Spec.Stack)
		t.Stack = t.Containers
	}
	if err == nil && t.Spec.Kind() == Fake && t.Spec.Fake.Steps {
		err = t.addFakeSteps()
	}
	if err == nil && t.Spec.HasModel() {
		err = t.startModel(ctx)
	}
	if err != nil {
		return err
	}

	config := t.Spec.Client
	config.URL, err = t.startAgent(ctx)
	if err != nil {
		return err
	}
	t.Client, err = client.New(config)
	if err == nil {
		t.OnClose(t.Client.Close)
	}
	return err
}

func (t *Target) startAgent(ctx context.Context) (url string, err error) {
	if t.Spec.Kind() == URL {
		return t.Spec.Client.URL, nil
	}
	env, err := t.startDependencies(ctx)
	if err != nil {
		return "", err
	}
	if t.Spec.Kind() == Cmd {
		t.Process = t.Spec.newProcess(t.Model.URL(), env)
		t.OnClose(t.stopProcess)
		return t.Process.url, nil
	}

	if t.Containers != nil {
		t.Containers.SetAgentEnv(env)
	}
	fake := t.Spec.Fake
	fake.Service = env[FakeService]
	if t.Model != nil {
		fake.Model = t.Model.URL()
	}
	return t.Stack.StartAgent(ctx, fake)
}

// Launch runs the agent's command, once. Call it after the run folder is made: a file watcher
// would restart the agent when summary.json appears.
func (t *Target) Launch(ctx context.Context) error {
	if t.launched || t.Process == nil {
		return nil
	}
	t.launched = true
	return t.Process.Start(ctx)
}

func (t *Target) stopProcess() {
	if err := t.Process.stop(process.Everyone, closeGrace); err != nil && t.Spec.Warn != nil {
		t.Spec.Warn(err.Error())
	}
}

// IsOurs reports whether the agent is our fake, however it was started.
func (t *Target) IsOurs(ctx context.Context) bool {
	return t.Spec.Kind() == Fake || !t.Spec.DryRun && t.Client.Health(ctx).Name == agent.Name
}

// Name is the URL of the user's agent, or "name (address)" for one that we started.
func (t *Target) Name() string {
	if t.Spec.Kind() == URL || t.Client == nil {
		return t.Spec.Target()
	}
	return t.Spec.Target() + " (" + t.Client.Target() + ")"
}

// LogFile is the output of a command's agent in the run folder.
const LogFile = "agent.log"

// CheckProcess is the id of the check that fails an agent whose command has ended.
const CheckProcess = "agent-process"

// Report adds what the target knows to the facts of its turns. It gives a check if the agent has died.
func (t *Target) Report(facts *record.Facts) []record.Check {
	if t.Spec.Kind() != URL {
		// We chose its address, so advice that the Console would refuse that address helps nobody.
		delete(facts.Turns.Findings, contract.Egress)
		delete(facts.Examples, contract.Egress)
	}
	t.reportModel(facts)
	facts.Unnamed = t.Spec.unnamedServices()
	if t.Process == nil {
		return nil
	}

	facts.Files[LogFile] = []byte(t.Process.Log())
	how, dead := t.Process.died()
	if !dead {
		return nil
	}
	check := record.Check{ID: CheckProcess, Fix: "read " + LogFile}
	const format = "the agent's command ended during the run (%s); %s"
	return []record.Check{check.Failed(fmt.Sprintf(format, how, t.Process.lastLines(3, " ", plain.Quote)))}
}

// OnClose has Close call stop, before it stops what started earlier.
func (t *Target) OnClose(stop func()) { t.closers = append(t.closers, stop) }

// Close closes the connections, and stops what the target started.
func (t *Target) Close() error {
	for _, stop := range slices.Backward(t.closers) {
		stop()
	}
	t.closers = nil
	return t.Stack.Close(context.Background())
}
