// Package chaos injects faults between a client and its server, and runs the
// experiments that check what each fault does to a turn. docs/chaos.md is its manual.
package chaos

import (
	"context"
	"fmt"
	"slices"

	"fptload/chaos/internal/runner"
	"fptload/internal/result"
)

// Options are the set-up that experiments run in.
type Options = runner.Options

// FakeAgent is what Options.Fake makes.
type FakeAgent = runner.FakeAgent

// Prepare finds what reading the experiments could not, before any traffic.
// It returns the most turns that they will start in this set-up.
func Prepare(experiments []Experiment, opts Options) (turns int64, err error) {
	for i, e := range experiments {
		if first := slices.IndexFunc(experiments, func(other Experiment) bool { return other.Name == e.Name }); first < i {
			return 0, fmt.Errorf("%s and %s are both named %q; give each once, or set \"name\" in one", experiments[first].Source, e.Source, e.Name)
		}
		for _, b := range e.Behaviors {
			fake, err := opts.Fake([]string{b.Spec}, opts.Speed, opts.Seed)
			if err != nil {
				return 0, fmt.Errorf("%s:%d: %w", e.Source, b.Line, err)
			}
			fake.Close()
		}
		if scaled := opts.Scale(e); opts.Obstacle(e) == "" {
			turns += int64(scaled.Turns())
		}
	}
	return turns, nil
}

// Run runs the experiments one after another, and calls done after each. Several
// give one run that has each as a part, and one check for it.
func Run(ctx context.Context, experiments []Experiment, opts Options, done func(Experiment, *result.Run)) (*result.Run, error) {
	whole := result.NewRun("chaos", opts.Target())
	whole.Settings.Seed, whole.Settings.Plan = opts.Seed, fmt.Sprintf("%d experiments at speed %g", len(experiments), opts.Speed)
	var checks []result.Check
	for _, e := range experiments {
		if ctx.Err() != nil {
			checks = append(checks, result.Check{ID: e.Name, Detail: "the run was interrupted before it"})
			continue
		}
		part, err := runner.Run(ctx, e, opts)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.Name, err)
		}
		if done(e, part); len(experiments) == 1 {
			return part, nil
		}
		addPart(whole, part)
		checks = append(checks, summary(part))
	}
	whole.Interrupted = ctx.Err() != nil
	whole.Conclude(checks)
	return whole, nil
}

// summary is an experiment as one check, with the evidence of the check that decided it.
func summary(part *result.Run) result.Check {
	status := part.Result
	if !slices.ContainsFunc(part.Checks, func(c result.Check) bool { return c.Status != result.Skipped }) {
		status = result.Skipped
	}
	decisive := part.Checks[slices.IndexFunc(part.Checks, func(c result.Check) bool { return c.Status == status })]
	if status == result.Pass {
		decisive = part.Checks[2] // after the baseline and the firing: what the first fault did
	}
	decisive.ID, decisive.Detail = part.Name, decisive.ID+": "+decisive.Detail
	return decisive
}

func addPart(whole, part *result.Run) {
	whole.Parts = append(whole.Parts, part)
	whole.Frames, whole.Bytes = whole.Frames+part.Frames, whole.Bytes+part.Bytes
	sum, add := &whole.Turns, &part.Turns
	sum.Planned, sum.Started, sum.Good = sum.Planned+add.Planned, sum.Started+add.Started, sum.Good+add.Good
	sum.Dropped, sum.Cut, sum.TimedOut = sum.Dropped+add.Dropped, sum.Cut+add.Cut, sum.TimedOut+add.TimedOut
	addCounts(sum.Outcomes, add.Outcomes)
	addCounts(sum.Codes, add.Codes)
	addCounts(sum.Findings, add.Findings)
	for name, metric := range part.Metrics {
		if whole.Metrics[name] == nil {
			whole.Metrics[name] = &result.Metric{Kind: metric.Kind, Time: metric.Time}
		}
		whole.Metrics[name].Merge(metric)
	}
}

func addCounts[K comparable](sum, add map[K]int64) {
	for key, n := range add {
		sum[key] += n
	}
}
