// Package injection makes a row of the table of trials from an experiment's file, and plays it.
//
// An experiment in front of the agent has four pieces that know little of each other: the services
// (services.go), the load (traffic.go, or browsers.go for a console), the timed faults (timeline.go)
// and the judging (package judge). One behind the agent is played by the package faultmap (behind.go).
package injection

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"fptload/fakes/agent"
	"fptload/fakes/model"
	"fptload/internal/base/repeat"
	"fptload/internal/console/history"
	"fptload/internal/job/resilience/checklist"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/faultmap"
	"fptload/internal/job/resilience/trial"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/target"
	"fptload/internal/wire/contract"
)

// Options are the set-up that experiments run in.
type Options struct {
	*trial.Setup
	// Map says which turns the experiments behind the agent play.
	Map faultmap.Options
	// Console, if set, takes the place of the fake consoles. Bug is planted in those.
	Console Console
	Bug     string
	// OnOp follows the browsers of the experiments on a console.
	OnOp func(history.Op)
}

// Parts makes the parts that play some experiments. It sends nothing.
func (o Options) Parts(all []experiment.Experiment) (parts []trial.Part, _ error) {
	for _, group := range o.groups(all) {
		for _, e := range group {
			if err := cmp.Or(checkFake(e), checkModelFaults(o.scale(e))); err != nil {
				return nil, err
			}
		}
		parts = append(parts, o.part(group))
	}
	return parts, nil
}

// part plays one experiment, or several columns of the fault map.
func (o Options) part(group []experiment.Experiment) trial.Part {
	given := group[0]
	fake := agent.Config{Speed: given.Speed(o.Speed), TokenRate: given.TokenRate.Spec}
	for _, b := range given.Behaviors {
		fake.Behaviors = append(fake.Behaviors, b.Spec)
	}
	e, warnings := o.withoutBuiltinRoutes(o.scale(given))
	warnings = append(given.Overrides(o.Agent.Client.Profile, o.Agent.Client.Limits), warnings...)

	row := trial.Trial{Name: e.Name, Missing: o.missing(given), Turns: e.Turns()}
	if len(e.Expect.Survives) > 0 {
		row.Turns += checklist.SurvivalTurns
	}
	row.Play = func(ctx context.Context, stage *trial.Stage) (checks []record.Check, err error) {
		if e.Model != nil {
			err = o.playBehind(ctx, group, stage)
		} else {
			checks, err = o.play(ctx, e, stage)
		}
		for _, run := range append([]*result.Run{stage.Run}, stage.Runs...) {
			run.Settings.Options = map[string]string{"speed": strconv.FormatFloat(fake.Speed, 'g', -1, 64)}
			run.Warnings = append(run.Warnings, warnings...)
		}
		return checks, err
	}

	part := trial.Part{
		Name: e.Name, Command: "chaos", Section: o.SectionOf(e), Repeat: o.repeat(e),
		Agent: func() target.Spec { return o.agentOf(e, fake) }, Length: e.Length(), Guessed: e.Model != nil,
	}
	for _, other := range group[1:] {
		other = o.scale(other)
		part.Others = append(part.Others, other.Name)
		row.Turns += other.Turns() - experiment.BaselineTurns
		if other.Model.OnDependencies { // those are played one at a time
			part.Length += other.Length()
		} else {
			part.Length = max(part.Length, other.Length())
		}
	}
	part.Trials = []trial.Trial{row}
	if e.Model == nil || !o.Fake() {
		part.Hosts = e.Hosts()
	}
	return part
}

// scale returns e with its times and limits divided by the speed.
func (o Options) scale(e experiment.Experiment) experiment.Experiment {
	return e.Faster(o.Speed, cmp.Or(o.Agent.Client.Limits, contract.DefaultLimits()))
}

// agentOf is the agent of the set-up, judged by the experiment's own limits.
func (o Options) agentOf(e experiment.Experiment, fake agent.Config) target.Spec {
	spec := o.AgentWith(fake)
	if e.Model != nil {
		spec = o.AgentWithSteps(fake)
		spec.Model.Fallback = cmp.Or(e.Model.Fallback, spec.Model.Fallback)
	}
	spec.Client.Limits = e.Limits
	spec.Client.Profile = cmp.Or(e.Profile, spec.Client.Profile)
	return spec
}

// SectionOf says whether an experiment can fail on account of the agent, of the user's console, or of neither.
func (o Options) SectionOf(e experiment.Experiment) record.Section {
	switch {
	case e.TestsAgent():
		return record.SectionAgent
	case e.Console != nil && o.UserConsole() != "":
		return record.SectionConsole
	}
	return record.SectionRehearsal
}

// repeat is the command that plays e again. The usual `fptload send` would repeat a turn without its fault.
func (o Options) repeat(e experiment.Experiment) string {
	again := o.Engine.Repeat.With("seed", fmt.Sprint(o.Engine.Seed)).With("speed", fmt.Sprint(o.Speed))
	again = again.Without("containers", "step") // a night has them by default, and chaos does not
	if o.Agent.Containers {
		again.Flags = append(again.Flags, repeat.Flag{Name: "containers", Words: "--containers"})
	}
	return again.Line("chaos", e.Source)
}

// play gives no checks if ctx ends first.
func (o Options) play(ctx context.Context, e experiment.Experiment, stage *trial.Stage) ([]record.Check, error) {
	s := &services{Options: o, stage: stage}
	if err := s.setUp(ctx, e); err != nil {
		return nil, err
	}
	load := onAgent
	if e.Console != nil {
		load = onConsole
	}

	checks, err := load(ctx, e, s)
	run := stage.Run
	run.Settings.Thresholds = nil // faults break them on purpose
	run.Stop = nil
	run.Trouble = s.trouble(&run.Facts)
	run.Interrupted = ctx.Err() != nil
	if run.Interrupted {
		checks = nil
	}
	return checks, err
}

// checkFake tries the fake agent's settings one line of the file at a time, so that an error names its line.
func checkFake(e experiment.Experiment) error {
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
func checkModelFaults(e experiment.Experiment) error {
	if e.Model == nil || e.Model.OnDependencies {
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
