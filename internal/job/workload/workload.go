// Package workload is the load that a user asks for, by flags or by a script.
// run, capacity, kube and the soak all play it through a Session.
package workload

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"fptload/internal/record"
	"fptload/internal/script"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/executor"
)

// scriptMaxOpen is the default of --max-open for a script, whose users each take a JavaScript runtime.
const scriptMaxOpen = 10_000

// Workload says how much load there is, what its users do, and what the goals are.
type Workload struct {
	// Plan is the load from flags. Without a Script it also says how users talk.
	Plan   engine.Plan
	Script *script.Script
	// PlanGiven says that Plan outranks the load in the script's options.
	PlanGiven bool
	// GraceGiven says the same of Plan.GracefulStop.
	GraceGiven bool
	// Thresholds are added to the script's.
	Thresholds []record.Threshold
}

// usesPlan reports whether Plan is the load, and not the script's scenarios.
func (w *Workload) usesPlan() bool {
	return w.Script == nil || w.PlanGiven || len(w.Script.Scenarios) == 0
}

// complete fills what the flags left open from the script's options, and refuses a plan that makes no sense.
func (w *Workload) complete(warmup time.Duration) error {
	plan := &w.Plan
	s := w.Script
	if s == nil || !w.usesPlan() {
		return plan.Validate(warmup)
	}
	if plan.VUs == 0 && plan.Rate == 0 {
		plan.VUs = s.VUs
	}
	if plan.Stages != nil {
		return plan.Validate(warmup)
	}
	if plan.Duration == 0 && plan.Iterations == 0 {
		plan.Duration = s.Duration
		plan.Iterations = s.Iterations
	}
	if plan.Duration == 0 && plan.Iterations == 0 && len(s.Scenarios) > 0 && !s.Shortcut() {
		return errors.New("a load from flags replaces the stages or scenarios of " + s.Name +
			", so give --duration or --iterations too")
	}
	return plan.Validate(warmup)
}

// scenarios are the loads of a workload that has a script.
func (w *Workload) scenarios(config *engine.Config) ([]script.Scenario, error) {
	all := slices.Clone(w.Script.Scenarios)
	if w.usesPlan() {
		plan := w.Plan
		plan.Turns = 1 // the script says how many
		shape := plan.Executor(config)
		if open, ok := shape.(executor.Open); ok {
			open.MaxUsers = cmp.Or(plan.MaxOpen, scriptMaxOpen)
			shape = open
		}
		scenario, err := w.Script.WithExecutor(shape, plan.String())
		if err != nil {
			return nil, err
		}
		all = []script.Scenario{scenario}
	}
	if w.GraceGiven {
		for i := range all {
			all[i].GracefulStop = w.Plan.GracefulStop
		}
	}
	return all, nil
}

// describe returns the load as text, and the most turns that it sends, for Budget.Expect.
// Only a script knows how many turns its iterations have, so each counts as one.
func (w *Workload) describe(config *engine.Config) (text string, mostTurns int64, err error) {
	if w.Script == nil {
		return w.Plan.String(), w.Plan.MostTurns(*config, budget.FreeTurns), nil
	}
	scenarios, err := w.scenarios(config)
	if err != nil {
		return "", 0, err
	}
	text = w.Title() + script.Describe(scenarios)
	if !w.usesPlan() && config.Warmup > 0 { // a warm-up does not make the script's own plan longer
		text += fmt.Sprintf(", the first %v of it a warm-up", config.Warmup)
	}
	return text, script.MostIterations(scenarios, budget.FreeTurns), nil
}

// Title is "script.js: ", to stand before the description of a plan, or empty without a script.
func (w *Workload) Title() string {
	if w.Script == nil {
		return ""
	}
	return filepath.Base(w.Script.Name) + ": "
}

// HasGoal reports whether the script sets a threshold on a metric.
func (w *Workload) HasGoal(metric string) bool {
	onMetric := func(t record.Threshold) bool { return t.Metric == metric }
	return w.Script != nil && slices.ContainsFunc(w.Script.Thresholds, onMetric)
}

// Declare gives a run the workload's metrics and thresholds.
func (w *Workload) Declare(run *record.Collector) error {
	if w.Script != nil {
		if err := w.declareScript(run); err != nil {
			return err
		}
	}
	for _, threshold := range w.Thresholds {
		if name, tagged := threshold.Tag("scenario"); tagged && w.Script == nil && name != engine.PlanScenario {
			return fmt.Errorf("--threshold %q: without a script the only scenario is %q",
				threshold, engine.PlanScenario)
		}
		if err := run.Watch(threshold); err != nil {
			return fmt.Errorf("--threshold %w", err)
		}
	}
	return nil
}

func (w *Workload) declareScript(run *record.Collector) error {
	if err := w.Script.Declare(run); err != nil {
		return err
	}
	for _, threshold := range w.Script.Thresholds {
		if err := run.Watch(threshold); err != nil {
			return err
		}
	}
	for _, threshold := range w.Thresholds {
		if err := w.Script.CheckTags(threshold); err != nil {
			return fmt.Errorf("--threshold %q: %w", threshold, err)
		}
	}
	return nil
}
