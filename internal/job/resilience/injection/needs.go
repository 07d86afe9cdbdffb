package injection

import (
	"cmp"
	"runtime"
	"slices"

	"fptload/internal/job/resilience/experiment"
	"fptload/internal/target"
	"fptload/internal/wire/contract"
)

// missing says why e cannot run in this set-up, and what to change. It is empty if e can run.
func (o Options) missing(e experiment.Experiment) string {
	if e.Model != nil {
		return cmp.Or(o.needsFake(e), o.needsModel(), o.needsBehind(e))
	}
	return cmp.Or(o.needsConsole(e), o.needsFake(e), o.needsHosts(e), o.needsProxy(e))
}

func (o Options) needsFake(e experiment.Experiment) string {
	if o.Fake() || !e.NeedsFake() {
		return ""
	}
	flags := map[target.Kind]string{target.URL: "--url", target.Cmd: "--agent-cmd", target.Image: "--agent-image"}
	return "it needs the fake agent's behaviors; run it without " + flags[o.Agent.Kind()]
}

func (o Options) needsModel() string {
	switch {
	case o.HasModel():
		return ""
	case o.Agent.Kind() == target.Image:
		return "it needs a fake model behind the agent; add --fake-model"
	}
	return "it needs a fake model behind the agent; give --agent-cmd in place of --url, or add --model"
}

func (o Options) needsBehind(e experiment.Experiment) string {
	switch test := e.Model.Test; {
	case e.Model.OnDependencies && !o.Fake() && len(o.Agent.Dependencies) == 0:
		return "name the services of an agent that we start, with --dependency"
	case test == experiment.Leak && o.Agent.Kind() != target.Cmd:
		return "it measures the agent's processes; give --agent-cmd"
	case (test == experiment.Leak || test == experiment.LongThread) && o.Agent.Model.Config.Upstream != "":
		return "it sends hundreds of turns; run it with no --model-upstream"
	}
	return ""
}

func (o Options) needsHosts(e experiment.Experiment) string {
	needsContainer := func(f experiment.Fault) bool { return f.OnHosts() && !target.FitsProcess(f.Host) }
	fitsProcess := !slices.ContainsFunc(e.Faults, needsContainer) && (e.Console == nil || !e.Console.Nginx)

	switch kind := o.Agent.Kind(); {
	case !e.NeedsContainers():
	case kind == target.URL && fitsProcess:
		return "it must stop and start the agent; give --agent-cmd or --agent-image in place of --url"
	case kind == target.URL:
		return "it needs the agent in a container; give --agent-image in place of --url"
	case kind == target.Cmd && !fitsProcess:
		return "it needs the agent in a container; give --agent-image in place of --agent-cmd"
	case kind == target.Cmd && runtime.GOOS == "windows" && slices.ContainsFunc(e.Faults, asksToEnd):
		return "Windows has no SIGTERM; give --agent-image in place of --agent-cmd"
	case kind != target.Cmd && !o.Agent.Containers:
		return "it needs real hosts; run it with --containers"
	}
	return ""
}

func (o Options) needsProxy(e experiment.Experiment) string {
	unsupported := func(f experiment.Fault) bool { return !f.OnHosts() && !f.Spec.Supported() }
	switch {
	case o.Agent.Client.HTTP2:
		return "the fault proxy speaks HTTP/1.1; run it without --http2"
	case o.Agent.Client.StrictEgress:
		return "the fault proxy is on loopback, which the Console refuses; run it without --strict-egress"
	case slices.ContainsFunc(e.Faults, unsupported):
		return "a connection that never completes can be made only on Linux"
	}
	return ""
}

// needsConsole says why e cannot run on the user's console, or is empty.
func (o Options) needsConsole(e experiment.Experiment) string {
	if e.Console == nil {
		return ""
	}
	running := len(o.Console.URLs) > 0
	beforeAgent := func(f experiment.Fault) bool { return !f.Browser }
	switch {
	case o.UserConsole() != "" && e.Console.Literal:
		return "it shows a setting of the fake console, and tests nothing of yours"
	case running && e.NeedsContainers():
		return "it must start and stop the console's hosts; give --console-image in place of --console"
	case running && e.Limits != contract.Limits{}:
		return "it must set the console's time limits; give --console-image in place of --console, " +
			"or test the limits that it has with `fptload verify`"
	case o.Console.hidesAgent() && (e.NeedsFake() || slices.ContainsFunc(e.Faults, beforeAgent)):
		return "it must stand between the console and its agent; " +
			"point the console at a free address, and name that with --console-calls"
	case o.Console.Adapter != nil && !e.Console.Actions.Playable(o.Console.Adapter):
		return "its actions need an operation that " + o.Console.Adapter.Name + " leaves out"
	}
	return ""
}
