package injection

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
func (m *modelRun) holdTime() time.Duration { return 6 * m.Model.StopGrace }

// stop sends a wave of turns for each stage. The first and the last wave also measure how many
// calls the agent can have open, before and after all the Stops.
func (m *modelRun) stop(ctx context.Context) {
	waiting := stopStage{
		name: "before the first token", needsCall: true, fault: experiment.Slow,
		enough: m.Load.VUs, quiet: time.Second,
	}
	starting := stopStage{
		name: "at the start", fault: experiment.Slow, enough: m.Load.VUs, quiet: time.Second,
		options: client.Options{CancelAfter: 20 * time.Millisecond},
	}
	// An agent that does not stream shows no text in time, and is stopped in the middle of its call.
	// That must be soon, before its own timeout ends the call.
	answering := stopStage{
		name: "mid-answer", needsCall: true, fault: experiment.Drip, enough: math.MaxInt, quiet: m.Model.StopGrace / 2,
		options: client.Options{OnFrame: func(f contract.Frame) bool { return !f.ShowsText() }},
	}
	var waves []judge.Wave
	for _, stage := range []stopStage{waiting, starting, answering} {
		wave := m.wave(ctx, stage)
		waves = append(waves, wave)
		check := judge.Stop(wave, m.Model.StopGrace)
		m.checks = append(m.checks, check)
		if check.Status == record.Fail || ctx.Err() != nil {
			return // turns that went on would look like lost capacity too
		}
	}
	waiting.enough = waves[0].PeakOpen
	waiting.quiet = m.holdTime() / 2
	capacity := judge.Capacity(append(waves, m.wave(ctx, waiting)))
	m.checks = append(m.checks, capacity)
	if capacity.Status != record.Fail {
		m.recover(ctx, experiment.Stop)
	}
}

// wave sends many turns at once, stops them, and watches their calls until those have ended.
func (m *modelRun) wave(ctx context.Context, stage stopStage) judge.Wave {
	wave := judge.Wave{Stage: stage.name, NeedsCall: stage.needsCall}
	id, heal := m.inject(ctx, fmt.Sprint(stage.fault, "=", m.holdTime()))
	defer heal()

	running, pressStop := context.WithCancel(ctx)
	defer pressStop()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		wave.Turns = m.together(running, m.Load.VUs, stage.options)
	}()
	peak := m.awaitCalls(ctx, stage, id, ended)
	pressStop()
	<-ended

	var linked []*record.Linked
	for _, t := range wave.Turns {
		linked = append(linked, t.Model)
	}
	// A turn that was not in a call may start one later, so watch for longer than the grace.
	m.note(m.model.Settle(ctx, m.Model.StopGrace*4/3, m.holdTime(), linked...))
	wave.PeakOpen = peak
	wave.Seen = time.Now()
	return wave
}

// awaitCalls waits until it is time to stop the wave. It returns the most calls that the fault held at once.
func (m *modelRun) awaitCalls(ctx context.Context, stage stopStage, faultID int, ended <-chan struct{}) (peak int) {
	var usual time.Duration
	for _, t := range m.judge.Baseline {
		usual = max(usual, t.Timings.Total.Duration())
	}
	deadline := time.Now().Add(2*usual + m.holdTime()/2) // for the first call
	for peak < stage.enough && time.Now().Before(deadline) {
		select {
		case <-ended:
			return peak
		case <-time.After(100 * time.Millisecond):
		}
		m.readCalls(ctx)
		held := slices.DeleteFunc(slices.Clone(m.judge.All), func(c model.Call) bool {
			return c.End != model.Open || c.FaultID != faultID
		})
		if len(held) > peak {
			peak = len(held)
			deadline = time.Now().Add(stage.quiet)
		}
	}
	return peak
}
