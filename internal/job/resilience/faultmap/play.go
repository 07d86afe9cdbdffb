// Package faultmap plays the experiments behind an agent.
//
// It watches good turns to learn their steps (learn.go). Each experiment with faults is then a column: its
// faults are applied at every step where they can be (cells.go), one step at a time (cell.go), and each such cell
// is judged by the same six rules. The other experiments are tests beside the map, with a file each.
package faultmap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"fptload/internal/job"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/target/link"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/prompts"
)

// Options say which turns are mapped.
type Options struct {
	// Prompt is the input of a usual turn, unless an experiment has its own.
	Prompt string
	// InterruptPrompt, if set, makes the agent ask back. OnInterrupt is the answer: approve, reject or none.
	InterruptPrompt, OnInterrupt string
	// Step, if set, is the only step that is mapped.
	Step string
	// OnCell, if set, hears how many cells have been played.
	OnCell func(done, all int)
}

// A session is some experiments on one agent.
type session struct {
	Options
	agent    *job.Agent
	model    *link.Model
	upstream bool

	learned
	// broke says what the faults did to the agent, if it had to be started again.
	broke string

	mu sync.Mutex
	// failure is the first time that something of ours let us down. Nothing is proven after it.
	failure error
}

// A column is one experiment of a session. Its turns are counted apart from those of the others.
type column struct {
	experiment.Experiment
	engine *engine.Engine
	// command plays it again.
	command string
	checks  []record.Check
	cells   []*cell
}

// Play plays some columns together, or one test, and gives a run for each. They share their limits and input.
// commands are those that would play each again.
func Play(
	ctx context.Context, agent *job.Agent, config engine.Config, options Options,
	experiments []experiment.Experiment, commands []string,
) ([]*result.Run, error) {
	s := &session{Options: options, agent: agent, model: config.Model, upstream: config.Model.Upstream()}
	s.Prompt = cmp.Or(experiments[0].Load.Input, s.Prompt, prompts.Question)
	restore, err := s.model.Instant(ctx)
	defer restore()
	if err != nil {
		return nil, err
	}
	var columns []*column
	for i, e := range experiments {
		e.Model.Fallback = config.Fallback
		columns = append(columns, &column{Experiment: e, engine: engine.New(config), command: commands[i]})
	}

	began := time.Now()
	baseline := s.learn(ctx, columns[0])
	if baseline[0].Status == record.Pass {
		s.playColumns(ctx, columns)
	}

	var runs []*result.Run
	for _, c := range columns {
		runs = append(runs, s.runOf(ctx, c, baseline, began))
	}
	if ctx.Err() != nil {
		return runs, nil
	}
	return runs, s.failure
}

func (s *session) playColumns(ctx context.Context, columns []*column) {
	first := columns[0]
	switch first.Model.Test {
	case experiment.RepeatRun:
		first.checks = s.repeatRun(ctx, first)
	case experiment.Isolation:
		first.checks = s.isolation(ctx, first)
	case experiment.LongThread:
		first.checks = []record.Check{s.longThread(ctx, first)}
	case experiment.Leak:
		first.checks = []record.Check{s.leak(ctx, first)}
	default:
		s.playMap(ctx, columns)
	}
	if first.Model.Test == experiment.Stop && s.Step == "" && s.revive(ctx, first) {
		first.checks = append(first.checks, s.stopWaves(ctx, first)...)
	}
}

func (s *session) runOf(ctx context.Context, c *column, baseline []record.Check, began time.Time) *result.Run {
	run := result.Of("chaos", "", c.engine.Close(ctx))
	run.Name = c.Name
	run.Turns.Cut = 0 // we stopped those turns on purpose
	run.Stop = nil
	run.Marks = []record.Mark{{Label: c.Name, From: began.UTC(), To: time.Now().UTC()}}
	run.Settings.Plan = fmt.Sprintf("%d users at a time", c.Load.VUs)
	if len(c.cells) > 0 {
		run.Steps = s.drawnSteps()
		run.Map = c.drawnCells()
		run.Settings.Plan = fmt.Sprintf("%d cells of the fault map", len(run.Map))
	}
	for i := range run.Failures {
		run.Failures[i].Command = c.command
	}
	for i, check := range c.checks {
		if check.Status == record.Fail || check.Status == record.Unknown {
			c.checks[i].Command = cmp.Or(check.Command, c.command)
		}
	}
	switch {
	case run.Interrupted:
	case len(c.checks) > 0 && c.checks[0].Status == record.Skipped && len(c.checks) == 1:
		run.Own = c.checks
	default:
		run.Own = slices.Concat(baseline, c.checks)
	}
	return run
}

// note keeps err if it is the first.
func (s *session) note(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil && !errors.Is(err, context.Canceled) {
		s.failure = err
	}
}

// parallel calls user n times at once, and joins the results.
func parallel[List ~[]T, T any](n int, user func() List) List {
	results := make([]List, n)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i] = user() })
	}
	group.Wait()
	return slices.Concat(results...)
}
