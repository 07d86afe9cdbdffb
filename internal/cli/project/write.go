package project

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"fptload/internal/base/secret"
)

// Lines writes the flags that were given as lines of the file. In place of a secret it puts ${NAME}.
// exports are the shell's lines, with no value, for the variables that are not set yet.
func Lines(flags *pflag.FlagSet, masker *secret.Masker) (lines, exports []string) {
	reference := func(value, name string) string {
		name = secret.VariableFor(value, name)
		if line := "  export " + name + "=…"; os.Getenv(name) != value && !slices.Contains(exports, line) {
			exports = append(exports, line)
		}
		return "${" + name + "}"
	}
	flags.Visit(func(flag *pflag.Flag) {
		if _, inline := flag.Value.(Inline); inline || flag.Name == "config" {
			return
		}
		var values []string
		for _, value := range Values(flag) {
			values = append(values, strconv.Quote(withoutSecrets(flag.Name, value, masker, reference)))
		}
		if _, isSlice := flag.Value.(pflag.SliceValue); isSlice || len(values) > 1 {
			lines = append(lines, flag.Name+": ["+strings.Join(values, ", ")+"]")
		} else {
			lines = append(lines, flag.Name+": "+values[0])
		}
	})
	return lines, exports
}

// Values gives a value for each time that a flag would have to be given.
func Values(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(interface{ GetSlice() []string }); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

var bearer = regexp.MustCompile(`^(?i:bearer|basic) +`)

func withoutSecrets(flag, value string, masker *secret.Masker, reference func(value, name string) string) string {
	if name, content, isHeader := strings.Cut(value, ":"); flag == "header" && isHeader {
		content = strings.TrimSpace(content)
		scheme := bearer.FindString(content)
		if secret.HarmlessHeader(name) {
			return value
		}
		return name + ": " + scheme + reference(content[len(scheme):], name)
	}
	var text strings.Builder
	for piece := range masker.Pieces(value) {
		if piece.Name == "" {
			text.WriteString(piece.Text)
		} else {
			text.WriteString(reference(piece.Text, piece.Name))
		}
	}
	return text.String()
}
