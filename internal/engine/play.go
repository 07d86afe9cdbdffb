package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"fptload/internal/client"
	"fptload/internal/contract"
	"fptload/internal/plain"
	"fptload/internal/result"
)

// ErrStopped says that a turn was not played, because the run is over or has used up MaxTurns.
var ErrStopped = errors.New("the run has stopped")

// Turn is one turn to play.
type Turn struct {
	// Client defaults to the engine's.
	Client  *client.Client
	Request contract.Request
	Options client.Options
	// Planned is when the turn should start; zero is now.
	Planned time.Time
	Tags    result.Tags
}

// Play sends a turn and records it. A turn that ctx cancels counts as cut by the run's end.
func (e *Engine) Play(ctx context.Context, t *Turn) (*contract.Verdict, error) {
	if ctx.Err() != nil || !e.Admit() {
		return nil, ErrStopped
	}
	agent := cmp.Or(t.Client, e.config.Client)
	record := &result.Turn{Planned: t.Planned, Tags: t.Tags, Warmup: e.WarmingUp(cmp.Or(t.Planned, time.Now()))}
	record.Command = func() string { return SendCommand(agent.Target(), e.config.SendFlags, &t.Request) }
	for _, o := range e.config.Observers {
		o.TurnStarted()
	}
	if record.Verdict = e.refusal(&t.Request); record.Verdict != nil {
		e.record(record)
		return record.Verdict, nil
	}
	played := e.send(ctx, agent, t, record.Warmup)
	verdict := new(contract.Verdict) // a copy, since a turn that is kept listens on
	*verdict = played.Verdict
	record.Verdict, record.Cut = verdict, verdict.Outcome == contract.Cancelled && ctx.Err() != nil
	if !record.Warmup {
		record.Recording = e.recorder.consider(played)
	}
	e.record(record)
	if record.Recording == "" {
		played.Discard()
	}
	return verdict, nil
}

func (e *Engine) send(ctx context.Context, agent *client.Client, t *Turn, warmup bool) *client.Turn {
	for open := e.open.Add(1); ; {
		if peak := e.peak.Load(); open <= peak || e.peak.CompareAndSwap(peak, open) {
			break
		}
	}
	defer e.open.Add(-1)
	options := t.Options
	if !warmup {
		gaps := &gapBatch{engine: e, tags: t.Tags}
		options.OnGap = gaps.add
		defer gaps.flush()
	}
	return agent.Record(ctx, &t.Request, options, e.recorder.tapes())
}

// gapBatch spares the collector's lock a visit for every read.
type gapBatch struct {
	engine *Engine
	tags   result.Tags
	gaps   [32]time.Duration
	n      int
}

func (b *gapBatch) add(gap time.Duration) {
	b.gaps[b.n] = gap
	if b.n++; b.n == len(b.gaps) {
		b.flush()
	}
}

func (b *gapBatch) flush() {
	b.engine.Gaps(b.gaps[:b.n], b.tags)
	b.n = 0
}

// Asked is how many turns have asked to start, with TurnsBefore. It is past MaxTurns if that ended the run.
func (e *Engine) Asked() int64 { return e.admitted.Load() }

// Admit counts a request against MaxTurns, and reports whether it may be sent.
func (e *Engine) Admit() bool {
	most := e.config.MaxTurns
	if n := e.admitted.Add(1); most == 0 || n <= most {
		return true
	}
	e.With(func(r *result.Run) {
		r.Warn(fmt.Sprintf("stopped at the limit of %d turns (--max-turns), before the plan was done", most))
	})
	e.Stop()
	return false
}

// refusal is the verdict of a turn that an enforced breaker stops, or nil.
func (e *Engine) refusal(req *contract.Request) *contract.Verdict {
	breaker := e.config.Breaker
	if breaker == nil {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if breaker.Refusal() == "" {
		return nil
	}
	verdict := breaker.Refuse(req)
	verdict.Time = time.Now()
	return &verdict
}

// CheckEndpoint is the operator's check (H1 to H3), which is what closes an enforced breaker again.
func (e *Engine) CheckEndpoint(ctx context.Context) (passed bool) {
	health := e.config.Client.Health(ctx)
	if health.State != contract.Unavailable {
		_, passed = e.config.Client.Validate(ctx)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.config.Breaker != nil {
		e.config.Breaker.Check(health, passed)
	}
	return passed
}

// refusalsToStop is how many first turns, all refused, show that the URL or the headers are wrong.
const refusalsToStop = 20

func (e *Engine) record(t *result.Turn) {
	e.Turn(t)
	for _, o := range e.config.Observers {
		o.TurnEnded(t)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.config.Breaker != nil {
		e.config.Breaker.Turn(t.Verdict)
	}
	status := t.Verdict.Status
	if e.ended++; status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound {
		e.refusals++
	}
	if e.ended == refusalsToStop && e.refusals == refusalsToStop {
		e.GiveUp(result.Check{
			ID: "refused", Status: result.Fail, Fix: "check --url and the headers (-H)",
			Detail: fmt.Sprintf("stopped, because the first %d turns all got 401, 403 or 404", refusalsToStop),
		})
	}
}

// SendCommand is the command that sends req again. Headers are not in it: they come from FPTLOAD_HEADERS.
func SendCommand(target string, flags []string, req *contract.Request) string {
	const longest = 16 << 10
	args := slices.Concat([]string{"fptload", "send", "--url", target}, flags, []string{"--run-id", req.RunID, "--thread-id", req.ThreadID})
	if resume, err := json.Marshal(req.Resume); req.Resume != nil && err == nil {
		args = append(args, "--resume", string(resume))
	}
	if strings.HasPrefix(req.Input, "-") {
		args = append(args, "--")
	}
	if len(req.Input) > longest {
		return plain.Command(append(args, strings.ToValidUTF8(req.Input[:longest], ""))...) + " # the input is cut"
	}
	return plain.Command(append(args, req.Input)...)
}
