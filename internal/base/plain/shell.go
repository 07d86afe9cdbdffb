package plain

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

var bareWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Command substitution drops the line feeds at the end of its output. So an argument that ends in
// one takes it from a variable, which keeps it behind a dot.
const (
	setLineFeed = `lf=$(printf '\n.'); `
	lineFeed    = `"${lf%.}"`
)

// Command joins args into one line that any POSIX shell splits into exactly args again,
// and that is safe to print. No shell can pass on a zero byte.
func Command(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = Word(arg)
	}
	return Join(words)
}

// Word quotes one argument, for Join.
func Word(arg string) string {
	body := strings.TrimRight(arg, "\n")
	return quote(body) + strings.Repeat(lineFeed, len(arg)-len(body))
}

// Join makes a command of words that are already quoted.
func Join(words []string) string {
	line := strings.Join(words, " ")
	if strings.Contains(line, lineFeed) {
		return setLineFeed + line
	}
	return line
}

func quote(s string) string {
	if bareWord.MatchString(s) {
		return s
	}
	if Line(s) == s {
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	// printf spells a control character without showing it. Bash's $'…' does too, but dash lacks it.
	return `"$(printf '` + printfFormat(s) + `')"`
}

// printfFormat returns a format that makes printf write s, and that can stand in single quotes.
func printfFormat(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		looksLikeFlag := r == '-' && b.Len() == 0
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case r == '%':
			b.WriteString("%%")
		case harmful(r, size) || looksLikeFlag || strings.ContainsRune(`'\!`, r): // ! is history in bash
			for _, c := range []byte(s[:size]) {
				fmt.Fprintf(&b, `\%03o`, c)
			}
		default:
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}
