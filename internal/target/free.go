package target

import (
	"context"

	"fptload/fakes/agent"
	"fptload/internal/job"
	"fptload/internal/result"
	"fptload/internal/traffic/engine"
)

// This file says whether the target's turns cost money.

// passesCallsOn reports whether a real model stands behind the fake one.
func (t *Target) passesCallsOn() bool { return t.Model != nil && t.Model.Upstream() }

// needsProof reports whether the user expects free turns of an agent that is not ours.
func (t *Target) needsProof() bool {
	return t.Model != nil && !t.passesCallsOn() && t.Spec.Kind() != Fake
}

// IsOurs reports whether the agent is our fake, however it was started.
func (t *Target) IsOurs(ctx context.Context) bool {
	if t.Spec.Kind() == Fake {
		return true
	}
	return !job.IsDryRun(ctx) && t.Client.Health(ctx).Name == agent.Name
}

// Free reports whether turns cost nothing: the agent is our fake, or gets no load until it has proven that.
func (t *Target) Free(ctx context.Context) bool {
	return t.Spec.Loopback() && !t.passesCallsOn() && (t.needsProof() || t.IsOurs(ctx))
}

// Begin launches the agent, and plays the first turns on config, which has had Attach.
// If they do not prove that turns are free, it returns their run, and no load may follow.
func (t *Target) Begin(ctx context.Context, config engine.Config, first engine.FirstTurns) (*result.Run, error) {
	if err := t.Launch(ctx); err != nil {
		return nil, err
	}
	stopped, err := first.Play(ctx, config)
	if stopped != nil {
		t.Describe(stopped)
	}
	return stopped, err
}
