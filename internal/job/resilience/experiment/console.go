package experiment

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"fptload/internal/console/browser"
	"fptload/internal/console/history"
	"fptload/internal/target/stack"
)

// Console holds the settings of an experiment whose load is browsers. They talk to
// fake consoles, which stand in front of the agent.
type Console struct {
	Window  time.Duration // the silence after which a reader declares a driver dead (T10)
	Reaper  time.Duration // both the reaper's interval and its grace period (T12)
	Buffer  int           // entries in the replay buffer (T8); 0 is the console's default
	Literal bool          // follow the replay table (T9) word for word, with its hazards
	Nginx   bool          // put nginx between the consoles and the fault proxy

	Actions browser.Mix
	Hold    time.Duration // how long the "hold" action waits to answer; 0 is past every deadline
}

// shortestWindow is the lowest reader window that a speed-up may produce. With a
// shorter one, live drivers would be declared dead on a busy machine.
const shortestWindow = 3 * time.Second

// What can survive a fault: a thread's context, a finished run's result, and a turn that waits for an answer.
const (
	Context      = "context"
	FinishedRuns = "finished-runs"
	Pause        = "pause"
)

// Speed returns the speed-up that e really runs at, which may be less than the one asked for.
func (e *Experiment) Speed(asked float64) float64 {
	if e.Console == nil && e.Restarts() {
		return 1 // a restart takes its own time
	}
	if e.Console == nil {
		return asked
	}
	return max(min(asked, float64(e.Console.Window)/float64(shortestWindow)), 1)
}

// Restarts reports whether e has a fault on a host.
func (e *Experiment) Restarts() bool { return slices.ContainsFunc(e.Faults, Fault.OnHosts) }

// NeedsContainers reports whether e uses nginx or host faults, which cannot run in this process.
func (e *Experiment) NeedsContainers() bool {
	return e.Console != nil && e.Console.Nginx || e.Restarts()
}

// NeedsFake reports whether e uses behaviors or actions that only the fake agent supports.
func (e *Experiment) NeedsFake() bool {
	if len(e.Behaviors) > 0 {
		return true
	}
	return e.Console != nil && e.Console.Actions[history.Hold]+e.Console.Actions[history.Long] > 0
}

// TestsAgent reports whether e can fail on account of the agent. A fault in front of the agent has the same
// result whatever the agent does, and so only rehearses the Console.
func (e *Experiment) TestsAgent() bool {
	onAgent := func(f Fault) bool { return slices.Contains(f.Host.Hosts, stack.Agent) }
	return e.Model != nil || slices.ContainsFunc(e.Faults, onAgent)
}

// Hosts are the containers that e runs on.
func (e *Experiment) Hosts() []string {
	if e.Model != nil {
		return []string{stack.Agent, stack.Model}
	}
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
	if r.word("target", f.Target, "agent", "console", "model", "dependency") != "console" {
		keys := slices.Concat([]value{given.Window, given.Reaper, given.Buffer, given.Literal, given.Nginx, given.Hold},
			given.Actions, f.Expect.Held, f.Expect.Broken)
		for _, fault := range f.Faults {
			keys = append(keys, fault.Between, fault.Within)
		}
		if i := slices.IndexFunc(keys, value.given); i >= 0 {
			r.fail(keys[i], needsConsole)
		}
		return nil
	}
	if !f.Load.VUs.given() || f.Load.Input.given() {
		r.fail(cmp.Or(f.Load.Input, f.Load.Rate, f.Target),
			`the load on a console is browsers, which choose their own words: give "load: {vus: 12, think: 300ms}"`)
	}
	c := &Console{
		Window:  r.duration("window", given.Window, 15*time.Second, time.Second),
		Reaper:  r.duration("reaper", given.Reaper, 10*time.Second, 100*time.Millisecond),
		Buffer:  int(r.number("buffer", given.Buffer, 1, 1_000_000)),
		Hold:    r.duration("hold", given.Hold, 0, time.Millisecond),
		Literal: r.yes("literal_replay", given.Literal),
		Nginx:   r.yes("nginx", given.Nginx),
		Actions: browser.Mix{},
	}
	// The actions "stall" and "agent-error" are left out: their turns would fail with no fault to explain it.
	// Faults and behaviors test the same things.
	known := slices.DeleteFunc(browser.Actions(), func(name string) bool {
		return name == string(history.Stall) || name == string(history.AgentError)
	})
	actions := r.words("actions", given.Actions, known...)
	if len(actions) == 0 {
		actions = []string{"watch", "drop", "two-tabs", "reload"}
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
	expect.Survives = r.words("survives", f.Expect.Survives, Context, FinishedRuns, Pause)
	if at := slices.Index(expect.Survives, Pause); at >= 0 && !strings.EqualFold(f.Target.text, "console") {
		r.fail(f.Expect.Survives[at], needsConsole)
	}
	if len(expect.Survives) > 0 && len(f.Faults) == 0 {
		r.fail(f.Expect.Survives[0], "there is no fault to survive")
	}
}

// The codes that only a console gives a turn.
const (
	DriverLost  = "DRIVER_LOST"
	StorageLost = "STORAGE_LOST"
)

var consoleCodes = []string{DriverLost, StorageLost, "CONSOLE_SHUTDOWN"}
