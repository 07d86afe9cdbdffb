package report

import "slices"

// Table has a heading and rows of the same length. A column that is empty in every row is left out.
type Table struct {
	Style TableStyle
	Head  []Cell
	Rows  [][]Cell
}

// TableStyle says how the page draws a table.
type TableStyle string

// The styles of tables, besides the default.
const (
	Lanes TableStyle = "lanes" // time runs down the first column, and each other cell is an event
	Grid  TableStyle = "grid"  // each cell is a short word on its colour
	Marks TableStyle = "marks" // each segment of a bar is a mark of its own
)

// Cell is one cell of a table.
type Cell struct {
	Text string
	Tone Tone
	// Only the page has the rest: Note in small print, Hint under the pointer, and Bar in place of Text.
	Note, Hint string
	Bar        []Segment
}

// Segment is a part of a bar. With no Tone it is a gap.
type Segment struct {
	Tone    Tone
	Percent float64
	// Hint shows under the pointer.
	Hint string
}

// NewTable is a table with those headings and no row.
func NewTable(headings ...string) Table { return Table{Head: cellsOf(headings)} }

// Add adds a row, and returns its cells for the caller to fill in further.
func (t *Table) Add(texts ...string) []Cell {
	row := make([]Cell, len(t.Head))
	copy(row, cellsOf(texts))
	t.Rows = append(t.Rows, row)
	return row
}

func cellsOf(texts []string) (cells []Cell) {
	for _, text := range texts {
		cells = append(cells, Cell{Text: text})
	}
	return cells
}

func (t Table) empty() bool { return len(t.Rows) == 0 }

// lines are the heading and then the rows.
func (t Table) lines() [][]Cell { return slices.Concat([][]Cell{t.Head}, t.Rows) }

func (t Table) withoutEmptyColumns(medium Media) Table {
	kept := Table{Style: t.Style, Rows: make([][]Cell, len(t.Rows))}
	for column, heading := range t.Head {
		filled := func(row []Cell) bool {
			return row[column].Text != "" || medium == InPage && len(row[column].Bar) > 0
		}
		if !slices.ContainsFunc(t.Rows, filled) {
			continue
		}
		kept.Head = append(kept.Head, heading)
		for i, row := range t.Rows {
			kept.Rows[i] = append(kept.Rows[i], row[column])
		}
	}
	return kept
}
