package input

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryUnicodeFormGivesTheSameText(t *testing.T) {
	for name, data := range map[string]string{
		"utf-8":    "Đơn",
		"bom":      "\ufeffĐơn",
		"utf-16le": "\xff\xfe\x10\x01\xa1\x01n\x00",
		"utf-16be": "\xfe\xff\x01\x10\x01\xa1\x00n",
	} {
		if got, err := Text(name, []byte(data)); got != "Đơn" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestOtherEncodingsAreRefusedByLine(t *testing.T) {
	for _, data := range []string{"ok\n\xd0\xf5n", "ok\na\x00b\x00"} {
		_, err := Text("p.txt", []byte(data))
		if err == nil || !strings.HasPrefix(err.Error(), "p.txt:2: this is not Unicode") {
			t.Errorf("%q: %v", data, err)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte("12345"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadText(path, 5); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := ReadText(path, 4); err == nil || !strings.Contains(err.Error(), "limit of 4 B") {
		t.Errorf("over the limit: %v", err)
	}
}

type settings struct {
	Load struct {
		Users int `yaml:"users"`
	} `yaml:"load"`
}

func TestYAMLErrorsNameLineAndCause(t *testing.T) {
	var stairs string
	for i := range 40 {
		stairs += strings.Repeat(" ", i) + "a:\n"
	}
	for text, want := range map[string]string{
		"load:\r\n  user: 1":           `f:2: unknown key "user"; did you mean "users"?`,
		"load:\nusers: 1":              `f:2: the key "users" does not belong here`,
		"load:\n  users: many":         `f:2: expected a number, found "many"`,
		"load:\n  users: 1.000":        "f:2: users: 1.000 can be read in more than one way",
		"load:\n\u00a0 users: 1":       "f:2: this line has a no-break space",
		"new: 1\nformat: 2":            "f:2: the file has format 2",
		"a: &a [1, 1]\nb: [*a, *a]":    "f:1: YAML aliases",
		"---\nload: {}\n---\nload: {}": "f:4: a second YAML document",
		"load: {}\n...\nload: {}":      "f:3: a second YAML document",
		"load: " + strings.Repeat("[", 99) + strings.Repeat("]", 99): "f:1: nested deeper",
		"load: " + strings.Repeat("[", 99):                           "f:1: did not find expected node",
		strings.Repeat("]", 99) + strings.Repeat("[", 99):            "f:1: did not find expected node",
		strings.Repeat("[", MaxYAMLBytes):                            "f:1: exceeded max depth",
		"{" + strings.Repeat("a,", MaxYAMLBytes/2) + "}":             "f:1: over the limit of 100 keys",
		"load: {}\na: *b":                       "f:2: YAML aliases",
		"load: {}\na: *bold*":                   "f:2: YAML aliases",
		"load:\n\tusers: 1":                     "f:2: a tab",
		"#\nload:\n  a: 1\n  b: 1\n c: 1\nd: 1": "f:5: this line does not fit",
		"load: {}\na: 'b\nc: 1":                 "f:2: a quote is not closed",
		"load: {}\nload: {}":                    `f:2: the key "load" is already on line 1`,
		"load: [1]":                             "f:1: expected keys and values, found a list",
		"load: {users: ''}":                     `f:1: expected a number, found ""`,
		strings.Repeat("- ", 99) + "a":          "f:1: nested deeper",
		stairs:                                  "f:33: nested deeper",
		strings.Repeat("a: 1\n", 200):           "f:101: over the limit of 100 keys",
	} {
		if err := YAML("f", text, 1, new(settings)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.200q: got %v, want %s", text, err, want)
		}
	}
}

func TestYAMLAsPeopleTypeIt(t *testing.T) {
	var got struct {
		Input string `yaml:"input"`
		Users int    `yaml:"users"`
	}
	err := YAML("f", "\t\n{input: Đơn đâu? Ở đâu?, users: '20'}", 1, &got)
	if err != nil || got.Input != "Đơn đâu? Ở đâu?" || got.Users != 20 {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestYAMLMayHaveLongListsAndMarksRoundIt(t *testing.T) {
	var got struct {
		All []settings `yaml:"all"`
	}
	text := "---\nall:\n" + strings.Repeat("- load:\n    users: 20 # or 1.5\n", 500) + "---\n# the end\n"
	if err := YAML("f", text, 1, &got); err != nil || len(got.All) != 500 || got.All[499].Load.Users != 20 {
		t.Errorf("%d items, %v", len(got.All), err)
	}
}
