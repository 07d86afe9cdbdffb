package workload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fptload/internal/base/input"
	"fptload/internal/base/plain"
	"fptload/internal/job"
	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/target"
	"fptload/internal/traffic/engine"
)

// Config is one run of a workload.
type Config struct {
	Workload Workload
	Target   target.Spec
	// Engine needs a Budget, which is that of all shards together, and no Client.
	Engine engine.Config
	// Print gets what a script's handleSummary returns for Stdout and Stderr.
	Print func(stream, text string)
	// SamplesFile, if set, gets every sample, and SummaryFile the totals. Both are in k6's formats.
	SamplesFile, SummaryFile string
}

// The keys of handleSummary's result that name no file.
const (
	Stdout = "stdout"
	Stderr = "stderr"
)

// command names a run of a workload in its result.
const command = "run"

type runJob struct {
	Config
	session  *Session
	planText string
	export   *output // SummaryFile, once it is open
}

// Prepare starts the target, and readies one run of the workload on it.
func Prepare(ctx context.Context, config Config) (job.Job, error) {
	if err := config.Workload.complete(config.Engine.Warmup); err != nil {
		return nil, input.Bad(err)
	}
	config.Target.Model.Config.Seed = config.Engine.Seed
	agent, err := job.StartAgent(ctx, config.Target, &config.Engine)
	if err != nil {
		agent.Close()
		return nil, err
	}
	j := &runJob{Config: config}
	if err := j.start(agent); err != nil {
		agent.Close()
		return nil, input.Bad(err)
	}
	return j, nil
}

func (j *runJob) start(t *job.Agent) (err error) {
	config := &j.Engine
	config.RequestsSuffice = true
	var mostTurns int64
	j.planText, mostTurns, err = j.Workload.describe(config)
	if err != nil {
		return err
	}
	config.Budget.Expect(mostTurns)
	if shard := config.Shard; shard.Count > 0 {
		config.Budget, err = config.Budget.Share(shard.Index, shard.Count)
		if err != nil {
			return err
		}
	}
	j.session, err = j.Workload.Start(t, config)
	return err
}

func (j *runJob) Describe() job.Description {
	plan := j.planText
	if j.Engine.Warmup > 0 && j.Workload.usesPlan() {
		plan += fmt.Sprintf(", after a warm-up of %v", j.Engine.Warmup)
	}
	return job.Description{Target: j.session.Target(), Plan: j.Engine.Describe(plan, j.Engine.Client), Cost: j.cost()}
}

func (j *runJob) Close() { j.session.Close() }

func (j *runJob) Run(ctx context.Context) (*result.Run, error) {
	if j.Workload.Script == nil {
		tuneCollector()
	}
	s := j.session
	samples, err := j.openFiles(ctx)
	if err != nil {
		return nil, input.Bad(err)
	}
	if stopped, err := s.Begin(ctx, command, j.Engine); stopped != nil || err != nil {
		return stopped, err
	}

	e := s.NewEngine(j.Engine)
	samples.follow(e)
	run := result.Of(command, "", s.PlayAll(ctx, e, j.planText))
	s.Describe(run)
	if err := samples.close(); err != nil {
		j.fileFailed(run, "samples-file", err)
	}
	if s.script != nil {
		j.finishScript(ctx, run)
	}
	if err := j.exportSummary(run); err != nil {
		j.fileFailed(run, "summary-export", err)
	}
	return run, input.Bad(j.Engine.Budget.Refusal())
}

// finishScript delivers what the script's handleSummary makes of the run.
func (j *runJob) finishScript(ctx context.Context, run *result.Run) {
	session := j.session.script
	if j.Workload.Plan.Prompts != nil && !session.Prompted() && run.Turns.Started > 0 {
		run.Warn("the script did not use --prompts; take them with prompt() or prompts() from k6/x/fptagent")
	}
	if warning := verdict.UnjudgedFailures(&run.Facts); warning != "" {
		run.Warn(warning)
	}
	texts, err := session.Summary(ctx, &run.Facts, verdict.Of(run))
	for _, to := range slices.Sorted(maps.Keys(texts)) {
		switch to {
		case Stdout: // printed below, unless there is an error
		case Stderr:
			j.Print(Stderr, texts[to])
		default:
			err = errors.Join(err, folder.WriteFile(to, []byte(texts[to])))
		}
	}
	if err != nil { // the usual summary is then shown, so that this check is seen
		j.fileFailed(run, "handleSummary", err)
	} else if text, given := texts[Stdout]; given {
		j.Print(Stdout, text)
	}
}

// fileFailed keeps a run from passing when an output that the user asked for is missing.
func (j *runJob) fileFailed(run *result.Run, id string, err error) {
	message := j.Engine.Client.Config().Masker.Mask(err.Error())
	j.Print(Stderr, "error   "+plain.Text(message)+"\n")
	cause, _, _ := strings.Cut(message, "\n")
	run.Own = append(run.Own, record.Check{ID: id, Detail: cause})
}
