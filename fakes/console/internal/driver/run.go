package driver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fptload/fakes/console/internal/buffer"
	"fptload/fakes/console/internal/org"
	"fptload/fakes/console/internal/store"
	"fptload/fakes/console/internal/turn"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

const retryPause = 100 * time.Millisecond

// An ending is a reason for the console itself to end a run early.
type ending struct {
	status        turn.Status
	code, message string
}

func (e *ending) Error() string { return string(e.status) + " " + e.code }

var (
	errStopped  = &ending{status: turn.Cancelled}
	errShutdown = &ending{turn.TimedOut, turn.CodeShutdown, "the console instance that ran this turn shut down"}
	errStorage  = &ending{turn.Failed, turn.CodeStorageLost, "the database could not be reached for a whole window"}
)

// run is one call to the agent.
type run struct {
	*Runner
	turn   turn.Turn
	fence  turn.Fence
	chunks chunker
	cancel context.CancelCauseFunc

	sent     atomic.Int64 // the last block that went to the buffer
	buffered atomic.Int64 // entries since the open text was last repeated
	unstored []turn.Block // blocks whose write failed; they are stored again with the final change
	freeze   freezeDetector
}

func (r *Runner) newRun(t turn.Turn) *run {
	n := &run{Runner: r, turn: t, fence: t.Fence()}
	n.chunks = chunker{
		run:    t.Fence().Run,
		model:  cmp.Or(t.Model, r.Org.Agent(t.Agent).Model),
		served: r.Org.ServedTools,
		seq:    t.LastSeq,
		calls:  t.Totals.Calls,
	}
	n.sent.Store(int64(t.LastSeq))
	n.freeze.last = time.Now()
	return n
}

func (r *run) drive(req contract.Request, signals *buffer.Watch) {
	ctx, cancel := context.WithCancelCause(r.alive)
	r.cancel = cancel
	// T10: the database and Redis each get their own heartbeat, so that an outage of one
	// does not make the driver look dead.
	beatDatabase := func() { _ = r.heartbeat(ctx) } // heartbeat cancels the run itself if it must
	beatRedis := func() { r.send(ctx, turn.Event{}) }
	var keepers sync.WaitGroup
	keepers.Go(func() { r.keepAlive(ctx, signals.Stopped, beatDatabase) })
	keepers.Go(func() { r.keepAlive(ctx, signals.Stopped, beatRedis) })
	verdict := r.call(ctx, req)

	var end turn.Change
	err := context.Cause(ctx)
	if !errors.Is(err, turn.ErrFenced) { // T13: if someone else ended the turn, write nothing.
		end = r.ending(verdict, err)
		err = r.store(ctx, end)
	}
	cancel(nil)
	keepers.Wait()
	if err != nil {
		if !errors.Is(err, turn.ErrFenced) {
			r.Log.WarnContext(ctx, "cannot store the end of a run; a reader or the reaper will end the turn",
				"turn", r.turn.ID, "error", err)
		}
		return
	}
	r.sendBlocks(ctx, end.Blocks)
	if end.Status.Ended() {
		r.Buffer.Finish(ctx, r.turn.ID)
	}
}

// call plays the run, unless the breaker refuses it (H4).
func (r *run) call(ctx context.Context, req contract.Request) contract.Verdict {
	var breaker contract.Breaker
	err := r.retry(func() (err error) {
		breaker, _, err = r.Breaker(ctx)
		if err == nil && len(r.turn.Runs) > 1 {
			r.chunks.panel, err = r.DB.Panel(ctx, r.turn.ID) // as the run before the pause left it
		}
		return err
	})
	if err != nil {
		r.cancel(errStorage)
		return contract.Verdict{Outcome: contract.Cancelled}
	}
	if breaker.Refusal() != "" {
		return breaker.Refuse(&req)
	}
	verdict := r.Send(ctx, req, client.Options{DropAnswer: true, OnFrame: func(f contract.Frame) bool {
		if err := r.deliver(ctx, r.chunks.frame(f)); err != nil {
			r.cancel(err)
		}
		return ctx.Err() == nil
	}})
	if longestGap := r.freeze.tick(); longestGap > r.Window {
		return verdict // this process was frozen, so a timeout is not the agent's fault
	}
	// Counted before the end is stored, so that whoever sees a third failure finds the breaker open.
	if _, err := r.updateBreaker(ctx, func(b *contract.Breaker) { b.Turn(&verdict) }); err != nil {
		r.Log.WarnContext(ctx, "cannot count a run for the breaker", "turn", r.turn.ID, "error", err)
	}
	return verdict
}

