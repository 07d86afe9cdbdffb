// Package report draws a run for people: on a terminal, and as the files of its run folder.
package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"fptload/internal/base/plain"
	"fptload/internal/record"
)

// Terminal prints results. Whatever text it is given reaches the screen as text, never as escape codes.
type Terminal struct {
	w     io.Writer
	color bool
}

// NewTerminal prints to w.
func NewTerminal(w io.Writer, color bool) *Terminal { return &Terminal{w, color} }

// Line prints one line.
func (t *Terminal) Line(text string) { fmt.Fprintln(t.w, plain.Line(text)) }

// Table prints rows in aligned columns, after a blank line. It prints nothing for a heading alone.
func (t *Terminal) Table(rows ...[]string) {
	if len(rows) < 2 {
		return
	}
	fmt.Fprintln(t.w)
	columns := tabwriter.NewWriter(t.w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = plain.Line(cell)
		}
		fmt.Fprintln(columns, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	_ = columns.Flush() // as with every print here, a closed pipe is no reason to fail a run
}

// colors are the terminal's codes for green, red, yellow and dim.
var colors = map[record.Status]string{record.Pass: "32", record.Fail: "31", record.Unknown: "33", record.Skipped: "2"}

func (t *Terminal) paint(status record.Status, text string) string {
	if !t.color {
		return text
	}
	return "\x1b[1;" + colors[status] + "m" + text + "\x1b[0m"
}

// Headline prints the verdict, which comes first.
func (t *Terminal) Headline(status record.Status, text string) {
	fmt.Fprintf(t.w, "%s  %s\n", t.paint(status, strings.ToUpper(status.String())), plain.Line(text))
}

// Checks prints a checklist. Under each check that needs attention come its rule, fix and command.
func (t *Terminal) Checks(checks []record.Check) {
	width := 0
	for _, c := range checks {
		width = min(max(width, len(c.ID)), 40)
	}
	for i, c := range checks {
		if title := heading(checks, i); title != "" {
			t.Line(title + ":")
		}
		shownAs := c.Status
		if c.Warning && c.Status == record.Pass {
			shownAs = record.Unknown
		}
		status := t.paint(shownAs, fmt.Sprintf("%-7s", label(c)))
		line := fmt.Sprintf("%-*s  %s", width, plain.Line(c.ID), plain.Line(c.Detail))
		fmt.Fprintf(t.w, "  %s %s\n", status, strings.TrimRight(line, " "))
		if shownAs == record.Pass {
			continue
		}
		for _, line := range nextSteps(c) {
			t.Line("          " + line)
		}
	}
}

// Warnings prints a run's warnings.
func (t *Terminal) Warnings(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintf(t.w, "  %s %s\n", t.paint(record.Unknown, "warning"), plain.Line(warning))
	}
}
