// Package job is what the command line needs of any work that leaves a run folder.
//
// The package of a command has a Prepare function, which checks everything that it can and sends
// nothing. Output then opens the folder, and after Run decides the verdict and saves the result.
package job

import (
	"context"
	"time"

	"fptload/internal/run/report"
	"fptload/internal/run/report/progress"
	"fptload/internal/run/result"
)

// Job is work that is ready to start. It must be closed.
type Job interface {
	Describe() Description
	// Run gives facts and checks, with no verdict. With an error it gives what was measured so far, or nil.
	Run(context.Context) (*result.Run, error)
	Close()
}

// Description is what the user is told before any traffic. A job that sends nothing has no Plan.
type Description struct {
	Target, Plan string
	Cost         Cost
	Warnings     []string
}

// Pairs are the description for a report, without its warnings.
func (d Description) Pairs() (pairs report.Pairs) {
	pairs.Add("target", d.Target)
	pairs.Add("plan", d.Plan)
	pairs.Add("cost", d.Cost.String())
	return pairs
}

// Progresser is a Job that knows better than its Cost how far it is. Progress is called while Run runs.
type Progresser interface {
	Progress() (text string, left time.Duration)
}

// StateOf says how far a job of that cost is, after some time in which ended turns have ended.
func StateOf(j Job, cost Cost, elapsed time.Duration, ended int64) progress.State {
	state := progress.State{Left: cost.Left(elapsed, ended), Timed: cost.Duration > 0, Ended: ended}
	if own, ok := j.(Progresser); ok {
		state.Text, state.Left = own.Progress()
	}
	return state
}

type dryRunKey struct{}

// WithDryRun marks the context of a job that will be described, and never run.
func WithDryRun(ctx context.Context) context.Context {
	return context.WithValue(ctx, dryRunKey{}, true)
}

// IsDryRun tells Prepare to start no program or container, and to call no server.
func IsDryRun(ctx context.Context) bool { return ctx.Value(dryRunKey{}) != nil }
