package experiment

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"fptload/chaos/dependency"
	"fptload/internal/base/input"
	"fptload/internal/base/spec"
	"fptload/internal/job"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// Model holds the settings of an experiment behind the agent, on its fake model or its dependencies.
//
// One with faults is a column of the fault map. None has a timeline: each waits for its turns to end,
// so that it fits a slow agent as well as a fast one.
type Model struct {
	// Test is one of the tests below, or empty for an experiment that injects Faults.
	Test   string
	Faults []ModelFault
	// OnDependencies says that Faults are those of the agent's services, and not of its model.
	OnDependencies bool
	// Fallback, if set, matches an answer that the agent gives on purpose when its model fails.
	Fallback *regexp.Regexp
	// StopGrace is how long after a Stop a model call may stay open.
	StopGrace time.Duration
	// Speed is what the experiment has been scaled to.
	Speed float64

	length time.Duration
}

// The tests that need more than a fault.
const (
	Stop       = "stop"
	RepeatRun  = "repeat-run"
	Isolation  = "isolation"
	LongThread = "long-thread"
	Leak       = "leak"
)

// The sizes of the steps, in turns.
const (
	BaselineTurns  = 3
	RecoveryTries  = 10
	StopWaves      = 4
	IsolationTurns = 3 // of each user
	// CellTurns are the three of a cell's thread, and one of another user.
	CellTurns = 4
	// A leak must show through LeakBatches batches of LeakBatch turns, the first of which warms the agent up.
	LeakBatches, LeakBatch = 7, 100

	// assumedSteps and assumedThread size a plan, since a turn's steps and the agent's memory are not known yet.
	assumedSteps  = 2
	assumedThread = 150
)

// The faults of the fake model whose value is a time.
const (
	Slow      = "slow"
	Stall     = "stall"
	Drip      = "drip"
	RateLimit = "rate-limit"
)

// Other faults of the fake model that the map treats apart.
const (
	Hang     = "hang"
	Split    = "split"
	ToolLoop = "tool-loop"
	Hold     = "hold"
)

// ModelFault is a fault of the fake model, which validates it.
type ModelFault struct {
	Name string
	// Time is the value of a fault that takes a time. For slow and stall, 0 means just over the limit.
	Time time.Duration
	// Patience is Time divided by the speed. It is less than Time if a limit could not shrink as much.
	Patience time.Duration
	// Rest is the text after the name, or after the time.
	Rest   string
	Expect Verdicts
	Line   int
}

// String is the fault as the fake model takes it.
func (f ModelFault) String() string {
	if f.Time == 0 {
		return f.Name + f.Rest
	}
	return fmt.Sprint(f.Name, "=", f.Time, f.Rest)
}

// timeSettings name the setting that holds the time of each fault that has one.
var timeSettings = map[string]string{Slow: "delay", Stall: "for", Drip: "for", RateLimit: "retry-after"}

// parseModelFault reads only the name and the time. The model checks the rest.
func parseModelFault(text string) (f ModelFault, err error) {
	name, fields := spec.Split(spec.Squeeze(text))
	if name == "" {
		return f, fmt.Errorf("%.40q is no fault of the model, such as error=503 or stall=40s,after=50%%", text)
	}
	f.Name = name
	timeSetting, timed := timeSettings[name]
	for i, field := range fields {
		// The time follows the name, as in slow=60s, or has a name of its own, as in slow,delay=60s.
		setting, value, named := strings.Cut(field, "=")
		followsName := i == 0 && !named
		switch {
		case timed && followsName:
			f.Time, err = spec.ParseDuration(field)
		case timed && setting == timeSetting:
			f.Time, err = spec.ParseDuration(value)
		case followsName:
			f.Rest += "=" + field
		default:
			f.Rest += "," + field
		}
		if err != nil {
			return f, err
		}
	}
	return f, nil
}

