// Package suite runs several chaos experiments as one job. A nightly run adds a soak, and a
// comparison with an earlier night.
package suite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"fptload/chaos"
	"fptload/internal/base/repeat"
	"fptload/internal/job"
	"fptload/internal/result"
	"fptload/internal/target/stack"
	"fptload/internal/traffic/engine"
)

// Config is what to run, and where.
type Config struct {
	Experiments []chaos.Experiment
	Options     chaos.Options
	// Engine gives the command's name, the seed, the budget and the observers. It needs no Client.
	Engine engine.Config
	// Soak, if set, follows the experiments.
	Soak *engine.Plan
	// WholeNight says that Experiments are the catalogue, of which a user's agent gets those that test it.
	WholeNight bool
	// Baseline, if set, is an earlier run to compare with.
	Baseline *result.Run
	// OnPart is called as each part ends, if there is more than one.
	OnPart func(summary result.Check, part *result.Run)
}

type suite struct {
	Config
	progress
	plan    string
	cost    job.Cost
	notSent int // experiments that the night left out
}

// Load reads the experiments that names give, after the whole catalogue if all is set.
func Load(names []string, all bool) (experiments []chaos.Experiment, err error) {
	if all {
		experiments, err = chaos.Catalogue()
		if err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		e, err := chaos.Load(name)
		if err != nil {
			return nil, err
		}
		experiments = append(experiments, e)
	}
	return experiments, nil
}

// Prepare checks that the whole suite fits its budget, and finds Docker and the images if it needs them.
func Prepare(ctx context.Context, config Config) (job.Job, error) {
	s := &suite{Config: config}
	opts := &s.Options
	opts.Seed = s.Engine.Seed
	opts.Budget = s.Engine.Budget
	opts.Observers = s.Engine.Observers
	opts.Repeat = s.Engine.Repeat
	opts.Proof = engine.NewProof(opts.Budget)

	if s.WholeNight {
		s.chooseForNight()
	}
	onConsole := func(e chaos.Experiment) bool { return e.Console != nil }
	if opts.UserConsole() != "" && !slices.ContainsFunc(s.Experiments, onConsole) {
		err := errors.New("none of these experiments uses a console; name one such as console-replay")
		return nil, job.BadInput(err)
	}
	turns, hosts, err := chaos.Prepare(s.Experiments, *opts)
	if err != nil {
		return nil, job.BadInput(err)
	}
	s.lengths = s.partLengths()
	s.cost = job.Cost{AtMost: true}
	for _, length := range s.lengths {
		s.cost.Duration += length
	}
	s.cost.DurationGuessed = slices.ContainsFunc(s.Experiments, func(e chaos.Experiment) bool { return e.Model != nil })
	s.plan = s.describeExperiments()
	if soak := s.Soak; soak != nil {
		s.plan += ", then " + soak.String()
		turns += int64(soak.VUs) * int64(1+soak.Duration/soak.Think) // a user thinks after each turn
		hosts = append(hosts, stack.Agent)
		s.cost.Duration += soak.Duration
		s.lengths = append(s.lengths, soak.Duration)
	}
	s.plan += fmt.Sprintf("; up to %d turns", turns)
	s.cost.Turns = turns

	opts.Budget.Expect(turns)
	if err := opts.Budget.RequireWhole(); err != nil {
		return nil, job.BadInput(err)
	}
	if err := opts.Budget.Approve(opts); err != nil {
		return nil, job.BadInput(err)
	}
	if job.IsDryRun(ctx) {
		return s, nil
	}
	return s, opts.Connect(ctx, hosts)
}

func (s *suite) describeExperiments() string {
	what := s.Experiments[0].Name
	if len(s.Experiments) > 1 {
		what = fmt.Sprint(len(s.Experiments), " experiments")
	}
	if s.Options.Checklist != nil {
		what = "the checklist, then " + what
	}
	if s.cost.DurationGuessed {
		return fmt.Sprintf("%s at speed %g", what, s.Options.Speed)
	}
	length := s.cost.Duration.Round(100 * time.Millisecond)
	return fmt.Sprintf("%s at speed %g: %v of load", what, s.Options.Speed, length)
}

// checklistTurns is about how many turns of the checklist run one after another.
const checklistTurns = 12

