// Package target is the agent under test: one at a URL, a command, an image, or the built-in fake,
// perhaps with a fake model behind it.
// A target starts, describes and stops itself, so that no command needs to know which it is.
package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"

	"fptload/fakes/agent"
	"fptload/internal/base/plain"
	"fptload/internal/base/secret"
	"fptload/internal/job"
	"fptload/internal/result"
	"fptload/internal/target/link"
	"fptload/internal/target/stack"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// Kind says where an agent comes from.
type Kind int

// The kinds.
const (
	Fake Kind = iota
	URL
	Image
	Cmd
)

// FakeName stands for the fake agent in a result, which must never be taken for that of a real one.
const FakeName = result.FakePrefix + "agent"

// Spec says which agent to test. With no URL, command or image it is the built-in fake.
type Spec struct {
	// Client is how to reach the agent and judge it. Its URL is empty for an agent that we start.
	Client client.Config
	// Command starts the user's agent on this machine.
	Command Command
	// Image is the user's agent, which runs on a stack in containers.
	Image string
	// Containers says that the fake runs in a container too.
	Containers bool
	Fake       agent.Config
	Model      Model
	// Proof, if set, is shared with other targets of the same agent. Its maker reports it.
	Proof *engine.Proof
	// Warn, if set, hears what goes wrong when the target is closed.
	Warn func(string)
}

// Secrets lists what is secret in the agent's settings, and in the environment that it may share with us.
func (s Spec) Secrets() []string {
	all := slices.Concat(s.Client.Secrets(), secret.InEnvironment(os.Environ()), secret.InText(s.Command.Line))
	for name, value := range s.Command.DotEnv {
		all = append(all, secret.InVariable(name, value)...)
	}
	for name, value := range s.Command.Env {
		all = append(all, secret.InPassed(name, value)...)
	}
	if upstream, err := url.Parse(s.Model.Config.Upstream); err == nil {
		all = append(all, secret.InURL(upstream)...)
	}
	return all
}

// Masker is that of the client. If the client has none, it is a new one that knows the spec's secrets.
func (s Spec) Masker() *secret.Masker {
	if s.Client.Masker != nil {
		return s.Client.Masker
	}
	masker := new(secret.Masker)
	masker.Add(s.Secrets()...)
	return masker
}

// Kind says where the agent comes from.
func (s Spec) Kind() Kind {
	switch {
	case s.Client.URL != "":
		return URL
	case s.Command.Line != "":
		return Cmd
	case s.Image != "":
		return Image
	}
	return Fake
}

// Target names the agent before it has started, with no secret.
func (s Spec) Target() string {
	switch {
	case s.Kind() == URL:
		remote, err := client.New(s.Client)
		if err != nil {
			return "a URL that is not valid"
		}
		return remote.Target()
	case s.Kind() == Cmd:
		return "the command " + plain.Excerpt(s.Masker().Mask(s.Command.Line), 200)
	case s.Kind() == Image:
		return "the image " + s.Image
	case s.Containers:
		return FakeName + ", in containers"
	}
	return FakeName
}

// Loopback reports whether a turn is known to stay on this machine. One that is passed on to a real model
// never is, whatever that model's address: it may be a gateway.
func (s Spec) Loopback() bool {
	if s.Model.Config.Upstream != "" {
		return false
	}
	if s.Kind() != URL {
		return true
	}
	remote, err := client.New(s.Client)
	return err == nil && remote.Loopback()
}

// Target is an agent that is ready for turns. It must be closed.
type Target struct {
	Spec   Spec
	Client *client.Client
	// Model is the fake model behind the agent, or nil.
	Model *link.Model
	// Process is the agent of a Command, or nil.
	Process *Process

	proof    *engine.Proof // nil if turns need none
	launched bool
	closers  []func()
}

// Start starts the fakes on this machine. It sends nothing to the agent, and leaves a command to Launch.
func (s Spec) Start(ctx context.Context) (*Target, error) {
	local := new(stack.Local)
	t, err := s.StartOn(ctx, local)
	if err != nil {
		return nil, errors.Join(err, local.Close(ctx))
	}
	closeFakes := func() { _ = local.Close(ctx) } // the result does not depend on how they end
	t.closers = slices.Insert(t.closers, 0, closeFakes)
	return t, nil
}

