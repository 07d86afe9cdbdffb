package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"fptload/internal/base/plain"
	"fptload/internal/record"
)

const (
	// terminalWidth is where a headline's opening wraps.
	terminalWidth = 100
	openingIndent = "      "
)

// Terminal prints blocks. Whatever text it is given reaches the screen as text, never as escape codes.
type Terminal struct {
	w      io.Writer
	color  bool
	indent string
}

// NewTerminal prints to w. A closed pipe is no reason to fail a run, so errors are ignored.
func NewTerminal(w io.Writer, color bool) Terminal { return Terminal{w: w, color: color} }

// Line prints one line.
func (t Terminal) Line(text string) { fmt.Fprintln(t.w, t.indent+plain.Line(text)) }

// Print prints blocks, with a blank line between them.
func (t Terminal) Print(blocks ...Block) {
	for i, block := range visible(blocks, InTerminal) {
		if i > 0 {
			fmt.Fprintln(t.w)
		}
		t.block(block)
	}
}

func (t Terminal) block(block Block) {
	switch b := block.(type) {
	case Headline:
		t.headline(b)
	case Text:
		t.lines("", b)
	case Code:
		t.lines("", b)
	case Charts:
		t.lines("", b.names())
	case Pairs:
		t.columns(b.table().Rows)
	case Table:
		t.columns(b.lines())
	case Checks:
		t.checks(b)
	case Section:
		t.Line(b.Title)
		t.indent += "  "
		t.Print(b.Blocks...)
	}
}

func (t Terminal) lines(indent string, lines []string) {
	for _, line := range lines {
		t.Line(indent + line)
	}
}

// colors are the terminal's codes for green, red, yellow and dim.
var colors = map[Tone]string{"pass": "32", "fail": "31", "unknown": "33", Warning: "33", "skipped": "2"}

// paint escapes text, and gives it its colour.
func (t Terminal) paint(tone Tone, text string) string {
	if !t.color || colors[tone] == "" {
		return plain.Line(text)
	}
	return "\x1b[1;" + colors[tone] + "m" + plain.Line(text) + "\x1b[0m"
}

func (t Terminal) headline(h Headline) {
	fmt.Fprintf(t.w, "%s%s  %s\n", t.indent, t.paint(h.Tone, strings.ToUpper(h.Word)), plain.Line(h.Answer))
	for _, sentence := range h.Opening {
		t.lines(openingIndent, wrap(plain.Line(sentence), terminalWidth-len(openingIndent)))
	}
	if h.Title != "" {
		t.Line(openingIndent + h.Title + " " + h.About)
	}
}

// wrap breaks text between words, and indents each line after the first.
func wrap(text string, width int) (lines []string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && utf8.RuneCountInString(line+word) > width {
			lines = append(lines, strings.TrimSuffix(line, " "))
			line = "  "
		}
		line += word + " "
	}
	return append(lines, strings.TrimSuffix(line, " "))
}

// columns aligns the cells itself, since text/tabwriter would count the codes of colours as letters.
func (t Terminal) columns(rows [][]Cell) {
	widthOf := func(c Cell) int { return utf8.RuneCountInString(plain.Line(c.Text)) }
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], widthOf(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(t.paint(cell.Tone, cell.Text) + strings.Repeat(" ", widths[i]-widthOf(cell)+2))
		}
		fmt.Fprintln(t.w, t.indent+strings.TrimRight(line.String(), " "))
	}
}

// checks prints a checklist. Under each check that needs attention come its rule, fix and command.
func (t Terminal) checks(b Checks) {
	labelled := func(tone Tone, text string) {
		label := t.paint(tone, fmt.Sprintf("%-7s", tone))
		fmt.Fprintf(t.w, "%s  %s %s\n", t.indent, label, strings.TrimRight(plain.Line(text), " "))
	}
	width := 0
	for _, c := range b.List {
		width = min(max(width, len(c.ID)), 40)
	}
	for i, c := range b.List {
		if title := heading(b.List, i); title != "" {
			t.Line(title + ":")
		}
		labelled(CheckTone(c), fmt.Sprintf("%-*s  %s", width, c.ID, c.Detail))
		if c.Status != record.Pass || c.Warning {
			t.lines("          ", nextSteps(c))
		}
	}
	for _, warning := range b.Warnings {
		labelled(Warning, warning)
	}
}
