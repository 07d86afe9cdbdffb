// Package resilience is the job of check, chaos and nightly. They differ only in the rows that they
// choose from the table of trials: the checklist, experiments, and a soak.
package resilience

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"fptload/internal/base/input"
	"fptload/internal/job"
	"fptload/internal/job/resilience/checklist"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/injection"
	"fptload/internal/job/resilience/trial"
	"fptload/internal/job/workload"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/target"
	"fptload/internal/traffic/engine"
)

// Config is what to run, and where.
type Config struct {
	// Command names the job in its result.
	Command string
	injection.Options

	// Checklist, if set, comes first, and Soak last.
	Checklist   *checklist.Options
	Experiments []experiment.Experiment
	// Scripts are a team's own tests, which come before the soak.
	Scripts []workload.Workload
	Soak    *workload.Workload
	// Skip names the parts to leave out.
	Skip []string

	// WholeNight says that Experiments are the catalogue, of which a user's agent gets those that test it.
	WholeNight bool
	// Baseline, if set, is an earlier run to compare with.
	Baseline *result.Run
	// OnPart is called as each part ends, if there is more than one.
	OnPart func(summary record.Check, part *result.Run)
}

type resilienceJob struct {
	Config
	progress
	parts   []trial.Part
	cost    job.Cost
	notSent int // experiments that the night left out
}

// Choose reads the experiments that names give, after the whole catalogue if all is set.
func Choose(names []string, all bool) (experiments []experiment.Experiment, err error) {
	if all {
		experiments, err = experiment.Catalogue()
		if err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		e, err := experiment.Read(name)
		if err != nil {
			return nil, err
		}
		experiments = append(experiments, e)
	}
	return experiments, nil
}

// Prepare checks that all the parts fit the budget, and finds Docker and the images if they need them.
func Prepare(ctx context.Context, config Config) (job.Job, error) {
	j := &resilienceJob{Config: config}
	j.Map.OnCell = j.countCells
	j.Engine.Proof = engine.NewProof(j.Engine.Budget)
	if err := j.chooseParts(); err != nil {
		return nil, input.Bad(err)
	}

	var hosts []string
	j.cost.AtMost = !slices.ContainsFunc(j.Experiments, func(e experiment.Experiment) bool { return e.Model != nil })
	for _, part := range j.parts {
		if part.Missing() != "" {
			part.Length = 0
			part.Hosts = nil
		}
		hosts = append(hosts, part.Hosts...)
		j.lengths = append(j.lengths, part.Length)
		j.cost.Turns += part.Turns()
		j.cost.Duration += part.Length
		j.cost.DurationGuessed = j.cost.DurationGuessed || part.Guessed
	}

	if !j.cost.AtMost {
		j.cost.TurnsGuessed = true
		j.cost.Assumes = "a turn has two steps"
	}
	j.Engine.Budget.Expect(j.cost.Turns)
	if err := cmp.Or(j.Engine.Budget.RequireWhole(), j.Engine.Budget.Approve(j)); err != nil {
		return nil, input.Bad(err)
	}
	j.Agent.DryRun = job.IsDryRun(ctx)
	slices.Sort(hosts)
	return j, j.Agent.Connect(ctx, slices.Compact(hosts))
}

// chooseParts fills the table.
func (j *resilienceJob) chooseParts() error {
	if j.Checklist != nil {
		if err := j.Checklist.Validate(); err != nil {
			return err
		}
		j.parts = append(j.parts, j.hurried(checklist.Part(j.Setup, *j.Checklist)))
	}

	onConsole := func(e experiment.Experiment) bool { return e.Console != nil }
	if j.UserConsole() != "" && !slices.ContainsFunc(j.Experiments, onConsole) {
		return errors.New("none of these experiments uses a console; name one such as console-replay")
	}
	experiments, err := j.Parts(j.withoutRehearsals())
	if err != nil {
		return err
	}
	for _, part := range experiments {
		restarts := func(e experiment.Experiment) bool { return e.Name == part.Name && e.Restarts() && !onConsole(e) }
		if slices.ContainsFunc(j.Experiments, restarts) {
			part = j.hurried(part)
		}
		j.parts = append(j.parts, part)
	}

	for _, script := range j.Scripts {
		if err := j.addLoad(filepath.Base(script.Script.Name), script); err != nil {
			return err
		}
	}
	if j.Soak != nil {
		j.Soak.Plan.RampUp = j.Soak.Plan.Duration / 10
		if err := j.addLoad(soakName, *j.Soak); err != nil {
			return err
		}
	}
	return j.skipParts()
}

