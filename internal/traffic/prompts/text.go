package prompts

import (
	"iter"
	"slices"
	"strings"
)

// textRows reads a prompt a line, unless the text is a table, as Excel's "Unicode Text" is.
func (rd Reader) textRows(text string) (rows []row, bad *lineError) {
	for number, line := range filledLines(text) {
		rows = append(rows, row{line: number, input: line})
	}
	if len(rows) > 0 && rd.isTable(text, rows) {
		return rd.tableRows(text)
	}
	return rows, nil
}

// isTable reports whether a .txt file is a table. lines are those that are not blank.
func (rd Reader) isTable(text string, lines []row) bool {
	lacksTab := func(r row) bool { return !strings.Contains(r.input, "\t") }
	if rd.Column != "" || len(lines) > 1 && !slices.ContainsFunc(lines, lacksTab) {
		return true
	}
	h, bad := rd.findHeader(firstLines(text))
	if bad != nil {
		return false
	}
	// A prompt may well start "Input, output…", so a comma with a space after it makes no table.
	headsFile := h.line == lines[0].line && !strings.Contains(lines[0].input, ", ")
	return h.separator == '\t' || len(h.places) > 1 || headsFile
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
