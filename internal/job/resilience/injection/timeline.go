package injection

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
)

// Fault injects a fault. It returns the way to heal it, so that every injected fault can be healed.
type Fault func(context.Context) (Healing, error)

// Healing undoes a fault, and tells what it hit.
type Healing struct {
	Heal func(context.Context) error
	Hits func(context.Context) (requests int, runIDs []string, err error)
}

// traffic is what the timeline needs from the load.
type traffic interface {
	healthy() bool // no turn has gone wrong so far
	stop()
	checkEndpoint(context.Context)
}

// timeline injects and heals an experiment's faults, each at its time.
type timeline struct {
	experiment.Experiment
	fault   func(experiment.Fault) Fault
	traffic traffic
}

type injected struct {
	judge.Fault
	healing Healing
}

func (in *injected) inject(ctx context.Context, f Fault) (err error) {
	in.Injecting = time.Now()
	// Ctrl-C must not cancel this half way, or we would not know whether there is anything to heal.
	in.healing, err = f(context.WithoutCancel(ctx))
	if err == nil {
		in.Injected = time.Now()
	}
	return err
}

// heal works after Ctrl-C too, and does nothing for a fault that is not active.
func (in *injected) heal(ctx context.Context) error {
	if in.Injected.IsZero() || !in.Healing.IsZero() {
		return nil
	}
	in.Healing = time.Now()
	err := in.healing.Heal(context.WithoutCancel(ctx))
	in.Healed = time.Now()
	return err
}

func (in *injected) hasHit(ctx context.Context) bool {
	requests, _, err := in.healing.Hits(ctx)
	return requests > 0 || err != nil // countHits reports the error
}

// waitForBrowsers waits until happened is true, for at most three reader windows. Browsers do not
// start turns at a fixed rate, so on a slow agent or a busy machine a phase could end with no turn.
func waitForBrowsers(ctx context.Context, console *experiment.Console, happened func() bool) {
	deadline := time.Now().Add(3 * console.Window)
	for !happened() && time.Now().Before(deadline) {
		if !clock.Sleep(ctx.Done(), 50*time.Millisecond) {
			return
		}
	}
}

func (in *injected) countHits(ctx context.Context) (_ judge.Fault, err error) {
	in.Hits, in.RunIDs, err = in.healing.Hits(ctx)
	return in.Fault, err
}

type event struct {
	at time.Duration
	do func() error
}

// play returns the faults that it injected, all of them healed however it ends.
func (t timeline) play(ctx context.Context, start time.Time) (done []*injected, err error) {
	var checks sync.WaitGroup
	var faults []*injected
	var events []event
	for _, f := range t.Faults {
		in := &injected{Fault: judge.Fault{Fault: f}}
		faults = append(faults, in)
		inject := func() error { return in.inject(ctx, t.fault(f)) }
		heal := func() error {
			if t.Console != nil && !f.OnHosts() && !f.OnConnections() {
				waitForBrowsers(ctx, t.Console, func() bool { return in.hasHit(ctx) })
			}
			return in.heal(ctx)
		}
		events = append(events, event{f.At, inject}, event{f.At + f.For, heal})
	}
	for _, at := range t.Breaker.Checks {
		events = append(events, event{at, func() error {
			checks.Go(func() { t.traffic.checkEndpoint(ctx) }) // a slow one must not delay a healing
			return nil
		}})
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	defer func() {
		for _, in := range faults {
			err = errors.Join(err, in.heal(ctx))
			if !in.Injected.IsZero() {
				done = append(done, in)
			}
		}
		checks.Wait()
	}()

	for i, next := range events {
		if !clock.Sleep(ctx.Done(), time.Until(start.Add(t.Baseline+next.at))) {
			break
		}
		if i == 0 && !t.traffic.healthy() {
			t.traffic.stop() // more turns would cost tokens and prove nothing
			break
		}
		if err := next.do(); err != nil {
			return nil, err
		}
		// An event in a container can be slow. Such a load waits for the timeline, so shift the later events.
		if t.Console != nil || t.Restarts() {
			start = time.Now().Add(-t.Baseline - next.at)
		}
	}
	return nil, nil
}

// recordOf asks the faults what they hit, and marks them in run. Call it once the
// load has ended, because a fault can still affect a turn that it hit before it was healed.
func recordOf(
	ctx context.Context, e experiment.Experiment, faults []*injected, run *record.Facts,
) (facts judge.Record, err error) {
	facts.Expect = e.Expect
	for _, f := range faults {
		counted, countErr := f.countHits(context.WithoutCancel(ctx))
		facts.Faults = append(facts.Faults, counted)
		err = errors.Join(err, countErr)
		run.Marks = append(run.Marks, record.Mark{Label: f.String(), From: f.Injecting.UTC(), To: f.Healed.UTC()})
	}
	return facts, err
}
