package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"fptload/internal/base/input"
	"fptload/internal/base/plain"
	"fptload/internal/base/secret"
	"fptload/internal/job"
	"fptload/internal/run/result"
	"fptload/internal/target"
	"fptload/internal/traffic/attachment"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
	"fptload/internal/wire/recording"
)

// Job probes an agent, or reads a recording. Once it has run, Diagnosis is what it found.
type Job struct {
	Diagnosis Diagnosis
	// Folder points to the path of the run folder, which is known by the time that the job runs.
	Folder *string

	recording *recording.Recording
	target    *job.Agent
	engine    engine.Config
	options   Options
	// turns is the most that it sends.
	turns int

	mu    sync.Mutex // for what follows
	began time.Time
	stage string
	late  int
}

// Prepare starts the target, and readies the probes for it. config needs a Budget, and no Client.
func Prepare(ctx context.Context, spec target.Spec, config engine.Config, opts Options) (*Job, error) {
	config.Budget.Expect(int64(opts.fewestTurns()))
	if err := cmp.Or(config.Budget.RequireWhole(), config.Budget.Approve(spec)); err != nil {
		return nil, input.Bad(err)
	}
	if opts.AttachmentURL != "" && !attachment.IsLink(opts.AttachmentURL) {
		// The link is a secret, so the message does not quote it.
		return nil, input.Bad(errors.New("--attachment-url is not a link such as https://files.example.com/a.pdf"))
	}
	t, err := job.StartAgent(ctx, spec, &config)
	if err != nil {
		t.Close()
		return nil, err
	}
	config.Prompts = opts.Prompts
	config.Private = opts.Prompts != nil || opts.Earlier != nil || opts.Input != DefaultInput
	opts.ListenOn = cmp.Or(opts.ListenOn, client.ListenOn(t.Client.Config().Limits))
	t.Client.Config().Masker.Add(secret.InLink(opts.AttachmentURL)...)
	return &Job{target: t, engine: config, options: opts, turns: opts.mostTurns(config.Budget, spec)}, nil
}

// PrepareRecording readies the diagnosis of a file of `send --record`.
func PrepareRecording(path string) (*Job, error) {
	rec, err := recording.Load(path)
	return &Job{recording: rec}, input.Bad(err)
}

// Describe implements job.Job.
func (j *Job) Describe() job.Description {
	if j.recording != nil {
		return job.Description{Target: j.recording.URL}
	}
	opts := j.options
	d := job.Description{Target: j.target.Name()}
	d.Plan = fmt.Sprintf("%d quick probes%s; up to %d turns of the usual traffic, about %d at a time; "+
		"then a test of what any late turns share",
		opts.fewestTurns(), wordsIf(opts.Earlier != nil, "; a replay of any late turns"),
		surveyShare(j.turns-opts.fewestTurns()), usualOpen)
	if opts.Earlier != nil {
		late := opts.Earlier.late(j.target.Client.Config().Limits.TTFB)
		d.Plan = fmt.Sprintf("from an earlier run in which %v turns were late: %s", late, d.Plan)
	}
	if opts.Idle > 0 {
		d.Plan += fmt.Sprint("; a turn after ", opts.Idle, " of quiet")
	}
	d.Cost = job.Cost{Turns: int64(j.turns), AtMost: true, Duration: j.expectedTime(), DurationGuessed: true}
	if opts.ThreadID != "" {
		d.Warnings = []string{"--thread-id writes the quick probes into a real conversation: " +
			"its user may see them, and the agent will remember them"}
	}
	return d
}

// expectedTime is that of a diagnosis that finds no late turn.
func (j *Job) expectedTime() time.Duration {
	surveyed := surveyShare(j.turns - j.options.fewestTurns())
	return time.Duration(len(variations)+surveyed/usualOpen)*job.AssumedTurn + j.options.Idle
}

// followed gives the options, with callbacks that keep Progress up to date.
func (j *Job) followed() Options {
	locked := func(change func()) {
		j.mu.Lock()
		defer j.mu.Unlock()
		change()
	}
	locked(func() { j.began = time.Now() })
	opts := j.options
	opts.dependencies = j.target.Dependencies
	opts.onTurn = func(late bool) { locked(func() { j.late += oneIf(late) }) }
	opts.OnProbe = func(stage string) {
		locked(func() { j.stage = stage })
		j.options.OnProbe(stage)
	}
	return opts
}

// Progress implements job.Progresser.
func (j *Job) Progress() (text string, left time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	expected := j.expectedTime()
	if j.late > 0 {
		expected = searchTime + 2*j.options.Idle
	}
	return fmt.Sprintf("%s  late %d", plain.Excerpt(j.stage, 40), j.late), expected - time.Since(j.began)
}

// Run implements job.Job.
func (j *Job) Run(ctx context.Context) (run *result.Run, _ error) {
	described := j.Describe()
	if j.recording != nil {
		j.Diagnosis = FromRecording(j.recording)
		run = result.New("diagnose", described.Target)
		run.Settings.Private = true
	} else {
		if err := j.target.Launch(ctx); err != nil {
			return nil, err
		}
		e := engine.New(j.engine)
		j.Diagnosis = Run(ctx, e, j.followed())
		run = result.Of("diagnose", "", e.Close(ctx))
		j.Diagnosis.addRecordings(run)
		j.target.Describe(run)
		run.Own = append(run.Own, j.target.UnusedDependencies()...)
		j.Diagnosis.allowForCrash(run.Own)
	}
	run.Settings.Plan = described.Plan
	run.Warnings = append(run.Warnings, described.Warnings...)
	j.Diagnosis.addTo(run, j.ReproCommand())
	return run, nil
}

// ReproCommand runs the script that brings the late turns back, against the agent that was diagnosed.
func (j *Job) ReproCommand() string {
	path := filepath.Join(*cmp.Or(j.Folder, new("")), ReproFile)
	// The script has its own load and words.
	return j.engine.Repeat.Without("vus", "prompts", "prompt-column").Line("run", path)
}

// Close implements job.Job.
func (j *Job) Close() {
	if j.target != nil {
		j.target.Close()
	}
}
