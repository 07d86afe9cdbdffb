// Package diagnose finds why an agent's first frame is late, and writes the script that brings it back.
//
// Quick probes, which differ in one thing each, find what every turn suffers from (probe.go, decide.go).
// For a cause that hits only some turns, a search plays the usual traffic (survey.go), guesses what the
// late turns share (guess.go), and tests each guess on new turns (trial.go).
// What a late turn may depend on is the table in factor.go, whose rows are the files factor_*.go.
// docs/guides/ttfb-timeout.md is its runbook.
package diagnose

import (
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"fptload/chaos/dependency"
	"fptload/internal/traffic/attachment"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

// DefaultInput asks for a long answer, because buffering does not show in a short one. It asks for no action.
const DefaultInput = "Bạn có thể giúp tôi những việc gì? Hãy giải thích chi tiết từng việc."

// Options are the particulars of an incident.
type Options struct {
	Input    string
	ThreadID string        // for the probes that go one at a time; by default each has a new thread
	VUs      int           // turns at once in the last probe; under 2 there is no such probe
	ListenOn time.Duration // how long a turn listens past a timeout
	// Prompts are the usual traffic. The default is that of Earlier, or else the built-in set.
	Prompts *prompts.Set
	Earlier *Earlier
	// Idle is how long to leave the agent alone before one more turn.
	Idle time.Duration
	// AttachmentURL is a file that the agent can fetch. Without it, only an agent on this machine gets one.
	AttachmentURL string
	// OnProbe hears of each stage as it begins.
	OnProbe func(name string)

	onTurn       func(late bool)
	dependencies []*dependency.Proxy
}

// fewestTurns are those of the quick probes.
func (o Options) fewestTurns() int { return len(variations) + o.VUs }

// mostTurns is the most that Run sends to agent. Without --vus it needs no --max-turns.
func (o Options) mostTurns(b *budget.Budget, agent budget.Agent) int {
	const usual = 480
	most := usual + (1+loadRounds)*o.VUs
	if b.Bounds(agent) {
		return max(min(most, int(b.Limit())), o.fewestTurns())
	}
	return most
}

// Diagnosis is a cause, and what shows it.
type Diagnosis struct {
	Cause    Cause
	Evidence []string
	Probes   []Probe
	// step is the part of Evidence that says in which step the wait went.
	step []string

	// everyTurn says that the quick probes show the cause by themselves.
	everyTurn bool
	// shown are the late turns that the cause explains, and turns are all that are known.
	shown, turns []*turn
	// lateProbes are recordings of late turns after the quick probes.
	lateProbes []Probe
	// script is repro.js, or empty.
	script string
	// label, if it is set, names a turn's replica.
	label func(*turn) string
}

// Run diagnoses the agent. If ctx ends first, the diagnosis is inconclusive.
func Run(ctx context.Context, e *engine.Engine, opts Options) Diagnosis {
	began := time.Now()
	if opts.onTurn == nil {
		opts.onTurn = func(bool) {}
	}
	opts.Earlier = opts.Earlier.withWholeInputs(opts.Prompts)
	agent := &liveAgent{engine: e, opts: opts, tapes: recording.NewBudget(4 * client.RecordingBytes)}
	endServices := watchServices(opts.dependencies)
	d, turns := agent.quickProbes(ctx)
	given := agent.setup(ctx)
	given.left -= len(turns)
	s := newSearch(given, turns, began)

	found, everyTurn := s.afterProbes(ctx, d, opts.ThreadID)
	if ctx.Err() != nil {
		found = conclusion{cause: Inconclusive, shown: filter(s.turns, isLate)}
		found.say("The diagnosis was interrupted after %d turns, of which %d were late.",
			len(s.turns), len(found.shown))
	}
	if e.Config().Proof.Stopped() && found.cause == Healthy {
		found = conclusion{cause: Inconclusive}
		found.say("No more turns could be sent after %d.", len(s.turns))
	}
	found.allowForCut(s.cut)
	d.Cause = found.cause
	d.turns = s.known()
	d.step = endServices().stepEvidence(found, s.turns)
	d.Evidence = slices.Concat(found.evidence, d.step)
	if !everyTurn {
		d.Evidence = append(d.Evidence, emptyEventNote(slices.Concat(d.Probes, agent.kept))...)
	}
	d.everyTurn = everyTurn
	d.label = found.label
	d.shown = found.shown
	d.lateProbes = agent.kept
	if found.repro != nil {
		var ownFile *contract.Attachment
		if opts.AttachmentURL != "" {
			ownFile = &agent.file
		}
		d.script = found.repro.script(d.Cause, ownFile, e.Config().Client.Redact)
	}
	return d
}

// setup gathers what a search needs.
func (a *liveAgent) setup(ctx context.Context) setup {
	agent := a.engine.Config().Client
	given := setup{
		agent: a, limit: agent.Config().Limits.TTFB, input: a.opts.Input, idle: a.opts.Idle,
		left: a.opts.mostTurns(a.engine.Config().Budget, agent), announce: a.opts.OnProbe,
		random: rand.New(rand.NewPCG(rand.Uint64(), 0)),
	}
	earlier, cut := a.opts.Earlier.turns(given.limit, agent.Redact)
	given.cut = cut
	given.earlier = sample(earlier)
	given.traffic = conversationsOf(earlier)
	if a.opts.Prompts != nil || len(given.traffic) == 0 {
		given.traffic = conversations(a.opts.Prompts)
	}
	if a.opts.AttachmentURL != "" {
		a.file = attachment.At(a.opts.AttachmentURL, "document", attachment.SampleBytes)
	} else if agent.Loopback() {
		a.file, _ = attachment.Sample() // without it, the evidence says that attachments were not tried
	}
	given.attachments = a.file.URL != ""
	given.addresses = addressesOf(ctx, agent)
	return given
}

// addressesOf gives the addresses that turns can be sent to, one by one. Behind a proxy they are not known.
func addressesOf(ctx context.Context, agent *client.Client) []netip.Addr {
	if agent.Config().Proxy != nil {
		return nil
	}
	addresses, _ := agent.Addresses(ctx) // the probes report a failed lookup
	return addresses
}
