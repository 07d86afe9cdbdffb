package script

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"fptload/internal/base/input"
	"fptload/internal/base/input/js"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/executor"
)

// Scenario is one of a script's loads.
type Scenario struct {
	Name                    string
	Executor                executor.Executor
	StartTime, GracefulStop time.Duration

	kind        string // the executor's name
	exec        string // the export that an iteration calls
	description string
	env         map[string]string
	tags        record.Tags
}

const (
	defaultMaxDuration = 10 * time.Minute
	maxStages          = 1000
	maxRate            = 1e6
)

func defaultScenario() Scenario {
	return Scenario{Name: "default", exec: "default", GracefulStop: engine.DefaultGracefulStop}
}

// WithExecutor is a scenario that runs the script under executor, in place of the script's own load.
// If the script has one scenario, it keeps that one's function, name, variables and tags.
// Otherwise it runs the default function.
func (s *Script) WithExecutor(shape executor.Executor, description string) (Scenario, error) {
	scenario := defaultScenario()
	if len(s.Scenarios) == 1 {
		scenario = s.Scenarios[0]
	}
	if !s.has(scenario.exec) {
		return scenario, fmt.Errorf("%s: a load from flags replaces the script's scenarios "+
			"and runs its default function, and it has none", s.Name)
	}
	scenario.Executor = shape
	scenario.StartTime = 0
	scenario.description = description
	scenario.kind = "constant-arrival-rate"
	if closed, ok := shape.(executor.Closed); ok {
		scenario.kind = "constant-vus"
		if closed.Iterations > 0 {
			scenario.kind = "shared-iterations"
		} else if closed.GracefulRampDown > 0 {
			scenario.kind = "ramping-vus"
		}
	}
	return scenario, nil
}

// executors gives each executor's own keys, and the function that reads them.
var executors = map[string]struct {
	keys []string
	read func(*Scenario, js.Value)
}{
	"shared-iterations": {[]string{"vus", "iterations", "maxDuration"}, readSharedIterations},
	"per-vu-iterations": {[]string{"vus", "iterations", "maxDuration"}, readPerVUIterations},
	"constant-vus":      {[]string{"vus", "duration"}, readConstantVUs},
	"ramping-vus":       {[]string{"startVUs", "stages", "gracefulRampDown"}, readRampingVUs},

	"constant-arrival-rate": {[]string{"rate", "timeUnit", "duration", "preAllocatedVUs", "maxVUs"}, readConstantRate},
	"ramping-arrival-rate": {
		[]string{"startRate", "timeUnit", "stages", "preAllocatedVUs", "maxVUs"},
		readRampingRate,
	},
}

func readSharedIterations(s *Scenario, v js.Value) {
	total := v.Get("iterations").CountOr(1, 1, maxIterations)
	s.sharedIterations(readVUs(v), total, v.Get("maxDuration").DurationOr(defaultMaxDuration, 1))
}

func readPerVUIterations(s *Scenario, v js.Value) {
	each := v.Get("iterations").CountOr(1, 1, maxIterations/engine.MostUsers)
	s.perVUIterations(readVUs(v), each, v.Get("maxDuration").DurationOr(defaultMaxDuration, 1))
}

func readConstantVUs(s *Scenario, v js.Value) {
	s.constantVUs(readVUs(v), v.Get("duration").Duration(1))
}

func readRampingVUs(s *Scenario, v js.Value) {
	start := v.Get("startVUs").CountOr(1, 0, engine.MostUsers)
	grace := v.Get("gracefulRampDown").DurationOr(engine.DefaultGracefulStop, 0)
	s.rampingVUs(int(start), v.Get("stages"), grace)
}

func readConstantRate(s *Scenario, v js.Value) {
	rate := readRate(v, v.Get("rate"))
	duration := v.Get("duration").Duration(1)
	if rate == 0 {
		v.Get("rate").Fail("give a rate above zero")
	}
	s.arrivals(v, executor.Flat(rate, duration), fmt.Sprintf("%.4g arrivals a second for %v", rate, duration))
}

func readRampingRate(s *Scenario, v js.Value) {
	var start float64
	if given := v.Get("startRate"); given.Given() {
		start = readRate(v, given)
	}
	rates := readStages(start, v.Get("stages"), func(target js.Value) float64 { return readRate(v, target) })
	s.arrivals(v, rates, fmt.Sprintf("up to %.4g arrivals a second, in %s", rates.Peak(), stagesInWords(rates)))
}

func readScenario(name string, v js.Value) Scenario {
	kinds := slices.Sorted(maps.Keys(executors))
	given := v.Keys() // this throws unless v is an object
	if !v.Get("executor").Given() {
		v.Fail(fmt.Sprintf("it has no executor; give one of %s", strings.Join(kinds, ", ")))
	}
	kind := v.Get("executor").Text()
	reader, known := executors[kind]
	if !known {
		v.Get("executor").Must(input.Unknown("executor", kind, kinds))
	}
	keys := slices.Concat(reader.keys, []string{"executor", "startTime", "gracefulStop", "exec", "env", "tags"})
	for _, key := range given {
		if !slices.Contains(keys, key) {
			v.Get(key).Fail(fmt.Sprintf("unknown option %.100q; %s takes %s", key, kind, strings.Join(keys, ", ")))
		}
	}
	s := Scenario{
		Name:         name,
		kind:         kind,
		exec:         v.Get("exec").TextOr("default"),
		env:          v.Get("env").Strings(),
		tags:         readTags(nil, v.Get("tags")),
		StartTime:    v.Get("startTime").DurationOr(0, 0),
		GracefulStop: v.Get("gracefulStop").DurationOr(engine.DefaultGracefulStop, 0),
	}
	reader.read(&s, v)
	return s
}

