package injection

import (
	"context"
	"slices"

	"fptload/fakes/agent"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/faultmap"
	"fptload/internal/job/resilience/trial"
)

// groups puts the columns of the fault map together that can share one agent. Any other experiment is alone.
func (o Options) groups(all []experiment.Experiment) (groups [][]experiment.Experiment) {
	canShare := func(e experiment.Experiment) bool {
		return e.Model != nil && e.Model.Test == "" && e.Model.Fallback == nil && e.Behaviors == nil &&
			o.missing(e) == ""
	}
	for _, e := range all {
		at := slices.IndexFunc(groups, func(group []experiment.Experiment) bool {
			first := group[0]
			return canShare(e) && canShare(first) &&
				e.Limits == first.Limits && e.Profile == first.Profile && e.Load.Input == first.Load.Input
		})
		if at < 0 {
			groups = append(groups, []experiment.Experiment{e})
		} else {
			groups[at] = append(groups[at], e)
		}
	}
	return groups
}

// playBehind gives the stage a run for each experiment of a group.
func (o Options) playBehind(ctx context.Context, group []experiment.Experiment, stage *trial.Stage) (err error) {
	options := o.Map
	if o.Fake() && options.InterruptPrompt == "" { // our own agent books nothing real
		options.InterruptPrompt = agent.BookingPhrase
		options.OnInterrupt = "approve"
	}
	var scaled []experiment.Experiment
	var commands []string
	for _, e := range group {
		scaled = append(scaled, o.scale(e))
		commands = append(commands, o.repeat(e))
	}
	stage.Runs, err = faultmap.Play(ctx, stage.Agent, stage.Config, options, scaled, commands)
	return err
}
