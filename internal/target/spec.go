// Package target is the agent under test: one at a URL, a command, an image, or the built-in fake,
// perhaps with a fake model behind it.
// A target starts, describes and stops itself, so that no command needs to know which it is.
package target

import (
	"context"
	"net/url"
	"os"
	"slices"

	"fptload/chaos/dependency"
	"fptload/fakes/agent"
	"fptload/internal/base/plain"
	"fptload/internal/base/secret"
	"fptload/internal/record"
	"fptload/internal/target/stack"
	"fptload/internal/wire/client"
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
const FakeName = record.FakePrefix + "agent"

// Spec says which agent to test. With no URL, command or image it is the built-in fake.
type Spec struct {
	// Client is how to reach the agent and judge it. Its URL is empty for an agent that we start.
	Client client.Config
	// Command starts the user's agent on this machine.
	Command Command
	// Image is the user's agent, which runs on a stack in containers.
	Image string
	// Containers says that the agent and the fakes run in containers, once Connect has been called.
	Containers bool
	Fake       agent.Config
	Model      Model
	// Dependencies each get a proxy. Writes are their routes that change data.
	Dependencies []Dependency
	Writes       []dependency.Write
	// Stack has the images, and the limit for a container's start.
	Stack stack.Options
	// DryRun starts no program or container, and calls no server.
	DryRun bool
	// Warn, if set, hears what goes wrong when the target is closed.
	Warn func(string)

	docker *stack.Docker // set by Connect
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
	for _, d := range s.Dependencies {
		all = append(all, secret.InVariable(d.Name, d.Value)...)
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

// Connect finds Docker and the images of hosts, if the target needs them.
func (s *Spec) Connect(ctx context.Context, hosts []string) (err error) {
	if !s.Containers || s.Kind() == URL || len(hosts) == 0 || s.DryRun || s.docker != nil {
		return nil
	}
	s.docker, err = stack.Connect(ctx)
	if err != nil {
		return err
	}

	agent := &s.Stack.Images.Agent
	agent.Image = s.Image
	agent.Path = s.Command.Path
	agent.Env = s.Command.Env
	s.Stack.ReadyTimeout = s.Command.ReadyTimeout
	s.Stack.Images, err = s.docker.Prepare(ctx, s.Stack.Images, hosts)
	return err
}
