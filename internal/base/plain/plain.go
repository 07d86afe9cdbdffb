// Package plain escapes text from agents and users, so that it cannot control a terminal
// or change a shell command that we print.
package plain

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line makes s one harmless line: control characters, bidirectional overrides
// and bytes that are not UTF-8 are shown as escapes.
func Line(s string) string { return escape(s, "") }

// Text escapes the same characters as Line, except line feeds and tabs.
func Text(s string) string { return escape(s, "\n\t") }

// Excerpt returns the first n characters of s as one harmless line. It adds an ellipsis if s is longer.
func Excerpt(s string, n int) string {
	for i := range s {
		if n == 0 {
			return Line(s[:i]) + "…"
		}
		n--
	}
	return Line(s)
}

// Quote is Excerpt in curly quotes. The words of users and agents always stand in those, so that
// Unquoted can leave them out of what is shared.
func Quote(s string, n int) string { return "“" + straightQuotes.Replace(Excerpt(s, n)) + "”" }

var (
	straightQuotes = strings.NewReplacer("“", `"`, "”", `"`)
	quotation      = regexp.MustCompile(`“[^”]*”?`) // an excerpt of a sentence may end inside a quotation
)

// Unquoted is s without the text of its quotations.
func Unquoted(s string) string { return quotation.ReplaceAllString(s, "“…”") }

func escape(s, keep string) string {
	var b strings.Builder
	b.Grow(len(s))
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
	if size == 1 { // ASCII, or a byte that is not UTF-8
		return r == utf8.RuneError || unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// JSON escapes the harmful characters that encoding/json leaves in its output. The value stays the same.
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
