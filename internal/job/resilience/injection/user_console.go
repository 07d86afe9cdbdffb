package injection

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

// Loopback reports whether every instance is on this machine.
func (c Console) Loopback() bool {
	remote := func(url string) bool { return !target.Spec{Client: client.Config{URL: url}}.Loopback() }
	return !slices.ContainsFunc(c.URLs, remote)
}

// UserConsole names the user's own console. It is empty if the experiments run on the fake.
func (o Options) UserConsole() string {
	return cmp.Or(strings.Join(o.Console.URLs, " "), o.Agent.Stack.Images.Console.Image)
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
