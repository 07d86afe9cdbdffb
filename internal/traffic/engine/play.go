package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"fptload/internal/record"
	"fptload/internal/traffic/budget"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

// ErrStopped says that a turn was not played, because the run is over or its budget is spent.
var ErrStopped = errors.New("the run has stopped")

// Turn is one turn to play.
type Turn struct {
	// Client defaults to the engine's.
	Client  *client.Client
	Request contract.Request
	Options client.Options
	// Planned is when the turn should start; zero is now.
	Planned time.Time
	Tags    record.Tags
	// Number is the turn's place in its thread, from 1, or 0 if that is not known.
	Number int
	// Marker, if set, is the one by which the fake model knows the turn. See link.Options.
	Marker string
	// Unmeasured keeps a turn that is meant to be refused out of the result.
	Unmeasured bool
	// Command, if set, words the command that repeats the turn, where SendCommand cannot.
	Command func() string
}

// Play sends a turn and records it. A turn that ctx cancels counts as cut by the run's end.
func (e *Engine) Play(ctx context.Context, t *Turn) (*record.Turn, error) {
	ended, err := e.begin(ctx, t)
	if err != nil {
		return nil, err
	}
	ended.Verdict = e.refusal(&t.Request)
	if ended.Verdict != nil {
		e.config.Budget.Refund()
		e.record(t, ended)
		return ended, nil
	}

	played := e.send(ctx, t, ended, e.recorder.tapes())
	if !ended.Warmup {
		ended.Recording = e.recorder.consider(played)
	}
	e.record(t, ended)
	if ended.Recording == "" {
		played.Discard()
	}
	return ended, nil
}

