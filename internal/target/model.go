package target

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"

	"fptload/fakes/model"
	"fptload/internal/base/input"
	"fptload/internal/record"
	"fptload/internal/target/link"
	"fptload/internal/target/rules"
)

// Model says which fake model is behind the agent.
type Model struct {
	// URL is the root of a fake model that the agent already calls. Token opens its control routes.
	URL, Token string
	// Start asks for a new one, made from Config. An agent from a Command always gets one.
	Start bool
	// Config.Speed also speeds up a model at a URL, for as long as the target lives.
	Config model.Config
	// Rules steer it, wherever it runs.
	Rules rules.List
	// Fallback, if set, matches an answer that the agent gives on purpose when its model fails.
	Fallback *regexp.Regexp
}

// HasModel reports whether there is a fake model behind the agent.
func (s Spec) HasModel() bool { return s.Model.URL != "" || s.Model.Start || s.Kind() == Cmd }

// startModel starts the model, or reaches the one that is running.
func (t *Target) startModel(ctx context.Context) error {
	start := t.newModel
	if t.Spec.Model.URL != "" && !t.Spec.DryRun { // a dry run leaves the user's model alone
		start = t.reachModel
	}
	if err := start(ctx); err != nil || len(t.Spec.Model.Rules) == 0 {
		return err
	}
	before, err := t.Model.Rules(ctx)
	if err != nil {
		return err
	}
	t.OnClose(func() { _ = t.Model.SetRules(ctx, before.List) }) // the model may be gone by then
	return t.Model.SetRules(ctx, t.Spec.Model.Rules.ForModel())
}

func (t *Target) newModel(ctx context.Context) error {
	config := t.Spec.Model.Config
	config.Token = rand.Text()
	root, err := t.Stack.StartModel(ctx, config)
	if err != nil {
		return err
	}
	t.Model, err = link.Connect(ctx, root, config.Token)
	if err == nil {
		t.OnClose(t.Model.Close)
	}
	return err
}

func (t *Target) reachModel(ctx context.Context) (err error) {
	given := t.Spec.Model
	t.Model, err = link.Connect(ctx, given.URL, given.Token)
	if err != nil {
		return input.Bad(fmt.Errorf("--model: %w", err))
	}
	t.OnClose(t.Model.Close)
	t.modelFaults, err = t.Model.ClearLeftovers(ctx)
	if err != nil || given.Config.Speed <= 1 {
		return err
	}
	restore, err := t.Model.SpeedUp(ctx, given.Config.Speed)
	t.OnClose(restore)
	return err
}

// reportModel lists the tools that the agent offered its model, with the calls of each.
func (t *Target) reportModel(run *record.Facts) {
	if len(t.modelFaults) > 0 {
		run.Warn("the fake model had these faults from the start: " + strings.Join(t.modelFaults, "; "))
	}
	if t.Model == nil || t.Model.Upstream() {
		return
	}
	tools, err := t.Model.Tools(context.Background())
	if err != nil {
		return // the engine has said that the model does not answer
	}
	run.Tools = tools
	if now, err := t.Model.Rules(context.Background()); err == nil && len(now.Used) == len(t.Spec.Model.Rules) &&
		!t.Spec.Fake.Steps {
		for i, rule := range t.Spec.Model.Rules {
			run.Rules = record.AddCounts(run.Rules, map[string]int64{rule.Place: now.Used[i]})
		}
	}
	for _, name := range t.Spec.Model.Config.Tools {
		if _, offered := tools[name]; !offered && run.Turns.Good > 0 {
			run.Warn(fmt.Sprintf("--model-tool: the agent never offered its model a tool named %q", name))
		}
	}
}
