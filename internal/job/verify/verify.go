// Package verify plays browsers against a console, the user's or our own, and judges their history.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"fptload/fakes/agent"
	"fptload/fakes/console"
	"fptload/internal/base/input"
	"fptload/internal/console/adapter"
	"fptload/internal/console/browser"
	"fptload/internal/console/history"
	"fptload/internal/job"
	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/target"
	"fptload/internal/target/stack"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

const command = "verify"

// Config is a run of verify. Without Browser.Consoles it starts the Builtin console, and an agent behind it.
type Config struct {
	Browser browser.Config
	Builtin Builtin
	// Adapter is loaded into Browser.Adapter. Its Web is filled in from Browser.
	Adapter    adapter.Config
	Thresholds []record.Threshold
	// Journal, if set, keeps the run while it goes on. It must be open before the job runs.
	Journal *folder.Journal
}

// Builtin holds the settings of our own console.
type Builtin struct {
	Bug, DB, Redis string
	LiteralReplay  bool
}

type liveJob struct {
	browser.Config
	target     string
	local      stack.Local
	thresholds []record.Threshold
	journal    *folder.Journal
}

// Prepare starts the built-in console if it is needed, and sends nothing. Browser.Budget must be set.
func Prepare(ctx context.Context, config Config) (job.Job, error) {
	j := &liveJob{
		Config:     config.Browser,
		target:     strings.Join(config.Browser.Consoles, " "),
		thresholds: config.Thresholds,
		journal:    config.Journal,
	}
	err := j.prepare(ctx, config)
	if err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// builtinMaxLag is generous because the built-in console runs in our own process. On a busy machine
// its lag is ours.
const builtinMaxLag = 10 * time.Second

// builtinOtherUser is the second user of the built-in console, which believes any X-User-Id.
const builtinOtherUser = adapter.OtherUser + "=7000000002"

func (j *liveJob) prepare(ctx context.Context, config Config) (err error) {
	if err := CheckThresholds(config.Thresholds); err != nil {
		return input.Bad(err)
	}
	if len(j.Consoles) == 0 {
		if job.IsDryRun(ctx) { // a console in memory writes to no database of the user's
			config.Builtin.DB = ""
			config.Builtin.Redis = ""
		}
		if err := j.startBuiltin(ctx, config.Builtin); err != nil {
			return err
		}
		config.Adapter.Variables = append([]string{builtinOtherUser}, config.Adapter.Variables...)
	}
	bounded := false
	for _, base := range j.Consoles {
		if _, err := client.ParseBase(base); err != nil {
			return input.Bad(fmt.Errorf("--console: %w", err))
		}
		bounded = bounded || j.Budget.Bounds(target.Spec{Client: client.Config{URL: base}})
	}
	if !bounded {
		j.Budget = nil
	}
	if err := j.Check(); err != nil {
		return input.Bad(err)
	}
	config.Adapter.Web = client.Config{URL: j.Consoles[0], TLS: j.TLS}
	j.Adapter, err = adapter.Load(ctx, config.Adapter)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return input.Bad(err)
	}
	return input.Bad(j.Check()) // now with the operations that the adapter has
}

func (j *liveJob) startBuiltin(ctx context.Context, builtin Builtin) (err error) {
	j.Agent, err = j.local.StartAgent(ctx, agent.Config{})
	if err != nil {
		return err
	}
	config := console.FastConfig(j.Agent)
	if builtin.Bug == "" {
		j.MaxLag = cmp.Or(j.MaxLag, builtinMaxLag)
	}
	config.Bug = builtin.Bug
	config.DB = builtin.DB
	config.Redis = builtin.Redis
	config.LiteralReplay = builtin.LiteralReplay
	if builtin.LiteralReplay {
		config.BufferSize = 8 // shorter than the fake agent's answer, so that the buffer drops entries
	}
	instances := 1
	if builtin.Redis != "" && strings.Contains(builtin.DB, "://") {
		instances = 2
	}
	for range instances {
		urls, err := j.local.StartConsoles(ctx, config)
		if errors.Is(err, console.ErrConfig) {
			return input.Bad(err)
		}
		if err != nil {
			return err
		}
		j.Consoles = append(j.Consoles, urls...)
	}
	j.target = "the built-in fake console"
	if builtin.Bug != "" {
		j.target += " with the bug " + builtin.Bug
	}
	j.target += " (" + strings.Join(j.Consoles, " ") + ")"
	return nil
}

func (j *liveJob) Describe() job.Description {
	plan := fmt.Sprintf("%d browsers for %v", j.Browsers, j.Duration)
	if j.Budget != nil {
		plan += fmt.Sprintf(", at most %d turns", j.Budget.Limit())
	}
	return job.Description{Target: j.target, Plan: fmt.Sprintf("%s (seed %d)", plan, j.Seed), Cost: j.cost()}
}

// cost has a number of turns only if a budget bounds them, since each action sends a different number.
func (j *liveJob) cost() job.Cost {
	cost := job.Cost{Duration: j.Duration}
	if j.Budget != nil {
		cost.Turns = j.Budget.Limit()
		cost.AtMost = true
	}
	return cost
}

func (j *liveJob) Run(ctx context.Context) (*result.Run, error) {
	if j.journal != nil {
		saver := newSaver(j.journal, j.target)
		defer saver.close()
		j.OnProgress = saver.add
	}
	h, err := browser.Run(ctx, j.Config)
	if err != nil {
		return nil, err
	}
	h.Setup.Target = j.target
	if j.Budget != nil && j.Budget.CutShort() {
		h.Setup.CutAtTurns = j.Budget.Limit()
	}
	return Judge(h, j.thresholds), nil
}

func (j *liveJob) Close() { _ = j.local.Close(context.Background()) } // the result does not depend on it

// CheckThresholds refuses a goal that the trends of a history cannot answer.
func CheckThresholds(thresholds []record.Threshold) error {
	collector := record.NewCollector(record.NewFacts())
	for _, t := range thresholds {
		if !slices.Contains(history.Trends, t.Metric) {
			return fmt.Errorf("--threshold %q: %w", t, input.Unknown("metric", t.Metric, history.Trends))
		}
		if t.Series() != t.Metric {
			return fmt.Errorf("--threshold %q: the trends of verify have no tags", t)
		}
		if err := errors.Join(collector.Declare(t.Metric, record.Trend, true), collector.Watch(t)); err != nil {
			return fmt.Errorf("--threshold %w", err)
		}
	}
	return nil
}

// Judge checks a history, and returns the result as a run.
func Judge(h history.History, thresholds []record.Threshold) *result.Run {
	run := result.New(command, h.Setup.Target)
	if h.Setup.Mistake == "" {
		run.Settings.Thresholds = thresholds
	}
	run.Started = h.Setup.Began
	for _, op := range h.Ops {
		run.Duration = max(run.Duration, contract.Took(op.End.Duration()))
	}
	run.Own, run.Violations = h.Report(&run.Facts)
	return run
}
