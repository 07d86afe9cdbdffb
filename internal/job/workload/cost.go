package workload

import (
	"time"

	"fptload/internal/job"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/executor"
)

// Cost is what the workload is expected to take, over all shards.
func (w *Workload) Cost(config *engine.Config) job.Cost {
	var cost job.Cost
	add := func(e executor.Estimate, start time.Duration, turnsEach float64) {
		cost.Turns += int64(float64(e.Iterations)*turnsEach + 0.5)
		cost.Duration = max(cost.Duration, start+e.Duration)
		cost.TurnsGuessed = cost.TurnsGuessed || e.IterationsGuessed
		cost.DurationGuessed = cost.DurationGuessed || e.DurationGuessed
	}
	if w.Script == nil {
		plan := &w.Plan
		turns := float64(max(plan.Turns, 1))
		if plan.Turns == 0 && plan.Prompts != nil {
			turns = plan.Prompts.MeanTurns()
		}
		think := (plan.Think + max(plan.Think, plan.ThinkMax)) / 2
		each := time.Duration(min(turns*float64(job.AssumedTurn+think), float64(executor.Forever)))
		add(plan.Executor(config).Estimate(each), 0, turns)
		return cost
	}
	scenarios, _ := w.scenarios(config) // Start has made the same call without error
	for _, s := range scenarios {
		add(s.Executor.Estimate(job.AssumedTurn), s.StartTime, 1)
	}
	cost.Assumes = "an iteration is one turn"
	return cost
}

// cost is the share of this shard, within its budget.
func (j *runJob) cost() job.Cost {
	config := &j.Engine
	cost := j.Workload.Cost(config)
	shards := int64(max(config.Shard.Count, 1))
	cost.Turns = (cost.Turns + shards - 1) / shards
	if limit := config.Budget.Limit(); config.Budget.Bounds(config.Client) && limit < cost.Turns {
		cost.Duration = time.Duration(float64(cost.Duration) * float64(limit) / float64(cost.Turns))
		cost.Turns = limit
		cost.AtMost = true
		cost.DurationGuessed = cost.DurationGuessed || cost.TurnsGuessed
	}
	if !config.StartAt.IsZero() {
		cost.Duration += max(time.Until(config.StartAt), 0)
	}
	return cost
}
