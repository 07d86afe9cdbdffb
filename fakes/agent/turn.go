package agent

import (
	"context"
	"errors"
	"net/http"
	"time"

	"fptload/fakes/agent/internal/store"
	"fptload/fakes/internal/pace"
)

var errCrash = errors.New("the script crashes here")

func (a *Agent) serveRun(w http.ResponseWriter, r *http.Request) {
	c, ok := a.admit(w, r, pace.Random(a.seed, a.turns.Add(1)))
	if !ok {
		return
	}
	if err := c.read(w); err != nil {
		a.refuseRun(w, http.StatusBadRequest, err.Error())
		return
	}
	if c.refusal != 0 {
		a.refuseRun(w, c.refusal, "refused by a behavior of the fake agent")
		return
	}
	if !c.pool.Join() {
		a.refuseRun(w, http.StatusServiceUnavailable, "every worker is busy and the queue is full")
		return
	}
	// Ending the body cleanly would tell the Console that a cut answer is whole (S8).
	if err := c.serve(w); err != nil && r.Context().Value(http.ServerContextKey) != nil {
		panic(http.ErrAbortHandler)
	}
}

func (a *Agent) refuseRun(w http.ResponseWriter, status int, why string) {
	a.stats.refused.Add(1)
	refuse(w, status, why)
}

// serve answers a turn that holds a place in the pool. An error means that the stream was cut.
func (c *call) serve(w http.ResponseWriter) error {
	a := c.agent
	run, stored, err := a.store.Begin(c.req.RunID, c.rerun)
	if err != nil {
		c.pool.Leave()
		a.refuseRun(w, http.StatusConflict, err.Error())
		return nil
	}
	a.stats.open.Add(1)
	defer a.stats.open.Add(-1)

	ctx, cancel := c.context()
	defer cancel()
	out := c.newStream(w)
	defer out.stop()
	if run == nil {
		// Q5: a finished run gets its old result, and costs no worker.
		c.pool.Leave()
		a.stats.replayed.Add(1)
		out.open()
		return out.end(stored)
	}

	a.stats.executed.Add(1)
	last, err := c.work(ctx, out, run)
	c.pool.Leave()
	if err != nil {
		c.abandon(run, err)
		return err
	}
	// Store the end before sending it, so that a turn that was seen to finish survives a restart.
	if err := run.Finish(last, c.thread, c.reply.updatedThread()); err != nil {
		last = runError("the state file cannot be written: " + err.Error()).text
	}
	a.stats.finished.Add(1)
	return out.end(last)
}

// context ends when the Console hangs up (E6) or the agent closes.
func (c *call) context() (context.Context, context.CancelFunc) {
	if c.ignoresCancel {
		return context.WithCancel(c.agent.alive)
	}
	ctx, cancel := context.WithCancel(c.http.Context())
	unhook := context.AfterFunc(c.agent.alive, cancel)
	return ctx, func() {
		unhook()
		cancel()
	}
}

func (c *call) abandon(run *store.Run, why error) {
	run.Abandon()
	if errors.Is(why, errCrash) {
		c.agent.stats.crashed.Add(1)
		return
	}
	c.onCancel()
	c.agent.stats.cancelled.Add(1)
}

// work plays the turn on a worker, all but its last step, which it returns.
func (c *call) work(ctx context.Context, out *stream, run *store.Run) (string, error) {
	if c.stepUse.beforeHead {
		_ = c.callService(ctx, readRoute) // the tool calls it again
	}
	if !c.queueFirst {
		if err := c.sendOpening(ctx, out, run); err != nil {
			return "", err
		}
	}
	c.agent.stats.queued.Add(1)
	err := c.pool.Acquire(ctx)
	c.agent.stats.queued.Add(-1)
	if err != nil {
		return "", err
	}
	defer func() {
		if !c.leaksWorker || ctx.Err() == nil {
			c.pool.Release()
		}
	}()
	if c.queueFirst {
		if err := c.sendOpening(ctx, out, run); err != nil {
			return "", err
		}
	}
	c.gather(ctx)
	if err := c.book(ctx); errors.Is(err, errCrash) {
		return "", err
	} else if err != nil {
		return runError(err.Error()).text, ctx.Err()
	}
	if c.callsModel() {
		return c.relay(ctx, out, run)
	}
	return c.play(ctx, out, run, c.compose())
}

// sendOpening sends the headers and a first frame before any work, to meet the TTFB timeout (L2).
func (c *call) sendOpening(ctx context.Context, out *stream, run *store.Run) error {
	if err := sleep(ctx, c.agent.scale(c.wire.beforeHeaders)); err != nil {
		return err
	}
	out.flush()
	if err := sleep(ctx, c.agent.scale(c.wire.beforeFrame)); err != nil {
		return err
	}
	out.open()
	if c.wire.opens {
		run.Sent(opening.text)
		out.write(opening.text)
		out.flush()
	}
	return nil
}

// gather loads the thread's context and the turn's attachments.
func (c *call) gather(ctx context.Context) {
	c.reply.recall(c.agent.store.Thread(c.thread), c.req)
	if !c.reply.ignoresFiles {
		c.reply.files = c.agent.files.describe(ctx, c)
	}
}

func (c *call) compose() script {
	think, token := c.agent.pace.Draw(c.random)
	s := c.reply.script(think, token)
	if !c.wire.opens {
		s = s.without(stepFinished)
	}
	for _, edit := range c.edits {
		s = edit(s)
	}
	return s
}

func (c *call) play(ctx context.Context, out *stream, run *store.Run, s script) (string, error) {
	// Each step is due at a time counted from the start, so that late timers do not add up.
	due := time.Now()
	for i, next := range s {
		if next.wait > 0 {
			out.flush()
			out.mute(next.silent)
			due = due.Add(c.agent.scale(next.wait))
			if err := sleep(ctx, time.Until(due)); err != nil {
				return "", err
			}
		}
		if err := ctx.Err(); err != nil {
			return "", err
		}
		if next.kind == crash {
			out.flush()
			return "", errCrash
		}
		if i < len(s)-1 {
			run.Sent(next.text)
			out.write(next.text)
		}
	}
	return s[len(s)-1].text, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
