package job

import (
	"cmp"
	"context"

	"fptload/internal/run/result"
	"fptload/internal/target"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
)

// Agent is a target that is ready for an engine's turns, and knows whether they cost money.
type Agent struct {
	*target.Target

	proof *engine.Proof // nil if turns need none
	// ownProof says that no other agent shares the proof, so that this one reports it.
	ownProof bool
}

// StartAgent starts a target, and points config at it. It sends no turn.
// A proof that config already has is shared, and is left for its maker to report.
// The agent is never nil, and must be closed after an error too.
func StartAgent(ctx context.Context, spec target.Spec, config *engine.Config) (*Agent, error) {
	spec.DryRun = IsDryRun(ctx)
	a := &Agent{Target: target.New(spec)}
	if err := a.Start(ctx); err != nil {
		return a, err
	}

	config.Client = a.Client
	config.Model = a.Model
	config.Fallback = spec.Model.Fallback
	config.Budget = cmp.Or(config.Budget, budget.New(0))
	if a.passesCallsOn() {
		config.Budget.CountLoopback()
	}
	if a.needsProof() {
		a.ownProof = config.Proof == nil
		a.proof = cmp.Or(config.Proof, engine.NewProof(config.Budget))
	}
	config.Proof = a.proof
	return a, nil
}

// passesCallsOn reports whether a real model stands behind the fake one.
func (a *Agent) passesCallsOn() bool { return a.Model != nil && a.Model.Upstream() }

// needsProof reports whether the user expects free turns of an agent that is not ours.
func (a *Agent) needsProof() bool {
	return a.Model != nil && !a.passesCallsOn() && a.Spec.Kind() != target.Fake
}

// Free reports whether turns cost nothing: the agent is our fake, or gets no load until it has proven that.
func (a *Agent) Free(ctx context.Context) bool {
	return a.Spec.Loopback() && !a.passesCallsOn() && (a.needsProof() || a.IsOurs(ctx))
}

// Launch is that of the target. Our own fake then needs no proof.
func (a *Agent) Launch(ctx context.Context) error {
	if err := a.Target.Launch(ctx); err != nil {
		return err
	}
	if !a.proof.Holds() && a.IsOurs(ctx) {
		a.proof.Waive()
	}
	return nil
}

// Describe names the agent in a run that it answered, and adds its log and its checks.
func (a *Agent) Describe(run *result.Run) {
	run.Target = a.Name()
	checks := a.Report(&run.Facts)
	if a.ownProof {
		checks = append(checks, a.proof.Report(&run.Facts)...)
	}
	run.Own = append(checks, run.Own...)
}
