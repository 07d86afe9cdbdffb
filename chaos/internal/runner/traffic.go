package runner

import (
	"context"
	"slices"
	"sync"

	"fptload/internal/job/resilience/experiment"
	"fptload/internal/result"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// agentTraffic sends steady turns to the agent, and keeps the verdict of each.
type agentTraffic struct {
	client *client.Client
	engine *engine.Engine
	plan   engine.Plan

	mu    sync.Mutex
	turns []contract.Verdict
}

func newAgentTraffic(e experiment.Experiment, agent client.Config, opts Options) (*agentTraffic, error) {
	// A reused connection would avoid a fault that acts on new connections.
	agent.NoReuse = agent.NoReuse || slices.ContainsFunc(e.Faults, experiment.Fault.OnConnections)
	c, err := client.New(agent)
	if err != nil {
		return nil, err
	}
	t := &agentTraffic{client: c, plan: engine.Plan{
		Rate:         e.Load.Rate,
		VUs:          e.Load.VUs,
		Think:        e.Load.Think,
		Duration:     e.Length(),
		Turns:        1,
		GracefulStop: 2*e.Limits.Connect + e.Limits.Turn, // every turn gets its verdict
	}}
	if e.Load.Input != "" {
		t.plan.Prompts = &prompts.Set{Name: e.Source, Conversations: [][]prompts.Prompt{{{Input: e.Load.Input}}}}
	}
	config := engine.Config{Client: c, Command: "chaos", Seed: opts.Seed, Budget: opts.Budget}
	config.Observers = append(slices.Clone(opts.Observers), engine.OnTurn(t.keep))
	if e.Breaker.Enforce {
		config.Breaker = new(contract.Breaker)
	}
	t.engine = engine.New(config)
	return t, nil
}

func (t *agentTraffic) keep(turn *result.Turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.turns = append(t.turns, *turn.Verdict)
}

func (t *agentTraffic) verdicts() []contract.Verdict {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clip(t.turns)
}

func (t *agentTraffic) run(ctx context.Context) *result.Run {
	defer t.client.Close()
	return t.engine.RunPlan(ctx, t.plan)
}

func (t *agentTraffic) healthy() bool {
	return !slices.ContainsFunc(t.verdicts(), func(v contract.Verdict) bool { return v.Counts() && !v.Good() })
}

func (t *agentTraffic) stop()  { t.engine.Stop() }
func (t *agentTraffic) abort() { t.engine.Abort(result.Check{ID: "aborted"}) }

func (t *agentTraffic) checkEndpoint(ctx context.Context) { t.engine.CheckEndpoint(ctx) }
