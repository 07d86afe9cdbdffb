// Package runner runs one experiment, in four parts that know little of each
// other: the set-up (services.go), the load (traffic.go, or browsers.go for a
// console), the timed faults (timeline.go) and the judging (package judge).
// An experiment behind the agent has steps in place of a load and a timeline (model.go).
package runner

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/result"
	"fptload/internal/wire/contract"
)

// Run runs e to its end, or until ctx ends. Its error is a failure of our own.
func Run(ctx context.Context, e experiment.Experiment, opts Options) (*result.Run, error) {
	if why := opts.SkipReason(e); why != "" {
		run := result.NewRun("chaos", opts.Target())
		run.Name = e.Name
		run.Settings.Seed = opts.Seed
		run.Conclude([]result.Check{{ID: "set-up", Status: result.Skipped, Detail: why}})
		return run, nil
	}
	fake := opts.FakeAgent(e)
	play := onAgent
	if e.Console != nil {
		play = onConsole
	}
	if e.Model != nil {
		play = onModel
		opts = opts.forModel()
	}
	overrides := e.Overrides(opts.Agent.Profile, opts.Agent.Limits)
	e, dropped := opts.withoutBuiltinRoutes(opts.Scale(e))
	overrides = append(overrides, dropped...)
	return withServices(ctx, e.Name, opts, func(s *services) (*result.Run, error) {
		if err := s.setUp(ctx, e, fake); err != nil {
			return nil, err
		}
		run, err := play(ctx, e, s)
		if err == nil {
			run.Settings.Options = map[string]string{"speed": strconv.FormatFloat(fake.Speed, 'g', -1, 64)}
			for _, warning := range overrides {
				run.Warn(warning)
			}
		}
		return run, err
	})
}

// onAgent runs an experiment whose load goes to the agent, with no console between.
func onAgent(ctx context.Context, e experiment.Experiment, s *services) (*result.Run, error) {
	load, err := newAgentTraffic(e, s.agent, s.Options)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	finished := make(chan *result.Run)
	go func() { finished <- load.run(ctx) }()
	faults, err := timeline{e, s.fault, load}.play(ctx, start)
	if err != nil {
		load.abort()
	}
	run := <-finished
	record, countErr := recordOf(ctx, e, faults, run)
	if err := errors.Join(err, countErr); err != nil {
		return nil, err
	}
	record.Turns = load.verdicts()
	record.Breaker = run.Breaker
	conclude(run, func() []result.Check { return judge.Checks(record) })
	return run, nil
}

// recordOf asks the faults what they hit, and marks them in run. Call it once the
// load has ended, because a fault can still affect a turn that it hit before it was healed.
func recordOf(
	ctx context.Context, e experiment.Experiment, faults []*injected, run *result.Run,
) (record judge.Record, err error) {
	record.Expect = e.Expect
	for _, f := range faults {
		counted, countErr := f.countHits(context.WithoutCancel(ctx))
		record.Faults = append(record.Faults, counted)
		err = errors.Join(err, countErr)
		run.Marks = append(run.Marks, result.Mark{Label: f.String(), From: f.Injecting.UTC(), To: f.Healed.UTC()})
	}
	return record, err
}

// conclude judges the run by the experiment's checks. It drops the thresholds, which faults break on purpose.
func conclude(run *result.Run, judgeRun func() []result.Check) {
	run.Settings.Thresholds = nil
	run.Stop = nil
	if run.Interrupted {
		run.Judge()
		return
	}
	checks := judgeRun()
	// The proxy, and often the agent, run in our process. If it stalled, we may have caused the timeouts.
	lag := run.Generator.Lag.Percentile(100)
	stalled := lag > contract.Span(run.Settings.Limits.TTFB).Millis()/2
	if stalled && run.Turns.TimedOut > 0 {
		for i, c := range checks {
			if c.Status == result.Fail {
				checks[i].Status = result.Unknown
				checks[i].Fix = fmt.Sprintf("this machine stalled for %.0f ms; try a lower --speed", lag)
			}
		}
	}
	run.Conclude(checks)
}
