package prompts

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fptload/internal/base/input"
)

// The limits of a file.
const (
	maxFile  = 64 << 20
	maxLines = 2_000_000
	maxLine  = 8 << 20
	maxInput = 1 << 20
	maxTurns = 10_000
)

var (
	// roundedID is how a spreadsheet writes a long number.
	roundedID = regexp.MustCompile(`^\d[.,]\d+E\+\d\d$`)
	// noID is how exports write an empty cell. Taken as an id, it would put unrelated prompts in one thread.
	noID = regexp.MustCompile(`(?i)^(null|none|nan|#?n/a|\\N|-)$`)
)

// row is one prompt as a file gives it.
type row struct {
	line                               int
	input, conversation, at, timestamp string
	// field names the column of the input.
	field string
	// leftOut, if set, makes the row a note of something that will not be sent.
	leftOut omission
}

// An omission is a kind of content that a file holds and that no user would type.
type omission string

const (
	notFromUser omission = "rows whose role is not the user's"
	notText     omission = "parts of messages that are not text, such as images"
	noUserText  omission = "records with no text from the user"
)

// inThread reports whether the row names a conversation.
func (r *row) inThread() bool { return r.conversation != "" && !noID.MatchString(r.conversation) }

// lineError is a problem at one line.
type lineError struct {
	line  int
	cause string
}

func (e *lineError) in(file string) error { return fmt.Errorf("%s:%d: %s", file, e.line, e.cause) }

func errAt(line int, format string, args ...any) *lineError {
	return &lineError{line, fmt.Sprintf(format, args...)}
}

// A Reader reads files of prompts.
type Reader struct {
	// Column names the column or field that holds what the user says. Without it, the usual names count.
	Column string
}

const workbookExt = ".xlsx"

var formats = map[string]func(Reader, string) ([]row, *lineError){
	".txt": Reader.textRows, ".csv": Reader.tableRows, ".tsv": Reader.tableRows,
	".jsonl": Reader.jsonLines, ".ndjson": Reader.jsonLines, ".json": Reader.jsonFile,
}

// Read reads a .txt, .csv, .xlsx, .jsonl or .json file. Its errors name the file, the line and the cause.
func (rd Reader) Read(path string) (*Set, error) {
	if strings.EqualFold(filepath.Ext(path), workbookExt) {
		return rd.readWorkbook(path)
	}
	if _, err := formatOf(path); err != nil {
		return nil, err
	}
	text, err := input.ReadText(path, maxFile)
	if err != nil {
		return nil, err
	}
	return rd.Parse(path, text)
}

func formatOf(name string) (func(Reader, string) ([]row, *lineError), error) {
	if read := formats[strings.ToLower(filepath.Ext(name))]; read != nil {
		return read, nil
	}
	return nil, fmt.Errorf(`%s: a prompts file ends in .txt, .csv, .xlsx, .jsonl or .json`, name)
}

// Parse reads prompts from a file's text. The name's extension gives the format.
func (rd Reader) Parse(name, text string) (*Set, error) {
	read, err := formatOf(name)
	if err != nil {
		return nil, err
	}
	text = input.LF(text)
	var rows []row
	var bad *lineError
	if !strings.EqualFold(filepath.Ext(name), ".json") { // that may be one long line, so its limit is for a record
		bad = checkLines(text)
	}
	if bad == nil {
		rows, bad = read(rd, text)
	}
	if bad != nil {
		return nil, bad.in(name)
	}
	return newSet(name, rows)
}

// newSet makes the conversations of a file's rows.
func newSet(name string, rows []row) (*Set, error) {
	set := &Set{Name: filepath.Base(name)}
	rows, bad := set.openRequests(rows)
	if bad == nil {
		rows, bad = inTimeOrder(set.withoutOmissions(rows))
	}
	if bad == nil {
		bad = set.fill(rows)
	}
	if bad != nil {
		return nil, bad.in(name)
	}
	return set, nil
}

// checkLines limits the number and length of lines before parsing, because a parsed row or cell
// takes far more memory than its text.
func checkLines(text string) *lineError {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if number > maxLines {
			return errAt(number, "the file is over the limit of %d lines", maxLines)
		}
		if len(line) > maxLine {
			return errAt(number, "the line is over the limit of 8 MiB")
		}
	}
	return nil
}

// withoutOmissions drops the rows that will not be sent, with a warning for each kind.
func (s *Set) withoutOmissions(rows []row) []row {
	counts := map[omission]int{}
	for _, r := range rows {
		counts[r.leftOut]++
	}
	for _, kind := range []omission{notFromUser, notText, noUserText} {
		if counts[kind] > 0 {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s: left out: %s (%d)", s.Name, kind, counts[kind]))
		}
	}
	return slices.DeleteFunc(rows, func(r row) bool { return r.leftOut != "" })
}

// fill groups the rows into conversations.
func (s *Set) fill(rows []row) *lineError {
	if len(rows) == 0 {
		return errAt(1, "there are no prompts")
	}
	if i := slices.IndexFunc(rows, func(r row) bool { return r.input == "" }); i >= 0 {
		return errAt(rows[i].line, `%q is empty; fill it in, or delete the row`, cmp.Or(rows[i].field, "input"))
	}
	times, bad := arrivals(rows)
	if bad != nil {
		return bad
	}
	places := map[string]int{}
	for i, r := range rows {
		place, known := places[r.conversation]
		if !known || !r.inThread() {
			place = len(s.Conversations)
			places[r.conversation] = place
			s.Conversations = append(s.Conversations, nil)
		}
		turns := s.Conversations[place]
		prompt := Prompt{Input: r.input, Line: r.line}
		if times != nil {
			prompt.At = times[i]
		}
		switch {
		case len(r.input) > maxInput:
			return errAt(r.line, "the input is over the limit of 1 MiB")
		case len(turns) == maxTurns:
			return errAt(r.line, "the conversation has over %d turns", maxTurns)
		case roundedID.MatchString(r.conversation):
			return errAt(r.line, "the conversation %.40q is an id that a spreadsheet has rounded, "+
				"which merges conversations; format the column as text and export it again", r.conversation)
		case len(turns) > 0 && prompt.At < turns[len(turns)-1].At:
			return errAt(r.line, `"at" is earlier than that of the turn before in the conversation %.40q; `+
				`sort the rows by "at", oldest first`, r.conversation)
		}
		s.Conversations[place] = append(turns, prompt)
	}
	s.Timed = times != nil
	slices.SortStableFunc(s.Conversations, func(a, b []Prompt) int { return cmp.Compare(a[0].At, b[0].At) })
	return nil
}
