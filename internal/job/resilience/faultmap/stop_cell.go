package faultmap

import (
	"context"
	"slices"
	"time"

	"fptload/chaos/dependency"
	"fptload/internal/base/clock"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/contract"
)

// nextCall is the model call that follows the step's own, or nil.
func (st *step) nextCall() *record.Call {
	calls := st.path.good.Model.Calls
	if at := slices.IndexFunc(calls, func(c record.Call) bool { return c.ID > st.call.ID }); at >= 0 {
		return &calls[at]
	}
	return nil
}

// pressStop stops a turn in its step, and sends the next one at once.
func (c *cell) pressStop(ctx context.Context, u *user, t *engine.Turn, seen *judge.Cell) (fired bool) {
	reached, release := c.holdStep(ctx, t)
	running, stop := context.WithCancel(ctx)
	defer stop()
	if c.when == afterTool {
		t.Options.OnFrame = func(f contract.Frame) bool { return f.Type != contract.ToolEnd }
	}
	ended := background(func() { seen.Hit = u.play(running, t) })
	await(ended, reached)
	stop()
	<-ended
	if seen.Hit == nil || seen.Hit.Outcome != contract.Cancelled {
		release()
		return false
	}

	// The step is held until the time to close it is over. The next turn may have to wait for that.
	seen.Stopped = true
	next := background(func() { seen.Next = u.send(ctx, c.usual) })
	grace := c.column.Model.StopGrace
	clock.Sleep(ctx.Done(), grace*4/3)
	release()
	<-next
	c.note(c.model.Settle(ctx, thinkTime, grace, seen.Hit.Model))
	seen.Seen = time.Now()
	return true
}

// holdStep keeps a turn from getting past the cell's step. reached reports whether it is time to press Stop.
func (c *cell) holdStep(ctx context.Context, t *engine.Turn) (reached func() bool, release func()) {
	if proxy := c.step.proxy; proxy != nil {
		hang := dependency.Fault{Kind: dependency.Hang, Step: c.step.Name, Once: true}
		in, _ := proxy.Inject(hang) // a hang cannot fail
		return func() bool { return in.Hits() > 0 }, func() { c.note(in.Heal()) }
	}
	calls := c.step.path.good.Model.Calls
	if c.when == atStep {
		id, release := c.inject(ctx, aim(holding, t, c.step.call, calls))
		return func() bool { return c.model.Hits(ctx, id) > 0 }, release
	}

	// The tool runs between two calls. A fault that changes nothing tells when the first has been made.
	id, unwatch := c.inject(ctx, aim("slow=1ns,first=1", t, c.step.call, calls))
	_, releaseNext := c.inject(ctx, aim(holding, t, c.step.nextCall(), calls))
	const timeToRead = 50 * time.Millisecond
	reached = func() bool { return c.model.Hits(ctx, id) > 0 && clock.Sleep(ctx.Done(), timeToRead) }
	return reached, func() {
		unwatch()
		releaseNext()
	}
}
