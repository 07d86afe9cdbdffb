package chaos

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
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/result"
	"fptload/internal/target/stack"
	"fptload/internal/testkit"
	"fptload/internal/wire/contract"
)

func options(speed float64) Options {
	return Options{Speed: speed, Seed: 1}
}

func catalogue(t *testing.T) []Experiment {
	all, err := Catalogue()
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// runEach runs several experiments at a time, since they mostly wait. One on a console runs
// alone: under the race detector its SQLite needs much of a small machine.
func runEach(t *testing.T, experiments []Experiment, check func(*result.Run)) {
	testkit.Slow(t, "experiments run in real time")
	var mu sync.Mutex
	for onConsole, atOnce := range map[bool]int{false: 6, true: 1} {
		var running errgroup.Group
		running.SetLimit(atOnce)
		for _, e := range experiments {
			if (e.Console != nil) != onConsole || options(20).SkipReason(e) != "" {
				continue
			}
			running.Go(func() error {
				_, err := Run(t.Context(), []Experiment{e}, nil, options(20), func(_ Experiment, run *result.Run) {
					mu.Lock()
					defer mu.Unlock()
					check(run)
				})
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
		if run.Result != result.Pass || len(run.Marks) == 0 && !slices.Contains(withNoFault, run.Name) {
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
	all := slices.DeleteFunc(catalogue(t), func(e Experiment) bool { return e.Model != nil })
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
		failed := slices.IndexFunc(run.Checks, func(c result.Check) bool { return c.Status == result.Fail })
		if run.Result != result.Fail || !strings.HasPrefix(run.Checks[failed].Detail, "expected ") {
			t.Errorf("%s: %v: %+v", run.Name, run.Result, run.Checks)
		}
	})
}

// An agent that sends only text is correct, but gives a browser nothing to do between blocks.
func TestNoExperimentOnTheAgentNeedsAnswersOfSeveralBlocks(t *testing.T) {
	for _, e := range catalogue(t) {
		for _, id := range []string{"blocks-none-lost", "stored-before-sent"} {
			if e.TestsAgent() && slices.Contains(e.Expect.Held, id) {
				t.Errorf("%s requires %s", e.Name, id)
			}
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
	faults, err := os.ReadFile("../docs/reference/faults.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range fault.Names() {
		if !strings.Contains(string(faults), "\n| `"+name+"` |") {
			t.Errorf("docs/reference/faults.md has no row for %s", name)
		}
	}
	manual, err := os.ReadFile("../docs/reference/chaos.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	e, err := experiment.Parse("docs/reference/chaos.md", example)
	if err != nil {
		t.Fatal(err)
	}
	runEach(t, []Experiment{e}, func(run *result.Run) {
		if run.Result != result.Pass {
			t.Errorf("%+v", run.Checks)
		}
	})
}

func TestSeveralExperimentsGiveOneRun(t *testing.T) {
	testkit.Slow(t, "experiments run in real time")
	var all []Experiment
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
	slices.SortFunc(all, func(a, b Experiment) int { return strings.Compare(a.Name, b.Name) })
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var started int64
	run, err := Run(ctx, all, nil, options(20), func(e Experiment, part *result.Run) {
		started += part.Turns.Started
		if e.Name == "d" {
			interrupt()
		}
	})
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
	if run.Result != result.Unknown || !run.Interrupted || len(run.Parts) != 4 ||
		run.Turns.Started != started || run.Metrics[result.Good].Samples != started {
		t.Errorf("%v, with %d parts and %+v", run.Result, len(run.Parts), run.Turns)
	}
	unhealthy := run.Parts[2]
	if len(unhealthy.Marks) > 0 || unhealthy.Turns.Started >= run.Parts[0].Turns.Started {
		t.Errorf("an unhealthy baseline went on: %+v", unhealthy.Turns)
	}
}