// partLengths says how long the checklist and each experiment send turns.
func (s *suite) partLengths() (lengths []time.Duration) {
	if s.Options.Checklist != nil {
		lengths = append(lengths, time.Duration(float64(checklistTurns*job.AssumedTurn)/s.Options.Speed))
	}
	for _, e := range s.Experiments {
		var length time.Duration
		if s.Options.SkipReason(e) == "" {
			scaled := s.Options.Scale(e)
			length = scaled.Length()
		}
		lengths = append(lengths, length)
	}
	return lengths
}

func (s *suite) Describe() job.Description {
	return job.Description{
		Target:   s.target(),
		Plan:     s.Engine.Describe(s.plan, s.Options),
		Cost:     s.cost,
		Warnings: s.warnings(),
	}
}

// target names the agent, or the user's console if experiments run on one.
func (s *suite) target() string {
	theirs := s.Options.UserConsole()
	switch {
	case theirs == "":
		return s.Options.Target()
	case s.Options.Fake():
		return "the console " + theirs
	}
	return "the console " + theirs + ", and " + s.Options.Target()
}

func (s *suite) warnings() (warnings []string) {
	switch {
	case s.Options.Fake() || s.Options.Speed == 1:
	case s.Options.HasModel():
		warnings = append(warnings, fmt.Sprintf("--speed %g shortens the limits and speeds up the model, but not your "+
			"agent: divide its own timeouts and its heartbeat interval by %[1]g, or it may fail for that alone",
			s.Options.Speed))
	default:
		warnings = append(warnings, fmt.Sprintf("a real agent does not speed up: at --speed %g it gets shorter limits "+
			"and more turns a second, and may fail for that alone", s.Options.Speed))
	}
	if s.Options.Containers && s.Options.Agent.URL != "" {
		warnings = append(warnings, "an agent at a URL is no part of a stack, so no container is started; "+
			"give --agent-cmd or --agent-image to kill and redeploy it")
	}
	return warnings
}

func (*suite) Close() {}

func (s *suite) Run(ctx context.Context) (*result.Run, error) {
	var soak *chaos.Soak
	if s.Soak != nil {
		soak = &chaos.Soak{Plan: *s.Soak, Config: s.Engine}
		soak.Config.Record = true
	}
	done := 0
	s.advance(done)
	run, err := chaos.Run(ctx, s.Experiments, soak, s.Options, func(e chaos.Experiment, part *result.Run) {
		done++
		s.advance(done)
		if e.Source != "" {
			s.addCommands(part, e)
		}
		if len(s.Experiments) > 1 || soak != nil {
			s.OnPart(chaos.Summary(part), part)
		}
	})
	if run == nil {
		return nil, err
	}
	s.Options.Proof.Report(run)
	run.Command = s.Engine.Command
	run.Target = s.target()
	run.Warnings = append(run.Warnings, s.warnings()...)
	if s.Baseline != nil && err == nil && !run.Interrupted {
		addComparison(run, s.Baseline)
	}
	if soak != nil {
		s.addSections(run)
	}
	return run, err
}

// addCommands gives each failure the command that repeats the experiment.
// The usual `fptload send` would repeat the turn without its fault.
func (s *suite) addCommands(part *result.Run, e chaos.Experiment) {
	opts := s.Options
	again := opts.Repeat.With("seed", fmt.Sprint(opts.Seed)).With("speed", fmt.Sprint(opts.Speed)).Without("containers")
	if opts.Containers {
		again.Flags = append(again.Flags, repeat.Flag{Name: "containers", Words: "--containers"})
	}
	command := again.Line("chaos", e.Source)
	for i := range part.Failures {
		part.Failures[i].Command = command
	}
	why, found := part.Decisive()
	if found && part.Result != result.Pass && !part.OnlySkipped() {
		part.Checks[slices.Index(part.Checks, why)].Command = command
	}
}

func addComparison(run, base *result.Run) {
	comparison := result.Compare(base, run, result.DefaultTolerance)
	comparison.Name = "baseline"
	comparison.Parts = nil
	check := chaos.Summary(comparison)
	if check.Status == result.Pass {
		check.Detail = "no regression: " + comparison.Settings.Plan
	}
	run.Parts = append(run.Parts, comparison)
	run.Warnings = append(run.Warnings, comparison.Warnings...)
	run.Conclude(append(run.Checks, check))
}
