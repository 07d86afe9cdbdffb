package runner

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fptload/internal/check"
	"fptload/internal/console/browser"
	"fptload/internal/console/history"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/result"
	"fptload/internal/traffic/budget"
	"fptload/internal/wire/client"
)

// browserTraffic follows the browsers of an experiment on a console.
type browserTraffic struct {
	operator
	firstEnd    chan struct{} // closed once a turn has ended, or none will
	closeOnce   sync.Once
	sawSuccess  atomic.Bool
	sawFailure  atomic.Bool
	latestStart atomic.Int64 // of a turn, in Unix ms
}

func (b *browserTraffic) record(op history.Op) {
	if op.Kind == history.OpStart && op.Turn != "" {
		took := (op.End - op.Start).Duration()
		started := time.Now().Add(-took).UnixMilli()
		b.latestStart.Store(max(b.latestStart.Load(), started))
	}
	if op.Stored == nil || !op.Stored.Ended() || op.Stored.Status == history.Cancelled {
		return
	}
	if op.Stored.Status == history.Succeeded {
		b.sawSuccess.Store(true)
	} else {
		b.sawFailure.Store(true)
	}
	b.closeFirstEnd()
}

func (b *browserTraffic) closeFirstEnd() { b.closeOnce.Do(func() { close(b.firstEnd) }) }

// healthy waits until the first turn has ended, however slow the agent is, because a baseline needs one.
func (b *browserTraffic) healthy() bool {
	<-b.firstEnd
	return b.sawSuccess.Load() && !b.sawFailure.Load()
}

// stop does nothing: onConsole stops the browsers when the timeline returns.
func (*browserTraffic) stop() {}

func (s *services) browserConfig(e experiment.Experiment) browser.Config {
	config := browser.Config{
		Consoles: s.browserURLs,
		Masker:   s.masker(),
		Seed:     s.Seed,
		Browsers: e.Load.VUs,
		Think:    e.Load.Think,
		Duration: e.Length(),
		Mix:      e.Console.Actions,
		Hold:     e.Console.Hold,
		Faults:   len(e.Faults) > 0,
		Timeout:  e.Console.Window + time.Second,
		Settle:   e.Console.Hold + 30*time.Second,
	}
	if s.Fake() {
		config.Agent = s.direct.URL
	} else {
		config.Budget = budget.New(int64(e.Turns())) // this experiment's share of the approved plan
		config.Settle += e.Limits.Turn
	}
	if slices.ContainsFunc(e.Faults, experiment.Fault.OnHosts) {
		// The reaper cannot work while a host is down, so it gets more time.
		config.Deadlines.Slack = history.MillisOf(e.Length() + 30*time.Second)
	}
	s.adaptBrowsers(&config, e)
	return config
}

// onConsole runs an experiment whose load is browsers on a console.
func onConsole(ctx context.Context, e experiment.Experiment, s *services) (*result.Run, error) {
	checkSurvival, err := s.prepareSurvivalChecks(ctx, e)
	if err != nil {
		return nil, err
	}
	run := result.NewRun("chaos", "")
	browserCtx, cancelBrowsers := context.WithCancel(ctx)
	defer cancelBrowsers()
	browsers := &browserTraffic{operator: operator{consoles: s.consoles}, firstEnd: make(chan struct{})}
	if s.Console.hasOwnRoutes() {
		browsers.consoles = nil // an adapter has no route for the operator
	}
	timelineDone := make(chan struct{})
	config := s.browserConfig(e)
	config.Until = timelineDone
	config.OnOp = func(op history.Op) {
		browsers.record(op)
		if s.OnOp != nil {
			s.OnOp(op)
		}
	}
	firstEndTimeout := time.AfterFunc(e.Baseline+config.Settle, browsers.closeFirstEnd)
	defer firstEndTimeout.Stop()

	var h history.History
	var browseErr error
	var browsing sync.WaitGroup
	browsing.Go(func() {
		defer browsers.closeFirstEnd()
		h, browseErr = browser.Run(browserCtx, config)
	})
	faults, err := timeline{e, s.fault, browsers}.play(ctx, time.Now())
	if err != nil {
		cancelBrowsers()
	} else if len(faults) > 0 {
		healed := time.Now().UnixMilli()
		browsers.watch(ctx, e.Recovery)
		waitForBrowsers(ctx, e.Console, func() bool { return browsers.latestStart.Load() > healed })
	}
	close(timelineDone)
	browsing.Wait()
	record, countErr := recordOf(ctx, e, faults, run)
	if err := errors.Join(err, browseErr, countErr); err != nil {
		return nil, err
	}

	h.Setup.Target = s.Target()
	h.Report(run)
	run.Files = map[string][]byte{path.Join(Folder(e.Name), history.File): run.Files[history.File]}
	run.Settings.Plan = fmt.Sprintf("%d browsers for %v", e.Load.VUs, e.Length())
	if theirs := s.UserConsole(); theirs != "" {
		run.Settings.Plan += " on " + theirs
	}
	run.Settings.Limits = s.direct.Limits
	run.Settings.Profile = s.direct.Profile
	run.Breaker = browsers.breaker()
	run.Interrupted = ctx.Err() != nil
	if run.Interrupted {
		run.Judge()
		return run, nil
	}
	if h.Setup.Mistake != "" {
		return run, nil // the report has said so, and nothing else is proven
	}
	var checks []result.Check
	record.Breaker = run.Breaker
	record.OwnRoutes = s.Console.hasOwnRoutes()
	if len(e.Faults) > 0 {
		checks = judge.OfConsole(record, h)
	}
	if len(faults) > 0 {
		checks = append(checks, checkSurvival(ctx)...)
	}
	run.Conclude(append(checks, judge.Guarantees(e.Expect, run.Checks)...))
	return run, nil
}

// prepareSurvivalChecks sends the turns whose context and runs e expects to survive the faults.
// The function that it returns checks, after the faults, that the agent still has them.
func (s *services) prepareSurvivalChecks(
	ctx context.Context, e experiment.Experiment,
) (func(context.Context) []result.Check, error) {
	if !slices.Contains(e.Expect.Survives, check.Context) && !slices.Contains(e.Expect.Survives, check.FinishedRuns) {
		return func(context.Context) []result.Check { return nil }, nil
	}
	config := s.direct
	config.NoReuse = true
	agent, err := client.New(config)
	if err != nil {
		return nil, err
	}
	ask := check.Remember(ctx, agent, s.target.Model)
	return func(ctx context.Context) (checks []result.Check) {
		for _, c := range ask(ctx) {
			if slices.Contains(e.Expect.Survives, c.ID) {
				c.ID = "survives: " + c.ID
				if s.StateInMemory && c.Status == result.Fail {
					c = notRequired(c, e)
				}
				checks = append(checks, c)
			}
		}
		return checks
	}, nil
}

// notRequired turns the loss of an agent's state into a skipped check: it needs a store, which the user
// did not give. It stays a warning, because a deployed agent must keep that state.
func notRequired(lost result.Check, e experiment.Experiment) result.Check {
	const format = "lost in the restart, which a nightly run allows only of a command; " +
		"give the agent a lasting store, and prove it with `fptload chaos %s --agent-cmd …`"
	return result.Check{ID: lost.ID, Status: result.Skipped, Warning: true, Detail: fmt.Sprintf(format, e.Name)}
}
