package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/report"
	"fptload/internal/run/trend"
	"fptload/internal/run/view"
)

// printTrend is `fptload report` for several runs. out names the page, or its folder.
func (f *printFlags) printTrend(cmd *cobra.Command, paths []string, out string) error {
	t, err := untilInterrupted(cmd.Context(), func() (*trend.Trend, error) {
		t, err := trend.Load(paths)
		return t, usage(err)
	})
	if err != nil {
		return err
	}
	switch w := cmd.OutOrStdout(); {
	case f.markdown:
		fmt.Fprint(w, report.Markdown(view.Trend(t)...))
	case f.json:
		text, err := json.Marshal(t)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s\n", plain.JSON(text))
	default:
		terminal(w).Print(view.Trend(t)...)
	}
	if out != "" || !f.markdown && !f.json {
		if err := drawTrend(cmd, t, out); err != nil {
			return err
		}
	}
	if t.Result == record.Fail {
		return exit(exitFail)
	}
	return nil
}

func drawTrend(cmd *cobra.Command, t *trend.Trend, path string) error {
	if filepath.Ext(path) != ".html" {
		path = filepath.Join(path, view.TrendFile)
	}
	page, err := report.HTML(view.Trend(t)...)
	if err != nil {
		return err
	}
	if err := folder.WriteFile(path, page); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "drew    %s\n", plain.Line(path))
	return nil
}
