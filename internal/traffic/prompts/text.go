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
	if len(rows) > 0 && isTable(text, rows[0].line) {
		return tableRows(text)
	}
	return rows, nil
}

// isTable reports whether a .txt file has a table's header. firstLine is its first line that is not blank.
func isTable(text string, firstLine int) bool {
	h, bad := findHeader(text)
	if bad != nil {
		return false
	}
	onlyInput := slices.Equal(h.names, []string{"input"}) && h.line == firstLine
	// A prompt may well start "Input, output…", so commas alone do not make a table.
	return h.separator == '\t' || len(h.places) > 1 || onlyInput
}

// filledLines gives the lines that are not blank, trimmed, with their numbers.
func filledLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			line = trim(line)
			if line == "" {
				continue
			}
			if !yield(number, line) {
				return
			}
		}
	}
}

// trim removes white space, and the byte order mark that is left when two files are joined.
func trim(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) }
