package contract

import (
	"bytes"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// template is the fast path. Nearly all of a stream is text frames that differ
// only in their delta, and perhaps their event_id. A frame with the same bytes around
// those as the text frame just kept passes every check that that one passed, so only
// they are left to read. Whatever does not fit takes the plain path, and
// FuzzFastPathEqualsPlain holds the two equal.
type template struct {
	message *part
	// around is the frame without the content of those strings, which goes at first and at second.
	// With no event_id the two are the same.
	around        []byte
	first, second int
	idFirst       bool
}

const maxTemplate = 512

func (t *template) forget() { t.message = nil }

// learn takes a kept text frame, and its delta and event_id (or nil) as raw slices of it.
func (t *template) learn(message *part, frame, delta, id []byte) {
	if len(frame)-len(delta) > maxTemplate || id != nil && !aString.fits(id) {
		return
	}
	one, two := delta, delta
	if t.idFirst = id != nil && offset(frame, id) < offset(frame, delta); t.idFirst {
		one = id
	} else if id != nil {
		two = id
	}
	t.message, t.first = message, offset(frame, one)+1
	t.around = append(t.around[:0], frame[:t.first]...)
	if id != nil {
		t.around = append(t.around, frame[t.first+len(one)-2:offset(frame, two)+1]...)
	}
	t.second = len(t.around)
	t.around = append(t.around, frame[offset(frame, two)+len(two)-1:]...)
}

// fit gives what data has in the places of the delta and the event_id, if it is otherwise the same.
func (t *template) fit(data []byte) (delta, id []byte, ok bool) {
	end := len(data) - (len(t.around) - t.second)
	if t.message == nil || len(data) < len(t.around) || !bytes.Equal(data[:t.first], t.around[:t.first]) || !bytes.Equal(data[end:], t.around[t.second:]) {
		return nil, nil, false
	}
	inner, between := data[t.first:end], t.around[t.first:t.second]
	switch {
	case len(between) == 0:
		return inner, nil, true
	case t.idFirst:
		id = inner[:max(bytes.IndexByte(inner, '"'), 0)]
		delta, ok = bytes.CutPrefix(inner[len(id):], between)
	default:
		id = inner[bytes.LastIndexByte(inner, '"')+1:]
		delta, ok = bytes.CutSuffix(inner[:len(inner)-len(id)], between)
	}
	return delta, id, ok && !slices.ContainsFunc(id, func(c byte) bool { return special[c] })
}

// repeatText judges data if it fits the template.
func (j *Judge) repeatText(data []byte) bool {
	delta, id, ok := j.template.fit(data)
	if ok {
		delta, ok = stringContent(&j.scratch, delta)
	}
	if !ok {
		return false
	}
	if seen, _ := j.resent(id, data); seen {
		return false
	}
	j.addText(j.template.message, delta)
	return true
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
