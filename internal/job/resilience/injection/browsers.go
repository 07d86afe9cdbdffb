package injection

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fptload/internal/console/browser"
	"fptload/internal/console/history"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/traffic/budget"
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
		Masker:   s.direct.Masker,
		Seed:     s.Engine.Seed,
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
func onConsole(ctx context.Context, e experiment.Experiment, s *services) ([]record.Check, error) {
	checkSurvival, err := s.prepareSurvivalChecks(ctx, e)
	if err != nil {
		return nil, err
	}
	run := s.stage.Run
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
	facts, countErr := recordOf(ctx, e, faults, &run.Facts)
	if err := errors.Join(err, browseErr, countErr); err != nil {
		return nil, err
	}

	h.Setup.Target = s.Agent.Target()
	guarantees, violations := h.Report(&run.Facts)
	run.Violations = violations
	run.Settings.Plan = fmt.Sprintf("%d browsers for %v", e.Load.VUs, e.Length())
	if theirs := s.UserConsole(); theirs != "" {
		run.Settings.Plan += " on " + theirs
	}
	run.Settings.Limits = s.direct.Limits
	run.Settings.Profile = s.direct.Profile
	run.Breaker = browsers.breaker()
	if h.Setup.Mistake != "" {
		return guarantees, nil // they say so, and nothing else is proven
	}
	var checks []record.Check
	facts.Breaker = run.Breaker
	facts.OwnRoutes = s.Console.hasOwnRoutes()
	if len(e.Faults) > 0 {
		checks = judge.OfConsole(facts, h)
	}
	return slices.Concat(checks, checkSurvival(ctx, faults), judge.Guarantees(e.Expect, guarantees)), nil
}
