package runner

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"fptload/internal/console/adapter"
	"fptload/internal/console/browser"
	"fptload/internal/console/history"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/target"
	"fptload/internal/traffic/budget"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// This file runs the experiments on a console on the user's own: at a URL, or in Stack.Images.Console.

// Console says how to reach a console that is not the fake.
type Console struct {
	// URLs are running instances that share their storage.
	URLs []string
	// Calls is the address that those call as their agent. The fault proxy listens on it.
	// If it is empty, they call some agent that we cannot see.
	Calls string
	// Adapter speaks the console's routes. Nil means the built-in one.
	Adapter *adapter.Adapter
}

// hidesAgent reports whether the turns go to an agent that is not the set-up's.
func (c Console) hidesAgent() bool { return len(c.URLs) > 0 && c.Calls == "" }

// hasOwnRoutes reports whether the console may lack the fake's routes, error codes and breaker.
func (c Console) hasOwnRoutes() bool {
	return c.Adapter != nil && c.Adapter.Name != adapter.BuiltinName
}

func (c Console) loopback() bool {
	remote := func(url string) bool { return !target.Spec{Client: client.Config{URL: url}}.Loopback() }
	return !slices.ContainsFunc(c.URLs, remote)
}

// UserConsole names the user's own console. It is empty if the experiments run on the fake.
func (o Options) UserConsole() string {
	return cmp.Or(strings.Join(o.Console.URLs, " "), o.Stack.Images.Console.Image)
}

// consoleSkipReason says why e cannot run on the user's console, or is empty.
func (o Options) consoleSkipReason(e experiment.Experiment) string {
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

// withoutBuiltinRoutes drops the faults that pick a browser's requests by a route of the fake console.
// They would hit nothing on other routes. It returns a warning for each.
func (o Options) withoutBuiltinRoutes(e experiment.Experiment) (_ experiment.Experiment, warnings []string) {
	if !o.Console.hasOwnRoutes() {
		return e, nil
	}
	e.Faults = slices.DeleteFunc(slices.Clone(e.Faults), func(f experiment.Fault) bool {
		drop := f.Browser && slices.Contains(strings.Split(f.Spec.String(), ","), "path=/answer")
		if drop {
			warnings = append(warnings, e.Name+" left out the fault "+f.Spec.String()+
				", whose path is the fake console's; give your own in a copy from `fptload chaos --print`")
		}
		return drop
	})
	return e, warnings
}

// adaptBrowsers changes the browsers' settings for a console that is not the fake.
func (s *services) adaptBrowsers(config *browser.Config, e experiment.Experiment) {
	config.Adapter = s.Console.Adapter
	if len(s.Console.URLs) > 0 {
		config.Timeout = max(config.Timeout, 10*time.Second) // its clocks are not the experiment's
	}
	if s.Console.hidesAgent() {
		config.Agent = ""
		config.Budget = budget.New(int64(e.Turns()))
	}
	if len(s.Console.URLs) == 0 && config.Adapter != nil && !config.Adapter.Has(adapter.Clocks) {
		// A console that we start has been told these times.
		config.Deadlines.Window = history.MillisOf(e.Console.Window)
		config.Deadlines.Ceiling = history.MillisOf(e.Limits.Turn)
		config.Deadlines.Reaper = history.MillisOf(2 * e.Console.Reaper)
	}
}

// hideLogins adds the tokens of the adapter's login to what mask hides, since a console may log them.
func (c Console) hideLogins(mask func(string) string) func(string) string {
	if c.Adapter == nil {
		return mask
	}
	return func(text string) string { return c.Adapter.Masker.Mask(mask(text)) }
}
