// Package runner runs one experiment, in four parts that know little of each
// other: the set-up (stage.go), the traffic (traffic.go), the timed faults
// (timeline.go) and the judging (package judge).
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"fptload/chaos/internal/experiment"
	"fptload/chaos/internal/judge"
	"fptload/internal/client"
	"fptload/internal/contract"
	"fptload/internal/engine"
	"fptload/internal/result"
)

// Options are the set-up that experiments run in.
type Options struct {
	// Agent is how to reach the agent and judge it. Without a URL, each experiment gets a fake of its own.
	Agent client.Config
	// Fake makes that fake agent, which this package may not import.
	Fake  func(behaviors []string, speed float64, seed uint64) (FakeAgent, error)
	Speed float64
	Seed  uint64
	// Observers follow the turns of every experiment.
	Observers []engine.Observer
}

// FakeAgent is an agent in this process.
type FakeAgent interface {
	http.Handler
	Close() error
}

// FakeTarget stands for the fake agent where a result names its target.
const FakeTarget = "the built-in fake agent"

// Target names the agent, with no secret.
func (o Options) Target() string {
	agent, err := client.New(o.Agent)
	if err != nil {
		return FakeTarget
	}
	defer agent.Close()
	return agent.Target()
}

// Scale is e as it will run.
func (o Options) Scale(e experiment.Experiment) experiment.Experiment {
	return e.Faster(o.Speed, cmp.Or(o.Agent.Limits, contract.DefaultLimits()))
}

// Obstacle says why e cannot run in this set-up, and what would let it, or is empty.
func (o Options) Obstacle(e experiment.Experiment) string {
	switch {
	case o.Agent.URL != "" && len(e.Behaviors) > 0:
		return "it needs the fake agent's behaviors; run it without --url"
	case o.Agent.HTTP2:
		return "the fault proxy speaks HTTP/1.1; run it without --http2"
	case o.Agent.StrictEgress:
		return "the fault proxy is on loopback, which the Console refuses; run it without --strict-egress"
	case slices.ContainsFunc(e.Faults, func(f experiment.Fault) bool { return !f.Spec.Supported() }):
		return "a connection that never completes can be made only on Linux"
	}
	return ""
}

// Run runs e to its end, or until ctx ends. Its error is a failure of our own.
func Run(ctx context.Context, e experiment.Experiment, opts Options) (*result.Run, error) {
	if why := opts.Obstacle(e); why != "" {
		run := result.NewRun("chaos", opts.Target())
		run.Name, run.Settings.Seed = e.Name, opts.Seed
		run.Conclude([]result.Check{{ID: "set-up", Status: result.Skipped, Detail: why}})
		return run, nil
	}
	e = opts.Scale(e)
	stage, err := inProcess(e, opts)
	if err != nil {
		return nil, err
	}
	defer stage.close()
	load, err := newTraffic(e, stage.agent, opts)
	if err != nil {
		return nil, err
	}

	start, finished := time.Now(), make(chan *result.Run)
	go func() { finished <- load.run(ctx) }()
	faults, err := timeline{e, stage.fault, load}.play(ctx, start)
	if err != nil {
		load.abort()
	}
	run := <-finished
	// Asked only now, since a turn that a fault has taken may feel it after the healing.
	record := judge.Record{Expect: e.Expect, Turns: load.verdicts(), Breaker: run.Breaker}
	for _, f := range faults {
		seen, countErr := f.seen(context.WithoutCancel(ctx))
		record.Faults, err = append(record.Faults, seen), errors.Join(err, countErr)
	}
	if err != nil {
		return nil, err
	}
	run.Name, run.Target = e.Name, opts.Target()
	run.Settings.Options = map[string]string{"speed": strconv.FormatFloat(opts.Speed, 'g', -1, 64)}
	conclude(run, record)
	return run, nil
}

// conclude puts the experiment's checks in the place of a load run's thresholds, which faults break on purpose.
func conclude(run *result.Run, record judge.Record) {
	for _, f := range record.Faults {
		run.Marks = append(run.Marks, result.Mark{Label: f.Spec.String(), From: f.Injected.UTC(), To: f.Healed.UTC()})
	}
	run.Settings.Thresholds, run.Stop = nil, nil
	run.Judge()
	doubts := run.Checks
	if run.Interrupted {
		return
	}
	checks := judge.Checks(record)
	// The proxy, and often the agent, share our process. If that stood still, a timeout is ours.
	if lag := run.Generator.Lag.Percentile(100); lag > contract.Span(run.Settings.Limits.TTFB).Millis()/2 && run.Turns.TimedOut > 0 {
		for i, c := range checks {
			if c.Status == result.Fail {
				checks[i].Status, checks[i].Fix = result.Unknown, fmt.Sprintf("this machine stood still for %.0f ms; try a lower --speed", lag)
			}
		}
	}
	run.Conclude(append(checks, doubts...))
}
