package input

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Pasted cleans a line that may have been copied from a chat or a wiki. It drops the characters
// that cannot be seen, turns special spaces into plain ones, and trims the ends.
func Pasted(line string) string {
	var clean strings.Builder
	for len(line) > 0 {
		r, size := utf8.DecodeRuneInString(line)
		switch {
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		case unicode.Is(unicode.Z, r):
			clean.WriteByte(' ')
		default:
			clean.WriteString(line[:size]) // bytes that are not UTF-8 stay as they are
		}
		line = line[size:]
	}
	return strings.TrimSpace(clean.String())
}
