package prompts

import (
	"cmp"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

var namesALine = regexp.MustCompile(`^p\.\w+:[1-9]\d*: \S`)

func mustBePlayable(t *testing.T, set *Set) {
	byTime := func(a, b Prompt) int { return cmp.Compare(a.At, b.At) }
	var starts []Prompt
	for _, c := range set.Conversations {
		starts = append(starts, c[0])
		unplayable := slices.ContainsFunc(c, func(p Prompt) bool { return p.Input == "" || p.At > longestLog })
		if unplayable || !slices.IsSortedFunc(c, byTime) {
			t.Fatalf("%s: %+v", set.Name, c)
		}
	}
	if starts[0].At != 0 || !slices.IsSortedFunc(starts, byTime) {
		t.Fatalf("%s: %+v", set.Name, starts)
	}
}

// Any text gives an error with a line, or a set that the engine can play; and CRLF changes neither.
func FuzzParse(f *testing.F) {
	f.Add(sample(f, "log.csv"))
	f.Add(sample(f, "log.jsonl"))
	f.Add("a\n\nb")
	f.Add("Title\nat\tinput\n1/2/2030 9:00:05\ta\n1/13/2030 9:00:05\tb")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"p.txt", "p.csv", "p.jsonl"} {
			set, err := new(Reader).Parse(name, text)
			if err != nil {
				if !namesALine.MatchString(err.Error()) {
					t.Fatal(err)
				}
				continue
			}
			mustBePlayable(t, set)
			if !strings.Contains(text, "\r") {
				again, err := new(Reader).Parse(name, strings.ReplaceAll(text, "\n", "\r\n"))
				if err != nil || said(again) != said(set) {
					t.Fatalf("%s with CRLF: %+v, %v", name, again, err)
				}
			}
		}
	})
}

// Whatever a spreadsheet's cell holds comes back as it was, but for the space around it.
func FuzzCellSurvivesATable(f *testing.F) {
	f.Add("Giá vé, \"kể cả\"\nthuế; bao nhiêu?")
	f.Fuzz(func(t *testing.T, cell string) {
		if !utf8.ValidString(cell) || trim(cell) == "" || strings.Contains(cell, "\r") || len(cell) > maxInput {
			return
		}
		for _, separator := range separators {
			var text strings.Builder
			table := csv.NewWriter(&text)
			table.Comma = separator
			_ = table.WriteAll([][]string{{"input", "id"}, {cell, "1"}})
			if set, err := new(Reader).Parse("p.csv", text.String()); err != nil || said(set) != trim(cell) {
				t.Fatalf("%q: %+v, %v", text.String(), set, err)
			}
		}
	})
}
