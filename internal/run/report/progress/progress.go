// Package progress shows how far a job is while it runs.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"fptload/internal/base/clock"
	"fptload/internal/base/plain"
	"fptload/internal/traffic/engine"
)

const (
	drawEvery = 500 * time.Millisecond
	// A log gets its first line soon, to show that the job is alive, and then few.
	firstLogLine = 10 * time.Second
	logEvery     = 30 * time.Second
	clearLine    = "\r\x1b[K"
)

// State is what a job says of itself.
type State struct {
	Text string
	// Left is the time still to go. Timed says that the job had an expected length.
	Left  time.Duration
	Timed bool
	// Ended counts the turns so far.
	Ended int64
}

// Streams are the outputs of a command.
type Streams interface {
	OutOrStdout() io.Writer
	ErrOrStderr() io.Writer
	SetOut(io.Writer)
	SetErr(io.Writer)
}

// Line keeps one line of stderr up to date on a terminal. In a log it adds a plain line now and then.
type Line struct {
	mu     sync.Mutex
	engine *engine.Engine // the one that is running, or nil

	screen sync.Mutex // for writes to the terminal, and drawn
	drawn  bool
}

// Follow adds the figures of an engine to the line, until ended is called.
func (p *Line) Follow(e *engine.Engine) (ended func()) {
	set := func(e *engine.Engine) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.engine = e
	}
	set(e)
	return func() { set(nil) }
}

// Show runs until stop is called. Meanwhile, what is written to cmd appears above the line.
func (p *Line) Show(cmd Streams, state func(elapsed time.Duration) State) (stop func()) {
	stdout, stderr := cmd.OutOrStdout(), cmd.ErrOrStderr()
	live := IsTerminal(stderr)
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
			elapsed := time.Since(began)
			line := p.text(elapsed, state(elapsed))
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

func (p *Line) text(elapsed time.Duration, s State) string {
	line := fmt.Sprintf("%6s", elapsed.Truncate(time.Second))
	switch {
	case s.Left > 0:
		line += fmt.Sprintf("  %v left", (s.Left + time.Second - 1).Truncate(time.Second))
	case s.Timed:
		line += "  finishing"
	}
	if s.Text != "" {
		line += "  " + plain.Line(s.Text)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engine != nil {
		return line + loadFigures(p.engine.Progress())
	}
	if s.Ended > 0 {
		line += fmt.Sprintf("  turns %d", s.Ended)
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

func (p *Line) draw(screen io.Writer, line string) {
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 {
		line = fmt.Sprintf("%.*s", width-1, line) // a line that wraps cannot be drawn over
	}
	p.screen.Lock()
	defer p.screen.Unlock()
	fmt.Fprint(screen, clearLine, line)
	p.drawn = true
}

func (p *Line) erase(screen io.Writer) {
	if p.drawn {
		fmt.Fprint(screen, clearLine)
		p.drawn = false
	}
}

// aboveProgress is an output stream that erases the line of progress before each write.
type aboveProgress struct {
	progress   *Line
	to, screen io.Writer
}

func (w *aboveProgress) Write(data []byte) (int, error) {
	w.progress.screen.Lock()
	defer w.progress.screen.Unlock()
	w.progress.erase(w.screen)
	return w.to.Write(data)
}

// IsTerminal reports whether what is written to w reaches a terminal.
func IsTerminal(w io.Writer) bool {
	if wrapped, ok := w.(*aboveProgress); ok {
		w = wrapped.to
	}
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
