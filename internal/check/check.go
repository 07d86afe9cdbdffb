// Package check tests whether an agent is ready to onboard. Each probe sends a few turns and judges
// one rule. Agents are language models, so a probe looks for a random code word and never depends on
// wording. A probe that has proven nothing says unknown.
package check

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"fptload/internal/base/secret"
	"fptload/internal/result"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
)

// A session is one run of the checklist.
type session struct {
	Options
	engine   *engine.Engine
	agent    *client.Client
	config   client.Config
	hasModel bool

	// The endpoints probe sets these two before any other probe starts.
	plainTurn  *turn  // an everyday turn, to compare unusual requests with
	skipReason string // if not empty, why all later probes are skipped

	mu       sync.Mutex
	turns    []*turn
	outcomes map[string]outcome
}

func newSession(agent *client.Client, opts Options) *session {
	agent.Config().Masker.Add(secret.InLink(opts.AttachmentURL)...) // an agent may repeat the link in any turn
	s := &session{Options: opts, agent: agent, config: agent.Config(), outcomes: map[string]outcome{}}
	s.hasModel = opts.Engine.Model != nil
	s.Engine.Client = agent
	s.Engine.Command = "check"
	s.engine = engine.New(s.Engine)
	return s
}

// Turns returns the most turns that Run sends with these options.
func Turns(agent client.Config, hasModel bool, opts Options) (n int) {
	s := &session{Options: opts, config: agent, hasModel: hasModel}
	for _, p := range probes {
		if s.wants(p.id) {
			n += p.turns(s)
		}
	}
	return n
}

// Run goes through the checklist, with options that have passed Validate.
// When ctx ends, the checks not yet made are unknown.
func Run(ctx context.Context, agent *client.Client, opts Options) *result.Run {
	s := newSession(agent, opts)
	for current := firstStage; current <= review; current++ {
		var group errgroup.Group
		group.SetLimit(opts.Parallel)
		if current == review {
			group.SetLimit(1) // these probes write to the same turns
		}
		for _, p := range probes {
			if p.stage == current && s.wants(p.id) {
				group.Go(func() error {
					o := s.runProbe(ctx, p)
					s.setOutcome(p.id, o)
					return nil
				})
			}
		}
		_ = group.Wait() // no probe returns an error
	}
	s.checkAllSilences()
	run := s.engine.Close(ctx)
	s.report(run)
	return run
}

// wants reports whether --only selects a check. The endpoints check always runs.
func (s *session) wants(id string) bool {
	return len(s.Only) == 0 || id == "endpoints" || slices.Contains(s.Only, id)
}

// runProbe runs a probe, unless an earlier failure or an interrupt makes that useless.
func (s *session) runProbe(ctx context.Context, p probe) outcome {
	switch {
	case ctx.Err() != nil:
		return unknown("interrupted")
	case s.Engine.Proof.Stopped() && p.turns(s) > 0:
		return skipped("not tried: no more turns could be sent")
	case s.skipReason != "":
		return skipped("not tried: " + s.skipReason)
	case p.stage != firstStage && p.id != "auth" && p.turns(s) > 0 && s.plainTurn.failed():
		// Every probe would fail in the same way, slowly, and blame its own rule.
		return unknown("not tried: even a plain turn fails with " + string(s.plainTurn.Code))
	}
	o := p.run(&prober{session: s, ctx: ctx, client: s.agent, probe: p.id})
	if ctx.Err() != nil {
		return unknown("interrupted") // the interrupt itself may have caused what the probe saw
	}
	if o.Status == result.Unknown && s.Engine.Proof.Stopped() {
		return skipped("not tried: no more turns could be sent")
	}
	return o
}

// setOutcome records a check's outcome. It never replaces a failure.
func (s *session) setOutcome(id string, o outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outcomes[id].Status != result.Fail {
		s.outcomes[id] = o
	}
}
