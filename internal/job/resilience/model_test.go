package resilience

import (
	"regexp"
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
		"apology":        {"model-empty", "a success without the model's words"},
		"cut-is-success": {"model-cut", "finished half an answer as a success; its model call was cut"},
		"no-timeout":     {"model-hang", "TURN_TIMEOUT.*its model call was"},
		"retry-storm":    {"model-rate-limit", "was told to wait 1s, and tried again after"},
		"ignore-cancel":  {"stop", "Stop at .*; the model call stayed open for"},
		"slot-leak":      {"stop", "20 model calls open at once before .* and 0 after"},
		"rerun":          {"repeat-run", "4 of 4 finished runIds called the model"},
		"shared-memory":  {"isolation", "held another user's words"},
	}
	var all []experiment.Experiment
	for defect, c := range cases {
		e := load(t, c.experiment, defect)
		e.Name = defect
		all = append(all, e)
	}
	runEach(t, all, func(run *result.Run) {
		why := run.AsCheck()
		evidence := regexp.MustCompile(cases[run.Name].evidence)
		if why.Status != record.Fail || why.Fix == "" || !evidence.MatchString(why.Detail) {
			t.Errorf("%s: %+v", run.Name, run.Checks)
		}
	})
}

func TestAFallbackAnswerCanBeAccepted(t *testing.T) {
	e := load(t, "model-empty", "apology")
	e.Model.Fallback = regexp.MustCompile("Xin lỗi")
	runEach(t, []experiment.Experiment{e}, func(run *result.Run) {
		if why := run.AsCheck(); why.Status != record.Pass || !strings.Contains(why.Detail, "3 the fallback answer") {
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
