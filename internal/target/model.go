package target

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"

	"fptload/fakes/model"
	"fptload/internal/job"
	"fptload/internal/result"
	"fptload/internal/target/link"
	"fptload/internal/target/stack"
)

// Model says which fake model is behind the agent.
type Model struct {
	// URL is the root of a fake model that the agent already calls. Token opens its control routes.
	URL, Token string
	// Start asks for a new one, made from Config. An agent from a Command always gets one.
	Start bool
	// Config.Speed also speeds up a model at a URL, for as long as the target lives.
	Config model.Config
	// Fallback, if set, matches an answer that the agent gives on purpose when its model fails.
	Fallback *regexp.Regexp
}

// HasModel reports whether there is a fake model behind the agent.
func (s Spec) HasModel() bool { return s.Model.URL != "" || s.Model.Start || s.Kind() == Cmd }

// startModel starts the model on host, or reaches the one that is running.
func (t *Target) startModel(ctx context.Context, host stack.Stack) (err error) {
	if t.Spec.Model.URL != "" && !job.IsDryRun(ctx) { // a dry run leaves the user's model alone
		return t.reachModel(ctx)
	}
	config := t.Spec.Model.Config
	config.Token = rand.Text()
	root, err := host.StartModel(ctx, config)
	if err != nil {
		return err
	}
	t.Model, err = link.Connect(ctx, root, config.Token)
	if err == nil {
		t.closers = append(t.closers, t.Model.Close)
	}
	return err
}

func (t *Target) reachModel(ctx context.Context) (err error) {
	given := t.Spec.Model
	t.Model, err = link.Connect(ctx, given.URL, given.Token)
	if err != nil {
		return job.BadInput(fmt.Errorf("--model: %w", err))
	}
	t.closers = append(t.closers, t.Model.Close)
	if given.Config.Speed <= 1 {
		return nil
	}
	restore, err := t.Model.SpeedUp(ctx, given.Config.Speed)
	t.closers = append(t.closers, restore)
	return err
}

// describeTools lists the tools that the agent offered its model, with the calls of each.
func (t *Target) describeTools(run *result.Run) {
	if t.Model == nil || t.Model.Upstream() {
		return
	}
	tools, err := t.Model.Tools(context.Background())
	if err != nil {
		return // the engine has said that the model does not answer
	}
	run.Tools = tools
	for _, name := range t.Spec.Model.Config.Tools {
		if _, offered := tools[name]; !offered && run.Turns.Good > 0 {
			run.Warn(fmt.Sprintf("--model-tool: the agent never offered its model a tool named %q", name))
		}
	}
}
