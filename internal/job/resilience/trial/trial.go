// Package trial is the table that check, chaos and nightly choose their rows from, and its one runner.
//
// A Trial plays some turns and returns checks. A Part is the trials that share one agent: the checklist
// has many, and an experiment or the soak has one. Play gives each part a new agent, on a Stage.
package trial

import (
	"context"
	"slices"
	"time"

	"fptload/fakes/agent"
	"fptload/internal/record"
	"fptload/internal/target"
	"fptload/internal/traffic/engine"
)

// Setup is what all the parts of a job share.
type Setup struct {
	Agent target.Spec
	// Engine gives the seed, the budget, the proof and the observers. It has no Client.
	Engine engine.Config
	// Speed divides limits and durations.
	Speed float64
}

// AgentWith is the agent of the set-up, with fake as its configuration if it is ours.
func (s *Setup) AgentWith(fake agent.Config) target.Spec {
	spec := s.Agent
	spec.Fake = fake
	spec.Fake.Seed = s.Engine.Seed
	// The model has the speed that was asked for in every part, as the agent's own timers do.
	spec.Model.Config.Speed = s.Speed
	spec.Model.Config.Seed = s.Engine.Seed
	return spec
}

// AgentOnModel is AgentWith for a part that needs a model. Our own agent then calls one, in this process.
func (s *Setup) AgentOnModel(fake agent.Config) target.Spec {
	spec := s.AgentWith(fake)
	if s.Fake() {
		spec.Model.Start = true
		spec.Containers = false
	}
	return spec
}

// AgentWithSteps is AgentOnModel for the fault map. Our own agent then has a guardrail, a tool and a service.
func (s *Setup) AgentWithSteps(fake agent.Config) target.Spec {
	fake.Steps = s.Fake()
	return s.AgentOnModel(fake)
}

// Fake reports whether the agent is ours.
func (s *Setup) Fake() bool { return s.Agent.Kind() == target.Fake }

// HasModel reports whether AgentOnModel has a model.
func (s *Setup) HasModel() bool { return s.Fake() || s.Agent.HasModel() }

// Trial is one row of the table.
type Trial struct {
	Name string
	// Missing, if it is not empty, says what the user must give. The trial is then skipped.
	Missing string
	// Turns is the most turns that it sends.
	Turns int
	// Phase orders the trials of a part. Those of one phase may play at once.
	Phase int
	// Play returns the trial's checks. One with the id of an earlier check replaces that, unless that failed.
	// Its error is a failure of our own.
	Play func(context.Context, *Stage) ([]record.Check, error)
}

// Part is some trials, and the agent that they share. Its result is a run of its own.
type Part struct {
	// Command is the one that would give such a run by itself.
	Name, Command string
	// Others are the names of the experiments that share it with the one of Name.
	Others []string
	// Agent gives its agent. Hosts are the containers that it needs, if it runs in containers.
	Agent  func() target.Spec
	Hosts  []string
	Trials []Trial
	// Parallel is how many trials of a phase play at once; 0 is 1.
	Parallel int
	// ModelSpeed, if it is over 1, makes a fake model that many times faster while the part plays.
	ModelSpeed float64

	// Length is how long it sends turns. Guessed says that this rests on job.AssumedTurn.
	Length  time.Duration
	Guessed bool
	// Section says what its result means in a night.
	Section record.Section
	// Repeat, if set, is the command for each of its failures.
	Repeat string
}

// Missing says what the user must give, if none of the part's trials can play.
func (p *Part) Missing() string {
	if slices.ContainsFunc(p.Trials, func(t Trial) bool { return t.Missing == "" }) {
		return ""
	}
	return p.Trials[0].Missing
}

// Turns is the most turns that the part sends.
func (p *Part) Turns() (turns int64) {
	for _, t := range p.Trials {
		if t.Missing == "" {
			turns += int64(t.Turns)
		}
	}
	return turns
}