// withoutRehearsals leaves out of a whole night what would cost a user's agent tokens, and say nothing about it.
// It also leaves out what the user skips, so that no other column shares a part with that.
func (j *resilienceJob) withoutRehearsals() []experiment.Experiment {
	return slices.DeleteFunc(slices.Clone(j.Experiments), func(e experiment.Experiment) bool {
		if j.WholeNight && !j.Fake() && j.SectionOf(e) == record.SectionRehearsal {
			j.notSent++
			return true
		}
		return slices.Contains(j.Skip, e.Name)
	})
}

// skipParts refuses a name that stands twice, or that is to be skipped and is not there.
func (j *resilienceJob) skipParts() error {
	sources := map[string]string{}
	for _, e := range j.Experiments {
		if first, taken := sources[e.Name]; taken {
			return fmt.Errorf("%s and %s are both named %q; give each once, or set \"name\" in one",
				first, e.Source, e.Name)
		}
		sources[e.Name] = e.Source
	}
	known := slices.Concat(experiment.Names(), []string{"check"}, slices.Sorted(maps.Keys(sources)))
	for _, part := range j.parts {
		known = append(known, part.Name)
	}
	for _, name := range j.Skip {
		if !slices.Contains(known, name) {
			return fmt.Errorf("--skip: %w", input.Unknown("part", name, known))
		}
	}
	j.parts = slices.DeleteFunc(j.parts, func(part trial.Part) bool { return slices.Contains(j.Skip, part.Name) })
	if len(j.parts) == 0 {
		return errors.New("--skip leaves nothing to run")
	}
	return nil
}

// Loopback implements budget.Agent.
func (j *resilienceJob) Loopback() bool { return j.Agent.Loopback() && j.Console.Loopback() }

// Target names the agent, or the user's console if experiments run on one.
func (j *resilienceJob) Target() string {
	theirs := j.UserConsole()
	switch {
	case theirs == "":
		return j.Agent.Target()
	case j.Fake():
		return "the console " + theirs
	}
	return "the console " + theirs + ", and " + j.Agent.Target()
}

// onlyChecklist reports whether the job is `fptload check`.
func (j *resilienceJob) onlyChecklist() bool { return j.Experiments == nil && j.Soak == nil }

func (j *resilienceJob) Describe() job.Description {
	d := job.Description{Target: j.Target(), Plan: "the onboarding checklist", Cost: j.cost, Warnings: j.warnings()}
	if j.onlyChecklist() {
		return d
	}

	d.Plan = fmt.Sprint(len(j.Experiments)-j.notSent, " experiments")
	if len(j.Experiments) == 1 {
		d.Plan = j.Experiments[0].Name
	}
	if j.Checklist != nil {
		d.Plan = "the checklist, then " + d.Plan
	}
	d.Plan += fmt.Sprintf(" at speed %g", j.Speed)

	length := j.cost.Duration
	if j.Soak != nil {
		length -= j.Soak.Plan.Duration
	}
	if !j.cost.DurationGuessed {
		d.Plan += fmt.Sprintf(": %v of load", length.Round(100*time.Millisecond))
	}
	if j.Soak != nil {
		d.Plan += ", then " + j.Soak.Plan.String()
	}
	if j.cost.AtMost {
		d.Plan += fmt.Sprintf("; up to %d turns", j.cost.Turns)
	}
	d.Plan = j.Engine.Describe(d.Plan, j)
	return d
}

func (j *resilienceJob) warnings() (warnings []string) {
	switch {
	case j.Fake() || j.Speed == 1:
	case j.HasModel():
		warnings = append(warnings, fmt.Sprintf("--speed %g shortens the limits and speeds up the model, but not your "+
			"agent: divide its own timeouts and its heartbeat interval by %[1]g, or it may fail for that alone",
			j.Speed))
	default:
		warnings = append(warnings, fmt.Sprintf("a real agent does not speed up: at --speed %g it gets shorter limits "+
			"and more turns a second, and may fail for that alone", j.Speed))
	}
	if j.Agent.Containers && j.Agent.Kind() == target.URL {
		warnings = append(warnings, "an agent at a URL is no part of a stack, so no container is started; "+
			"give --agent-cmd or --agent-image to kill and redeploy it")
	}
	return warnings
}

func (*resilienceJob) Close() {}
