package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"fptload/internal/base/input"
	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/run/view"
)

// Output is the run folder of one command.
type Output struct {
	// Dir is the folder. If it is empty, Open makes one in results/.
	Dir string
	// Command, Version and Tags label the run.
	Command, Version string
	Tags             record.Tags
	// Journal must be among the observers of the command's engines.
	Journal folder.Journal
}

// Open makes the run folder. Call it after everything else is checked, and before any traffic.
func (o *Output) Open(target string) (err error) {
	if o.Dir == "" {
		o.Dir, err = folder.New(filepath.Join("results", time.Now().Format("20060102-150405-")+o.Command))
	}
	if err == nil {
		empty := result.New(o.Command, target)
		o.label(empty)
		err = o.Journal.Open(o.Dir, empty)
	}
	if err != nil {
		return input.Bad(fmt.Errorf("--out: %w", err))
	}
	return nil
}

func (o *Output) label(run *result.Run) {
	tags := record.Tags{}
	maps.Copy(tags, run.Settings.Tags) // a merge has those of its runs
	maps.Copy(tags, o.Tags)
	run.Settings.Tags = tags
	run.Version = o.Version
}

// Finish decides the verdict of a job's run, and saves the run if the folder is open.
// It returns the run with no secret in it, also when that could not be saved.
func (o *Output) Finish(ctx context.Context, run *result.Run) (*result.Run, error) {
	run.Interrupted = run.Interrupted || ctx.Err() != nil
	o.label(run)
	for _, rule := range slices.Sorted(maps.Keys(run.Rules)) {
		if run.Rules[rule] == 0 && run.Turns.Started > 0 {
			run.Warn("the model's rule at " + rule + " fitted no call")
		}
	}
	verdict.Decide(run)
	if o.Journal.Dir() == "" {
		return run, nil
	}

	o.Journal.Close(run)
	run = o.Journal.Masked(run)
	files, drawErr := view.Files(run) // a report that cannot be drawn costs no measurement
	maps.Copy(run.Files, files)
	if err := errors.Join(folder.Save(o.Dir, run), drawErr); err != nil {
		return run, fmt.Errorf("the run could not be saved: %w", err)
	}
	return run, nil
}
