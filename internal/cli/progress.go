package cli

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"fptload/internal/engine"
	"fptload/internal/load"
)

// showProgress keeps one line of stderr up to date, or in a log adds one every
// half minute, until stop is called.
func showProgress(cmd *cobra.Command, progress func() engine.Progress) (stop func()) {
	w, began := cmd.ErrOrStderr(), time.Now()
	live, every := isTerminal(w), 30*time.Second
	if live {
		every = 500 * time.Millisecond
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for load.Sleep(done, every) {
			line := progressLine(time.Since(began), progress())
			if !live {
				fmt.Fprintln(w, line)
				continue
			}
			if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 {
				line = line[:min(len(line), width-1)] // a line that wraps cannot be drawn over
			}
			fmt.Fprint(w, "\r\x1b[K", line)
		}
		if live {
			fmt.Fprint(w, "\r\x1b[K")
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}

func progressLine(elapsed time.Duration, p engine.Progress) string {
	line := fmt.Sprintf("%6s  open %d", elapsed.Truncate(time.Second), p.Open)
	if p.WarmingUp {
		return line + "  warming up"
	}
	line += fmt.Sprintf("  good %d  bad %d", p.Good, p.Bad)
	if p.Dropped > 0 {
		line += fmt.Sprintf("  dropped %d", p.Dropped)
	}
	if p.Wait > 0 {
		line += fmt.Sprintf("  p95 ttfb %.0fms  wait %.0fms", p.TTFB, p.Wait)
	}
	return line
}
