package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"fptload/internal/base/plain"
	"fptload/internal/job"
	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/report/progress"
	"fptload/internal/run/result"
	"fptload/internal/run/view"
	"fptload/internal/target"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
)

// outputFlags are the flags of every command that leaves a run folder.
type outputFlags struct {
	folder   job.Output
	json     bool
	exitZero bool
	tags     tagsFlag
	dryRun   bool
	// refusal is why the plan of a dry run would not be allowed to run.
	refusal    error
	progress   progress.Line
	noProgress bool
	// quiet leaves the report off the terminal, and ifFailed is a line to print after a report that says fail.
	quiet    bool
	ifFailed string
}

// add adds the flags of a command that sends load.
func (o *outputFlags) add(cmd *cobra.Command) {
	o.addFolder(cmd)
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "print the plan and what it will cost, and send nothing")
	cmd.Flags().BoolVarP(&o.noProgress, "quiet", "q", false, "show no progress")
	noColor := cmd.Flags().Bool("no-color", false, "print no colours, as with NO_COLOR")
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		if *noColor {
			_ = os.Setenv("NO_COLOR", "1") // the name is valid
		}
		if o.dryRun {
			cmd.SetContext(job.WithDryRun(cmd.Context()))
		}
	}
}

// addFolder adds the flags of a command that only writes a run folder.
func (o *outputFlags) addFolder(cmd *cobra.Command) {
	o.tags.add(cmd)
	cmd.Flags().StringVarP(&o.folder.Dir, "out", "o", "", "the run `folder` (default: a new one in results/)")
	cmd.Flags().BoolVar(&o.json, "json", false, "print summary.json in place of the summary")
}

// engineConfig is what the engines of every command with a run folder need.
func (o *outputFlags) engineConfig(cmd *cobra.Command, agent target.Spec, maxTurns int64) engine.Config {
	limit := budget.New(maxTurns)
	if o.dryRun {
		limit.Preview(func(refusal error) { o.refusal = refusal })
	}
	o.folder.Journal.Masker = agent.Client.Masker
	return engine.Config{
		Budget:    limit,
		Tags:      o.tags.all,
		Repeat:    repeatCommand(cmd, agent.Client.Masker),
		Observers: []engine.Observer{&o.folder.Journal},
	}
}

// execute opens the run folder, says what the job will do, runs it, and saves and prints its result.
func (o *outputFlags) execute(cmd *cobra.Command, j job.Job) error {
	defer j.Close()
	d := j.Describe()
	if o.dryRun {
		return o.printDryRun(cmd, d)
	}
	if err := o.open(cmd, d.Target); err != nil {
		return err
	}
	announce(cmd.ErrOrStderr(), d)
	stopProgress := func() {}
	if !o.noProgress {
		stopProgress = o.progress.Show(cmd, func(elapsed time.Duration) progress.State {
			return job.StateOf(j, d.Cost, elapsed, o.folder.Journal.Ended())
		})
	}
	run, failure := j.Run(cmd.Context())
	stopProgress()
	if failure == nil {
		return o.finish(cmd, run)
	}
	if run == nil {
		o.folder.Journal.Abandon()
		return failure
	}
	o.quiet = true // the failure is the one message
	_ = o.finish(cmd, run)
	return failure
}

// announce says what a job will do, and what that will cost.
func announce(w io.Writer, d job.Description) {
	if d.Plan != "" {
		terminal(w).Print(d.Pairs())
		warn(w, d.Warnings...)
	}
}

func warn(w io.Writer, warnings ...string) { terminal(w).Print(report.Checks{Warnings: warnings}) }

// dryRunSummary is what --dry-run prints with --json.
type dryRunSummary struct {
	Target   string   `json:"target"`
	Plan     string   `json:"plan"`
	Cost     string   `json:"cost"`
	Turns    int64    `json:"expectedTurns,omitempty"`
	Seconds  float64  `json:"expectedSeconds,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

func (o *outputFlags) printDryRun(cmd *cobra.Command, d job.Description) error {
	if o.refusal != nil {
		d.Warnings = append(d.Warnings, "without --dry-run it would be refused: "+o.refusal.Error())
	}
	defer fmt.Fprintln(cmd.ErrOrStderr(), "dry run: nothing was sent")
	if !o.json {
		announce(cmd.OutOrStdout(), d)
		return nil
	}
	text, err := json.Marshal(dryRunSummary{
		Target: d.Target, Plan: d.Plan, Warnings: d.Warnings,
		Cost: d.Cost.String(), Turns: d.Cost.Turns, Seconds: d.Cost.Duration.Seconds(),
	})
	fmt.Fprintf(cmd.OutOrStdout(), "%s\n", plain.JSON(text))
	return err
}

// open makes the run folder.
func (o *outputFlags) open(cmd *cobra.Command, target string) error {
	o.label(cmd)
	return o.folder.Open(target)
}

func (o *outputFlags) label(cmd *cobra.Command) {
	o.folder.Command = cmd.Name()
	o.folder.Version = version()
	o.folder.Tags = o.tags.all
}

// finish decides and saves a run, prints it, and gives the command's exit.
// The run is printed even if it cannot be saved.
func (o *outputFlags) finish(cmd *cobra.Command, run *result.Run) error {
	run, saveErr := o.folder.Finish(cmd.Context(), run)
	tellSaved := func() {
		if saveErr == nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "saved   %s\n", plain.Line(o.folder.Dir))
		}
	}
	var printErr error
	if o.json {
		// This line comes first: a container's log joins both streams, and it could land inside the summary.
		tellSaved()
		printErr = printSummary(cmd.OutOrStdout(), run)
	} else {
		o.printReport(cmd.OutOrStdout(), run)
		tellSaved()
	}
	if err := errors.Join(saveErr, printErr); err != nil {
		return &exitError{exitOwnFailure, err}
	}
	if cmd.Context().Err() != nil {
		return exit(exitInterrupted)
	}
	if o.exitZero {
		return nil
	}
	return exitFor(run.Result)
}

func (o *outputFlags) printReport(w io.Writer, run *result.Run) {
	if o.quiet {
		return
	}
	blocks := view.Run(run)
	if run.Result == record.Fail {
		blocks = append(blocks, report.Text{o.ifFailed})
	}
	terminal(w).Print(blocks...)
}

func printSummary(w io.Writer, run *result.Run) error {
	summary, err := run.Summary()
	if err == nil {
		_, err = w.Write(summary)
	}
	if errors.Is(err, syscall.EPIPE) { // the reader has had enough, as `head` does
		return nil
	}
	return err
}

// exitFor is the exit of a command whose result is status.
func exitFor(status record.Status) error {
	switch status {
	case record.Pass:
		return nil
	case record.Fail:
		return exit(exitFail)
	}
	return exit(exitUnknown)
}

// terminal prints to w, in colour if that is a terminal and NO_COLOR is not set.
func terminal(w io.Writer) report.Terminal {
	return report.NewTerminal(w, progress.IsTerminal(w) && os.Getenv("NO_COLOR") == "")
}
