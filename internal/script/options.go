package script

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"fptload/internal/base/input"
	"fptload/internal/base/input/js"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
)

// Options are a script's `options`.
type Options struct {
	// Scenarios are empty when the script says nothing of its load.
	Scenarios  []Scenario
	Thresholds []record.Threshold
	// VUs, Duration and Iterations are the shortcuts, or zero.
	VUs        int
	Duration   time.Duration
	Iterations int64

	tags            record.Tags
	setupTimeout    time.Duration
	teardownTimeout time.Duration
	trendStats      []string
	timeUnit        string
	minIteration    time.Duration
	skipped         []string // setup and teardown, if the options turn them off
	web             webOptions
	shortcut        bool
	json            string
}

const (
	maxIterations = 1 << 50
	maxScenarios  = 100
	maxGoals      = 100
)

// Shortcut reports whether VUs, Duration and Iterations say all there is of the load.
func (o *Options) Shortcut() bool { return o.shortcut }

// loadOptions are the options that this file reads.
var loadOptions = []string{
	"vus", "duration", "iterations", "stages", "scenarios", "thresholds", "tags", "setupTimeout", "teardownTimeout",
	"summaryTrendStats", "summaryTimeUnit", "minIterationDuration", "noSetup", "noTeardown",
}

// ignoredOptions change neither the load nor the verdict. They give a warning.
var ignoredOptions = []string{
	"cloud", "ext", "compatibilityMode", "consoleOutput", "dns", "httpDebug", "linger", "logOutput",
	"metricSamplesBufferSize", "noColor", "noSummary", "noUsageReport", "quiet", "summaryMode", "systemTags", "vusMax",
	"gracefulRampDown", "gracefulStop", "maxDuration", // these work only inside a scenario, in k6 too
}

// refusedOptions would change the load or the verdict, and we lack them. Each has what to do instead.
var refusedOptions = map[string]string{
	"blacklistIPs":             "leave those requests out of the script",
	"blockHostnames":           "leave those requests out of the script",
	"executionSegment":         "use --shard",
	"executionSegmentSequence": "use --shard",
	"localIPs":                 "use --source-addr",
	"noThresholds":             "use --exit-zero",
	"paused":                   "use --start-at",
	"tlsAuth":                  "use --cert and --key",
	"tlsCipherSuites":          "remove it",
}

// checkOptionNames refuses an option that is misspelt or that we lack, and warns of those that we ignore.
func (s *Script) checkOptionNames(v js.Value) {
	for _, key := range v.Keys() {
		given := v.Get(key)
		switch {
		case !given.Given() || !given.Raw.ToBoolean(): // it is turned off
		case refusedOptions[key] != "":
			given.Fail("this is not an option here; " + refusedOptions[key])
		case slices.Contains(ignoredOptions, key):
			s.warn("%s: options.%s has no effect here, and is ignored", s.Name, key)
		}
	}
	v.Only(slices.Concat(loadOptions, webOptionNames, ignoredOptions, slices.Sorted(maps.Keys(refusedOptions)))...)
}

var usualTrendStats = []string{"avg", "min", "med", "max", "p(90)", "p(95)", "p(99)", "count"}

var trendStat = regexp.MustCompile(`^(avg|min|med|max|count|p\((100|\d\d?(\.\d+)?)\))$`)

func (s *Script) readOptions(v js.Value) {
	s.checkOptionNames(v)
	s.web.read(v)
	s.minIteration = v.Get("minIterationDuration").DurationOr(0, 0)
	if unit := v.Get("summaryTimeUnit"); unit.TextOr("") != "" {
		s.timeUnit = choice(unit, "", "s", "ms", "us")
	}
	for option, function := range map[string]string{"noSetup": "setup", "noTeardown": "teardown"} {
		if v.Get(option).Bool() {
			s.skipped = append(s.skipped, function)
		}
	}
	s.VUs = int(v.Get("vus").CountOr(0, 1, engine.MostUsers))
	s.Duration = v.Get("duration").DurationOr(0, 1)
	s.Iterations = v.Get("iterations").CountOr(0, 1, maxIterations)
	s.tags = readTags(nil, v.Get("tags"))
	s.json = v.JSON()
	s.setupTimeout = v.Get("setupTimeout").DurationOr(time.Minute, 1)
	s.teardownTimeout = v.Get("teardownTimeout").DurationOr(time.Minute, 1)
	s.trendStats = usualTrendStats
	if stats := v.Get("summaryTrendStats"); stats.Given() {
		s.trendStats = nil
		for _, item := range stats.Items(maxGoals) {
			if !trendStat.MatchString(item.Text()) {
				item.Fail(fmt.Sprintf("%.40q is none of avg, min, med, max, count and p(N)", item.Text()))
			}
			s.trendStats = append(s.trendStats, item.Text())
		}
	}
	s.readScenarios(v)
	s.readThresholds(v.Get("thresholds"))
}

