package prompts

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// headerWithin is how many lines of titles may stand above the header.
	headerWithin  = 50
	longestHeader = 64 << 10
	maxCells      = 100_000
)

var separators = []rune{',', ';', '\t', '|'}

func newTable(text string, separator rune) *csv.Reader {
	table := csv.NewReader(strings.NewReader(text))
	table.Comma = separator
	table.FieldsPerRecord = -1
	table.TrimLeadingSpace = separator != '\t'
	return table
}

// header is a table's line of column names.
type header struct {
	line      int
	separator rune
	names     []string
	rest      string         // the text below it
	tooLong   bool           // names holds only the start of the line
	places    map[string]int // of the columns that we read
}

// findHeader picks the header among a table's first lines. It is the first that names a prompt,
// but a title of one word, such as "Question", is passed over if a later line does so too.
func (rd Reader) findHeader(candidates []header) (header, *lineError) {
	var lone *header
	var likeliest header // for the error: the first line with several cells, split into the most
	for _, h := range candidates {
		h.places = map[string]int{} // looked up once, so that a wide header costs nothing for each row
		filled := 0
		for i, name := range h.names {
			if field := rd.fieldOf(name); field != "" {
				h.places[field] = i
			}
			if name != "" {
				filled++
			}
		}
		known := h.cells(nil)
		mayBeAQuestion := lone != nil && lone.cells(nil).first(questionFields) != ""
		if known.hasPrompt() && filled > 1 || known.has("input") && !mayBeAQuestion {
			return h, nil
		}
		if lone == nil && known.hasPrompt() {
			lone = &h
		}
		if len(h.names) > len(likeliest.names) && (len(likeliest.names) < 2 || h.line == likeliest.line) {
			likeliest = h
		}
	}
	if lone != nil {
		return *lone, nil
	}
	if likeliest.names == nil {
		return header{}, errAt(1, "there are no prompts")
	}
	return header{}, rd.noPrompt(likeliest.line, "column", likeliest.names)
}

// firstLines gives each line that may be the header, once for each separator.
func firstLines(text string) (candidates []header) {
	for number := 1; text != "" && number <= headerWithin; number++ {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		for _, separator := range separators {
			candidates = append(candidates, header{
				line: number, separator: separator, names: columnNames(line, separator),
				rest: text, tooLong: len(line) > longestHeader,
			})
		}
	}
	return candidates
}

// cells picks the known fields from a row. Those past the row's end are empty.
func (h *header) cells(row []string) cells {
	known := cells{}
	for field, i := range h.places {
		known[field] = ""
		if i < len(row) {
			known[field] = trim(row[i])
		}
	}
	return known
}

func columnNames(line string, separator rune) []string {
	line = line[:min(len(line), longestHeader)]
	cells, _ := newTable(line, separator).Read() // a title above the header need not be valid CSV
	return namesOf(cells)
}

func namesOf(cells []string) (names []string) {
	for _, cell := range cells {
		names = append(names, columnName(cell))
	}
	return names
}

func listed(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), 30)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	return strings.Join(quoted, ", ")
}

func (rd Reader) tableRows(text string) (rows []row, bad *lineError) {
	h, bad := rd.findHeader(firstLines(text))
	if bad == nil {
		bad = rd.checkNames(h.line, h.names)
	}
	if bad != nil {
		return nil, bad
	}
	if h.tooLong {
		return nil, errAt(h.line, "the header is over the limit of 64 KiB; remove the columns that are not needed")
	}
	if len(h.names) == 1 {
		// With one column we cannot tell the separator, and a comma may be part of a prompt.
		// So use a separator that no text has.
		h.separator = '\x1f'
	}
	if line, wide := firstWideRow(h.rest, h.separator); wide {
		return nil, errAt(h.line+line, "the row is over the limit of %d cells", maxCells)
	}
	table := newTable(h.rest, h.separator)
	table.ReuseRecord = true
	for {
		cells, err := table.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, errAt(h.line+broken.StartLine, "a quote is out of place or never closed; "+
				"put the whole cell in quotes, and double each quote inside it")
		}
		line, _ := table.FieldPos(0)
		r, bad := h.row(h.line+line, cells)
		if bad != nil {
			return nil, bad
		}
		if r != nil {
			rows = append(rows, *r)
		}
	}
}

// firstWideRow finds a row with too many cells before it is parsed, because an empty cell takes one
// byte in the file and dozens in memory.
func firstWideRow(text string, separator rune) (line int, found bool) {
	line = 1
	cells := 1
	quoted := false
	for _, c := range text {
		switch {
		case c == '"':
			quoted = !quoted
		case c == '\n':
			line++
			if !quoted {
				cells = 1
			}
		case c == separator && !quoted:
			cells++
			if cells > maxCells {
				return line, true
			}
		}
	}
	return 0, false
}

func blank(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }

// row reads one row's cells. It returns nil for an empty row, and for a repeat of the header,
// which appears when two exports are joined.
func (h *header) row(line int, cells []string) (*row, *lineError) {
	isHeader := slices.EqualFunc(cells, h.names, func(cell, name string) bool { return columnName(cell) == name })
	isFence := cells[0] == "```" && blank(cells[1:]) // the end of a table that was copied from a chat
	if isHeader || isFence || blank(cells) {
		return nil, nil
	}
	if len(cells) > len(h.names) && !blank(cells[len(h.names):]) {
		return nil, errAt(line, "the row has %d cells and the header %d; put a cell that holds %q in quotes",
			len(cells), len(h.names), h.separator)
	}
	return new(h.cells(cells).row(line)), nil
}
