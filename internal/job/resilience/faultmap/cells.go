package faultmap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"fptload/chaos/dependency"
	"fptload/internal/base/input"
	"fptload/internal/base/plain"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/target"
	"fptload/internal/wire/contract"
)

// This file lists a column's cells, chooses which are played at once, and sums them up.

// mostAtOnce is enough for a whole map, so that its slowest cell is waited for only once.
const mostAtOnce = 80

// playMap plays the cells on the model at once, since a marker aims their faults. One that does not pass is
// played again with its own column, and then alone, so that no neighbour is blamed.
func (s *session) playMap(ctx context.Context, columns []*column) {
	var all []*cell
	for _, c := range columns {
		c.cells = s.cellsOf(c)
		all = append(all, c.cells...)
	}
	count := func() {
		if s.OnCell != nil {
			s.OnCell(len(all)-len(where(all, (*cell).pending)), len(all))
		}
	}
	play := func(cells []*cell) {
		if len(cells) > 0 && ctx.Err() == nil {
			s.playTogether(ctx, cells, count)
		}
	}

	count()
	shared := where(all, func(c *cell) bool { return !c.needsQuiet() })
	play(shared)
	again := where(shared, (*cell).pending)
	for _, c := range columns {
		if ofColumn := where(again, func(other *cell) bool { return other.column == c }); len(ofColumn) < len(again) {
			play(ofColumn)
		}
	}
	for _, c := range where(all, (*cell).pending) {
		play([]*cell{c})
	}

	for _, c := range columns {
		c.checks = s.sumUp(c)
	}
	if s.broke != "" && !slices.ContainsFunc(all, func(c *cell) bool { return c.check.Status == record.Fail }) {
		alive := record.Check{ID: "alive", Rule: "Alive", Fix: "free what a failed turn holds, in a finally block"}
		died := alive.Failed("no one fault did it, but after many at once " + s.broke)
		columns[0].checks = append(columns[0].checks, died)
	}
}

func where(cells []*cell, keep func(*cell) bool) []*cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c *cell) bool { return !keep(c) })
}

// playTogether leaves the agent well, or started again.
func (s *session) playTogether(ctx context.Context, cells []*cell, count func()) {
	var playing errgroup.Group
	playing.SetLimit(mostAtOnce)
	for _, c := range cells {
		playing.Go(func() error {
			check := c.play(ctx, len(cells) == 1)
			s.mu.Lock()
			defer s.mu.Unlock()
			c.keep(check, len(cells) == 1)
			count()
			return nil
		})
	}
	_ = playing.Wait() // no cell returns an error

	passed := !slices.ContainsFunc(cells, func(c *cell) bool { return c.check.Status != record.Pass })
	if _, dead := s.agent.Died(); passed && !dead {
		return
	}
	before := s.broke
	s.broke = ""
	s.revive(ctx, cells[0].column)
	if only := cells[0]; len(cells) == 1 && s.broke != "" && only.check.Status != record.Unknown {
		only.check.Rule, only.check.RuleMeaning = "Alive", "the agent and its other users are not harmed"
		only.check.Fix = cmp.Or(only.check.Fix, "catch this failure inside the turn")
		only.check = only.check.Failed(only.check.Detail + "; then " + s.broke)
	}
	s.broke = cmp.Or(before, s.broke)
}

// cellsOf has a cell for each of a column's faults at each step where it can be, and a copy for each more user.
func (s *session) cellsOf(c *column) (cells []*cell) {
	for _, st := range s.steps {
		if s.Step != "" && st.Name != s.Step {
			continue
		}
		if c.Model.Test == experiment.Stop {
			cells = append(cells, s.stopCells(c, st)...)
		}
		for _, f := range c.Model.Faults {
			for _, when := range s.moments(c, f, st) {
				for range c.Load.VUs {
					cells = append(cells, &cell{session: s, column: c, step: st, fault: f, when: when})
				}
			}
		}
	}
	return cells
}

// moments says when a fault can start at a step.
func (s *session) moments(c *column, f experiment.ModelFault, st *step) []moment {
	switch {
	case c.Model.OnDependencies != (st.proxy != nil):
		return nil
	case st.proxy != nil:
		// Which command of a database is which is not known. So it fails from the start, and again near the end.
		answer := st.path.good.Model.Spoken()
		if !st.proxy.HTTP() && answer != nil && st.last.After(answer.FirstTokenAt) {
			return []moment{atStep, atFirstToken}
		}
		return []moment{atStep}
	case !st.call.Admits(f.Name), f.Name == experiment.ToolLoop && st.nextCall() == nil:
		return nil
	}
	// A file may expect a failure, such as a timeout of the first frame. That can hold of one step only.
	if !f.Expect.Holds(&contract.Verdict{Outcome: contract.Success}) {
		asksForText := func(st *step) bool { return st.call != nil && st.call.Answers() && st.call.Tool == "" }
		if at := slices.IndexFunc(s.steps, asksForText); at >= 0 && s.steps[at] != st {
			return nil
		}
	}
	return []moment{atStep}
}

