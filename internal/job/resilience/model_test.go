package resilience

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

func load(t *testing.T, name string, behaviors ...string) experiment.Experiment {
	t.Helper()
	e, err := experiment.Read(name)
	if err != nil {
		t.Fatal(err)
	}
	for _, behavior := range behaviors {
		e.Behaviors = append(e.Behaviors, experiment.Behavior{Spec: behavior})
	}
	return e
}

func TestEachDefectBehindTheAgentFailsItsExperiment(t *testing.T) {
	cases := map[string]struct{ experiment, evidence string }{
		"apology":            {"model-empty", "a success without the model's words"},
		"cut-is-success":     {"model-cut", "^answer: cut.*stored half an answer as a success"},
		"error-is-end":       {"model-stream-error", "^tool look_up: .*without the model's words"},
		"split-reads":        {"model-split", "^answer: split"},
		"no-timeout":         {"model-hang", "turns hang for .*TURN_TIMEOUT"},
		"no-heartbeat":       {"model-stall", "IDLE_TIMEOUT"},
		"retry-storm":        {"model-rate-limit", "had to wait 900ms, and tried again after"},
		"arguments-crash":    {"model-bad-arguments", "^tool look_up: .*STREAM_TRUNCATED"},
		"endless-tools":      {"model-tool-loop", "only we ended that"},
		"service-first":      {"dependency-slow", "^SERVICE_URL /records: .*TTFB_TIMEOUT"},
		"service-no-timeout": {"dependency-idle", "TURN_TIMEOUT"},
		"service-crash":      {"dependency-down", "STREAM_TRUNCATED"},
		"no-write-key":       {"dependency-lost-reply", "/bookings carried out 2 times"},
		"ignore-cancel":      {"stop", "a model call open .* after Stop"},
		"slot-leak":          {"stop", "model calls open at once before .* and 0 after"},
		"rerun":              {"repeat-run", "4 of 4 finished runIds called the model"},
		"shared-memory":      {"isolation", "held another user's words"},
		"whole-history":      {"long-thread", "maximum context length"},
	}
	var all []experiment.Experiment
	for defect, c := range cases {
		e := load(t, c.experiment, defect)
		e.Name = defect
		all = append(all, e)
	}
	runEach(t, all, func(run *result.Run) {
		evidence := regexp.MustCompile(cases[run.Name].evidence)
		explains := func(c record.Check) bool {
			return c.Status == record.Fail && c.Fix != "" && evidence.MatchString(c.ID+": "+c.Detail)
		}
		if run.Result != record.Fail || !slices.ContainsFunc(run.Checks, explains) {
			t.Errorf("%s: %+v", run.Name, run.Checks)
		}
	})
}

func TestAFallbackAnswerCanBeAccepted(t *testing.T) {
	e := load(t, "model-empty", "apology")
	e.Model.Fallback = regexp.MustCompile("Xin lỗi")
	runEach(t, []experiment.Experiment{e}, func(run *result.Run) {
		if run.Result != record.Pass || !strings.Contains(run.Named("answer: empty").Detail, "the fallback answer") {
			t.Errorf("%+v", run.Checks)
		}
	})
}

func TestAnAgentThatCallsNoModelProvesNothing(t *testing.T) {
	testkit.Slow(t, "experiments run in real time")
	config := chaosAt(20, load(t, "model-errors"))
	config.Agent.Client.URL = testkit.Fake(t, "agent", "--speed=20")
	config.Agent.Model.URL = testkit.Fake(t, "model")
	run, err := play(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	why := run.AsCheck()
	if why.Status != record.Unknown || !strings.Contains(why.Fix, "OPENAI_BASE_URL") || run.Turns.Started != 1 {
		t.Errorf("after %d turns: %+v", run.Turns.Started, run.Checks)
	}
}

func TestAFaultThatTheModelDoesNotKnowIsRefused(t *testing.T) {
	e, err := experiment.Parse("x.yaml", "target: model\nfaults:\n  - {inject: eror=500, expect: good}")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Prepare(t.Context(), chaosAt(1, e)); err == nil || !strings.HasPrefix(err.Error(), "x.yaml:3: ") {
		t.Errorf("got %v", err)
	}
}

func TestTheMapHasACellWhereverAFaultCanBe(t *testing.T) {
	testkit.Slow(t, "experiments run in real time")
	run, err := play(t.Context(), chaosAt(20,
		load(t, "model-bad-arguments"), load(t, "dependency-down"), load(t, "model-cut", "cut-is-success")))
	if err != nil {
		t.Fatal(err)
	}
	var cells []string
	for _, cell := range run.Map {
		cells = append(cells, fmt.Sprint(cell.Experiment, " at ", cell.Step, ": ", cell.Status))
		if cell.Status == record.Fail && !strings.Contains(cell.Command, "chaos model-cut") {
			t.Errorf("%+v", cell)
		}
	}
	want := []string{
		"model-bad-arguments at tool look_up: pass",
		"dependency-down at SERVICE_URL /records: pass", "dependency-down at SERVICE_URL /bookings: pass",
		"model-cut at verdict: pass", "model-cut at tool look_up: fail", "model-cut at answer: fail",
	}
	if !slices.Equal(cells, want) || len(run.Steps) != 5 || run.Result != record.Fail {
		t.Errorf("%v, with %q and %+v", run.Result, cells, run.Steps)
	}
}
