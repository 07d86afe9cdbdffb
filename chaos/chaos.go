// Package chaos injects faults between a client and its server, or into the hosts of a stack,
// and runs the experiments that check what each fault does to a turn. docs/reference/chaos.md is its manual.
package chaos

import (
	"context"
	"fmt"
	"slices"

	"fptload/chaos/internal/runner"
	"fptload/fakes/agent"
	"fptload/fakes/model"
	"fptload/internal/check"
	"fptload/internal/result"
	"fptload/internal/traffic/engine"
)

// Options are the set-up that experiments run in.
type Options = runner.Options

// Prepare checks the experiments against each other and against the fake agent. It sends nothing.
// It returns the most turns that they will start in this set-up, and the hosts that they need.
func Prepare(experiments []Experiment, opts Options) (turns int64, hosts []string, err error) {
	for i, e := range experiments {
		first := slices.IndexFunc(experiments, func(other Experiment) bool { return other.Name == e.Name })
		if first < i {
			return 0, nil, fmt.Errorf("%s and %s are both named %q; give each once, or set \"name\" in one",
				experiments[first].Source, e.Source, e.Name)
		}
		if err := checkFake(e); err != nil {
			return 0, nil, err
		}
		if err := checkModelFaults(opts.Scale(e)); err != nil {
			return 0, nil, err
		}
		if opts.SkipReason(e) != "" {
			continue
		}
		scaled := opts.Scale(e)
		turns += int64(scaled.Turns())
		if len(e.Expect.Survives) > 0 {
			turns += check.SurvivalTurns
		}
		hosts = append(hosts, opts.Hosts(e)...)
	}
	if opts.Checklist != nil {
		turns += int64(runner.ChecklistTurns(opts))
	}
	slices.Sort(hosts)
	return turns, slices.Compact(hosts), nil
}

// checkFake tries the fake agent's settings one line of the file at a time, so that an error names its line.
func checkFake(e Experiment) error {
	configs := map[int]agent.Config{e.TokenRate.Line: {TokenRate: e.TokenRate.Spec}}
	for _, b := range e.Behaviors {
		config := configs[b.Line]
		config.Behaviors = append(config.Behaviors, b.Spec)
		configs[b.Line] = config
	}
	for line, config := range configs {
		fake, err := agent.New(config)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", e.Source, line, err)
		}
		fake.Close()
	}
	return nil
}

// checkModelFaults tries each fault on a fake model. Pass e after Scale, which fills in times.
func checkModelFaults(e Experiment) error {
	if e.Model == nil {
		return nil
	}
	for _, f := range e.Model.Faults {
		fake, err := model.New(model.Config{Faults: []string{f.String()}})
		if err != nil {
			return fmt.Errorf("%s:%d: inject: %w", e.Source, f.Line, err)
		}
		fake.Close()
	}
	return nil
}

// Soak is load with no fault, to follow the experiments.
type Soak struct {
	Plan engine.Plan
	// Config needs no Client: the agent is that of the set-up.
	Config engine.Config
}

// Run runs opts.Checklist and soak, unless they are nil, with the experiments between. It calls done after each.
// With more than one, the result has a part and a check for each. If fptload itself fails,
// Run stops, and returns the error with the result so far.
func Run(
	ctx context.Context, experiments []Experiment, soak *Soak, opts Options, done func(Experiment, *result.Run),
) (whole *result.Run, failure error) {
	if stopped, err := runner.FirstTurns(ctx, opts); stopped != nil || err != nil {
		return stopped, err
	}

	whole = result.NewRun("chaos", opts.Target())
	whole.Settings.Seed = opts.Seed
	whole.Settings.Plan = fmt.Sprintf("%d experiments at speed %g", len(experiments), opts.Speed)
	if soak != nil {
		experiments = append(slices.Clone(experiments), Experiment{Name: runner.SoakName})
	}
	if opts.Checklist != nil {
		experiments = append([]Experiment{{Name: runner.ChecklistName}}, experiments...)
	}
	var checks []result.Check
	for i, e := range experiments {
		if ctx.Err() != nil || failure != nil || opts.Proof.Stopped() {
			checks = append(checks, result.Check{ID: e.Name, Detail: "the run was interrupted before it"})
			continue
		}
		var part *result.Run
		switch {
		case opts.Checklist != nil && i == 0:
			part, failure = runner.Checklist(ctx, opts)
		case soak != nil && i == len(experiments)-1:
			part, failure = runner.Soak(ctx, soak.Plan, soak.Config, opts)
		default:
			part, failure = runner.Run(ctx, e, opts)
		}
		if failure != nil {
			failure = fmt.Errorf("%s: %w", e.Name, failure)
		}
		done(e, part)
		if len(experiments) == 1 {
			return part, failure
		}
		whole.Parts = append(whole.Parts, part)
		totals := result.Facts{Turns: part.Turns, Frames: part.Frames, Bytes: part.Bytes, Metrics: part.Metrics}
		whole.Add(&result.Run{Facts: totals, Evidence: result.Evidence{FakeAnswered: part.FakeAnswered, Tools: part.Tools}})
		checks = append(checks, Summary(part))
	}
	whole.Interrupted = ctx.Err() != nil
	whole.Conclude(checks)
	return whole, failure
}

// Summary is a part as one check, with the evidence of the check that decided it.
func Summary(part *result.Run) result.Check {
	check, _ := part.Decisive()
	hasWarning := func(c result.Check) bool { return c.Status == result.Pass && c.Warning }
	if at := slices.IndexFunc(part.Checks, hasWarning); at >= 0 && part.Result == result.Pass {
		check = part.Checks[at]
	}
	check.Detail = check.ID + ": " + check.Detail
	if part.Command == "check" && part.Result == result.Pass && !check.Warning {
		skipped := func(c result.Check) bool { return c.Status == result.Skipped }
		passed := slices.DeleteFunc(slices.Clone(part.Checks), skipped)
		check = result.Check{Status: result.Pass, Detail: fmt.Sprint(len(passed), " points of the checklist passed")}
	}
	check.ID = part.Name
	check.Headline = false
	return check
}
