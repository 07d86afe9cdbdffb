package cli

import (
	"github.com/spf13/cobra"

	"fptload/internal/run/merge"
	"fptload/internal/run/result"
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
  kubectl logs -l job-name=fptload --tail=-1 --ignore-errors | fptload merge -`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	thresholdFlag(cmd, &f.thresholds)
	f.output.addFolder(cmd)
	return cmd
}

func (f *mergeFlags) run(cmd *cobra.Command, args []string) error {
	thresholds, err := parseThresholds(f.thresholds)
	if err != nil {
		return err
	}
	run, err := untilInterrupted(cmd.Context(), func() (*result.Run, error) {
		run, err := merge.Runs(args, cmd.InOrStdin(), thresholds)
		return run, usage(err)
	})
	if err != nil {
		return err
	}
	if err := f.output.open(cmd, run.Target); err != nil {
		return err
	}
	return f.output.finish(cmd, run)
}
