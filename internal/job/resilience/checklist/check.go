// Package checklist tests whether an agent is ready to onboard. Each probe sends a few turns and judges
// one rule. Agents are language models, so a probe looks for a random code word and never depends on
// wording. A probe that has proven nothing says unknown.
package checklist

import (
	"context"
	"slices"
	"sync"
	"time"

	"fptload/fakes/agent"
	"fptload/internal/base/secret"
	"fptload/internal/job"
	"fptload/internal/job/resilience/trial"
	"fptload/internal/record"
	"fptload/internal/target"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
)

// A session is one run of the checklist.
type session struct {
	Options
	// setup is how to reach the agent, and hasModel whether a fake model is behind it. They decide what is skipped.
	setup    target.Spec
	hasModel bool

	// These are set once the agent has started.
	starting sync.Once
	engine   *engine.Engine
	agent    *client.Client
	config   client.Config

	// The endpoints probe sets these before any other probe starts.
	plainTurn  *turn  // an everyday turn, to compare unusual requests with
	skipReason string // if not empty, why all later probes are skipped

	mu    sync.Mutex
	turns []*turn
}

// roundsOfTurns is about how many turns of the checklist run one after another.
const roundsOfTurns = 12

// Part is the checklist, with options that have passed Validate.
func Part(setup *trial.Setup, opts Options) trial.Part {
	s := &session{Options: opts, setup: setup.Agent, hasModel: setup.HasModel()}
	part := trial.Part{
		Name: "check", Command: "check", Parallel: opts.Parallel, Section: record.SectionAgent,
		Agent:  func() target.Spec { return setup.AgentOnModel(agent.Config{Speed: setup.Speed}) },
		Length: time.Duration(float64(roundsOfTurns*job.AssumedTurn) / setup.Speed), Guessed: true,
	}
	for _, p := range probes {
		if len(opts.Only) == 0 || p.stage == firstStage || slices.Contains(opts.Only, p.id) {
			part.Trials = append(part.Trials, s.trial(p))
		}
	}
	return part
}

// trial makes a row of the table from a probe.
func (s *session) trial(p probe) trial.Trial {
	t := trial.Trial{Name: p.id, Turns: p.turns(s), Phase: int(p.stage)}
	if p.missing != nil {
		t.Missing = p.missing(s)
	}
	t.Play = func(ctx context.Context, stage *trial.Stage) ([]record.Check, error) {
		s.starting.Do(func() { s.use(stage.Engine()) })
		return s.checks(p, s.runProbe(ctx, p)), nil
	}
	return t
}

func (s *session) use(e *engine.Engine) {
	s.engine = e
	s.agent = e.Config().Client
	s.config = s.agent.Config()
	s.config.Masker.Add(secret.InLink(s.AttachmentURL)...) // an agent may repeat the link in any turn
}

// runProbe runs a probe, unless an earlier failure or an interrupt makes that useless.
func (s *session) runProbe(ctx context.Context, p probe) outcome {
	const stopped = "not tried: no more turns could be sent"
	proof := s.engine.Config().Proof
	switch {
	case p.amends && (ctx.Err() != nil || s.skipReason != ""):
		return outcome{}
	case ctx.Err() != nil:
		return unknown("interrupted")
	case proof.Stopped() && p.turns(s) > 0:
		return skipped(stopped)
	case s.skipReason != "":
		return skipped("not tried: " + s.skipReason)
	case p.stage != firstStage && p.id != "auth" && p.turns(s) > 0 && s.plainTurn.failed():
		// Every probe would fail in the same way, slowly, and blame its own rule.
		return unknown("not tried: even a plain turn fails with " + string(s.plainTurn.Code))
	}

	o := p.run(&prober{session: s, ctx: ctx, client: s.agent, probe: p.id})
	switch {
	case ctx.Err() != nil:
		return unknown("interrupted") // the interrupt itself may have caused what the probe saw
	case o.Status == record.Unknown && proof.Stopped():
		return skipped(stopped)
	}
	return o
}
