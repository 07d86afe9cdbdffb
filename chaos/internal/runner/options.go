package runner

import (
	"cmp"
	"context"
	"slices"

	"fptload/fakes/agent"
	"fptload/internal/base/repeat"
	"fptload/internal/check"
	"fptload/internal/console/history"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/target"
	"fptload/internal/target/stack"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// Options are the set-up that experiments run in.
type Options struct {
	// Agent is how to reach the agent and judge it. Without a URL, each experiment gets an agent of its own.
	Agent client.Config
	// Command, if it has a line, starts that agent. Model is the fake model behind the user's agent.
	Command target.Command
	Model   target.Model
	Speed   float64
	Seed    uint64
	// Budget, if set, bounds the turns that all the experiments send straight to the agent.
	Budget *budget.Budget
	// Checklist, if set, is gone through before the experiments.
	Checklist *check.Options
	// Proof holds the turns of all parts back until they are proven free. Repeat words their commands.
	Proof  *engine.Proof
	Repeat repeat.Command
	// Warn is as in target.Spec.
	Warn func(string)
	// StateInMemory accepts an agent that forgets its threads and finished runs when it is restarted.
	StateInMemory bool
	// Console, if set, takes the place of the fake consoles.
	Console Console
	// Bug is planted in the consoles.
	Bug string
	// Observers follow the turns of experiments on an agent, and OnOp the browsers of those on a console.
	Observers []engine.Observer
	OnOp      func(history.Op)

	// Containers runs each experiment on a stack of its own, once Connect has been called.
	Containers bool
	Stack      stack.Options
	docker     *stack.Docker
}

// agentSpec is the agent of the set-up, with fake as its configuration if it is ours.
func (o Options) agentSpec(fake agent.Config) target.Spec {
	spec := target.Spec{
		Client:     o.Agent,
		Command:    o.Command,
		Image:      o.Stack.Images.Agent.Image,
		Containers: o.Containers,
		Fake:       fake,
		Model:      o.Model,
		Proof:      o.Proof,
		Warn:       o.Warn,
	}
	// The model has the speed that was asked for in every part of a run, as the agent's own timers do.
	spec.Model.Config.Speed = o.Speed
	spec.Model.Config.Seed = o.Seed
	return spec
}

func (o Options) kind() target.Kind { return o.agentSpec(agent.Config{}).Kind() }

// forModel is the set-up of a part that needs a model. Our own agent then calls one, in this process.
func (o Options) forModel() Options {
	if o.Fake() {
		o.Model.Start = true
		o.Containers = false
		o.docker = nil
	}
	return o
}

// HasModel reports whether experiments on the model can run.
func (o Options) HasModel() bool { return o.forModel().agentSpec(agent.Config{}).HasModel() }

// Hosts are the containers that e needs in this set-up.
func (o Options) Hosts(e experiment.Experiment) []string {
	if e.Model != nil && o.Fake() {
		return nil
	}
	return e.Hosts()
}

// Fake reports whether the agent is ours.
func (o Options) Fake() bool { return o.kind() == target.Fake }

// Loopback reports whether the agent is on this machine, and so is any console of the user's.
func (o Options) Loopback() bool {
	return o.agentSpec(agent.Config{}).Loopback() && o.Console.loopback()
}

// Target names the agent, with no secret.
func (o Options) Target() string { return o.agentSpec(agent.Config{}).Target() }

// Scale returns e with its times and limits divided by the speed.
func (o Options) Scale(e experiment.Experiment) experiment.Experiment {
	e = e.Faster(o.Speed, cmp.Or(o.Agent.Limits, contract.DefaultLimits()))
	if e.Model != nil {
		e.Model.Fallback = cmp.Or(e.Model.Fallback, o.Model.Fallback) // Faster made a copy
	}
	return e
}

// FakeAgent is the configuration of the fake agent for e. Pass e before Scale.
func (o Options) FakeAgent(e experiment.Experiment) agent.Config {
	config := agent.Config{Speed: e.Speed(o.Speed), Seed: o.Seed, TokenRate: e.TokenRate.Spec}
	for _, b := range e.Behaviors {
		config.Behaviors = append(config.Behaviors, b.Spec)
	}
	return config
}

// SkipReason says why e cannot run in this set-up, and what to change. It is empty if e can run.
func (o Options) SkipReason(e experiment.Experiment) string {
	unsupported := func(f experiment.Fault) bool { return !f.OnHosts() && !f.Spec.Supported() }
	if why := o.consoleSkipReason(e); why != "" {
		return why
	}
	switch {
	case !o.Fake() && e.NeedsFake():
		flags := map[target.Kind]string{target.URL: "--url", target.Cmd: "--agent-cmd", target.Image: "--agent-image"}
		return "it needs the fake agent's behaviors; run it without " + flags[o.kind()]
	case e.Model != nil && !o.HasModel() && o.kind() == target.Image:
		return "it needs a fake model behind the agent; add --fake-model"
	case e.Model != nil && !o.HasModel():
		return "it needs a fake model behind the agent; give --agent-cmd in place of --url, or add --model"
	case e.Model != nil:
		return "" // it needs no proxy and no real host
	case o.kind() == target.URL && e.NeedsContainers() && fitsProcess(e):
		return "it must stop and start the agent; give --agent-cmd or --agent-image in place of --url"
	case o.kind() == target.URL && e.NeedsContainers():
		return "it needs the agent in a container; give --agent-image in place of --url"
	case o.kind() == target.Cmd && !fitsProcess(e):
		return "it needs the agent in a container; give --agent-image in place of --agent-cmd"
	case o.kind() != target.Cmd && !o.Containers && e.NeedsContainers():
		return "it needs real hosts; run it with --containers"
	case o.Agent.HTTP2:
		return "the fault proxy speaks HTTP/1.1; run it without --http2"
	case o.Agent.StrictEgress:
		return "the fault proxy is on loopback, which the Console refuses; run it without --strict-egress"
	case slices.ContainsFunc(e.Faults, unsupported):
		return "a connection that never completes can be made only on Linux"
	}
	return ""
}

// Connect finds Docker and the images of hosts, if the set-up needs them.
func (o *Options) Connect(ctx context.Context, hosts []string) (err error) {
	if !o.Containers || o.kind() == target.URL || len(hosts) == 0 {
		return nil
	}
	o.docker, err = stack.Connect(ctx)
	if err != nil {
		return err
	}
	o.Stack.Images, err = o.docker.Prepare(ctx, o.Stack.Images, hosts)
	return err
}