func readVUs(v js.Value) int { return int(v.Get("vus").CountOr(1, 1, engine.MostUsers)) }

// readRate gives arrivals a second.
func readRate(scenario, rate js.Value) float64 {
	unit := scenario.Get("timeUnit").DurationOr(time.Second, 1).Seconds()
	return rate.Number(0, maxRate*unit) / unit
}

func readStages(start float64, v js.Value, target func(js.Value) float64) executor.Curve {
	curve := executor.Curve{Start: start}
	for _, stage := range v.Items(maxStages) {
		stage.Only("duration", "target")
		curve.Stages = append(curve.Stages, executor.Stage{
			Duration: stage.Get("duration").Duration(0),
			Target:   target(stage.Get("target")),
		})
	}
	if d := curve.Duration(); d == 0 || d > js.Year || curve.Peak() == 0 {
		v.Fail("give stages that last up to a year in all, with some load, such as [{ duration: '30s', target: 10 }]")
	}
	return curve
}

func usersInWords(n int) string { return english.Plural(n, "user", "") }

func stagesInWords(c executor.Curve) string {
	return fmt.Sprintf("%s over %v", english.Plural(len(c.Stages), "stage", ""), c.Duration())
}

func (s *Scenario) sharedIterations(vus int, total int64, most time.Duration) {
	s.kind = "shared-iterations"
	s.Executor = executor.Closed{Users: executor.Flat(float64(vus), most), Iterations: total}
	s.description = usersInWords(vus) + ", " + english.Plural(int(total), "iteration", "")
}

func (s *Scenario) perVUIterations(vus int, each int64, most time.Duration) {
	s.kind = "per-vu-iterations"
	s.Executor = executor.Closed{Users: executor.Flat(float64(vus), most), PerUser: each}
	s.description = usersInWords(vus) + ", " + english.Plural(int(each), "iteration", "") + " each"
}

func (s *Scenario) constantVUs(vus int, duration time.Duration) {
	s.kind = "constant-vus"
	s.Executor = executor.Closed{Users: executor.Flat(float64(vus), duration)}
	s.description = fmt.Sprintf("%s for %v", usersInWords(vus), duration)
}

func (s *Scenario) rampingVUs(start int, stages js.Value, grace time.Duration) {
	users := readStages(float64(start), stages, func(target js.Value) float64 {
		return float64(target.Count(0, engine.MostUsers))
	})
	s.kind = "ramping-vus"
	s.Executor = executor.Closed{Users: users, GracefulRampDown: grace}
	s.description = fmt.Sprintf("up to %s, in %s", usersInWords(int(users.Peak())), stagesInWords(users))
}

func (s *Scenario) arrivals(v js.Value, rates executor.Curve, description string) {
	ready := v.Get("preAllocatedVUs").Count(0, engine.MostUsers)
	most := v.Get("maxVUs").CountOr(ready, max(ready, 1), engine.MostUsers)
	if most == 0 {
		v.Get("preAllocatedVUs").Fail("give at least 1, or set maxVUs")
	}
	s.Executor = executor.Open{
		Pacer:        executor.Even(rates),
		Duration:     rates.Duration(),
		PreAllocated: int(ready),
		MaxUsers:     int(most),
	}
	s.description = description + ", at most " + usersInWords(int(most))
}

// users is the largest number of users that the scenario can have.
func (s *Scenario) users() int {
	if open, ok := s.Executor.(executor.Open); ok {
		return open.MaxUsers
	}
	return int(s.Executor.(executor.Closed).Users.Peak())
}

// progress is from 0 to 1: the share of the scenario's time or of its iterations, whichever is larger.
func (s *Scenario) progress(elapsed time.Duration, iteration int64) float64 {
	var length time.Duration
	var total int64
	switch e := s.Executor.(type) {
	case executor.Open:
		length = e.Duration
		total = e.Iterations
	case executor.Closed:
		length = e.Users.Duration()
		total = max(e.Iterations, e.PerUser*int64(s.users()))
	}
	share := elapsed.Seconds() / length.Seconds()
	if total > 0 {
		share = max(share, float64(iteration)/float64(total))
	}
	return min(share, 1)
}

// Describe gives the load of scenarios in one line.
func Describe(scenarios []Scenario) string {
	var parts []string
	for _, s := range scenarios {
		description := s.description
		if s.StartTime > 0 {
			description += fmt.Sprintf(", from %v", s.StartTime)
		}
		if len(scenarios) > 1 {
			description = s.Name + ": " + description
		}
		parts = append(parts, description)
	}
	return strings.Join(parts, "; ")
}

// MostIterations is how many iterations the scenarios can start. If that is over limit, or has
// no bound, the result is only some number over limit.
func MostIterations(scenarios []Scenario, limit int64) (n int64) {
	for _, s := range scenarios {
		n += s.Executor.MostIterations(limit)
	}
	return n
}
