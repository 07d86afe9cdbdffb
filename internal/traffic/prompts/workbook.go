package prompts

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/xuri/excelize/v2"

	"fptload/internal/base/input"
)

// readWorkbook reads the first sheet that is not hidden, as a table. A line is a row of the sheet.
func (rd Reader) readWorkbook(path string) (*Set, error) {
	data, err := input.ReadBytes(path, maxFile)
	if err != nil {
		return nil, err
	}
	sheet, err := firstSheet(data)
	if err != nil {
		return nil, fmt.Errorf(`%s: this cannot be read as a workbook (%.200s); `+
			`save it again from Excel with no password, or as "CSV UTF-8"`, path, err.Error())
	}
	rows, bad := rd.sheetRows(sheet)
	if bad != nil {
		return nil, bad.in(path)
	}
	return newSet(path, rows)
}

// sheet holds each cell as Excel shows it, and as it is stored.
type sheet struct {
	rows, stored [][]string
	merged       []excelize.MergeCell
}

var errLargeSheet = errors.New("its cells are over the limit of 64 MiB")

func firstSheet(data []byte) (s sheet, err error) {
	defer func() {
		if broken := recover(); broken != nil { // excelize trusts some numbers in a file
			err = fmt.Errorf("it is damaged: %v", broken)
		}
	}()
	// With equal limits, no part is unpacked into a temporary file.
	limits := excelize.Options{UnzipSizeLimit: maxFile, UnzipXMLSizeLimit: maxFile}
	book, err := excelize.OpenReader(bytes.NewReader(data), limits)
	if err != nil {
		return s, err
	}
	defer book.Close()
	names := slices.DeleteFunc(book.GetSheetList(), func(name string) bool {
		visible, _ := book.GetSheetVisible(name) // the name is the book's own
		return !visible
	})
	if len(names) == 0 {
		return s, errors.New("it shows no sheet")
	}
	if s.rows, err = cellsOf(book, names[0], excelize.Options{}); err != nil {
		return s, err
	}
	if s.stored, err = cellsOf(book, names[0], excelize.Options{RawCellValue: true}); err != nil {
		return s, err
	}
	s.merged, err = book.GetMergeCells(names[0], true)
	return s, err
}

func cellsOf(book *excelize.File, name string, options excelize.Options) (all [][]string, _ error) {
	const emptyCell = 16 // bytes of memory
	rows, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	size := 0 // many cells may share one long text, so the unpacked file does not bound it
	for rows.Next() {
		cells, err := rows.Columns(options)
		if err != nil {
			return nil, err
		}
		for i, cell := range cells {
			cells[i] = input.LF(cell)
			size += max(len(cell), emptyCell)
		}
		if size > maxFile || len(all) == maxLines {
			return nil, errLargeSheet
		}
		all = append(all, cells)
	}
	return all, rows.Error()
}

func (rd Reader) sheetRows(s sheet) (rows []row, _ *lineError) {
	var candidates []header
	for i, cells := range s.rows[:min(len(s.rows), headerWithin)] {
		candidates = append(candidates, header{line: i + 1, names: namesOf(cells)})
	}
	h, bad := rd.findHeader(candidates)
	if bad == nil {
		bad = rd.checkNames(h.line, h.names)
	}
	if bad != nil {
		return nil, bad
	}
	threads := s.mergedIn(&h)
	for i, cells := range s.rows[h.line:] {
		line := h.line + i + 1
		cells = cells[:min(len(cells), len(h.names))] // a note beside the table is not a stray separator
		if len(cells) == 0 {
			continue
		}
		r, bad := h.row(line, cells)
		if bad != nil {
			return nil, bad
		}
		if r == nil {
			continue
		}
		// A cell's format may hide the seconds of a time, or the last digits of an id.
		exact := h.cells(s.stored[line-1]).row(line)
		r.timestamp = exact.timestamp
		r.conversation = exact.conversation
		if top, merged := threads[line]; merged {
			r.conversation = ownThread("row", top)
		}
		rows = append(rows, *r)
	}
	return rows, nil
}

// mergedIn gives, for each line whose thread's cell is merged with others, the first line of those.
func (s *sheet) mergedIn(h *header) map[int]int {
	tops := map[int]int{}
	place, found := h.places[h.cells(nil).first(threadFields)]
	for _, merged := range s.merged {
		column, top, _ := excelize.CellNameToCoordinates(merged.GetStartAxis()) // a wrong name gives -1
		_, bottom, _ := excelize.CellNameToCoordinates(merged.GetEndAxis())
		for line := top; found && column == place+1 && line <= min(bottom, len(s.rows)) && tops[line] == 0; line++ {
			tops[line] = top
		}
	}
	return tops
}
