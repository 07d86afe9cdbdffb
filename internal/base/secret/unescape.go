package secret

import (
	"encoding/hex"
	"html"
	"sort"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxEscapeLayers allows, say, a URL in a query, in JSON, in the JSON of a frame.
const maxEscapeLayers = 4

// unescaped is a text with one layer of escapes removed.
type unescaped struct {
	text string
	// anchors pair places in text with places in the escaped text. There is one after each escape.
	anchors []anchor
}

type anchor struct{ plain, escaped int32 }

// escapedAt is where in the escaped text the byte at this place came from.
func (u *unescaped) escapedAt(at int) int {
	next := sort.Search(len(u.anchors), func(i int) bool { return int(u.anchors[i].plain) > at })
	if next == 0 {
		return at
	}
	before := u.anchors[next-1]
	return int(before.escaped) + at - int(before.plain)
}

// unescape removes one layer of the escapes of JSON, URLs and HTML. Library decoders will not do:
// they need a whole valid document, and do not say where each byte came from.
func unescape(text string) (plain unescaped, changed bool) {
	var out strings.Builder
	copied := 0
	for at := 0; at < len(text); {
		meaning, size := readEscape(text[at:])
		if size == 0 {
			at++
			continue
		}
		out.WriteString(text[copied:at])
		out.WriteString(meaning)
		at += size
		copied = at
		plain.anchors = append(plain.anchors, anchor{plain: int32(out.Len()), escaped: int32(at)})
	}
	if copied == 0 {
		return plain, false
	}
	out.WriteString(text[copied:])
	plain.text = out.String()
	return plain, true
}

// readEscape reads the escape that starts text. Its size is 0 if there is none.
func readEscape(text string) (meaning string, size int) {
	switch text[0] {
	case '%':
		return readHexByte(text, 1)
	case '\\':
		return readBackslash(text)
	case '&':
		return readEntity(text)
	}
	return "", 0
}

// readHexByte reads two hex digits after a prefix of that many bytes.
func readHexByte(text string, prefix int) (meaning string, size int) {
	size = prefix + 2
	if len(text) < size {
		return "", 0
	}
	decoded, err := hex.DecodeString(text[prefix:size])
	if err != nil {
		return "", 0
	}
	return string(decoded), size
}

func readBackslash(text string) (meaning string, size int) {
	if len(text) < 2 {
		return "", 0
	}
	switch text[1] {
	case '\\', '/', '"', '\'':
		return text[1:2], 2
	case 't':
		return "\t", 2
	case 'x':
		return readHexByte(text, 2)
	}
	const unitSize = len(`\u0000`)
	first, ok := readUnit(text)
	if !ok {
		return "", 0
	}
	second, _ := readUnit(text[unitSize:])
	if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
		return string(pair), 2 * unitSize
	}
	return string(first), unitSize
}

// readUnit reads \uXXXX.
func readUnit(text string) (unit rune, ok bool) {
	digits, ok := strings.CutPrefix(text, `\u`)
	if !ok || len(digits) < 4 {
		return 0, false
	}
	value, err := strconv.ParseUint(digits[:4], 16, 16)
	return rune(value), err == nil
}

func readEntity(text string) (meaning string, size int) {
	const longest = len("&#x00000000;")
	size = strings.IndexByte(text[:min(len(text), longest)], ';') + 1
	meaning = html.UnescapeString(text[:size])
	if utf8.RuneCountInString(meaning) != 1 {
		return "", 0
	}
	return meaning, size
}
