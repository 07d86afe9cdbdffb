package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"fptload/internal/base/clock"
	"fptload/internal/base/plain"
	"fptload/internal/job"
	"fptload/internal/traffic/engine"
)

const (
	drawEvery = 500 * time.Millisecond
	// A log gets its first line soon, to show that the job is alive, and then few.
	firstLogLine = 10 * time.Second
	logEvery     = 30 * time.Second
	clearLine    = "\r\x1b[K"
)

// progress shows how far a job is. On a terminal it keeps one line of stderr up to date.
// In a log it adds a plain line now and then.
type progress struct {
	mu     sync.Mutex
	engine *engine.Engine // the one that is running, or nil

	screen sync.Mutex // for writes to the terminal, and drawn
	drawn  bool
}

// follow adds the figures of an engine to the line, until ended is called.
func (p *progress) follow(e *engine.Engine) (ended func()) {
	set := func(e *engine.Engine) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.engine = e
	}
	set(e)
	return func() { set(nil) }
}

// show runs until stop is called. ended counts the turns so far.
func (p *progress) show(cmd *cobra.Command, j job.Job, cost job.Cost, ended func() int64) (stop func()) {
	stdout, stderr := cmd.OutOrStdout(), cmd.ErrOrStderr()
	live := isTerminal(stderr)
	first, every := firstLogLine, logEvery
	if live {
		first, every = drawEvery, drawEvery
		cmd.SetOut(&aboveProgress{p, stdout, stderr})
		cmd.SetErr(&aboveProgress{p, stderr, stderr})
	}
	began := time.Now()
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for pause := first; clock.Sleep(done, pause); pause = every {
			line := p.line(j, cost, time.Since(began), ended())
			if live {
				p.draw(stderr, line)
			} else {
				fmt.Fprintln(stderr, line)
			}
		}
	})
	return func() {
		close(done)
		drawing.Wait()
		p.erase(stderr)
		cmd.SetOut(stdout)
		cmd.SetErr(stderr)
	}
}

func (p *progress) line(j job.Job, cost job.Cost, elapsed time.Duration, ended int64) string {
	text, left := "", cost.Left(elapsed, ended)
	if own, ok := j.(job.Progresser); ok {
		text, left = own.Progress()
	}
	line := fmt.Sprintf("%6s", elapsed.Truncate(time.Second))
	switch {
	case left > 0:
		line += fmt.Sprintf("  %v left", (left + time.Second - 1).Truncate(time.Second))
	case cost.Duration > 0:
		line += "  finishing"
	}
	if text != "" {
		line += "  " + plain.Line(text)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engine != nil {
		return line + loadFigures(p.engine.Progress())
	}
	if ended > 0 {
		line += fmt.Sprintf("  turns %d", ended)
	}
	return line
}

func loadFigures(p engine.Progress) string {
	line := fmt.Sprintf("  open %d", p.Open)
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

func (p *progress) draw(screen io.Writer, line string) {
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 {
		line = fmt.Sprintf("%.*s", width-1, line) // a line that wraps cannot be drawn over
	}
	p.screen.Lock()
	defer p.screen.Unlock()
	fmt.Fprint(screen, clearLine, line)
	p.drawn = true
}

func (p *progress) erase(screen io.Writer) {
	if p.drawn {
		fmt.Fprint(screen, clearLine)
		p.drawn = false
	}
}

// aboveProgress is an output stream that erases the line of progress before each write.
type aboveProgress struct {
	progress   *progress
	to, screen io.Writer
}

func (w *aboveProgress) Write(data []byte) (int, error) {
	w.progress.screen.Lock()
	defer w.progress.screen.Unlock()
	w.progress.erase(w.screen)
	return w.to.Write(data)
}
