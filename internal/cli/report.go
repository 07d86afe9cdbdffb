package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"fptload/internal/base/plain"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/run/view"
)

// printFlags choose how a command that sends nothing prints a run.
type printFlags struct{ markdown, json bool }

func (f *printFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.markdown, "markdown", false, "print Markdown for a pull request in place of the summary")
	cmd.Flags().BoolVar(&f.json, "json", false, "print summary.json in place of the summary")
	cmd.MarkFlagsMutuallyExclusive("markdown", "json")
}

func (f *printFlags) print(cmd *cobra.Command, run *result.Run) (err error) {
	w := cmd.OutOrStdout()
	switch {
	case f.markdown:
		_, err = fmt.Fprint(w, view.Markdown(run))
	case f.json:
		err = printSummary(w, run)
	default:
		terminal(w).Print(view.Run(run)...)
	}
	return err
}

func newReportCommand() *cobra.Command {
	var f printFlags
	var out string
	cmd := &cobra.Command{
		Use:   "report DIR…",
		Short: "Draw a saved run again, or the trend of many runs",
		Long: `Print a saved run, and draw its report.html and junit.xml again. With --markdown
or --json it only prints. It exits 0 whatever the run's result was.

With several runs it prints their trend, and draws it as trend.html: each key figure,
and each check's history. It then exits 99 if a figure is creeping or has jumped,
and otherwise 0.`,
		Example: `  fptload report results/launch
  fptload report results/launch --markdown >> "$GITHUB_STEP_SUMMARY"
  fptload report results/*-nightly --out trend.html`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return f.printTrend(cmd, args, out)
			}
			if out != "" {
				return usage(errors.New("--out is for the trend of several runs; one run is drawn in its own folder"))
			}
			run, err := folder.Load(args[0])
			if err != nil {
				return usage(err)
			}
			err = f.print(cmd, run)
			if err != nil || f.markdown || f.json {
				return err
			}
			return redraw(cmd, run, args[0])
		},
	}
	f.add(cmd)
	cmd.Flags().StringVar(&out, "out", "", "the `file` or folder for the page of a trend (default: trend.html)")
	return cmd
}

// redraw writes the reports of a run again. The user names its folder, or the summary file in it.
func redraw(cmd *cobra.Command, run *result.Run, dir string) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		// Beside a file with any other name, the reports may belong to another run.
		if filepath.Base(dir) != folder.SummaryFile {
			return usage(fmt.Errorf("%s: to draw it, put it in a folder of its own as %s", dir, folder.SummaryFile))
		}
		dir = filepath.Dir(dir)
	}
	files, err := view.Files(run)
	err = errors.Join(err, folder.SaveFiles(dir, files))
	if err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "drew    %s\n", plain.Line(filepath.Join(dir, view.HTMLFile)))
	}
	return err
}
