package check

import (
	"context"
	"time"

	"fptload/internal/job"
	"fptload/internal/result"
	"fptload/internal/target"
)

// A checklist is the job of fptload check.
type checklist struct {
	target  *target.Target
	options Options
}

// Prepare starts the target, and returns the job that checks it.
func Prepare(ctx context.Context, spec target.Spec, opts Options) (job.Job, error) {
	if err := opts.Validate(); err != nil {
		return nil, job.BadInput(err)
	}
	t, err := spec.Start(ctx)
	if err != nil {
		return nil, err
	}
	j := PrepareOn(t, opts)
	if limit := opts.Engine.Budget; limit != nil {
		limit.Expect(j.Describe().Cost.Turns)
		if err := limit.RequireWhole(); err != nil {
			t.Close()
			return nil, job.BadInput(err)
		}
	}
	return j, nil
}

// PrepareOn is Prepare for a target that has started, and options that have passed Validate.
func PrepareOn(t *target.Target, opts Options) job.Job {
	t.Attach(&opts.Engine)
	opts.ownAddress = t.Spec.Kind() != target.URL
	return &checklist{t, opts}
}

func (c *checklist) Describe() job.Description {
	turns := Turns(c.target.Client.Config(), c.target.Spec.HasModel(), c.options)
	cost := job.Cost{Turns: int64(turns), AtMost: true, DurationGuessed: true}
	cost.Duration = job.AssumedTurn * time.Duration(turns) / time.Duration(max(c.options.Parallel, 1))
	return job.Description{Target: c.target.Name(), Plan: "the onboarding checklist", Cost: cost}
}

func (c *checklist) Run(ctx context.Context) (*result.Run, error) {
	if err := c.target.Launch(ctx); err != nil {
		return nil, err
	}
	run := Run(ctx, c.target.Client, c.options)
	c.target.Describe(run)
	return run, nil
}

func (c *checklist) Close() { c.target.Close() }
