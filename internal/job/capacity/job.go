package capacity

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"fptload/internal/base/input"
	"fptload/internal/job"
	"fptload/internal/job/workload"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/target"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
)

const (
	// FreeTurns is the default of --max-turns for an agent whose turns are known to cost nothing.
	FreeTurns = 200_000
	// command names a search in its result.
	command = "capacity"
	// DefaultMaxRate is the default of --max-rate.
	DefaultMaxRate = 500
	// demoWorkers give the built-in fake agent a limit to find: 20 turns a second.
	demoWorkers = 16
	// defaultTurns is the length of a conversation, when neither --turns nor the prompts give one.
	defaultTurns = 4
)

// Prepare starts the target, and readies a search in which users do what w says.
// The rates of config count conversations, as the flags do.
func Prepare(ctx context.Context, spec target.Spec, w workload.Workload, config Config) (job.Job, error) {
	if config.StartRate > config.MaxRate {
		return nil, input.Bad(fmt.Errorf("--start-rate is above --max-rate %g; raise that too", config.MaxRate))
	}
	j := &searchJob{Config: config, turnsEach: 1}
	j.plan = fmt.Sprintf("%sa search up to %g arrivals a second", w.Title(), config.MaxRate)
	if config.Users > 0 {
		j.plan = fmt.Sprintf("%swhether it holds %d users", w.Title(), config.Users)
	}
	w.PlanGiven = true
	j.takeWorkload(&w)

	spec.Fake.Workers = demoWorkers
	spec.Model.Config.Seed = config.Engine.Seed
	t, err := job.StartAgent(ctx, spec, &j.Engine)
	if err != nil {
		t.Close()
		return nil, err
	}
	j.Process = t.Process
	j.Dependencies = t.Dependencies
	j.Health = t.Client.Health
	j.session, err = w.Start(t, &j.Engine)
	if err != nil {
		t.Close()
		return nil, input.Bad(err)
	}
	j.Load = j.session

	// A search chooses its own load, so it has a limit on loopback too: that may be a tunnel to production.
	switch {
	case j.Engine.Budget.Explicit():
	case j.session.OnlyTarget() && t.Free(ctx):
		j.Engine.Budget = budget.NewFree(t.Client.Target(), FreeTurns)
	default:
		j.Engine.Budget = budget.New(budget.FreeTurns)
	}
	return j, nil
}

type searchJob struct {
	Config
	session *workload.Session
	plan    string
	// turnsEach is the mean length of the conversations that the user asked for, without a script.
	turnsEach float64
	stage     atomic.Pointer[stage]
}

// A stage is what the search is doing, and when it expects to end.
type stage struct {
	text string
	end  time.Time
}

// Progress implements job.Progresser.
func (j *searchJob) Progress() (text string, left time.Duration) {
	now := j.stage.Load()
	if now == nil {
		return "measuring the unloaded agent", j.Describe().Cost.Duration
	}
	return now.text, max(time.Until(now.end), 0)
}

func (j *searchJob) takeWorkload(w *workload.Workload) {
	j.RelativeGoal = len(w.Thresholds) == 0 && !w.HasGoal(record.Wait)
	j.Plan = w.Plan
	j.Think = (w.Plan.Think + max(w.Plan.Think, w.Plan.ThinkMax)) / 2
	if w.Script != nil {
		return
	}
	j.Plan.Threads = new(engine.Threads)
	switch set := w.Plan.Prompts; {
	case w.Plan.Turns > 0:
		j.turnsEach = float64(w.Plan.Turns)
	case set != nil && set.Longest() > 1:
		turns := 0
		for _, conversation := range set.Conversations {
			turns += len(conversation)
		}
		j.turnsEach = float64(turns) / float64(len(set.Conversations))
	default:
		j.Plan.Turns = defaultTurns
	}
	j.StartRate *= j.turnsEach
	j.MaxRate = round(j.MaxRate * j.turnsEach)
}

func (j *searchJob) Describe() job.Description {
	hold := cmp.Or(j.Hold, 2*j.Step, DefaultHold)
	plan := fmt.Sprintf("%s: %d turns with no load, about %d turns' time of search, and a hold of %v",
		j.plan, tailTurns, searchUnits, hold)
	if !j.skipsShocks() {
		plan += fmt.Sprint("; then bad minutes for up to ", ShockBudget)
	}
	return job.Description{
		Target: j.session.Target(),
		Plan:   j.Engine.Describe(plan, j.Engine.Client),
		Cost: job.Cost{
			Turns: j.Engine.Budget.Limit(), AtMost: true,
			Duration: searchUnits*job.AssumedTurn + hold + j.timeForShocks(), DurationGuessed: true,
		},
	}
}

func (j *searchJob) Run(ctx context.Context) (*result.Run, error) {
	if stopped, err := j.session.Begin(ctx, command, j.Engine); stopped != nil || err != nil {
		return stopped, err
	}

	j.OnStage = func(text string, left time.Duration) { j.stage.Store(&stage{text, time.Now().Add(left)}) }
	run := Search(ctx, j.Config)
	run.Capacity.TurnsPerArrival = round(run.Capacity.TurnsPerArrival * j.turnsEach)
	j.session.Describe(run)
	run.Settings.Plan = j.plan
	return run, nil
}

func (j *searchJob) Close() { j.session.Close() }
