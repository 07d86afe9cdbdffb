package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"fptload/internal/input"
	"fptload/internal/report"
	"fptload/internal/result"
)

type mergeFlags struct {
	output     outputFlags
	thresholds []string
}

func newMergeCommand() *cobra.Command {
	var f mergeFlags
	cmd := &cobra.Command{
		Use:   "merge DIR|LOG|-…",
		Short: "Add shards, or any runs, up into one, and judge the whole",
		Long: `Add shards, or any runs, up into one run folder, and judge their thresholds on
the whole. Give run folders, or logs with the summaries that --json prints; - reads
a log from stdin. A missing shard makes a pass unknown, and a repeated one is refused.`,
		Example: `  fptload merge results/shard-1 results/shard-2 --out results/whole
  kubectl logs -l job-name=fptload --tail=-1 | fptload merge -`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	thresholdFlag(cmd, &f.thresholds)
	f.output.add(cmd)
	return cmd
}

func (f *mergeFlags) run(cmd *cobra.Command, args []string) error {
	var merger result.Merger
	for _, arg := range args {
		if err := readRuns(cmd, arg, merger.Add); err != nil {
			return usage(err)
		}
	}
	for _, text := range f.thresholds {
		threshold, err := result.ParseThreshold(text)
		if err == nil {
			err = merger.Watch(threshold)
		}
		if err != nil {
			return usage(fmt.Errorf("--threshold %w", err))
		}
	}
	if err := f.output.open(cmd); err != nil {
		return err
	}
	run := merger.Finish()
	return f.output.finish(cmd, run, func(t *report.Terminal) { t.Any(run) })
}

// readRuns calls each for the run of a folder, or for the runs in a log.
func readRuns(cmd *cobra.Command, name string, each func(string, *result.Run) error) error {
	var data []byte
	info, err := os.Stat(name)
	switch {
	case name == "-":
		name = "stdin"
		data, err = input.ReadAll(name, cmd.InOrStdin(), result.MaxLogBytes)
	case err == nil && info.IsDir():
		run, err := result.Load(name)
		if err != nil {
			return err
		}
		return each(name, run)
	default:
		data, err = input.ReadBytes(name, result.MaxLogBytes)
	}
	if err != nil {
		return err
	}
	text, err := input.Text(name, data)
	if err != nil {
		return err
	}
	return result.ReadLog(name, text, each)
}
