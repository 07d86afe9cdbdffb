package prompts

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

func asCSV(rows ...[]string) string {
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(rows)
	return text.String()
}

func TestExportsAndQuestionLists(t *testing.T) {
	const (
		system = `{"role":"system","content":"s"},`
		first  = `{"messages":[` + system + `{"role":"user","content":"a"}]}`
		second = `[` + system + `{"role":"user","content":"a"},` +
			`{"role":"assistant","content":"r"},{"role":"user","content":"b"}]`
	)
	for _, c := range []struct{ name, column, text, want string }{
		{"p.csv", "", "session,timestamp,input\n1,2030-01-31T09:00:02Z,b\n2,,c\n1,2030-01-31T09:00:01Z,a", "a > b | c"},
		{"p.csv", "", "session,created_at,input\n1,31/1/2030 9:01,b\n1,31/1/2030 9:00,a", "a > b"},
		{"p.csv", "", "session,timestamp,input\n1,1896076806000000,b\n1,1896076805000000,a", "a > b"},
		{"p.csv", "", "session,timestamp,input\n2,9:05,c\n1,9:00,b\n1,9:00,a", "c | a > b"},
		{"p.txt", "", "STT;Câu hỏi\n1;a", "a"},
		{"p.csv", "", "timestamp,input\nsoon,a\nlater,b", "a | b"},
		{"p.csv", "", asCSV([]string{"session", "input"}, []string{"1", first}, []string{"1", second}), "a > b"},
		{"p.csv", "", asCSV([]string{"id", "input"}, []string{"1", second}, []string{"2", "[x] y"}), "a > b | [x] y"},
		{"p.jsonl", "", `{"sessionId":1,"input":` + first + "}\n" + `{"sessionId":1,"input":` + second + "}", "a > b"},
		{"p.jsonl", "", `{"input":{"messages":[{"type":"human","content":"a"},{"type":"ai","content":"r"}]}}`, "a"},
		{"p.jsonl", "", `{"turns":["a","b"]}` + "\n" + `{"Query":"c"}`, "a > b | c"},
		{"p.csv", "", "Kind,Question\ninput,a", "a"},
		{"p.csv", "", "Question\nno,question\n1,a", "a"},
		{"p.csv", "", "input,question\na,x", "a"},
		{"p.txt", "", "STT\tCa\u0302u ho\u0309i\n1\ta", "a"},
		{"p.txt", "", "Câu hỏi\na, b", "a, b"},
		{"p.csv", "Noi_Dung", "input,noi_dung,instruction\nx,a,y", "a"},
		{"p.jsonl", "steps", `{"input":"x","steps":["a","b"]}`, "a > b"},
	} {
		if set, err := (Reader{Column: c.column}).Parse(c.name, c.text); err != nil || said(set) != c.want {
			t.Errorf("%s\n got %+v, %v\nwant %s", c.text, set, err, c.want)
		}
	}
}

func TestAFileThatCouldBeMisreadIsRefused(t *testing.T) {
	for _, c := range []struct{ name, column, text, want string }{
		{"p.csv", "", "ma,noi_dung\n1,a", `found "ma", "noi_dung". Name the one that users say with --prompt-column`},
		{"p.txt", "", "ma\tnoi_dung\n1\ta", "--prompt-column"},
		{"p.csv", "text", "input,id\na,1", `--prompt-column names no column here: "text"; found "input", "id"`},
		{"p.jsonl", "text", `{"input":"a"}`, "--prompt-column names no field"},
		{"p.csv", "", "prompt,query\na,b", `both "prompt" and "query"`},
		{"p.csv", "", "session,timestamp,input\n1,today,a\n1,5,b", `p.csv:2: the timestamp "today"`},
		{"p.csv", "", "session,timestamp,input\n1,1/2/2030 9:00,a\n1,2/1/2030 9:00,b", "the day or the month first"},
	} {
		_, err := Reader{Column: c.column}.Parse(c.name, c.text)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", c.text, err)
		}
	}
}

// workbook saves rows as the first sheet of a new file, after edit has changed it.
func workbook(t *testing.T, rows [][]string, edit func(*excelize.File) error) string {
	book := excelize.NewFile()
	defer book.Close()
	for i, cells := range rows {
		start, _ := excelize.CoordinatesToCellName(1, i+1)
		if err := book.SetSheetRow("Sheet1", start, &cells); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "p.xlsx")
	if err := edit(book); err != nil {
		t.Fatal(err)
	}
	if err := book.SaveAs(path); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAWorkbookIsReadAsATable(t *testing.T) {
	rows := [][]string{
		{"Bộ câu hỏi"}, {}, {"Conversation", "Câu hỏi"}, {"x", "a\nb"}, {"", "c", "a note"}, {}, {"", "d"},
	}
	path := workbook(t, rows, func(book *excelize.File) error { return book.MergeCell("Sheet1", "A4", "A5") })
	set, err := new(Reader).Read(path)
	if err != nil || said(set) != "a\nb > c | d" || set.Place("d") != "p.xlsx:7" {
		t.Errorf("%+v, %v", set, err)
	}
}

func TestACellsFormatHidesNoSecondAndNoDigit(t *testing.T) {
	path := workbook(t, [][]string{{"session", "timestamp", "input"}}, func(book *excelize.File) error {
		for i, c := range []struct {
			id     int64
			second int
			input  string
		}{{7301234567890123, 7, "b"}, {7301234567890124, 9, "c"}, {7301234567890123, 5, "a"}} {
			line := fmt.Sprint(i + 2)
			at := time.Date(2030, 1, 31, 9, 0, c.second, 0, time.UTC) // shown to the minute
			if err := errors.Join(book.SetCellInt("Sheet1", "A"+line, c.id), book.SetCellValue("Sheet1", "B"+line, at),
				book.SetCellStr("Sheet1", "C"+line, c.input)); err != nil {
				return err
			}
		}
		return nil
	})
	if set, err := new(Reader).Read(path); err != nil || said(set) != "a > b | c" {
		t.Errorf("%+v, %v", set, err)
	}
}

func TestAWorkbookThatIsBrokenOrTooLargeIsRefused(t *testing.T) {
	long := strings.Repeat("x", 32_000)
	rows := [][]string{{"input"}}
	for range maxFile/len(long) + 1 {
		rows = append(rows, []string{long})
	}
	path := workbook(t, rows, func(*excelize.File) error { return nil })
	if _, err := new(Reader).Read(path); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Errorf("one text in many cells: %v", err)
	}
	if err := os.WriteFile(path, []byte("input\na"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := new(Reader).Read(path); err == nil || !strings.Contains(err.Error(), "cannot be read as a workbook") {
		t.Errorf("a CSV under that name: %v", err)
	}
}
