package trial

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"fptload/internal/job"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/target"
	"fptload/internal/traffic/engine"
)

// Stage is a part at work.
type Stage struct {
	Agent *job.Agent
	// Config is for turns that go straight to the agent.
	Config engine.Config
	// Run is the part's result. A trial that has an engine of its own puts its facts here.
	Run *result.Run
	// Runs take its place, if a trial has played several experiments at once.
	Runs []*result.Run

	starting sync.Once
	engine   *engine.Engine
}

// Engine is the one that the part's trials share. What it measures becomes the facts of Run.
func (s *Stage) Engine() *engine.Engine {
	s.starting.Do(func() { s.engine = engine.New(s.Config) })
	return s.engine
}

// CloseEngine moves the facts of the shared engine to Run. Play calls it, if no trial has.
func (s *Stage) CloseEngine(ctx context.Context) {
	if s.engine != nil {
		s.Run.Facts = *s.engine.Close(ctx)
		s.engine = nil
	}
}

// checkSetUp is the id of the one check of a part that could not play.
const checkSetUp = "set-up"

// Play starts the part's agent, plays its trials, and stops everything again. Its runs have no verdict yet.
// Its error is a failure of our own, or an agent's command that does not start.
func Play(ctx context.Context, setup *Setup, part *Part) (_ []*result.Run, err error) {
	run := result.New(part.Command, setup.Agent.Target())
	run.Name = part.Name
	run.Settings.Seed = setup.Engine.Seed
	if why := part.Missing(); why != "" {
		run.Own = []record.Check{{ID: checkSetUp, Status: record.Skipped, Detail: why}}
		return []*result.Run{run}, nil
	}

	s := &Stage{Config: setup.Engine, Run: run}
	s.Agent, err = job.StartAgent(ctx, part.Agent(), &s.Config)
	defer func() { err = errors.Join(err, s.Agent.Close()) }()
	if err == nil {
		err = s.Agent.Launch(ctx)
	}
	if err == nil {
		run.Own, err = s.play(ctx, part)
	}
	s.CloseEngine(ctx)

	if err != nil { // our own failure proves nothing about the agent
		run.Own = []record.Check{{ID: checkSetUp, Detail: err.Error()}}
	}
	if errors.Is(err, target.ErrSurvived) { // only this part needed the kill
		err = nil
	}
	runs := s.Runs
	if len(runs) == 0 || len(run.Own) > 0 {
		runs = []*result.Run{run}
	}
	s.describe(ctx, runs)
	return runs, err
}

// play goes through the phases, and gives the checks in the order of the table.
func (s *Stage) play(ctx context.Context, part *Part) (all []record.Check, _ error) {
	if model := s.Config.Model; model != nil && part.ModelSpeed > 1 {
		restore, err := model.SpeedUp(ctx, part.ModelSpeed)
		if err != nil {
			return nil, err
		}
		defer restore()
	}
	found := make([][]record.Check, len(part.Trials))
	last := slices.MaxFunc(part.Trials, func(a, b Trial) int { return a.Phase - b.Phase }).Phase
	for phase := range last + 1 {
		var playing errgroup.Group
		playing.SetLimit(max(part.Parallel, 1))
		for i, t := range part.Trials {
			switch {
			case t.Phase != phase:
			case t.Missing != "":
				found[i] = []record.Check{{ID: t.Name, Status: record.Skipped, Detail: t.Missing}}
			default:
				playing.Go(func() (err error) {
					found[i], err = t.Play(ctx, s)
					return err
				})
			}
		}
		if err := playing.Wait(); err != nil {
			return nil, err
		}
	}

	for _, check := range slices.Concat(found...) {
		at := slices.IndexFunc(all, func(earlier record.Check) bool { return earlier.ID == check.ID })
		switch {
		case at < 0 || len(part.Trials) == 1:
			all = append(all, check)
		case all[at].Status != record.Fail:
			all[at] = check
		}
	}
	return all, nil
}

// describe adds what the agent knows. It keeps the containers' logs only for what did not pass.
func (s *Stage) describe(ctx context.Context, runs []*result.Run) {
	for i, run := range runs {
		s.Agent.Describe(run)
		run.Settings.Seed = s.Config.Seed
		if i > 0 { // they count the calls of all the runs
			run.Tools, run.Rules = nil, nil
		}
		if verdict.Of(run).Result == record.Pass {
			continue
		}
		for host, log := range s.Agent.Stack.Logs(ctx) {
			run.Files[host+".log"] = []byte(log)
		}
	}
}
