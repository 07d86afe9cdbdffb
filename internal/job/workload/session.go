package workload

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"fptload/internal/job"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/script"
	"fptload/internal/target"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/client"
)

// Session is a workload at work on a target: Setup, then Play on one engine or several, then Teardown.
// What goes wrong in a script is put among the checks of the engine. It must be closed.
type Session struct {
	workload *Workload
	target   *job.Agent
	script   *script.Session // nil without a script
}

// Start checks that the workload can run on engines made from config, within their budget. It sends nothing.
func (w *Workload) Start(t *job.Agent, config *engine.Config) (_ *Session, err error) {
	s := &Session{workload: w, target: t}
	config.Prompts = w.Plan.Prompts
	config.Private = w.Plan.Prompts != nil || w.Script != nil && w.Script.ReadsData()
	agents := []*client.Client{t.Client}
	if w.Script != nil {
		if _, err := w.scenarios(config); err != nil {
			return nil, err
		}
		s.script, err = w.Script.Start(script.Host{
			Client:  t.Client,
			Builtin: t.Spec.Kind() == target.Fake,
			Prompts: cmp.Or(w.Plan.Prompts, prompts.Builtin(config.Seed)),
		})
		if err != nil {
			return nil, err
		}
		agents = s.script.Agents()
	}
	if t.Spec.Kind() != target.URL {
		if err := config.Budget.Approve(t.Spec); err != nil { // its model may be a real one
			return nil, err
		}
	}
	for _, agent := range agents {
		if err := config.Budget.Approve(agent); err != nil {
			return nil, err
		}
	}
	return s, w.checkGoals(t.Model != nil)
}

func (w *Workload) checkGoals(withModel bool) error {
	trial := record.NewCollector(record.NewFacts())
	if withModel {
		trial.DeclareModel()
	}
	return w.Declare(trial)
}

// Begin launches the agent, and plays the first turns. If they do not prove that turns are free,
// it returns them as the command's run, and no load may follow.
func (s *Session) Begin(ctx context.Context, command string, config engine.Config) (*result.Run, error) {
	if err := s.target.Launch(ctx); err != nil {
		return nil, err
	}
	first := engine.FirstTurns{Prompts: s.workload.Plan.Prompts, Scripted: s.script != nil}
	stopped, err := first.Play(ctx, config)
	if stopped == nil {
		return nil, err
	}

	run := result.Of(command, "", stopped)
	s.target.Describe(run)
	return run, err
}

// OnlyTarget reports whether the target is the one agent that the workload is known to call.
func (s *Session) OnlyTarget() bool {
	isOther := func(agent *client.Client) bool { return agent.Target() != s.target.Client.Target() }
	return s.script == nil || !slices.ContainsFunc(s.script.Agents(), isOther)
}

// NewEngine is an engine that knows the workload's metrics and thresholds.
func (s *Session) NewEngine(config engine.Config) *engine.Engine {
	config.JudgeGoal = verdict.Goal
	e := engine.New(config)
	_ = s.workload.Declare(e.Collector) // Start has made the same call without error
	return e
}

// Setup runs the script's setup(), and reports whether the load may start.
func (s *Session) Setup(ctx context.Context, e *engine.Engine) bool {
	return s.script == nil || s.script.Setup(ctx, e) == nil
}

// PlayAll plays the workload's own load from its setup to its teardown, and closes the engine.
func (s *Session) PlayAll(ctx context.Context, e *engine.Engine, plan string) *record.Facts {
	e.With(func(r *record.Facts) { r.Settings.Plan = plan })
	if s.Setup(ctx, e) {
		s.play(ctx, e, s.workload)
		s.Teardown(ctx, e)
	}
	return e.Finish(ctx)
}

// PlayPlan plays what the workload's users do, under another load.
func (s *Session) PlayPlan(ctx context.Context, e *engine.Engine, plan engine.Plan) {
	s.play(ctx, e, &Workload{Plan: plan, Script: s.workload.Script, PlanGiven: true, GraceGiven: true})
}

func (s *Session) play(ctx context.Context, e *engine.Engine, w *Workload) {
	if s.script == nil {
		e.PlayPlan(ctx, w.Plan)
		return
	}
	scenarios, _ := w.scenarios(new(e.Config())) // Start has made the same call without error
	s.script.Play(ctx, e, scenarios...)
}

// Teardown runs the script's teardown().
func (s *Session) Teardown(ctx context.Context, e *engine.Engine) {
	if s.script != nil {
		_ = s.script.Teardown(ctx, e)
	}
}

// Target names the agents that get the load. Those of a script need not be the target of the flags.
func (s *Session) Target() string {
	if s.script == nil {
		return s.target.Name()
	}
	names := slices.Clone(s.script.Targets())
	if i := slices.Index(names, s.target.Client.Target()); i >= 0 {
		names[i] = s.target.Name()
	}
	return strings.Join(names, ", ")
}

// Describe names the agents in the session's run.
func (s *Session) Describe(run *result.Run) {
	s.target.Describe(run)
	run.Own = append(run.Own, s.target.UnusedDependencies()...)
	run.Target = s.Target()
}

// Close closes the session's connections, and its target.
func (s *Session) Close() {
	if s.script != nil {
		s.script.Close()
	}
	s.target.Close()
}
