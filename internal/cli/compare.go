package cli

import (
	"github.com/spf13/cobra"

	"fptload/internal/run/compare"
	"fptload/internal/run/folder"
)

type compareFlags struct {
	tolerance compare.Tolerance
	print     printFlags
	output    outputFlags
}

func newCompareCommand() *cobra.Command {
	f := compareFlags{tolerance: compare.DefaultTolerance}
	cmd := &cobra.Command{
		Use:   "compare BASE NEW",
		Short: "Say whether a run is worse than a baseline, beyond noise",
		Long: `Compare two run folders: good turns, timings, capacity and checks, part by part.

Exit status: 99 for a regression beyond both noise and the tolerance, 98 when the
new run proves less than the baseline did, and otherwise 0.`,
		Example: `  fptload compare results/main results/branch
  fptload compare results/main results/branch --tolerance 20% --markdown`,
		Args: cobra.ExactArgs(2),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.Var(percentValue(&f.tolerance.Share), "tolerance", "how much worse a figure may be")
	flags.Var(durationValue(&f.tolerance.Floor, 0), "min-change",
		"a time that grew by no more than this is no regression")
	flags.StringVar(&f.output.folder.Dir, "out", "", "also save the comparison as a run `folder`")
	f.output.tags.add(cmd)
	f.print.add(cmd)
	return cmd
}

func (f *compareFlags) run(cmd *cobra.Command, args []string) error {
	base, err := folder.Load(args[0])
	if err != nil {
		return usage(err)
	}
	next, err := folder.Load(args[1])
	if err != nil {
		return usage(err)
	}
	run := compare.Runs(base, next, f.tolerance)
	f.output.label(cmd)
	if f.output.folder.Dir != "" {
		if err := f.output.open(cmd, run.Target); err != nil {
			return err
		}
	}
	run, err = f.output.folder.Finish(cmd.Context(), run)
	if err != nil {
		return err
	}

	if err := f.print.print(cmd, run); err != nil {
		return err
	}
	return exitFor(run.Result)
}
