package input

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryUnicodeFormGivesTheSameText(t *testing.T) {
	for name, data := range map[string]string{
		"utf-8": "Đơn", "bom": "\ufeffĐơn",
		"utf-16le": "\xff\xfe\x10\x01\xa1\x01n\x00", "utf-16be": "\xfe\xff\x01\x10\x01\xa1\x00n",
	} {
		if got, err := Text(name, []byte(data)); got != "Đơn" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestOtherEncodingsAreRefusedByLine(t *testing.T) {
	for _, data := range []string{"ok\n\xd0\xf5n", "ok\na\x00b\x00"} {
		if _, err := Text("p.txt", []byte(data)); err == nil || !strings.HasPrefix(err.Error(), "p.txt:2: this is not Unicode") {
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
	for text, want := range map[string]string{
		"load:\r\n  user: 1":               `f:2: unknown key "user"; did you mean "users"?`,
		"load:\n  users: many":             `f:2: expected a number, found "many"`,
		"load: &a {}\nb: *a":               "f:2: YAML aliases",
		"---\nload: {}\n---\nload: {}":     "f:3: a second YAML document",
		"load: " + strings.Repeat("[", 99): "f:1: nested deeper",
		strings.Repeat("- ", 99) + "a":     "f:1: nested deeper",
	} {
		if err := YAML("f", text, new(settings)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