// faster scales the model's part. The limits went from nominal to scaled.
func (m Model) faster(speed float64, nominal, scaled contract.Limits) *Model {
	divide := func(d time.Duration) time.Duration { return time.Duration(float64(d) / speed) }
	m.Speed = speed
	m.StopGrace = max(divide(record.StopGrace), record.StopGrace/2)
	turn := divide(job.AssumedTurn)
	tests := map[string]time.Duration{
		Stop:       2 * StopWaves * m.StopGrace,
		RepeatRun:  turn,
		Isolation:  IsolationTurns * turn,
		LongThread: turn,
		Leak:       2 * turn,
	}
	m.length = tests[m.Test]
	m.Faults = slices.Clone(m.Faults)
	for i := range m.Faults {
		f := &m.Faults[i]
		before := map[string]time.Duration{Slow: nominal.TTFB, Stall: nominal.Idle}[f.Name]
		after := map[string]time.Duration{Slow: scaled.TTFB, Stall: scaled.Idle}[f.Name]
		f.Time = cmp.Or(f.Time, before+before/5)
		f.Patience = divide(f.Time)
		switch {
		case f.Time == 0:
		case f.Name == RateLimit: // Retry-After is in whole seconds
			f.Time = max(f.Patience.Round(time.Second), time.Second)
		case before > 0 && f.Time > before:
			f.Time = shrinkLike(f.Time, before, after)
		default:
			f.Time = f.Patience
		}
		// An agent usually gives up on a model that hangs within a minute, and on a service much sooner.
		wait := turn + f.Time
		if m.OnDependencies {
			wait = 2 * assumedSteps * turn
		} else if f.Name == Hang {
			wait = divide(time.Minute)
		}
		m.length = max(m.length, wait)
	}
	return &m
}

// turns is about how many turns the experiment sends with so many users.
func (m *Model) turns(users int) int {
	switch m.Test {
	case Stop:
		return BaselineTurns + StopWaves*users + assumedSteps*CellTurns
	case RepeatRun:
		return BaselineTurns + 2*users
	case Isolation:
		return BaselineTurns + IsolationTurns*users
	case LongThread:
		return BaselineTurns + assumedThread
	case Leak:
		return BaselineTurns + LeakBatches*LeakBatch
	}
	return BaselineTurns + len(m.Faults)*assumedSteps*CellTurns*users
}

type fileModel struct {
	Test     value `yaml:"test"`
	Fallback value `yaml:"fallback"`
}

// modelExperiment reads a file that has "target: model" or "target: dependency".
func (f *file) modelExperiment(r *reader) Experiment {
	m := &Model{
		Test:           r.word("test", f.Model.Test, Stop, RepeatRun, Isolation, LongThread, Leak),
		OnDependencies: strings.EqualFold(f.Target.text, "dependency"),
		Fallback:       read(r, "fallback", f.Model.Fallback, nil, ParseFallback),
	}
	if (m.Test == "") == (len(f.Faults) == 0) || len(f.Faults) > maxFaults {
		r.fail(cmp.Or(f.Model.Test, f.Target), fmt.Sprintf(`an experiment on the model has either "model: {test: …}", `+
			`or 1 to %d faults, each like "- {inject: error=503, expect: good or agent_error}"`, maxFaults))
	}
	unused := []value{
		f.Load.Rate, f.Load.Think, f.Agent.TokenRate, f.Breaker.Enforce, f.Baseline, f.Recovery,
		f.Expect.Breaker, f.Expect.Refused,
	}
	for _, given := range f.Faults {
		if !given.Inject.given() || !given.Expect.given() {
			r.fail(cmp.Or(given.Inject, given.Expect, f.Target), `each fault needs "inject" and "expect"`)
		}
		next := read(r, "inject", given.Inject, ModelFault{}, parseModelFault)
		if m.OnDependencies && (!slices.Contains(dependency.Kinds(), next.Name) || next.Rest != "") {
			r.fail(given.Inject, "inject: "+input.Unknown("fault", next.Name+next.Rest, dependency.Kinds()).Error())
		}
		next.Expect = read(r, "expect", given.Expect, nil, ParseVerdicts)
		next.Line = given.Inject.line
		m.Faults = append(m.Faults, next)
		unused = append(unused, given.At, given.For, given.TTFBOver)
	}
	unused = slices.Concat(unused, f.Breaker.Checks, f.Expect.Survives)
	if i := slices.IndexFunc(unused, value.given); i >= 0 {
		r.fail(unused[i], `this key is not for an experiment with "target: model"`)
	}

	load := f.load(r)
	if load.VUs == 1 && m.Test == Isolation {
		r.fail(f.Load.VUs, "vus: isolation needs at least 2 users")
	}
	users := 1 // for each cell
	if m.Test != "" {
		users = 3
	}
	return Experiment{
		Model:  m,
		Load:   Load{VUs: cmp.Or(load.VUs, users), Input: load.Input},
		Expect: Expect{Recovery: r.duration("recovery", f.Expect.Recovery, time.Minute, time.Second)},
	}
}

// ParseFallback reads the regular expression of a fallback answer.
func ParseFallback(text string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(text)
	if err == nil && pattern.MatchString("") {
		return nil, fmt.Errorf("%.40q matches any answer; give some words of the fallback, such as 'Xin lỗi'", text)
	}
	return pattern, err
}
