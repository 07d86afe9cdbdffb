package resilience

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"fptload/chaos/fault"
	"fptload/internal/job"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/injection"
	"fptload/internal/job/resilience/trial"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/target/stack"
	"fptload/internal/testkit"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/contract"
)

// chaosAt is the configuration of `fptload chaos` on the fake agent.
func chaosAt(speed float64, experiments ...experiment.Experiment) Config {
	setup := &trial.Setup{Speed: speed, Engine: engine.Config{Seed: 1, Budget: budget.New(0)}}
	return Config{
		Command: "chaos", Options: injection.Options{Setup: setup}, Experiments: experiments,
		OnPart: func(record.Check, *result.Run) {},
	}
}

// play runs a job to its verdict.
func play(ctx context.Context, config Config) (*result.Run, error) {
	j, err := Prepare(ctx, config)
	if err != nil {
		return nil, err
	}
	run, err := j.Run(ctx)
	if err != nil {
		return nil, err
	}
	return new(job.Output).Finish(ctx, run)
}

func catalogue(t *testing.T) []experiment.Experiment {
	all, err := experiment.Catalogue()
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// runEach runs several experiments at a time, since they mostly wait. One on a console runs
// alone: under the race detector its SQLite needs much of a small machine.
func runEach(t *testing.T, experiments []experiment.Experiment, check func(*result.Run)) {
	testkit.Slow(t, "experiments run in real time")
	var mu sync.Mutex
	for onConsole, atOnce := range map[bool]int{false: 6, true: 1} {
		var running errgroup.Group
		running.SetLimit(atOnce)
		for _, e := range experiments {
			if (e.Console != nil) != onConsole {
				continue
			}
			running.Go(func() error {
				run, err := play(t.Context(), chaosAt(20, e))
				if err == nil && !run.OnlySkipped() {
					mu.Lock()
					defer mu.Unlock()
					check(run)
				}
				return err
			})
		}
		if err := running.Wait(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheCataloguePassesAndShowsEveryCode(t *testing.T) {
	unseen := slices.DeleteFunc(contract.Codes(), func(code contract.Code) bool {
		return code == contract.GeneratorError || code == contract.ConnectTimeout && runtime.GOOS != "linux"
	})
	withNoFault := []string{"console-literal-replay", "repeat-run"}
	runEach(t, catalogue(t), func(run *result.Run) {
		if run.Result != record.Pass || len(run.Marks) == 0 && !slices.Contains(withNoFault, run.Name) {
			t.Errorf("%s: %v, with %d marks: %+v", run.Name, run.Result, len(run.Marks), run.Checks)
		}
		unseen = slices.DeleteFunc(unseen, func(code contract.Code) bool { return run.Turns.Codes[code] > 0 })
	})
	if len(unseen) > 0 {
		t.Errorf("no experiment gave %v", unseen)
	}
}

func TestEachExperimentFailsWhenItsExpectationIsWrong(t *testing.T) {
	// Those on the model fail on the fake agent's defects instead, in model_test.go.
	all := slices.DeleteFunc(catalogue(t), func(e experiment.Experiment) bool { return e.Model != nil })
	for i := range all {
		if len(all[i].Faults) == 0 {
			all[i].Console.Literal = false // and the hazards are still expected
			continue
		}
		first := &all[i].Faults[0]
		wrong := "good"
		if first.Expect.String() == "good" || first.Expect.String() == "out-of-order" {
			wrong = "TTFB_TIMEOUT"
		}
		if first.OnHealth() {
			all[i].Expect.Refused = contract.EndpointUnavailable
		}
		first.Expect, _ = experiment.ParseVerdicts(wrong)
	}
	runEach(t, all, func(run *result.Run) {
		failed := slices.IndexFunc(run.Checks, func(c record.Check) bool { return c.Status == record.Fail })
		if run.Result != record.Fail || !strings.HasPrefix(run.Checks[failed].Detail, "expected ") {
			t.Errorf("%s: %v: %+v", run.Name, run.Result, run.Checks)
		}
	})
}

func TestNoExperimentOnTheAgentNeedsAConsole(t *testing.T) {
	for _, e := range catalogue(t) {
		if e.TestsAgent() && e.Console != nil {
			t.Errorf("%s starts a console", e.Name)
		}
	}
}

func TestTheCatalogueUsesEveryFault(t *testing.T) {
	unused := append(fault.Names(), stack.HostFaults()...)
	for _, e := range catalogue(t) {
		if e.About == "" {
			t.Errorf("%s does not say what it is about", e.Name)
		}
		for _, f := range e.Faults {
			unused = slices.DeleteFunc(unused, func(name string) bool { return name == f.Name() })
		}
	}
	if len(unused) > 0 {
		t.Errorf("no experiment uses %v", unused)
	}
}

func TestTheManualHasEveryFaultAndAWorkingExample(t *testing.T) {
	faults, err := os.ReadFile("../../../docs/reference/faults.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range fault.Names() {
		if !strings.Contains(string(faults), "\n| `"+name+"` |") {
			t.Errorf("docs/reference/faults.md has no row for %s", name)
		}
	}
	manual, err := os.ReadFile("../../../docs/reference/chaos.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	e, err := experiment.Parse("docs/reference/chaos.md", example)
	if err != nil {
		t.Fatal(err)
	}
	runEach(t, []experiment.Experiment{e}, func(run *result.Run) {
		if run.Result != record.Pass {
			t.Errorf("%+v", run.Checks)
		}
	})
}

func TestSeveralExperimentsGiveOneRun(t *testing.T) {
	testkit.Slow(t, "experiments run in real time")
	var all []experiment.Experiment
	for name, text := range map[string]string{
		"a": "faults: [{inject: status=500, expect: UPSTREAM_UNAVAILABLE}]",
		"b": "faults: [{inject: drop-frame=STATE_DELTA, expect: good}]",
		"c": "faults: [{inject: latency, expect: good}]\nagent: {behaviors: [status=401]}",
		"d": "faults: [{inject: latency, expect: good}]",
		"e": "faults: [{inject: latency, expect: good}]",
	} {
		e, err := experiment.Parse(name, text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, e)
	}
	slices.SortFunc(all, func(a, b experiment.Experiment) int { return strings.Compare(a.Name, b.Name) })
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var started int64
	config := chaosAt(20, all...)
	config.OnPart = func(_ record.Check, part *result.Run) {
		started += part.Turns.Started
		if part.Name == "d" {
			interrupt()
		}
	}
	run, err := play(ctx, config)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{
		"a pass verdict: status",
		"b unknown fired: drop-frame",
		"c unknown baseline",
		"d pass",
		"e unknown the run was interrupted",
	} {
		if c := run.Checks[i]; !strings.HasPrefix(fmt.Sprint(c.ID, " ", c.Status, " ", c.Detail), want) {
			t.Errorf("got %+v, want %s", c, want)
		}
	}
	if run.Result != record.Unknown || !run.Interrupted || len(run.Parts) != 4 ||
		run.Turns.Started != started || run.Metrics[record.Good].Samples != started {
		t.Errorf("%v, with %d parts and %+v", run.Result, len(run.Parts), run.Turns)
	}
	unhealthy := run.Parts[2]
	if len(unhealthy.Marks) > 0 || unhealthy.Turns.Started >= run.Parts[0].Turns.Started {
		t.Errorf("an unhealthy baseline went on: %+v", unhealthy.Turns)
	}
}