// deliver stores a chunk and then sends it (T4). An error ends the run.
func (r *run) deliver(ctx context.Context, c chunk) error {
	if c.stores() {
		err := r.store(ctx, c.Change)
		if errors.Is(err, turn.ErrFenced) {
			return err
		}
		if err != nil {
			r.unstored = append(r.unstored, c.Blocks...)
			return errStorage
		}
		r.sendBlocks(ctx, c.Blocks)
	}
	if c.event.Data != nil {
		r.send(ctx, c.event)
	}
	if len(c.Blocks) > 0 || r.buffered.Load() > int64(r.Buffer.Size()/2) {
		r.repeatOpenText(ctx)
	}
	if c.Usage != nil {
		err := r.Org.CheckBudget(r.turn.Department, r.Spent(ctx))
		if refusal, ok := errors.AsType[*org.Refusal](err); ok {
			return &ending{turn.Failed, turn.CodeBudgetExceeded, refusal.Reason}
		}
	}
	return nil
}

// repeatOpenText keeps the whole of each open message in the buffer, after the last block,
// so that a reload can show it however long it is.
func (r *run) repeatOpenText(ctx context.Context) {
	r.buffered.Store(0) // first, because a send that fails asks for another repeat
	for _, e := range r.chunks.openText() {
		r.send(ctx, e)
	}
}

// store applies a change, with retries. Applying it twice is harmless (T6).
func (r *run) store(ctx context.Context, c turn.Change) error {
	return r.retry(func() error { return r.Ledger.Apply(ctx, r.fence, c) })
}

// retry calls f again while the database is unavailable, for up to one reader window.
func (r *run) retry(f func() error) error {
	deadline := time.Now().Add(r.Window)
	for {
		err := f()
		if !errors.Is(err, store.ErrUnavailable) || time.Now().After(deadline) || r.alive.Err() != nil {
			return err
		}
		time.Sleep(retryPause)
	}
}

func (r *run) sendBlocks(ctx context.Context, blocks []turn.Block) {
	for _, b := range blocks {
		r.send(ctx, b.Event())
		r.sent.Store(int64(b.Seq))
	}
}

// send puts an event into the buffer if it can. Readers take what it misses from the database.
func (r *run) send(ctx context.Context, e turn.Event) {
	entry := buffer.Entry{Event: e, After: int(r.sent.Load())}
	err := r.Buffer.Append(ctx, r.turn.ID, entry)
	r.buffered.Add(1)
	if err != nil {
		r.buffered.Store(int64(r.Buffer.Size()) + 1) // the buffer lacks some text now, as if it had overflowed
	}
	if !errors.Is(err, buffer.ErrGone) {
		return
	}
	// Either Redis was flushed, or the turn was ended while this process was frozen.
	if err := r.heartbeat(ctx); err == nil {
		_ = r.Buffer.Create(ctx, r.turn.ID, entry) // on failure, readers use the database
	}
}

// keepAlive calls beat three times per window and listens for Stop, until the run ends.
func (r *run) keepAlive(ctx context.Context, stopped <-chan struct{}, beat func()) {
	tick := time.Tick(r.Window / 3)
	for {
		select {
		case <-ctx.Done():
			return
		case <-stopped:
			r.cancel(errStopped)
		case <-tick:
			r.freeze.tick()
			beat()
		}
	}
}

func (r *run) heartbeat(ctx context.Context) error {
	stopWanted, err := r.DB.Heartbeat(ctx, r.fence)
	if errors.Is(err, turn.ErrFenced) {
		r.cancel(err)
	} else if stopWanted {
		r.cancel(errStopped)
	}
	return err
}

// ending is the last change of a run. cause is why the console cut it, if it did.
func (r *run) ending(v contract.Verdict, cause error) turn.Change {
	c := turn.Change{Status: turn.Failed, Code: string(v.Code), Message: v.Cause}
	closeOpenBlocks := r.chunks.cut
	switch v.Outcome {
	case contract.Success:
		c = turn.Change{Status: turn.Succeeded}
		closeOpenBlocks = r.chunks.finished
	case contract.Interrupted:
		c = turn.Change{Status: turn.Awaiting}
		closeOpenBlocks = r.chunks.finished
	case contract.AgentError:
		c.Code = turn.CodeAgentError
		closeOpenBlocks = r.chunks.finished
	case contract.Cancelled:
		why, ok := errors.AsType[*ending](cause)
		if !ok {
			why = errShutdown
		}
		c = turn.Change{Status: why.status, Code: why.code, Message: why.message}
	case contract.Failed:
		if v.Code == contract.IdleTimeout || v.Code == contract.TurnTimeout { // T11: the window and the ceiling
			c.Status = turn.TimedOut
		}
	}
	c.Blocks = slices.Concat(r.unstored, closeOpenBlocks())
	if c.Status == turn.Awaiting {
		question, _ := json.Marshal(v.Interrupt) // the judge has validated its raw parts
		c.Blocks = append(c.Blocks, r.chunks.number(turn.Block{
			Kind:      turn.Pause,
			Text:      v.Interrupt.Prompt,
			RequestID: client.NewRunID(),
			Interrupt: question,
		}))
	}
	return c
}
