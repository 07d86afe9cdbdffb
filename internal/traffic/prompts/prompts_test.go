package prompts

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// said writes a set as one line, with > between turns and | between conversations.
func said(set *Set) string {
	var all []string
	for _, c := range set.Conversations {
		var turns []string
		for _, p := range c {
			turn := p.Input
			if set.Timed {
				turn += "@" + p.At.String()
			}
			turns = append(turns, turn)
		}
		all = append(all, strings.Join(turns, " > "))
	}
	return strings.Join(all, " | ")
}

func readSaved(t *testing.T, name, text string) (*Set, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return new(Reader).Read(path)
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryEncodingAndLineEndGivesTheSamePrompts(t *testing.T) {
	const log = `Xin chào@0s > Anh ấy nói "được" rồi@100ms | Giá vé, kể cả thuế; bao nhiêu?@50ms | Cảm ơn@250ms`
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			saved, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			return saved
		}
	}
	for how, save := range map[string]func(string) string{
		"clean":            strings.Clone,
		"no last line end": strings.TrimSpace,
		"bom":              func(text string) string { return "\ufeff" + text },
		"crlf":             strings.NewReplacer("\n", "\r\n").Replace,
		"cr":               strings.NewReplacer("\n", "\r").Replace,
		"blank lines":      strings.NewReplacer("\n", "\n \n\n").Replace,
		"utf-16le":         utf16(unicode.LittleEndian),
		"utf-16be":         utf16(unicode.BigEndian),
	} {
		for name, file := range map[string]struct{ text, want string }{
			"LOG.CSV": {sample(t, "log.csv"), log}, "log.jsonl": {sample(t, "log.jsonl"), log},
			"p.txt": {"Input, output là gì?\n\"Có\" chứ\n", `Input, output là gì? | "Có" chứ`},
		} {
			if set, err := readSaved(t, name, save(file.text)); err != nil || said(set) != file.want {
				t.Errorf("%s, %s: %+v, %v", name, how, set, err)
			}
		}
	}
}

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	const threads = "a, b > d | c"
	for _, c := range []struct{ name, text, want string }{
		{"p.csv", "conversation;input\n1;a, b\n2;c\n1;d", threads},
		{"p.csv", "sep=;\n\"Conversation\" ;x\n INPUT ; Conversation ;;\na, b;1;;\n;;;\nc;2\nd;1;;", threads},
		{
			"p.csv",
			"Báo cáo \"tháng 1\",,\n,,\n,input,conversation\n,\"a, b\",1\n,c,2\n\ufeff,Input,Conversation\n,d,1",
			threads,
		},
		{"p.csv", "id|input|conversation\n7|a, b|1\n8|c|2\n9|d|1", threads},
		{"p.tsv", "note\tinput\tconversation\n\ta, b\t1\n\tc\t2\n\td\t1", threads},
		{"p.txt", "Báo cáo\t\n\t\ninput\tconversation\n\"a, b\"\t1\nc\t2\nd\t1", threads},
		{"p.txt", "conversation,input\n1,\"a, b\"\n2,c\n1,d", threads},
		{"p.jsonl", `{" Input":"a, b","Conversation":1}` + "\n" +
			`{"input":"c","conversation":null}` + "\n" +
			`{"input":"d","conversation":"1"}`, threads},
		{"p.csv", "input\na, b\n\"c; \"\"d\"\"\ne\"", "a, b | c; \"d\"\ne"},
		{"p.txt", "\nInput\na, b", "a, b"},
		{"p.txt", "a\ninput\nb", "a | input | b"},
		{"p.csv", "conversation,input\nNULL,a\nNULL,b\n,c\n,d\n#N/A,e\n#N/A,f", "a | b | c | d | e | f"},
		{"p.jsonl", `{"input":"a","conversation":9007199254740993}` + "\n" +
			`{"input":"b","conversation":9007199254740992}`, "a | b"},
	} {
		if set, err := new(Reader).Parse(c.name, c.text); err != nil || said(set) != c.want {
			t.Errorf("%s %q: %+v, %v", c.name, c.text, set, err)
		}
	}
}

