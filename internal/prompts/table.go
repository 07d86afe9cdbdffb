package prompts

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// headerWithin is how many lines of titles may stand above the header.
	headerWithin  = 50
	longestHeader = 64 << 10
)

var (
	columns    = []string{"input", "conversation", "at"}
	separators = []rune{',', ';', '\t', '|'}
)

func columnName(cell string) string { return strings.ToLower(trim(cell)) }

func newTable(text string, separator rune) *csv.Reader {
	table := csv.NewReader(strings.NewReader(text))
	table.Comma, table.FieldsPerRecord, table.TrimLeadingSpace = separator, -1, separator != '\t'
	return table
}

// header is the first line that has a cell "input". The separator is whichever makes it so.
type header struct {
	line      int
	separator rune
	names     []string
	rest      string // the text below it
}

func findHeader(text string) (h header, bad *lineError) {
	var first header // the likeliest line, for the error
	for h.rest = text; h.rest != "" && h.line < headerWithin; {
		var line string
		line, h.rest, _ = strings.Cut(h.rest, "\n")
		h.line++
		for _, h.separator = range separators {
			h.names, _ = newTable(line[:min(len(line), longestHeader)], h.separator).Read() // a title need not be CSV
			for i, name := range h.names {
				h.names[i] = columnName(name)
			}
			if slices.Contains(h.names, "input") {
				return h, nil
			}
			if len(h.names) > len(first.names) && (len(first.names) < 2 || h.line == first.line) {
				first = h
			}
		}
	}
	if first.names == nil {
		return h, errAt(1, "there are no prompts")
	}
	return h, errAt(first.line, fmt.Sprintf(`no "input" column; found %s`, listed(first.names)))
}

func listed(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), 10)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	return strings.Join(quoted, ", ")
}

// checkNames refuses a column that is given twice, or nearly given: ignoring "conversation_id"
// would play every turn as a conversation of its own.
func checkNames(line int, names []string) *lineError {
	for i, name := range names {
		if slices.Contains(columns, name) && slices.Contains(names[:i], name) {
			return errAt(line, fmt.Sprintf("%q is there twice; keep one", name))
		}
		const wanted = "conversation"
		if len(name) < 40 && !slices.Contains(names, wanted) && levenshtein.ComputeDistance(name, wanted) <= 3 {
			return errAt(line, fmt.Sprintf("%q would be ignored; name it %q to group turns by it, or else remove it", name, wanted))
		}
	}
	return nil
}

func tableRows(text string) (rows []row, bad *lineError) {
	h, bad := findHeader(text)
	if bad == nil {
		bad = checkNames(h.line, h.names)
	}
	if bad != nil {
		return nil, bad
	}
	if len(h.names) == 1 {
		h.separator = '\x1f' // one column has nothing to part, and whoever saved it with semicolons quoted no comma
	}
	for table := newTable(h.rest, h.separator); ; {
		cells, err := table.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, errAt(h.line+broken.StartLine, `a quote is out of place or never closed; put the whole cell in quotes, and double each quote inside it`)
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

// row is nil for an empty one, and for the header again, which joining two exports leaves.
func (h *header) row(line int, cells []string) (*row, *lineError) {
	if strings.TrimSpace(strings.Join(cells, "")) == "" || slices.EqualFunc(cells, h.names, func(cell, name string) bool { return columnName(cell) == name }) {
		return nil, nil
	}
	if len(cells) > len(h.names) && strings.TrimSpace(strings.Join(cells[len(h.names):], "")) != "" {
		return nil, errAt(line, fmt.Sprintf("the row has %d cells and the header %d; put a cell that holds %q in quotes", len(cells), len(h.names), h.separator))
	}
	cell := func(name string) string {
		if i := slices.Index(h.names, name); i >= 0 && i < len(cells) {
			return trim(cells[i])
		}
		return ""
	}
	return &row{line, cell("input"), cell("conversation"), cell("at")}, nil
}
