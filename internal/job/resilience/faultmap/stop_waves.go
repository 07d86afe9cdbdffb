package faultmap

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"fptload/fakes/model"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// stopStage is the moment of a turn at which a wave of users press Stop.
type stopStage struct {
	name      string
	needsCall bool
	// fault keeps the model's calls open for long after the Stop, unless the agent closes them.
	fault string
	// options may stop a turn by what it receives.
	options client.Options
	// All other turns are stopped once enough calls are open, or no more have opened for quiet.
	enough int
	quiet  time.Duration
}

// holdTime is how long the model keeps a call open in the stop experiment.
func (c *column) holdTime() time.Duration { return 6 * c.Model.StopGrace }

// stopWaves sends a wave of turns for each stage. The first and the last wave also measure how many
// calls the agent can have open, before and after all the Stops.
func (s *session) stopWaves(ctx context.Context, c *column) (checks []record.Check) {
	waiting := stopStage{
		name: "before the first token", needsCall: true, fault: experiment.Slow,
		enough: c.Load.VUs, quiet: time.Second,
	}
	starting := stopStage{
		name: "at the start", fault: experiment.Slow, enough: c.Load.VUs, quiet: time.Second,
		options: client.Options{CancelAfter: 20 * time.Millisecond},
	}
	// An agent that does not stream shows no text in time, and is stopped in the middle of its call.
	// That must be soon, before its own timeout ends the call.
	answering := stopStage{
		name: "mid-answer", needsCall: true, fault: experiment.Drip, enough: math.MaxInt, quiet: c.Model.StopGrace / 2,
		options: client.Options{OnFrame: func(f contract.Frame) bool { return !f.ShowsText() }},
	}
	var waves []judge.Wave
	for _, stage := range []stopStage{waiting, starting, answering} {
		wave := s.wave(ctx, c, stage)
		waves = append(waves, wave)
		check := judge.Stop(wave, c.Model.StopGrace)
		checks = append(checks, check)
		if check.Status == record.Fail || ctx.Err() != nil {
			return checks // turns that went on would look like lost capacity too
		}
	}
	waiting.enough = waves[0].PeakOpen
	waiting.quiet = c.holdTime() / 2
	capacity := judge.Capacity(append(waves, s.wave(ctx, c, waiting)))
	checks = append(checks, capacity)
	if capacity.Status != record.Fail && !s.recovers(ctx, c) {
		recovery := record.Check{
			ID:  "recovery",
			Fix: "free a turn's locks and its place in the pool in a finally block",
		}
		checks = append(checks, recovery.Failed("after the Stops, no new user got an answer"))
	}
	return checks
}

// wave sends many turns at once, stops them, and watches their calls until those have ended.
func (s *session) wave(ctx context.Context, c *column, stage stopStage) judge.Wave {
	wave := judge.Wave{Stage: stage.name, NeedsCall: stage.needsCall}
	period, err := s.model.StartPeriod(ctx)
	s.note(err)
	id, heal := s.inject(ctx, model.Fault{Spec: fmt.Sprint(stage.fault, "=", c.holdTime())})
	held := func() int {
		calls, err := period.Calls(ctx)
		s.note(err)
		return len(slices.DeleteFunc(calls, func(c model.Call) bool { return c.End != model.Open || c.FaultID != id }))
	}
	defer heal()

	running, pressStop := context.WithCancel(ctx)
	defer pressStop()
	ended := background(func() { wave.Turns = s.together(running, c, c.Load.VUs, stage.options) })
	peak := s.awaitCalls(ctx, c, stage, held, ended)
	pressStop()
	<-ended

	var linked []*record.Linked
	for _, t := range wave.Turns {
		linked = append(linked, t.Model)
	}
	// A turn that was not in a call may start one later, so watch for longer than the grace.
	s.note(s.model.Settle(ctx, c.Model.StopGrace*4/3, c.holdTime(), linked...))
	wave.PeakOpen = peak
	wave.Seen = time.Now()
	return wave
}

// awaitCalls waits until it is time to stop the wave. It returns the most calls that the fault held at once.
func (s *session) awaitCalls(
	ctx context.Context, c *column, stage stopStage, held func() int, ended <-chan struct{},
) (peak int) {
	usual := s.paths[0].good.Took()
	deadline := time.Now().Add(2*usual + c.holdTime()/2) // for the first call
	for peak < stage.enough && time.Now().Before(deadline) {
		select {
		case <-ended:
			return peak
		case <-ctx.Done():
			return peak
		case <-time.After(100 * time.Millisecond):
		}
		if now := held(); now > peak {
			peak = now
			deadline = time.Now().Add(stage.quiet)
		}
	}
	return peak
}
