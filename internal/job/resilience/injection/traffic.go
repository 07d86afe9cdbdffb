package injection

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// agentTraffic sends steady turns to the agent, and keeps each.
type agentTraffic struct {
	record.Log
	engine *engine.Engine
	// firstEnd is closed once a turn has ended, or none will. It is nil if the faults need not wait for that.
	firstEnd  chan struct{}
	closeOnce sync.Once
}

// onAgent runs an experiment whose load goes to the agent, with no console between.
func onAgent(ctx context.Context, e experiment.Experiment, s *services) ([]record.Check, error) {
	checkSurvival, err := s.prepareSurvivalChecks(ctx, e)
	if err != nil {
		return nil, err
	}
	load, err := s.newAgentTraffic(e)
	if err != nil {
		return nil, err
	}

	start := time.Now()
	finished := make(chan *record.Facts)
	go func() {
		facts := load.engine.RunPlan(ctx, planOf(e))
		load.noteEnd()
		finished <- facts
	}()
	faults, err := timeline{e, s.fault, load}.play(ctx, start)
	if err != nil {
		load.engine.Abort(record.Check{ID: "aborted"})
	} else if e.Restarts() {
		e.Expect.Recovery += load.playOperator(ctx, e)
	}

	run := s.stage.Run
	run.Facts = *<-finished
	happened, countErr := recordOf(ctx, e, faults, &run.Facts)
	if err := errors.Join(err, countErr); err != nil {
		return nil, err
	}
	if e.Restarts() {
		run.Settings.Plan = new(engine.Plan{Rate: e.Load.Rate, VUs: e.Load.VUs, Duration: e.Length()}).String()
	}
	happened.Turns = load.Turns()
	happened.Breaker = run.Breaker
	return append(judge.Checks(happened), checkSurvival(ctx, faults)...), nil
}

func (s *services) newAgentTraffic(e experiment.Experiment) (*agentTraffic, error) {
	// A reused connection would avoid a fault that acts on new connections.
	through := s.agent
	through.NoReuse = through.NoReuse || slices.ContainsFunc(e.Faults, experiment.Fault.OnConnections)
	agent, err := client.New(through)
	if err != nil {
		return nil, err
	}
	s.stage.Agent.OnClose(agent.Close)

	t := new(agentTraffic)
	if e.Restarts() {
		t.firstEnd = make(chan struct{})
	}
	config := s.stage.Config
	config.Client = agent
	config.Observers = append(slices.Clone(config.Observers), engine.OnTurn(func(turn *record.Turn) {
		t.Add(turn)
		t.noteEnd()
	}))
	if e.Breaker.Enforce {
		config.Breaker = new(contract.Breaker)
	}
	t.engine = engine.New(config)
	return t, nil
}

// longestRestart is how much longer than planned the load of an experiment may go on, while it waits for restarts.
const longestRestart = 30 * time.Minute

func planOf(e experiment.Experiment) engine.Plan {
	plan := engine.Plan{
		Rate:         e.Load.Rate,
		VUs:          e.Load.VUs,
		Think:        e.Load.Think,
		Duration:     e.Length(),
		Turns:        1,
		GracefulStop: 2*e.Limits.Connect + e.Limits.Turn, // every turn gets its verdict
	}
	if e.Restarts() {
		plan.Duration += longestRestart
	}
	if e.Load.Input != "" {
		plan.Prompts = &prompts.Set{Name: e.Source, Conversations: [][]prompts.Prompt{{{Input: e.Load.Input}}}}
	}
	return plan
}

func (t *agentTraffic) noteEnd() {
	if t.firstEnd != nil {
		t.closeOnce.Do(func() { close(t.firstEnd) })
	}
}

// playOperator checks the endpoint each time that the breaker refuses turns, and then stops the load.
//
// It returns how long the checks took that passed. Such a check waits for a turn's first frame, and so
// perhaps for its model, while the agent is already serving. That time is no part of its recovery.
func (t *agentTraffic) playOperator(ctx context.Context, e experiment.Experiment) (checking time.Duration) {
	defer t.stop()
	healed := time.Now()
	over := func() bool {
		// With slow turns, every user may still be in one that began during the recovery.
		startedLater := t.engine.LastStart().Sub(healed) > checking+e.Expect.Recovery
		past := time.Since(healed) - checking - e.Recovery
		return past >= 0 && (startedLater || past > e.Limits.Turn)
	}
	for !over() && !t.engine.Stopping() {
		if began := time.Now(); t.engine.Refusing() && t.engine.CheckEndpoint(ctx) {
			checking += time.Since(began)
		}
		if !clock.Sleep(ctx.Done(), operatorPause) {
			break
		}
	}
	return checking
}

// healthy waits for the first turn before a restart, however slow the agent is, because a baseline needs one.
func (t *agentTraffic) healthy() bool {
	if t.firstEnd != nil {
		<-t.firstEnd
	}
	return len(t.Turns().Bad()) == 0
}

func (t *agentTraffic) stop() { t.engine.Stop() }

func (t *agentTraffic) checkEndpoint(ctx context.Context) { t.engine.CheckEndpoint(ctx) }
