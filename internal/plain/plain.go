// Package plain keeps text from agents and users as text, in a terminal and in
// the shell commands that we print.
package plain

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line makes s one harmless line: control characters, bidirectional overrides
// and bytes that are not UTF-8 are shown as escapes.
func Line(s string) string { return escape(s, "") }

// Text is Line, but keeps line feeds and tabs.
func Text(s string) string { return escape(s, "\n\t") }

// Excerpt is Line of at most n characters of s, with an ellipsis if cut.
func Excerpt(s string, n int) string {
	for i := range s {
		if n == 0 {
			return Line(s[:i]) + "…"
		}
		n--
	}
	return Line(s)
}

func escape(s, keep string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if harmful(r, size) && !strings.ContainsRune(keep, r) {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

func harmful(r rune, size int) bool {
	return r == utf8.RuneError && size == 1 || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// JSON keeps encoded JSON as it is, but escapes what Line would and encoding/json does not.
func JSON(encoded []byte) []byte {
	out := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r >= 0x7f && harmful(r, utf8.RuneLen(r)) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
