package contract

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// template is the fast path. Nearly all of a stream is text frames that differ
// only in their delta. A frame with the same bytes around its delta as the text
// frame just kept passes every check that that one passed, so only the delta is
// left to read. Whatever does not fit takes the plain path, and
// FuzzFastPathEqualsPlain holds the two equal.
type template struct {
	message *part
	around  []byte // the frame without the delta's content
	split   int    // where that content goes
}

const maxTemplate = 512

func (t *template) forget() { t.message = nil }

// learn takes a kept text frame, and its delta as the raw slice of it.
func (t *template) learn(message *part, frame, delta []byte) {
	if len(frame)-len(delta) > maxTemplate {
		return
	}
	start := cap(frame) - cap(delta) // both slices end at the same place
	t.message, t.split = message, start+1
	t.around = append(append(t.around[:0], frame[:t.split]...), frame[start+len(delta)-1:]...)
}

// repeatText judges data if it fits the template.
func (j *Judge) repeatText(data []byte) bool {
	t := &j.template
	if t.message == nil || len(data) < len(t.around) {
		return false
	}
	end := len(data) - (len(t.around) - t.split)
	if !bytes.Equal(data[:t.split], t.around[:t.split]) || !bytes.Equal(data[end:], t.around[t.split:]) {
		return false
	}
	delta, ok := stringContent(&j.scratch, data[t.split:end])
	if ok {
		j.addText(t.message, delta)
	}
	return ok
}

// special marks the bytes that cannot stand for themselves in a JSON string.
var special = func() (table [256]bool) {
	for c := range ' ' {
		table[c] = true
	}
	table['"'], table['\\'] = true, true
	return table
}()

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// stringContent decodes what stands between a JSON string's quotes. It gives up
// on anything invalid, and on surrogates.
func stringContent(scratch *[]byte, in []byte) ([]byte, bool) {
	i := 0
	for i < len(in) && !special[in[i]] {
		i++
	}
	if i == len(in) {
		return in, true
	}
	out := (*scratch)[:0]
	out = append(out, in[:i]...)
	for i < len(in) {
		switch c := in[i]; {
		case !special[c]:
			out, i = append(out, c), i+1
		case c != '\\' || i+1 == len(in):
			return nil, false
		case shortEscapes[in[i+1]] != 0:
			out, i = append(out, shortEscapes[in[i+1]]), i+2
		case in[i+1] != 'u' || i+6 > len(in):
			return nil, false
		default:
			r := hexDigits[in[i+2]]<<12 | hexDigits[in[i+3]]<<8 | hexDigits[in[i+4]]<<4 | hexDigits[in[i+5]]
			if r < 0 || utf16.IsSurrogate(r) {
				return nil, false
			}
			out, i = utf8.AppendRune(out, r), i+6
		}
	}
	*scratch = out
	return out, true
}

// hexDigits holds -1 for any other byte, which stays negative through shifts and ORs.
var hexDigits = func() (table [256]rune) {
	for c := range table {
		table[c] = -1
	}
	for value := range rune(16) {
		table["0123456789abcdef"[value]], table["0123456789ABCDEF"[value]] = value, value
	}
	return table
}()
