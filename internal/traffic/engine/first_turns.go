package engine

import (
	"cmp"
	"context"
	"time"

	"fptload/internal/record"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

// mostTimeouts ends the first turns early, since each timeout takes most of a minute.
const mostTimeouts = 2

// FirstTurns are single turns that come before any load, to give a Proof what it needs.
type FirstTurns struct {
	// Prompts default to the built-in set.
	Prompts *prompts.Set
	// Scripted says that a script follows, which may have a login or ids of its own. If the agent
	// rejects our request, the script's own first turns must then give the proof.
	Scripted bool
}

// Play sends the turns, with the model's faults and quotas off. They count in no statistics and no budget.
// It returns nil if load may follow, and otherwise what they measured.
func (f FirstTurns) Play(ctx context.Context, config Config) (*record.Facts, error) {
	proof := config.Proof
	if !proof.Pending() {
		return nil, nil
	}
	restore, err := config.Model.SuspendFaults(ctx)
	defer restore()
	if err != nil {
		return nil, err
	}

	e := New(f.configure(config))
	set := cmp.Or(f.Prompts, prompts.Builtin(config.Seed))
	timeouts := 0
	for n := int64(0); proof.Pending() && ctx.Err() == nil; n++ {
		code := e.playFirst(ctx, set.Pick(n, 0)[0].Input)
		if code == contract.UpstreamRejected && f.Scripted {
			proof.forgive()
			break
		}
		if code.Timeout() {
			timeouts++
		}
		if timeouts == mostTimeouts {
			proof.giveUp()
		}
	}

	run := e.Close(ctx)
	if !proof.Stopped() && !run.Interrupted {
		return nil, nil
	}
	run.Settings.Plan = "the first turns, one at a time"
	return run, nil
}

// configure keeps the first turns from all observers but the run folder, where they count as a warm-up.
func (FirstTurns) configure(config Config) Config {
	observers := config.Observers
	config.Record = false
	config.Observers = []Observer{OnTurn(func(t *record.Turn) { saveAside(observers, *t) })}
	config.Budget = budget.New(mostUnproven)
	return config
}

// playFirst sends one turn, and listens on if it times out.
func (e *Engine) playFirst(ctx context.Context, input string) contract.Code {
	agent := e.config.Client
	turn := &Turn{Request: agent.NewRequest(client.NewThreadID(), input), Number: 1}
	_, played, err := e.PlayTaped(ctx, turn, recording.NewBudget(client.RecordingBytes))
	if err != nil {
		e.config.Proof.giveUp()
		return ""
	}
	return e.Keep(ctx, played, client.ListenOn(agent.Config().Limits)).Verdict.Code
}

// Keep gives the recording of a turn of PlayTaped. After a timeout it listens on, for at most listenOn.
func (e *Engine) Keep(ctx context.Context, played *client.Turn, listenOn time.Duration) *recording.Recording {
	kept := played.Keep(ctx, listenOn)
	if kept.Late != nil {
		e.config.Proof.Hear(kept.Late.Answer)
	}
	return kept
}

// giveUp stops all turns, unless they are proven free or none has ended.
func (p *Proof) giveUp() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.proven && p.last != nil {
		p.decide(&p.stopped)
	}
}

// forgive forgets that a turn broke the contract.
func (p *Proof) forgive() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.broke = nil
}
