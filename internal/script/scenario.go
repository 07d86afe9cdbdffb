package script

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"fptload/internal/engine"
	"fptload/internal/input"
	"fptload/internal/input/js"
	"fptload/internal/load"
	"fptload/internal/result"
)

// Scenario is one of a script's loads.
type Scenario struct {
	Name                    string
	Executor                load.Executor
	StartTime, GracefulStop time.Duration

	kind, exec, words string
	env               map[string]string
	tags              result.Tags
}

const (
	defaultMaxDuration = 10 * time.Minute
	mostStages         = 1000
	mostRate           = 1e6
)

func defaultScenario() Scenario {
	return Scenario{Name: "default", exec: "default", GracefulStop: engine.DefaultGracefulStop}
}

// Driven is the script's work under a load from outside, which words describes. The work is that
// of its only scenario, with its name, variables and tags, or else the default function.
func (s *Script) Driven(executor load.Executor, words string) (Scenario, error) {
	scenario := defaultScenario()
	if len(s.Scenarios) == 1 {
		scenario = s.Scenarios[0]
	}
	if !s.has(scenario.exec) {
		return scenario, fmt.Errorf("%s: a load from flags replaces the script's scenarios and runs its default function, and it has none", s.Name)
	}
	scenario.Executor, scenario.StartTime, scenario.words, scenario.kind = executor, 0, words, "constant-arrival-rate"
	if closed, ok := executor.(load.Closed); ok {
		if scenario.kind = "constant-vus"; closed.Iterations > 0 {
			scenario.kind = "shared-iterations"
		}
	}
	return scenario, nil
}

// executors are the keys that each executor takes, besides the common ones, and how it reads them.
var executors = map[string]struct {
	keys []string
	read func(*Scenario, js.Value)
}{
	"shared-iterations": {[]string{"vus", "iterations", "maxDuration"}, func(s *Scenario, v js.Value) {
		s.sharedIterations(readVUs(v), v.Get("iterations").CountOr(1, 1, mostIterations), v.Get("maxDuration").DurationOr(defaultMaxDuration, 1))
	}},
	"per-vu-iterations": {[]string{"vus", "iterations", "maxDuration"}, func(s *Scenario, v js.Value) {
		s.perVUIterations(readVUs(v), v.Get("iterations").CountOr(1, 1, mostIterations/engine.MostUsers), v.Get("maxDuration").DurationOr(defaultMaxDuration, 1))
	}},
	"constant-vus": {[]string{"vus", "duration"}, func(s *Scenario, v js.Value) {
		s.constantVUs(readVUs(v), v.Get("duration").Duration(1))
	}},
	"ramping-vus": {[]string{"startVUs", "stages", "gracefulRampDown"}, func(s *Scenario, v js.Value) {
		s.rampingVUs(int(v.Get("startVUs").CountOr(1, 0, engine.MostUsers)), v.Get("stages"), v.Get("gracefulRampDown").DurationOr(engine.DefaultGracefulStop, 0))
	}},
	"constant-arrival-rate": {[]string{"rate", "timeUnit", "duration", "preAllocatedVUs", "maxVUs"}, func(s *Scenario, v js.Value) {
		rate, duration := readRate(v, v.Get("rate")), v.Get("duration").Duration(1)
		if rate == 0 {
			v.Get("rate").Fail("give a rate above zero")
		}
		s.arrivals(v, load.Flat(rate, duration), fmt.Sprintf("%.4g arrivals a second for %v", rate, duration))
	}},
	"ramping-arrival-rate": {[]string{"startRate", "timeUnit", "stages", "preAllocatedVUs", "maxVUs"}, func(s *Scenario, v js.Value) {
		var start float64
		if given := v.Get("startRate"); given.Given() {
			start = readRate(v, given)
		}
		rates := readStages(start, v.Get("stages"), func(target js.Value) float64 { return readRate(v, target) })
		s.arrivals(v, rates, fmt.Sprintf("up to %.4g arrivals a second, in %s", rates.Peak(), stagesInWords(rates)))
	}},
}

func readScenario(name string, v js.Value) Scenario {
	kinds := slices.Sorted(maps.Keys(executors))
	if v.Keys(); !v.Get("executor").Given() {
		v.Fail(fmt.Sprintf("it has no executor; give one of %s", strings.Join(kinds, ", ")))
	}
	kind := v.Get("executor").Text()
	executor, known := executors[kind]
	if !known {
		v.Get("executor").Must(input.Unknown("executor", kind, kinds))
	}
	keys := slices.Concat(executor.keys, []string{"executor", "startTime", "gracefulStop", "exec", "env", "tags"})
	for _, key := range v.Keys() {
		if !slices.Contains(keys, key) {
			v.Get(key).Fail(fmt.Sprintf("unknown option %.100q; %s takes %s", key, kind, strings.Join(keys, ", ")))
		}
	}
	s := Scenario{
		Name: name, kind: kind, exec: v.Get("exec").TextOr("default"), env: v.Get("env").Strings(), tags: readTags(nil, v.Get("tags")),
		StartTime: v.Get("startTime").DurationOr(0, 0), GracefulStop: v.Get("gracefulStop").DurationOr(engine.DefaultGracefulStop, 0),
	}
	executor.read(&s, v)
	return s
}