// StartOn is Start on a stack, which stops the fakes and containers when it is closed.
func (s Spec) StartOn(ctx context.Context, host stack.Stack) (*Target, error) {
	s.Client.Masker = s.Masker()
	t := &Target{Spec: s}
	if err := t.start(ctx, host); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Target) start(ctx context.Context, host stack.Stack) (err error) {
	if t.Spec.HasModel() {
		if err := t.startModel(ctx, host); err != nil {
			return err
		}
	}
	config := t.Spec.Client
	config.URL, err = t.startAgent(ctx, host)
	if err != nil {
		return err
	}
	t.Client, err = client.New(config)
	if err == nil {
		t.closers = append(t.closers, t.Client.Close)
	}
	return err
}

func (t *Target) startAgent(ctx context.Context, host stack.Stack) (url string, err error) {
	switch t.Spec.Kind() {
	case URL:
		return t.Spec.Client.URL, nil
	case Cmd:
		if job.IsDryRun(ctx) {
			return "http://127.0.0.1", nil // it is never called
		}
		t.Process = t.Spec.newProcess(t.Model.URL())
		t.closers = append(t.closers, t.stopProcess)
		return t.Process.url, nil
	}
	fake := t.Spec.Fake
	if t.Model != nil {
		fake.Model = t.Model.URL()
	}
	return host.StartAgent(ctx, fake)
}

func (t *Target) stopProcess() {
	if err := t.Process.Stop(closeGrace); err != nil && t.Spec.Warn != nil {
		t.Spec.Warn(err.Error())
	}
}

// Launch runs the agent's command, once. Call it after the run folder is made: a file watcher
// would restart the agent when summary.json appears.
func (t *Target) Launch(ctx context.Context) error {
	if t.launched {
		return nil
	}
	t.launched = true

	if t.Process != nil {
		if err := t.Process.Start(ctx); err != nil {
			return err
		}
	}
	if t.proof != nil && t.IsOurs(ctx) {
		t.proof.Waive()
	}
	return nil
}

// Attach points an engine's configuration at the agent and its model.
func (t *Target) Attach(config *engine.Config) {
	config.Client = t.Client
	config.Model = t.Model
	config.Fallback = t.Spec.Model.Fallback
	config.Budget = cmp.Or(config.Budget, budget.New(0))
	if t.passesCallsOn() {
		config.Budget.CountLoopback()
	}
	if t.needsProof() {
		t.proof = cmp.Or(t.proof, t.Spec.Proof, engine.NewProof(config.Budget))
		config.Proof = t.proof
	}
}

// Name is the URL of the user's agent, or "name (address)" for one that we started.
func (t *Target) Name() string {
	if t.Spec.Kind() == URL {
		return t.Client.Target()
	}
	return t.Spec.Target() + " (" + t.Client.Target() + ")"
}

// LogFile is the output of a command's agent in the run folder.
const LogFile = "agent.log"

// Describe names the agent in a run that it alone answered, and adds the log of a command.
func (t *Target) Describe(run *result.Run) {
	run.Target = t.Name()
	if t.Spec.Kind() != URL {
		// We chose its address, so advice that the Console would refuse that address helps nobody.
		delete(run.Turns.Findings, contract.Egress)
		delete(run.Examples, contract.Egress)
	}
	t.describeTools(run)
	if t.Spec.Proof == nil {
		t.proof.Report(run)
	}
	if t.Process == nil {
		return
	}
	if _, described := run.Files[LogFile]; described {
		return
	}
	run.Files[LogFile] = []byte(t.Client.Redact(t.Process.Log()))
	how, dead := t.Process.died()
	if !dead {
		return
	}
	detail := fmt.Sprintf("the agent's command ended during the run (%s); %s", how, t.Process.lastLines(3, " ", plain.Quote))
	if len(run.Checks) == 0 { // the caller has yet to conclude the run
		run.Warn(detail)
		return
	}
	crash := result.Check{ID: "agent-process", Status: result.Fail, Detail: detail, Fix: "read " + LogFile}
	run.Conclude(slices.Insert(run.Checks, 0, crash))
}

// Close closes the connections, and stops what the target started. A second call does nothing.
func (t *Target) Close() {
	for _, stop := range slices.Backward(t.closers) {
		stop()
	}
	t.closers = nil
}
