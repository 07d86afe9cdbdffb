package prompts

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"fptload/internal/input"
)

// The limits of a file.
const (
	MaxFile  = 64 << 20
	maxInput = 1 << 20
	maxTurns = 10_000
)

// row is one prompt as a file gives it.
type row struct {
	line                    int
	input, conversation, at string
}

// lineError is a cause at a line, whose file Parse adds.
type lineError struct {
	line  int
	cause string
}

func errAt(line int, format string, args ...any) *lineError {
	return &lineError{line, fmt.Sprintf(format, args...)}
}

var formats = map[string]func(text string) ([]row, *lineError){
	".txt": textRows, ".csv": tableRows, ".tsv": tableRows, ".jsonl": jsonRows, ".ndjson": jsonRows,
}

// Read reads a .txt, .csv or .jsonl file. Its errors name the file, the line and the cause.
func Read(path string) (*Set, error) {
	if _, err := formatOf(path); err != nil {
		return nil, err
	}
	text, err := input.ReadText(path, MaxFile)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

func formatOf(name string) (func(string) ([]row, *lineError), error) {
	if read := formats[strings.ToLower(filepath.Ext(name))]; read != nil {
		return read, nil
	}
	return nil, fmt.Errorf(`%s: a prompts file ends in .txt, .csv or .jsonl (in Excel, save as "CSV UTF-8")`, name)
}

// Parse is Read for a file's text.
func Parse(name, text string) (*Set, error) {
	read, err := formatOf(name)
	if err != nil {
		return nil, err
	}
	set := &Set{Name: filepath.Base(name)}
	rows, bad := read(input.LF(text))
	if bad == nil {
		bad = set.fill(rows)
	}
	if bad != nil {
		return nil, fmt.Errorf("%s:%d: %s", name, bad.line, bad.cause)
	}
	return set, nil
}

func (s *Set) fill(rows []row) *lineError {
	if len(rows) == 0 {
		return errAt(1, "there are no prompts")
	}
	times, bad := arrivals(rows)
	if bad != nil {
		return bad
	}
	places := map[string]int{}
	for i, r := range rows {
		place, known := places[r.conversation]
		if !known || r.conversation == "" {
			place, places[r.conversation] = len(s.Conversations), len(s.Conversations)
			s.Conversations = append(s.Conversations, nil)
		}
		turns, prompt := s.Conversations[place], Prompt{Input: r.input}
		if times != nil {
			prompt.At = times[i]
		}
		switch {
		case r.input == "":
			return errAt(r.line, `"input" is empty; fill it in, or delete the row`)
		case len(r.input) > maxInput:
			return errAt(r.line, "the input is over the limit of 1 MiB")
		case len(turns) == maxTurns:
			return errAt(r.line, "the conversation has over %d turns", maxTurns)
		case roundedID.MatchString(r.conversation):
			return errAt(r.line, "the conversation %.40q is an id that a spreadsheet has rounded, which merges conversations; format the column as text and export it again", r.conversation)
		case len(turns) > 0 && prompt.At < turns[len(turns)-1].At:
			return errAt(r.line, `"at" is earlier than that of the turn before in the conversation %.40q; sort the rows by "at", oldest first`, r.conversation)
		}
		s.Conversations[place] = append(turns, prompt)
	}
	s.Timed = times != nil
	slices.SortStableFunc(s.Conversations, func(a, b []Prompt) int { return cmp.Compare(a[0].At, b[0].At) })
	return nil
}

func textRows(text string) (rows []row, bad *lineError) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if line = trim(line); line == "" {
			continue
		}
		// Excel's "Unicode Text" is a table with tabs, in a .txt file.
		if len(rows) == 0 && slices.ContainsFunc(strings.Split(line, "\t"), func(cell string) bool { return columnName(cell) == "input" }) {
			return tableRows(text)
		}
		rows = append(rows, row{line: number, input: line})
	}
	return rows, nil
}

// trim also takes off the byte order mark that joining two files leaves.
func trim(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) }

func columnName(cell string) string { return strings.ToLower(trim(cell)) }
