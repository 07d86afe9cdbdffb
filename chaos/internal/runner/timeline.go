package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"fptload/chaos/internal/experiment"
	"fptload/chaos/internal/judge"
	"fptload/internal/load"
)

// Fault does some harm. Injecting returns its own healing, so none can be left without one.
type Fault func(context.Context) (Healing, error)

// Healing undoes a fault, and tells what it hit.
type Healing struct {
	Heal func(context.Context) error
	Hits func(context.Context) (requests int, runIDs []string, err error)
}

// audience is what the timeline needs of the traffic.
type audience interface {
	healthy() bool // so far
	stop()
	checkEndpoint(context.Context)
}

// timeline injects and heals an experiment's faults, each at its time.
type timeline struct {
	experiment.Experiment
	fault   func(experiment.Fault) Fault
	traffic audience
}

type injected struct {
	judge.Fault
	healing Healing
}

func (in *injected) inject(ctx context.Context, f Fault) (err error) {
	in.Injecting = time.Now()
	// Not cancelled half way, or we would not know whether there is anything to heal.
	if in.healing, err = f(context.WithoutCancel(ctx)); err == nil {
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
	return requests > 0 || err != nil // seen reports the error
}

// linger waits up to three windows for something that browsers do. Unlike arrivals they keep
// no pace, so a slow agent or a busy machine can leave a phase with no turn in it.
func linger(ctx context.Context, console *experiment.Console, happened func() bool) {
	for until := time.Now().Add(3 * console.Window); !happened() && time.Now().Before(until); {
		if !load.Sleep(ctx.Done(), 50*time.Millisecond) {
			return
		}
	}
}

func (in *injected) seen(ctx context.Context) (_ judge.Fault, err error) {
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
		events = append(events,
			event{f.At, func() error { return in.inject(ctx, t.fault(f)) }},
			event{f.At + f.For, func() error {
				if t.Console != nil && !f.OnHosts() && !f.OnConnections() {
					linger(ctx, t.Console, func() bool { return in.hasHit(ctx) })
				}
				return in.heal(ctx)
			}})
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
			if err = errors.Join(err, in.heal(ctx)); !in.Injected.IsZero() {
				done = append(done, in)
			}
		}
		checks.Wait()
	}()

	for i, next := range events {
		if !load.Sleep(ctx.Done(), time.Until(start.Add(t.Baseline+next.at))) {
			break
		}
		if i == 0 && !t.traffic.healthy() {
			t.traffic.stop() // more turns would cost tokens and prove nothing
			break
		}
		if err := next.do(); err != nil {
			return nil, err
		}
		if t.Console != nil { // a container takes its time, and browsers go on for as long as it takes
			start = time.Now().Add(-t.Baseline - next.at)
		}
	}
	return nil, nil
}
