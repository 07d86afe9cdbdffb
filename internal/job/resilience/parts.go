package resilience

import (
	"context"
	"time"

	"fptload/fakes/agent"
	"fptload/internal/base/input"
	"fptload/internal/job/resilience/trial"
	"fptload/internal/job/workload"
	"fptload/internal/record"
	"fptload/internal/target"
	"fptload/internal/target/stack"
	"fptload/internal/traffic/engine"
)

// The defaults of a night on our own fake agent. Nobody watches it, so it runs at half of the usual --speed 20,
// which gives each turn twice the headroom.
const (
	FakeNightSpeed = 10
	FakeSoakUsers  = 100
)

// hurried gives a part of a night a faster model. The map tests a slow one, so such a part
// needs only turns that are long enough to interrupt.
func (j *resilienceJob) hurried(part trial.Part) trial.Part {
	const modelSpeed = 5
	if j.Soak != nil && j.Speed == 1 {
		part.ModelSpeed = modelSpeed
	}
	return part
}

// DefaultSoak is light enough for an agent whose turns cost money.
func DefaultSoak() engine.Plan {
	return engine.Plan{VUs: 5, Duration: 2 * time.Minute, Turns: 3, Think: 2 * time.Second, ThinkMax: 4 * time.Second}
}

const soakName = "soak"

// addLoad adds a part that is load with no fault, on the agent at its own speed.
func (j *resilienceJob) addLoad(name string, w workload.Workload) error {
	if err := w.Check(j.HasModel() && !j.Fake()); err != nil {
		return err
	}
	play := func(ctx context.Context, stage *trial.Stage) ([]record.Check, error) {
		config := stage.Config
		config.Record = true
		facts, err := w.PlayOn(ctx, stage.Agent, config)
		if err == nil {
			stage.Run.Facts = *facts
		}
		return nil, err
	}
	cost := w.Cost(&j.Engine)
	if plan := w.Plan; w.Script == nil {
		cost.Turns = int64(plan.VUs) * int64(1+plan.Duration/plan.Think) // at most, since a user thinks after each turn
		cost.Duration = plan.Duration
	}
	j.parts = append(j.parts, trial.Part{
		Name: name, Command: "run", Trials: []trial.Trial{{Name: name, Turns: int(cost.Turns), Play: play}},
		Agent: func() target.Spec { return j.AgentWith(agent.Config{}) }, Hosts: []string{stack.Agent},
		Length: cost.Duration, Section: record.SectionAgent,
	})
	return nil
}

// firstTurnsPart starts the user's agent once before all other parts, and proves that its turns are free.
func (j *resilienceJob) firstTurnsPart() trial.Part {
	play := func(ctx context.Context, stage *trial.Stage) ([]record.Check, error) {
		// A model that is already running tells only now whether it passes calls on.
		if err := j.Engine.Budget.Approve(j); err != nil {
			return nil, input.Bad(err)
		}
		stopped, err := engine.FirstTurns{}.Play(ctx, stage.Config)
		if stopped != nil {
			stage.Run.Facts = *stopped
		}
		return nil, err
	}
	return trial.Part{
		Name: engine.CheckFirstTurns, Command: "chaos", Trials: []trial.Trial{{Play: play}},
		Agent: func() target.Spec { return j.AgentWith(agent.Config{}) },
	}
}
