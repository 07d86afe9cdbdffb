package prompts

import (
	"iter"
	"slices"
	"strings"
)

// textRows reads a prompt a line, unless the text is a table, as Excel's "Unicode Text" is.
func textRows(text string) (rows []row, bad *lineError) {
	for number, line := range filledLines(text) {
		rows = append(rows, row{line: number, input: line})
	}
	if h, bad := findHeader(text); bad == nil {
		// A prompt may well start "Input, output…", so commas alone make no table.
		known := slices.DeleteFunc(slices.Clone(h.names), func(name string) bool { return !slices.Contains(columns, name) })
		if h.separator == '\t' || len(known) > 1 || len(h.names) == 1 && h.line == rows[0].line {
			return tableRows(text)
		}
	}
	return rows, nil
}

// filledLines gives the lines that are not blank, trimmed, with their numbers.
func filledLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			if line = trim(line); line != "" && !yield(number, line) {
				return
			}
		}
	}
}

// trim also takes off the byte order mark that joining two files leaves.
func trim(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) }