// stopCells leave out plain TCP, where holding one turn's step would hold the next turn too.
func (s *session) stopCells(c *column, st *step) (cells []*cell) {
	if st.proxy != nil && !st.proxy.HTTP() {
		return nil
	}
	stop := experiment.ModelFault{Name: experiment.Stop}
	cells = append(cells, &cell{session: s, column: c, step: st, fault: stop, when: atStep})
	if st.call != nil && st.call.Tool != "" && st.nextCall() != nil {
		cells = append(cells, &cell{session: s, column: c, step: st, fault: stop, when: afterTool})
	}
	return cells
}

// sumUp gives a check for each fault at each step. Of copies, one that failed counts, or else one that passed.
func (s *session) sumUp(c *column) (checks []record.Check) {
	for _, cell := range c.cells {
		check := cell.check
		check.ID = plain.Line(cell.step.Name) + ": " + cell.label()
		if check.Status != record.Pass {
			check.Command = c.command + " --step " + plain.Word(cell.step.Name)
		}
		at := slices.IndexFunc(checks, func(other record.Check) bool { return other.ID == check.ID })
		if at < 0 {
			checks = append(checks, check)
		} else if check.Status == record.Fail || checks[at].Status == record.Unknown {
			checks[at] = check
		}
	}
	if record.Overall(checks) == record.Pass {
		all := record.Check{ID: "cells", Headline: true}
		checks = append(checks, all.Passed(fmt.Sprintf("%d played, and none broke a rule", len(checks))))
	}
	if c.Model.OnDependencies && s.Step == "" {
		checks = append(checks, s.unmapped()...)
	}
	if len(checks) > 0 {
		return checks
	}

	var names []string
	for _, st := range s.steps {
		names = append(names, st.Name)
	}
	if s.Step != "" && !slices.Contains(names, s.Step) {
		return []record.Check{record.Check{ID: "step"}.Unproven(input.Unknown("step", s.Step, names).Error(), "")}
	}
	const why = "no step can have this fault; it needs a streamed call, or a tool that a rule or --model-tool names"
	return []record.Check{{ID: "steps", Status: record.Skipped, Detail: why}}
}

// unmapped has a check for each dependency and each write that the user named, and that no turn reached.
func (s *session) unmapped() (checks []record.Check) {
	var uses []dependency.Use
	for _, p := range s.paths {
		uses = append(uses, p.uses...)
	}
	for _, proxy := range s.agent.Dependencies {
		if !slices.ContainsFunc(s.steps, func(st *step) bool { return st.proxy == proxy }) {
			checks = append(checks, target.Unused(proxy.Name))
		}
	}
	if len(s.agent.Spec.Writes) > 0 && !slices.ContainsFunc(uses, func(use dependency.Use) bool { return use.Write }) {
		const how = "no turn wrote anything; name its tool, or give --interrupt-prompt and --on-interrupt approve"
		checks = append(checks, record.Check{ID: "write", Status: record.Skipped, Detail: how})
	}
	return checks
}

// drawnCells joins the faults of a column at each step. The worst speaks for them.
func (c *column) drawnCells() (cells []record.Cell) {
	rank := map[record.Status]int{record.Unknown: 1, record.Fail: 2}
	for _, played := range c.cells {
		prefix := plain.Line(played.step.Name) + ": "
		check := record.Verdict{Checks: c.checks}.Named(prefix + played.label())
		drawn := record.Cell{
			Step: played.step.Name, Experiment: c.Name, Status: check.Status, Command: check.Command,
			Detail: strings.TrimPrefix(check.ID, prefix) + ": " + check.Detail, Without: played.without,
		}
		last := len(cells) - 1
		switch {
		case last < 0 || cells[last].Step != drawn.Step:
			cells = append(cells, drawn)
		case rank[drawn.Status] > rank[cells[last].Status], drawn.Status == cells[last].Status && drawn.Without:
			cells[last] = drawn
		}
	}
	return cells
}
