package experiment

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"fptload/fakes/stack"
	"fptload/internal/browser"
	"fptload/internal/check"
	"fptload/internal/history"
)

// Console makes an experiment's load browsers, on fake consoles in front of the agent.
type Console struct {
	Window  time.Duration // T10
	Reaper  time.Duration // its interval, and its grace (T12)
	Buffer  int           // entries (T8); 0 is the console's default
	Literal bool          // T9's table, word for word
	Nginx   bool          // stands between the consoles and the fault proxy

	Actions browser.Mix
	Hold    time.Duration // how long the action hold leaves a pause; 0 is past every deadline
}

// shortestWindow is as far as a speed shortens the reader's window. Under it,
// a busy machine would have live drivers taken for dead.
const shortestWindow = 3 * time.Second

// Pause is what Expect.Survives calls a turn that waits for an answer.
const Pause = "pause"

// Speed is how much faster e runs when asked is asked for.
func (e *Experiment) Speed(asked float64) float64 {
	if e.Console == nil {
		return asked
	}
	return max(min(asked, float64(e.Console.Window)/float64(shortestWindow)), 1)
}

// NeedsContainers reports whether e has hosts that this process cannot stand in for.
func (e *Experiment) NeedsContainers() bool {
	return e.Console != nil && e.Console.Nginx || slices.ContainsFunc(e.Faults, Fault.OnHosts)
}

// NeedsFake reports whether e asks things of the agent that only the fake will do.
func (e *Experiment) NeedsFake() bool {
	return len(e.Behaviors) > 0 || e.Console != nil && e.Console.Actions[history.Hold]+e.Console.Actions[history.Long] > 0
}

// Hosts are the containers that e runs on.
func (e *Experiment) Hosts() []string {
	hosts := []string{stack.Agent, stack.Proxy}
	if e.Console != nil {
		hosts = append(hosts, stack.Postgres, stack.Redis, stack.Console1, stack.Console2)
	}
	if e.Console != nil && e.Console.Nginx {
		hosts = append(hosts, stack.Nginx)
	}
	return hosts
}

type fileConsole struct {
	Window  value   `yaml:"window"`
	Reaper  value   `yaml:"reaper"`
	Buffer  value   `yaml:"buffer"`
	Literal value   `yaml:"literal_replay"`
	Nginx   value   `yaml:"nginx"`
	Actions []value `yaml:"actions"`
	Hold    value   `yaml:"hold"`
}

func (f *file) console(r *reader) *Console {
	given := f.Console
	if r.word("target", f.Target, "agent", "console") != "console" {
		keys := slices.Concat([]value{given.Window, given.Reaper, given.Buffer, given.Literal, given.Nginx, given.Hold},
			given.Actions, f.Expect.Held, f.Expect.Broken, f.Expect.Survives)
		for _, fault := range f.Faults {
			keys = append(keys, fault.Between, fault.Within)
		}
		if i := slices.IndexFunc(keys, value.given); i >= 0 {
			r.fail(keys[i], needsConsole)
		}
		return nil
	}
	if !f.Load.VUs.given() || f.Load.Input.given() {
		r.fail(cmp.Or(f.Load.Input, f.Load.Rate, f.Target), `the load on a console is browsers, which choose their own words: give "load: {vus: 12, think: 300ms}"`)
	}
	c := &Console{
		Window: r.duration("window", given.Window, 15*time.Second, time.Second),
		Reaper: r.duration("reaper", given.Reaper, 10*time.Second, 100*time.Millisecond),
		Buffer: int(r.number("buffer", given.Buffer, 1, 1_000_000)), Hold: r.duration("hold", given.Hold, 0, time.Millisecond),
		Literal: r.yes("literal_replay", given.Literal), Nginx: r.yes("nginx", given.Nginx),
		Actions: browser.Mix{},
	}
	// A stalled turn fails with no fault to explain it; the faults stall and endless do the same job.
	known := slices.DeleteFunc(browser.Actions(), func(name string) bool { return name == string(history.Stall) })
	actions := r.words("actions", given.Actions, known...)
	if len(actions) == 0 {
		actions = strings.Fields("watch drop two-tabs reload")
	}
	for _, action := range actions {
		c.Actions[history.Action(action)] = min(c.Actions[history.Action(action)]+1, 100)
	}
	return c
}

const needsConsole = `this is for an experiment with "target: console"`

func (f *file) expectOfConsole(r *reader, expect *Expect) {
	expect.Held = r.words("held", f.Expect.Held, history.CheckIDs()...)
	expect.Broken = r.words("broken", f.Expect.Broken, history.CheckIDs()...)
	expect.Survives = r.words("survives", f.Expect.Survives, check.Context, check.FinishedRuns, Pause)
	if len(expect.Survives) > 0 && len(f.Faults) == 0 {
		r.fail(f.Expect.Survives[0], "there is no fault to survive")
	}
}

// consoleCodes are those that only a console gives a turn.
var consoleCodes = []string{"DRIVER_LOST", "STORAGE_LOST", "CONSOLE_SHUTDOWN"}
