package faultmap

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"fptload/chaos/dependency"
	"fptload/fakes/model"
	"fptload/internal/base/clock"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/contract"
)

// A moment is when a cell's fault starts. It is also the words for that.
type moment string

const (
	atStep       moment = ""
	atFirstToken moment = " from the first token"
	afterTool    moment = " just after the call"
)

const (
	pollEvery = 15 * time.Millisecond
	// reconnectTime lets a driver find that its database is back. Most try again within a second.
	reconnectTime = 1500 * time.Millisecond
)

// A cell is one fault at one step. It is three turns on one thread: a good one, the one that is hit, and a
// usual one after the fault is healed.
type cell struct {
	*session
	column *column
	step   *step
	fault  experiment.ModelFault
	when   moment

	check record.Check
	// settled says that check is final. without says that the agent went on without the step.
	settled, without bool
	// amongOthers is why it did not pass when it was played with other cells.
	amongOthers string
}

func (c *cell) label() string { return c.fault.String() + string(c.when) }

func (c *cell) pending() bool { return !c.settled }

// needsQuiet reports whether no other turn may be open: no marker aims a fault of a dependency, or tells whose
// write is whose.
func (c *cell) needsQuiet() bool { return c.step.proxy != nil || c.step.path.writesBy(c.step.last) }

// keep takes the result of one play. Only a pass counts among others.
func (c *cell) keep(check record.Check, alone bool) {
	c.settled = alone || check.Status == record.Pass
	if check.Status == record.Pass && c.amongOthers != "" {
		check.Detail += "; among other faults, " + c.amongOthers
	} else if check.Status == record.Fail {
		c.amongOthers = check.Detail
	}
	c.check = check
}

// play plays the cell's turns, and judges them.
func (c *cell) play(ctx context.Context, alone bool) record.Check {
	p := c.step.path
	u := c.newUser(c.column)
	seen := &judge.Cell{
		Model: c.column.Model, Fault: c.fault, Good: p.good, GoodUses: p.uses,
		Remembers: c.remembers, Upstream: c.upstream,
	}
	var why string
	if seen.First, why = c.start(ctx, u, p); why != "" {
		return record.Check{Detail: "before the fault, " + why}
	}

	began := time.Now()
	hit := c.hitModel
	if c.fault.Name == experiment.Stop {
		hit = c.pressStop
	} else if c.step.proxy != nil {
		hit = c.hitDependency
	}
	if c.step.proxy != nil {
		defer c.step.proxy.Clear()
	}
	fired := hit(ctx, u, u.prepare(ctx, p.second), seen)
	switch {
	case seen.Hit == nil:
		return record.Check{Detail: whyNot(nil)}
	case !fired:
		return record.Check{}.Unproven("the fault did not fire: "+seen.Hit.String(),
			"give a prompt for which the agent always takes the same steps")
	}

	if !seen.Stopped { // that user has sent again at once
		if alone {
			seen.Uses = c.agent.Uses(began)
		}
		c.goOn(ctx, u, seen, alone)
	}
	if seen.Next == nil {
		return record.Check{Detail: whyNot(nil)}
	}
	check := seen.Judge()
	if check.Status == record.Pass && c.without {
		check.Detail += ", and went on without this step"
	}
	return check
}

// goOn sends the thread's next turn, and one of another user if none has been sent.
func (c *cell) goOn(ctx context.Context, u *user, seen *judge.Cell, alone bool) {
	u.rest(ctx)
	var other sync.WaitGroup
	if seen.Other == nil {
		other.Go(func() { seen.Other = c.newUser(c.column).send(ctx, c.usual) })
	}
	seen.Next = u.send(ctx, c.usual)
	other.Wait()

	// An agent may have a circuit breaker before its model. It then refuses every thread for a while.
	refused := seen.Next != nil && !c.answered(seen.Next) && seen.Next.Outcome != contract.Failed
	if refused && alone && c.step.call != nil && !c.serves(ctx, c.column) && c.recovers(ctx, c.column) {
		seen.Next = u.send(ctx, c.usual)
	}
}

