// Package result is a run: what it measured, what its job found, and its verdict.
// results/README.md describes the format.
package result

import (
	"crypto/rand"
	"slices"

	"github.com/oklog/ulid/v2"

	"fptload/internal/record"
)

// Format is the version of summary.json.
const Format = 1

// Run is summary.json. Times are in milliseconds.
type Run struct {
	Format int `json:"format"`
	record.Verdict

	ID      string `json:"id"`
	Command string `json:"command"`
	// Name tells the Parts of a run apart.
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	Target  string `json:"target"`

	record.Facts

	// Cause is the finding of diagnose, Capacity that of capacity, and Violations that of verify.
	Cause      string             `json:"cause,omitempty"`
	Capacity   *Capacity          `json:"capacity,omitempty"`
	Violations []record.Violation `json:"violations,omitempty"`
	// Diagnosis goes with Cause.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
	// Steps and Map are the fault map of chaos and nightly.
	Steps []record.Step `json:"steps,omitempty"`
	Map   []record.Cell `json:"map,omitempty"`
	// Parts are runs within this one, such as the experiments of a chaos run.
	Parts []*Run `json:"parts,omitempty"`

	// Own are the checks that the job made itself. The verdict is made from those and the facts.
	Own []record.Check `json:"-"`
}

// New starts an empty run now.
func New(command, target string) *Run { return Of(command, target, record.NewFacts()) }

// Of is the run that measured facts, and made those checks of its own. It has no verdict yet.
func Of(command, target string, facts *record.Facts, own ...record.Check) *Run {
	id := ulid.MustNew(ulid.Now(), rand.Reader).String()
	r := &Run{Format: Format, ID: id, Command: command, Target: target, Facts: *facts, Own: own}
	r.Checks = []record.Check{}
	return r
}

// Decisive is the check that says best why the run has its result. A concluded run with any check has one.
func (r *Run) Decisive() (check record.Check, found bool) {
	status := r.Result
	if r.OnlySkipped() {
		status = record.Skipped
	}
	at := slices.IndexFunc(r.Checks, func(c record.Check) bool { return c.Status == status && c.Headline })
	if status != record.Pass || at < 0 {
		at = slices.IndexFunc(r.Checks, func(c record.Check) bool { return c.Status == status })
	}
	if at < 0 {
		return record.Check{}, false
	}
	return r.Checks[at], true
}

// Part is the part of that name, or nil.
func (r *Run) Part(name string) *Run {
	if i := slices.IndexFunc(r.Parts, func(part *Run) bool { return part.Name == name }); i >= 0 {
		return r.Parts[i]
	}
	return nil
}

// OnlySkipped reports whether a run tried nothing.
func (r *Run) OnlySkipped() bool {
	return len(r.Checks) > 0 &&
		!slices.ContainsFunc(r.Checks, func(c record.Check) bool { return c.Status != record.Skipped })
}

// MadeOf lists what a run is made of: itself, unless it is a merge.
func (r *Run) MadeOf() []record.Source {
	if len(r.Sources) > 0 {
		return r.Sources
	}
	return []record.Source{{
		ID: r.ID, Shard: r.Settings.Shard, Started: r.Started, Duration: r.Duration, LoadDuration: r.LoadDuration,
		Turns: r.Turns.Started, Good: r.Turns.Good, CPU: r.Generator.CPU, PeakOpen: r.Generator.PeakOpen,
	}}
}

// AsCheck is a part that has its verdict as one check, with the evidence of the check that decided it.
func (r *Run) AsCheck() record.Check {
	check, _ := r.Decisive()
	hasWarning := func(c record.Check) bool { return c.Status == record.Pass && c.Warning }
	if at := slices.IndexFunc(r.Checks, hasWarning); at >= 0 && r.Result == record.Pass {
		check = r.Checks[at]
	}
	check.Detail = check.ID + ": " + check.Detail
	check.ID = r.Name
	check.Headline = false
	return check
}

// AddMap adds the cells of a part, and the steps that r lacks.
func (r *Run) AddMap(part *Run) {
	r.Map = append(r.Map, part.Map...)
	for _, step := range part.Steps {
		if !slices.ContainsFunc(r.Steps, func(known record.Step) bool { return known.Name == step.Name }) {
			r.Steps = append(r.Steps, step)
		}
	}
}
