package resilience

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"fptload/internal/base/input"
	"fptload/internal/job/resilience/trial"
	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
)

// Run plays the parts one after another. With more than one, the result has a part and a check for each.
func (j *resilienceJob) Run(ctx context.Context) (*result.Run, error) {
	run, err := j.playAll(ctx)
	if _, bad := errors.AsType[input.Mistake](err); bad && len(run.Parts) == 0 {
		return nil, err // the agent's command does not start, so there is no verdict
	}

	run.Command = j.Command
	run.Own = append(j.Engine.Proof.Report(&run.Facts), run.Own...)
	run.Warnings = append(run.Warnings, j.warnings()...)
	if j.onlyChecklist() {
		run.Name = ""
		return run, err
	}

	run.Target = j.Target()
	if j.Baseline != nil && err == nil && ctx.Err() == nil && len(run.Parts) > 0 {
		addComparison(run, j.Baseline)
	}
	if j.Soak != nil {
		j.addSections(run)
	}
	return run, err
}

// playAll stops at a failure of our own, and returns that with the result so far.
func (j *resilienceJob) playAll(ctx context.Context) (whole *result.Run, failure error) {
	j.advance(0)
	if !j.Fake() && j.HasModel() && !j.onlyChecklist() { // the checklist's own first probes serve
		first, err := j.play(ctx, new(j.firstTurnsPart()))
		if err != nil || ctx.Err() != nil || j.Engine.Proof.Stopped() {
			return first[0], err
		}
	}
	if len(j.parts) == 1 && len(j.parts[0].Others) == 0 {
		only, err := j.play(ctx, &j.parts[0])
		return only[0], err
	}

	whole = result.New(j.Command, j.Target())
	whole.Settings.Seed = j.Engine.Seed
	whole.Settings.Plan = fmt.Sprintf("%d experiments at speed %g", len(j.Experiments)-j.notSent, j.Speed)
	for i, part := range j.parts {
		if ctx.Err() != nil || failure != nil || j.Engine.Proof.Stopped() {
			for _, name := range append([]string{part.Name}, part.Others...) {
				whole.Own = append(whole.Own, record.Check{ID: name, Detail: "the run was interrupted before it"})
			}
			continue
		}
		j.advance(i)
		var runs []*result.Run
		runs, failure = j.play(ctx, &part)
		for _, run := range runs {
			whole.AddMap(run)
			run.Steps, run.Map = nil, nil
			verdict.Decide(run)
			summary := summarize(run)
			j.OnPart(summary, run)
			whole.Parts = append(whole.Parts, run)
			whole.Own = append(whole.Own, summary)
			whole.Add(totalsOf(run))
		}
	}
	return whole, failure
}

// play plays one part, and gives the files of each run a folder and its failures their command.
func (j *resilienceJob) play(ctx context.Context, part *trial.Part) ([]*result.Run, error) {
	runs, err := trial.Play(ctx, j.Setup, part)
	if j.onlyChecklist() {
		return runs, err
	}
	if _, bad := errors.AsType[input.Mistake](err); err != nil && !bad {
		err = fmt.Errorf("%s: %w", part.Name, err)
	}
	for _, run := range runs {
		run.Target = j.Agent.Target() // each part has another port
		files := map[string][]byte{}
		for name, data := range run.Files {
			if !strings.Contains(name, "/") { // a recording keeps the path by which its failure names it
				name = path.Join(folder.Experiments, url.PathEscape(strings.ReplaceAll(run.Name, ".", "_")), name)
			}
			files[name] = data
		}
		run.Files = files
	}
	if part.Repeat != "" && part.Missing() == "" {
		addCommand(runs[0], part.Repeat)
	}
	return runs, err
}

// addCommand gives the command to each failed turn, and to the check that keeps the run from passing.
func addCommand(run *result.Run, command string) {
	for i := range run.Failures {
		run.Failures[i].Command = command
	}
	status := verdict.Of(run).Result
	at := slices.IndexFunc(run.Own, func(c record.Check) bool { return c.Status == status })
	if at >= 0 && status != record.Pass {
		run.Own[at].Command = cmp.Or(run.Own[at].Command, command)
	}
}

// summarize is a part as one check. No single point of the checklist stands for all that passed.
func summarize(part *result.Run) record.Check {
	check := part.AsCheck()
	if part.Command != "check" || check.Status != record.Pass || check.Warning {
		return check
	}
	passed := slices.DeleteFunc(slices.Clone(part.Checks), func(c record.Check) bool { return c.Status != record.Pass })
	return record.Check{ID: part.Name}.Passed(fmt.Sprint(len(passed), " points of the checklist passed"))
}

// totalsOf is what a part adds to the whole. Its timeline and its failures stay its own.
func totalsOf(part *result.Run) *record.Facts {
	return &record.Facts{
		Turns:   part.Turns,
		Frames:  part.Frames,
		Bytes:   part.Bytes,
		Metrics: part.Metrics,
		Evidence: record.Evidence{
			FakeAnswered: part.FakeAnswered,
			Tools:        part.Tools,
			Rules:        part.Rules,
			Unnamed:      part.Unnamed,
		},
	}
}