func (s *Script) readScenarios(options js.Value) {
	scenarios := options.Get("scenarios")
	stages := options.Get("stages")
	for _, key := range []string{"vus", "duration", "iterations", "stages"} {
		shortcut := options.Get(key)
		switch {
		case !shortcut.Given():
		case scenarios.Given() && key == "vus":
			s.warn("%s: options.vus is ignored, since each scenario has its own users", s.Name)
		case scenarios.Given():
			shortcut.Fail("it cannot stand beside scenarios; put it inside one")
		case stages.Given() && (key == "duration" || key == "iterations"):
			shortcut.Fail("it cannot stand beside stages, which give the run its length")
		}
	}
	only := defaultScenario()
	s.shortcut = !scenarios.Given() && !stages.Given()
	vus := max(s.VUs, 1)
	switch {
	case scenarios.Given():
		s.readNamedScenarios(scenarios)
		return
	case stages.Given():
		only.rampingVUs(vus, stages, engine.DefaultGracefulStop)
	case s.Iterations > 0 && s.Duration > 0:
		only.sharedIterations(vus, s.Iterations, s.Duration)
	case s.Iterations > 0:
		only.sharedIterations(vus, s.Iterations, defaultMaxDuration)
	case s.Duration > 0:
		only.constantVUs(vus, s.Duration)
	case s.VUs > 0:
		only.perVUIterations(vus, 1, defaultMaxDuration)
	default:
		return
	}
	if s.has("default") { // if it is missing, Load reports that
		s.Scenarios = []Scenario{only}
	}
}

var scenarioName = regexp.MustCompile(`^[\w-]{1,100}$`)

func (s *Script) readNamedScenarios(v js.Value) {
	names := v.Keys()
	if len(names) == 0 || len(names) > maxScenarios {
		v.Fail(fmt.Sprintf("give from 1 to %d scenarios", maxScenarios))
	}
	users := 0
	for _, name := range names {
		given := v.Get(name)
		if !scenarioName.MatchString(name) {
			given.Fail("a scenario's name has only letters, digits, _ and -")
		}
		scenario := readScenario(name, given)
		if !s.has(scenario.exec) {
			given.Get("exec").Fail(fmt.Sprintf("the script exports no function %.100q", scenario.exec))
		}
		users += scenario.users()
		if users > engine.MostUsers {
			given.Fail(fmt.Sprintf("the scenarios have over %d users in all", engine.MostUsers))
		}
		s.Scenarios = append(s.Scenarios, scenario)
	}
}

// readThresholds tries each threshold on an empty run that has the script's metrics, so that a
// wrong one is refused now, with its line.
func (s *Script) readThresholds(v js.Value) {
	trial := record.NewCollector(record.NewFacts())
	v.Must(s.Declare(trial))
	for _, series := range v.Keys() {
		given := v.Get(series)
		goals := []js.Value{given}
		if given.IsArray() {
			goals = given.Items(maxGoals)
		}
		for _, goal := range goals {
			text := goal
			if goal.IsObject() {
				text = goal.Only("threshold", "abortOnFail", "delayAbortEval").Get("threshold")
			}
			threshold, err := record.ParseThreshold(series + ": " + text.Text())
			given.Must(err)
			given.Must(trial.Watch(threshold))
			given.Must(checkTags(threshold, s.scenarioNames()))
			threshold.AbortOnFail = goal.Get("abortOnFail").Bool()
			threshold.AbortDelay = goal.Get("delayAbortEval").DurationOr(0, 0)
			s.Thresholds = append(s.Thresholds, threshold)
		}
	}
}

// CheckTags refuses a scenario or a group that no sample can carry, whose count would stay zero and pass.
func (s *Script) CheckTags(t record.Threshold) error {
	names := s.scenarioNames()
	if len(names) > 1 { // a load from flags replaces them with the default scenario; see Driven
		names = append(names, defaultScenario().Name)
	}
	return checkTags(t, names)
}

func (s *Script) scenarioNames() (names []string) {
	for _, scenario := range s.Scenarios {
		names = append(names, scenario.Name)
	}
	if names == nil {
		return []string{defaultScenario().Name}
	}
	return names
}

func checkTags(t record.Threshold, names []string) error {
	_, tags, _ := strings.Cut(strings.TrimSuffix(t.Series(), "}"), "{")
	for pair := range strings.SplitSeq(tags, ",") {
		name, value, _ := strings.Cut(pair, ":")
		switch {
		case name == "scenario" && !slices.Contains(names, value):
			return input.Unknown("scenario", value, names)
		case name == "group" && !strings.HasPrefix(value, groupSeparator):
			return fmt.Errorf("a group's tag starts with %s, so write {group:%[1]s%s}", groupSeparator, value)
		}
	}
	return nil
}