func TestEveryFormOfTimeGivesTheSameReplay(t *testing.T) {
	for _, pair := range [][2]string{
		{"0", "1.5"},
		{"10", "11,5"},
		{"5e-01", "2E+00"},
		{"1m", "1m1.5s"},
		{"47514.5s", "47516s"},
		{"1896076805", "1896076806.5"},
		{"1896076805000", "1896076806500"},
		{"2030-01-31T23:59:59Z", "2030-02-01T07:00:00.5+07:00"},
		{"2030-01-31 23:59:59+07", "2030-02-01 00:00:00.5+07"},
		{"2030-01-31 23:59:59", "2030-02-01 0:00:00,5"},
		{"31 Jan 2030 23:59:59", "1 Feb 2030 00:00:00.5"},
		{"9:59:59", "10:00:00.5"},
		{"31/01/2030 23:59:59", "01/02/2030 00:00:00.5"},
		{"31.01.2030 23:59:59", "01.02.2030 00:00:00.5"},
		{"1/31/2030 11:59:59 PM", "2/1/2030 12:00:00.5 AM"},
		{"01/02/2030 09:00:00", "01/02/2030 09:00:01.5"},
	} {
		set, err := new(Reader).Parse("p.csv", fmt.Sprintf("at;input\n%s;b\n%s;a", pair[1], pair[0]))
		if err != nil || said(set) != "a@0s | b@1.5s" {
			t.Errorf("%q: %+v, %v", pair, set, err)
		}
	}
}

func TestAWrongFileIsRefusedWithItsLineAndCause(t *testing.T) {
	at := func(first, second string) string { return "at;input\n" + first + ";a\n" + second + ";b" }
	for _, c := range []struct{ name, text, want string }{
		{"p.xls", "PK", ": a prompts file ends in .txt, .csv, .xlsx, .jsonl or .json"},
		{"p.txt", " \n", ":1: there are no prompts"},
		{"p.csv", "input\n", ":1: there are no prompts"},
		{"p.txt", "a\nXin ch\xe0o", ":2: this is not Unicode text"},
		{"p.csv", "Title\nid;text\n1;a", `:2: no "input" column; found "id", "text"`},
		{"p.csv", "input,Input\na,b", `:1: "input" is there twice`},
		{"p.csv", "conversations,input\n1,a", `:1: "conversations" would be ignored`},
		{"p.csv", "id,input\n1,\"a\nb\"\n2,c, d", ":4: the row has 3 cells and the header 2"},
		{"p.csv", "id,input\n1,\"a\n2,b", ":2: a quote is out of place"},
		{"p.csv", "id,input\n1,a\nTotal,", `:3: "input" is empty`},
		{"p.csv", "id,Câu hỏi\n1,a\nTotal,", `:3: "câu hỏi" is empty`},
		{
			"p.csv", "conversation,input\n7.30123E+18,a",
			":2: the conversation \"7.30123E+18\" is an id that a spreadsheet has rounded",
		},
		{"p.csv", "conversation,at,input\n1,5,a\n1,4,b", `:3: "at" is earlier than that of the turn before`},
		{"p.csv", at("1", ""), `:3: "at" is empty`},
		{"p.csv", at("1", "1,500"), `:3: "at" is "1,500", which may have a decimal comma`},
		{"p.csv", at("1", "NaN"), `:3: "at" is "NaN", which is no time`},
		{"p.csv", at("1.89608E+09", "1.89608E+09"), `:2: "at" is "1.89608E+09", which is no time`},
		{"p.csv", at("47514.375", "47515"), `:2: "at" is "47514.375", which may be a spreadsheet's count of days`},
		{"p.csv", at("31/01/2030 9:00", "31/01/2030 9:01"), `:2: "at" is "31/01/2030 9:00", which has no seconds`},
		{
			"p.csv", at("01/02/2030 09:00:00", "02/02/2030 09:00:00"),
			`:3: "at" is "02/02/2030 09:00:00", which may have the day or the month first`,
		},
		{"p.csv", at("1/31/2030 09:00:00", "soon"), `:3: "at" is "soon"`},
		{"p.csv", at("1", "09:00:00"), `:3: "at" is a time of day, and on line 2 it is seconds`},
		{"p.csv", at("23:59:59", "00:00:01"), `:3: "at" is "00:00:01", which may be past midnight`},
		{"p.csv", at("0", "3600000"), `:3: "at" is "3600000", which is over 31 days`},
		{"p.jsonl", `[{"input": "a"}]`, ":1: each line must be one JSON object"},
		{"p.jsonl", `{"input": "a"}` + "\n" + `{"input": "b`, ":2: not one whole JSON object"},
		{"p.jsonl", `{"text": "a"}`, `:1: no "input" field; found "text"`},
		{"p.jsonl", `{"input": ["a"]}`, `:1: "input" is neither a string nor a number`},

		{"p.txt", strings.Repeat("a", maxInput+1), ":1: the input is over the limit"},
		{"p.txt", strings.Repeat("a\n", maxLines+1), ":2000001: the file is over the limit of 2000000 lines"},
		{"p.csv", "input,id\n" + strings.Repeat(",", maxLine+1), ":2: the line is over the limit"},
		{
			"p.csv", "conversation,input\n" + strings.Repeat("1,a\n", maxTurns+1),
			":10002: the conversation has over 10000 turns",
		},
		{
			"p.jsonl", `{"input": "a", "b": ` + strings.Repeat("[", 1<<20),
			":1: not one whole JSON object: invalid character '[' exceeded max depth",
		},
	} {
		if _, err := readSaved(t, c.name, c.text); err == nil || !strings.Contains(err.Error(), c.name+c.want) {
			t.Errorf("%.60q\n got %v\nwant %s", c.text, err, c.name+c.want)
		}
	}
}

