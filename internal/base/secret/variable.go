package secret

import (
	"cmp"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"
)

// This file lets a command or a file name a variable of the environment in place of a secret.

// Piece is a part of a text. If it is a secret, Name is that of the setting before it, or else SECRET.
type Piece struct{ Text, Name string }

// lastName matches the name of the setting whose value comes next.
var lastName = regexp.MustCompile(`(\w+)[= ]['"]?$`)

// Pieces cuts text into its secrets, and what lies between them.
func (m *Masker) Pieces(text string) iter.Seq[Piece] {
	var pieces []Piece
	copied := 0
	for start, end := range m.Secrets(text) {
		name := "SECRET"
		if found := lastName.FindStringSubmatch(text[:start]); found != nil {
			name = found[1]
		}
		if start > copied {
			pieces = append(pieces, Piece{Text: text[copied:start]})
		}
		pieces = append(pieces, Piece{text[start:end], name})
		copied = end
	}
	if copied < len(text) || pieces == nil {
		pieces = append(pieces, Piece{Text: text[copied:]})
	}
	return slices.Values(pieces)
}

var notInVariable = regexp.MustCompile(`^\d|\W`)

// VariableFor names the variable that holds value. If none does, it makes one of name.
func VariableFor(value, name string) string {
	if os.Getenv(name) != "" && os.Getenv(name) == value {
		return name
	}
	return cmp.Or(HolderOf(value), strings.ToUpper(notInVariable.ReplaceAllString(name, "_")))
}

// HolderOf is a variable of our environment that has this value, or "".
func HolderOf(value string) string {
	for _, setting := range os.Environ() {
		name, content, _ := strings.Cut(setting, "=")
		if content == value && value != "" && !notInVariable.MatchString(name) {
			return name
		}
	}
	return ""
}