// aim is a fault of the model for one step of one turn.
func aim(spec string, t *engine.Turn, call *record.Call, calls []record.Call) model.Fault {
	fault := model.Fault{Spec: spec, Turns: []string{t.Marker}, Step: call.Step}
	for _, earlier := range calls {
		if earlier.Step == call.Step && earlier.ID < call.ID {
			fault.Skip++
		}
	}
	return fault
}

// holding keeps one call open after its first token, until it is healed.
const holding = experiment.Hold + "=1,first=1"

func (c *cell) hitModel(ctx context.Context, u *user, t *engine.Turn, seen *judge.Cell) (fired bool) {
	fault := aim(c.fault.String(), t, c.step.call, c.step.path.good.Model.Calls)
	if c.fault.Name == experiment.ToolLoop { // it acts on the call after the tool
		fault.Step, fault.Skip = "", 0
	}
	id, heal := c.inject(ctx, fault)
	seen.FaultID = id
	ended := background(func() { seen.Hit = u.play(ctx, t) })
	if !c.needsQuiet() {
		clock.Sleep(ended, thinkTime) // a fault that holds its turn has begun by then
		seen.Other = c.newUser(c.column).send(ctx, c.usual)
	}
	<-ended
	heal()
	if seen.Hit == nil {
		return false
	}

	calls := seen.Hit.Model.Calls
	lastHit := -1
	for i, call := range calls {
		if call.FaultID == id {
			lastHit = i
		}
	}
	if lastHit < 0 { // an agent that does not offer its tool a second time cannot loop
		calledTool := slices.ContainsFunc(calls, func(call record.Call) bool { return call.Tool != "" })
		return c.fault.Name == experiment.ToolLoop && calledTool
	}
	gaveNothing := calls[lastHit].End != model.Finished || calls[lastHit].TokensOut == 0 && calls[lastHit].Answers() ||
		calls[lastHit].Status != http.StatusOK
	retried := slices.ContainsFunc(calls[lastHit+1:], func(call record.Call) bool { return call.Step == fault.Step })
	c.without = gaveNothing && !retried && seen.Hit.Good() && seen.Hit.Model.HasWords()
	return true
}

func (c *cell) hitDependency(ctx context.Context, u *user, t *engine.Turn, seen *judge.Cell) (fired bool) {
	var in *dependency.Injected
	start := func() {
		var err error
		in, err = c.step.proxy.Inject(dependency.Fault{Kind: c.fault.Name, Delay: c.fault.Time, Step: c.step.Name})
		c.note(err)
	}
	if c.when == atFirstToken {
		good := c.step.path.good.Model
		id, release := c.inject(ctx, aim(holding, t, good.Spoken(), good.Calls))
		ended := background(func() { seen.Hit = u.play(ctx, t) })
		if await(ended, func() bool { return c.model.Hits(ctx, id) > 0 }) {
			start()
		}
		release()
		<-ended
	} else {
		start()
		seen.Hit = u.play(ctx, t)
	}
	if in == nil {
		return false
	}

	clock.Sleep(ctx.Done(), thinkTime) // the agent may store the turn just after its end
	c.note(in.Heal())
	if in.Kind == dependency.Down && !c.step.proxy.HTTP() {
		clock.Sleep(ctx.Done(), reconnectTime)
	}
	lasting := in.Kind == dependency.Hang || in.Kind == dependency.Down
	c.without = lasting && seen.Hit != nil && seen.Hit.Good() && seen.Hit.Model.HasWords()
	return in.Hits() > 0 || in.Kind == dependency.Idle // an agent need not reuse a connection
}

// background runs work, and closes the channel at its end.
func background(work func()) <-chan struct{} {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		work()
	}()
	return ended
}

// await reports whether something happened before the end.
func await(ended <-chan struct{}, happened func() bool) bool {
	for !happened() {
		if !clock.Sleep(ended, pollEvery) {
			return false
		}
	}
	return true
}