func TestAFilePastTheLimitIsRefused(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "p.txt"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.Truncate(maxFile + 1); err != nil {
		t.Fatal(err)
	}
	var reader Reader
	if _, err := reader.Read(file.Name()); err == nil || !strings.Contains(err.Error(), "over the limit of 64 MiB") {
		t.Error(err)
	}
}

func TestPickGivesIterationsDifferentPromptsAndStartsOver(t *testing.T) {
	set, _ := new(Reader).Parse("p.txt", "a\nb\nc")
	picked := &Set{Conversations: [][]Prompt{set.Pick(1, 0), set.Pick(3, 0), set.Pick(0, 2), set.Pick(1, 2)}}
	if got := said(picked); got != "b | a | a > b | c > a" {
		t.Error(got)
	}
}

func TestTheSeedFixesTheBuiltInOrder(t *testing.T) {
	first := Builtin(1).Conversations
	if !reflect.DeepEqual(first, Builtin(1).Conversations) || reflect.DeepEqual(first, Builtin(2).Conversations) {
		t.Error(first)
	}
}

func TestAWideHeaderIsReadUpToItsLimit(t *testing.T) {
	rows := strings.Repeat("Chào\n", 1000)
	set, err := new(Reader).Parse("wide.csv", "input"+strings.Repeat(",x", 30_000)+"\n"+rows)
	if err != nil || len(set.Conversations) != 1000 {
		t.Errorf("30,000 columns: %v", err)
	}
	_, err = new(Reader).Parse("wide.csv", "input"+strings.Repeat(",x", 40_000)+",conversation\n"+rows)
	if err == nil || !strings.Contains(err.Error(), "64 KiB") {
		t.Errorf("40,000 columns: %v", err)
	}
	_, err = new(Reader).Parse("wide.csv", "input,x\na\nb"+strings.Repeat(",", 100_000))
	if err == nil || !strings.Contains(err.Error(), ":3: the row is over the limit") {
		t.Errorf("a row of 100,001 cells: %v", err)
	}
}