func readVUs(v js.Value) int { return int(v.Get("vus").CountOr(1, 1, engine.MostUsers)) }

// readRate gives arrivals a second.
func readRate(scenario, rate js.Value) float64 {
	unit := scenario.Get("timeUnit").DurationOr(time.Second, 1).Seconds()
	return rate.Number(0, mostRate*unit) / unit
}

func readStages(start float64, v js.Value, target func(js.Value) float64) load.Curve {
	curve := load.Curve{Start: start}
	for _, stage := range v.Items(mostStages) {
		stage.Only("duration", "target")
		curve.Stages = append(curve.Stages, load.Stage{Duration: stage.Get("duration").Duration(0), Target: target(stage.Get("target"))})
	}
	if d := curve.Duration(); d == 0 || d > js.Year || curve.Peak() == 0 {
		v.Fail("give stages that last up to a year in all, with some load, such as [{ duration: '30s', target: 10 }]")
	}
	return curve
}

func usersInWords(n int) string { return english.Plural(n, "user", "") }

func stagesInWords(c load.Curve) string {
	return fmt.Sprintf("%s over %v", english.Plural(len(c.Stages), "stage", ""), c.Duration())
}

func (s *Scenario) sharedIterations(vus int, total int64, most time.Duration) {
	s.kind, s.Executor = "shared-iterations", load.Closed{Users: load.Flat(float64(vus), most), Iterations: total}
	s.words = usersInWords(vus) + ", " + english.Plural(int(total), "iteration", "")
}

func (s *Scenario) perVUIterations(vus int, each int64, most time.Duration) {
	s.kind, s.Executor = "per-vu-iterations", load.Closed{Users: load.Flat(float64(vus), most), PerUser: each}
	s.words = usersInWords(vus) + ", " + english.Plural(int(each), "iteration", "") + " each"
}

func (s *Scenario) constantVUs(vus int, duration time.Duration) {
	s.kind, s.Executor = "constant-vus", load.Closed{Users: load.Flat(float64(vus), duration)}
	s.words = fmt.Sprintf("%s for %v", usersInWords(vus), duration)
}

func (s *Scenario) rampingVUs(start int, stages js.Value, grace time.Duration) {
	users := readStages(float64(start), stages, func(target js.Value) float64 { return float64(target.Count(0, engine.MostUsers)) })
	s.kind, s.Executor = "ramping-vus", load.Closed{Users: users, GracefulRampDown: grace}
	s.words = fmt.Sprintf("up to %s, in %s", usersInWords(int(users.Peak())), stagesInWords(users))
}

func (s *Scenario) arrivals(v js.Value, rates load.Curve, words string) {
	ready := v.Get("preAllocatedVUs").Count(0, engine.MostUsers)
	most := v.Get("maxVUs").CountOr(ready, max(ready, 1), engine.MostUsers)
	if most == 0 {
		v.Get("preAllocatedVUs").Fail("give at least 1, or set maxVUs")
	}
	s.Executor = load.Open{Pacer: load.Even(rates), Duration: rates.Duration(), PreAllocated: int(ready), MaxUsers: int(most)}
	s.words = words + ", at most " + usersInWords(int(most))
}

// users is the most that the scenario can have.
func (s *Scenario) users() int {
	if open, ok := s.Executor.(load.Open); ok {
		return open.MaxUsers
	}
	return int(s.Executor.(load.Closed).Users.Peak())
}

// progress is from 0 to 1: the further of the time and the count that end the scenario.
func (s *Scenario) progress(elapsed time.Duration, iteration int64) float64 {
	var length time.Duration
	var total int64
	switch e := s.Executor.(type) {
	case load.Open:
		length, total = e.Duration, e.Iterations
	case load.Closed:
		length, total = e.Users.Duration(), max(e.Iterations, e.PerUser*int64(s.users()))
	}
	share := elapsed.Seconds() / length.Seconds()
	if total > 0 {
		share = max(share, float64(iteration)/float64(total))
	}
	return min(share, 1)
}

// Describe words a plan in a line.
func Describe(scenarios []Scenario) string {
	var parts []string
	for _, s := range scenarios {
		words := s.words
		if s.StartTime > 0 {
			words += fmt.Sprintf(", from %v", s.StartTime)
		}
		if len(scenarios) > 1 {
			words = s.Name + ": " + words
		}
		parts = append(parts, words)
	}
	return strings.Join(parts, "; ")
}

// MostIterations is how many the scenarios can start, or more than limit if that is more or has no bound.
func MostIterations(scenarios []Scenario, limit int64) (n int64) {
	for _, s := range scenarios {
		n += s.Executor.MostIterations(limit)
	}
	return n
}
