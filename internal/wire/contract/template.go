package contract

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// template is the fast path for text frames. Most frames of a stream differ from the one before
// only in two strings: the delta, and perhaps the event_id. If all other bytes are the same as in
// the last accepted frame, the new frame passes the same checks, and only those two strings need
// reading. Any other frame goes to decodeFrame. FuzzFastPathEqualsPlain checks that both paths agree.
type template struct {
	message *part // nil while there is no template
	// around is the frame with the content of the two strings cut out. The cuts are at the indexes
	// first and second, which are equal if the frame has no event_id.
	around        []byte
	first, second int
	idFirst       bool // the event_id comes before the delta
}

const maxTemplate = 512

func (t *template) forget() { t.message = nil }

// learn makes the template from an accepted text frame. delta and id are slices of frame, with
// their quotes. id is nil if the frame has no event_id.
func (t *template) learn(message *part, frame, delta, id []byte) {
	if len(frame)-len(delta) > maxTemplate || (id != nil && !aString.fits(id)) {
		return
	}
	t.message = message
	t.idFirst = id != nil && offset(frame, id) < offset(frame, delta)
	one, two := delta, delta
	if t.idFirst {
		one = id
	} else if id != nil {
		two = id
	}
	// Keep the quotes of both strings, and drop what is between each pair.
	t.first = offset(frame, one) + 1
	t.around = append(t.around[:0], frame[:t.first]...)
	if id != nil {
		t.around = append(t.around, frame[t.first+len(one)-2:offset(frame, two)+1]...)
	}
	t.second = len(t.around)
	t.around = append(t.around, frame[offset(frame, two)+len(two)-1:]...)
}

// fit reports whether data matches the template, and returns its delta and event_id without quotes.
func (t *template) fit(data []byte) (delta, id []byte, ok bool) {
	if t.message == nil || len(data) < len(t.around) {
		return nil, nil, false
	}
	end := len(data) - (len(t.around) - t.second)
	if !bytes.Equal(data[:t.first], t.around[:t.first]) || !bytes.Equal(data[end:], t.around[t.second:]) {
		return nil, nil, false
	}
	inner := data[t.first:end]
	between := t.around[t.first:t.second]
	// between starts and ends with a quote, so an id that has any other special byte does not fit.
	switch {
	case len(between) == 0:
		return inner, nil, true
	case t.idFirst:
		id = inner[:plainStart(inner)]
		delta, ok = bytes.CutPrefix(inner[len(id):], between)
	default:
		id = inner[len(inner)-plainEnd(inner):]
		delta, ok = bytes.CutSuffix(inner[:len(inner)-len(id)], between)
	}
	return delta, id, ok
}

// tryFastPath judges a frame that fits the template, and reports whether it did.
func (j *Judge) tryFastPath(data []byte) bool {
	delta, id, ok := j.template.fit(data)
	if !ok {
		return false
	}
	delta, ok = stringContent(&j.scratch, delta)
	if !ok {
		return false
	}
	seen, _ := j.recordEventID(id, data)
	if seen {
		return false
	}
	j.addText(j.template.message, delta)
	return true
}

// special marks the bytes that must be escaped in a JSON string.
var special = func() (table [256]bool) {
	for c := range ' ' {
		table[c] = true
	}
	table['"'], table['\\'] = true, true
	return table
}()

// plainStart counts the bytes before the first special one.
func plainStart(in []byte) (n int) {
	for n < len(in) && !special[in[n]] {
		n++
	}
	return n
}

// plainEnd counts the bytes after the last special one.
func plainEnd(in []byte) (n int) {
	for n < len(in) && !special[in[len(in)-1-n]] {
		n++
	}
	return n
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// stringContent decodes the bytes between a JSON string's quotes. It returns false for anything
// invalid, and for surrogate pairs, which it leaves to the full decoder.
func stringContent(scratch *[]byte, in []byte) ([]byte, bool) {
	i := plainStart(in)
	if i == len(in) {
		return in, true
	}
	out := (*scratch)[:0]
	out = append(out, in[:i]...)
	for i < len(in) {
		switch c := in[i]; {
		case !special[c]:
			out = append(out, c)
			i++
		case c != '\\' || i+1 == len(in):
			return nil, false
		case shortEscapes[in[i+1]] != 0:
			out = append(out, shortEscapes[in[i+1]])
			i += 2
		case in[i+1] != 'u' || i+6 > len(in):
			return nil, false
		default:
			r := hexDigits[in[i+2]]<<12 | hexDigits[in[i+3]]<<8 | hexDigits[in[i+4]]<<4 | hexDigits[in[i+5]]
			if r < 0 || utf16.IsSurrogate(r) {
				return nil, false
			}
			out = utf8.AppendRune(out, r)
			i += 6
		}
	}
	*scratch = out
	return out, true
}

// hexDigits gives the value of each hex digit, and -1 for any other byte.
// One -1 makes a whole \uXXXX value negative, so a single comparison checks all four digits.
var hexDigits = func() (table [256]rune) {
	for c := range table {
		table[c] = -1
	}
	for value := range rune(16) {
		table["0123456789abcdef"[value]] = value
		table["0123456789ABCDEF"[value]] = value
	}
	return table
}()