// PlayTaped is Play for a caller that also wants the turn's bytes. It must Keep or Discard those.
func (e *Engine) PlayTaped(ctx context.Context, t *Turn, tapes *recording.Budget) (*record.Turn, *client.Turn, error) {
	ended, err := e.begin(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	played := e.send(ctx, t, ended, tapes)
	e.record(t, ended)
	return ended, played, nil
}

// begin draws a turn from the budget, and starts its record.
func (e *Engine) begin(ctx context.Context, t *Turn) (*record.Turn, error) {
	t.Client = cmp.Or(t.Client, e.config.Client)
	if ctx.Err() != nil || !e.Admit(t.Client) {
		return nil, ErrStopped
	}
	if !e.proofOf(t).admit(ctx) {
		e.stopIfUnproven()
		return nil, ErrStopped
	}
	e.lastStart.Store(time.Now().UnixNano())
	t.Request.UserID = userIDOf(ctx, t.Request.UserID)
	ended := &record.Turn{
		Planned: t.Planned, Tags: e.Tagged(t.Tags), Command: t.Command,
		Endpoint: t.Client.Target(), Request: &t.Request, Number: t.Number,
		Input: t.Request.Input, UserID: t.Request.UserID, Attachments: len(t.Request.Attachments),
		Source: e.config.Prompts.Place(t.Request.Input),
	}
	ended.Warmup = e.WarmingUp(cmp.Or(t.Planned, time.Now()))
	if ended.Command == nil {
		ended.Command = func() string {
			masked := t.Request
			masked.Input = t.Client.Redact(masked.Input) // before a shell's quotes can split a secret
			return SendCommand(e.repeatFor(t), &masked)
		}
	}
	if !t.Unmeasured {
		for _, o := range e.config.Observers {
			o.TurnStarted()
		}
	}
	return ended, nil
}

// send plays a turn on the wire, and puts its verdict in record.
func (e *Engine) send(ctx context.Context, t *Turn, ended *record.Turn, tapes *recording.Budget) *client.Turn {
	options := t.Options
	if !ended.Warmup && !t.Unmeasured {
		gaps := &gapBatch{engine: e, tags: ended.Tags}
		options.OnGap = gaps.add
		defer gaps.flush()
	}
	request, open := e.beginLink(t, &options)
	pausedBefore := e.pauses.enter()
	options.OnBegin = e.open.enter
	played := t.Client.Record(ctx, request, options, tapes)
	ended.Paused = e.pauses.leave(pausedBefore)
	ended.Verdict = new(contract.Verdict) // a copy, since a turn that is kept goes on listening
	*ended.Verdict = played.Verdict
	e.open.leave(ended.End())
	ended.Cut = played.Verdict.Outcome == contract.Cancelled && ctx.Err() != nil
	e.endLink(ctx, open, ended)
	excusePause(ended)
	played.Verdict = *ended.Verdict
	e.prove(ctx, t, ended)
	return played
}

// gapBatch spares the collector's lock a visit for every read.
type gapBatch struct {
	engine *Engine
	tags   record.Tags
	gaps   [32]time.Duration
	n      int
}

func (b *gapBatch) add(gap time.Duration) {
	b.gaps[b.n] = gap
	b.n++
	if b.n == len(b.gaps) {
		b.flush()
	}
}

func (b *gapBatch) flush() {
	b.engine.Gaps(b.gaps[:b.n], b.tags)
	b.n = 0
}

// Admit draws a turn for agent from the budget. If there is none, it stops the run and reports false.
func (e *Engine) Admit(agent budget.Agent) bool {
	err := e.config.Budget.Take(agent)
	switch {
	case errors.Is(err, budget.ErrSpent):
		e.With(func(r *record.Facts) { r.CutAtTurns = e.config.Budget.Limit() })
		e.Stop()
	case err != nil:
		e.Abort(record.Check{ID: record.CheckMaxTurns, Detail: err.Error()})
	}
	return err == nil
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

// Validate plays the turn of an operator's check (H3), and reports whether a valid frame came.
// t gives its tags and command.
func (e *Engine) Validate(ctx context.Context, t *Turn) (_ *record.Turn, valid bool, err error) {
	ended, err := e.begin(ctx, t)
	if err != nil {
		return nil, false, err
	}
	verdict, valid := t.Client.Validate(ctx)
	ended.Verdict = &verdict
	e.prove(ctx, t, ended)
	e.record(t, ended)
	return ended, valid, nil
}

// Refusing reports whether an enforced breaker refuses turns now.
func (e *Engine) Refusing() bool { return e.refusal(new(contract.Request)) != nil }

// CheckEndpoint is the operator's check (H1 to H3), which is what closes an enforced breaker again.
func (e *Engine) CheckEndpoint(ctx context.Context) (passed bool) {
	health := e.config.Client.Health(ctx)
	if health.State != contract.Unavailable {
		_, passed, _ = e.Validate(ctx, &Turn{Unmeasured: true}) // a turn that was not sent does not pass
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

// saveAside writes a turn that is in no statistics to the run folder, where it counts as a warm-up.
func saveAside(observers []Observer, t record.Turn) {
	t.Warmup = true
	for _, o := range observers {
		if _, saves := o.(Follower); saves {
			o.TurnEnded(&t)
		}
	}
}

func (e *Engine) record(sent *Turn, t *record.Turn) {
	if sent.Unmeasured {
		saveAside(e.config.Observers, *t)
		return
	}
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
	e.ended++
	if status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound {
		e.refusals++
	}
	e.stopIfExpired()
	if e.ended == refusalsToStop && e.refusals == refusalsToStop && !e.config.AcceptedBefore {
		e.StopBecause(record.Check{
			ID: "refused", Status: record.Fail, Fix: "check --url and the headers (-H)",
			Detail: fmt.Sprintf("stopped, because the first %d turns all got 401, 403 or 404", refusalsToStop),
		})
	}
}

// expiredAfter is how long turns must get nothing but 401 or 403 before the credentials are taken for expired.
const expiredAfter = 30 * time.Second

// stopIfExpired ends a load that can prove nothing more. The verdict names the credentials.
func (e *Engine) stopIfExpired() {
	if e.refusals < refusalsToStop {
		return
	}
	e.With(func(r *record.Facts) {
		if r.Refused.Turns >= refusalsToStop && time.Since(r.Refused.From) > expiredAfter {
			e.Stop()
		}
	})
}
