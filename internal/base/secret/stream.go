package secret

import "strings"

// span is the bytes of a text from start up to end.
type span struct{ start, end int }

// MaskStream is Mask for an event stream. It also finds a secret that is spread over the deltas of
// several frames, as it is when a model repeats it.
func (m *Masker) MaskStream(stream string) string {
	masked := []byte(m.Mask(stream))
	for _, deltas := range deltasByMessage(stream) {
		var joined strings.Builder
		for _, delta := range deltas {
			joined.WriteString(stream[delta.start:delta.end])
		}
		rest := m.Mask(joined.String())
		for _, delta := range deltas {
			for i := range delta.end - delta.start {
				if rest[i] == '*' {
					masked[delta.start+i] = '*'
				}
			}
			rest = rest[delta.end-delta.start:]
		}
	}
	return string(masked)
}

// deltasByMessage finds the deltas of each message or tool call, in order. It parses no JSON,
// so that it also finds those of frames that are broken or cut short.
func deltasByMessage(stream string) map[string][]span {
	found := map[string][]span{}
	for at := 0; at < len(stream); {
		line := stream[at:]
		if end := strings.IndexAny(line, "\r\n"); end >= 0 {
			line = line[:end]
		}
		if delta, ok := stringField(line, `"delta"`); ok {
			id, ok := stringField(line, `"toolCallId"`)
			if !ok {
				id, _ = stringField(line, `"messageId"`)
			}
			message := line[id.start:id.end]
			found[message] = append(found[message], span{at + delta.start, at + delta.end})
		}
		at += len(line) + 1
	}
	return found
}

// stringField finds the content of the JSON string that follows the quoted name.
func stringField(line, name string) (content span, found bool) {
	_, rest, _ := strings.Cut(line, name)
	rest, found = strings.CutPrefix(strings.TrimLeft(rest, ": \t"), `"`)
	if !found {
		return span{}, false
	}
	content.start = len(line) - len(rest)
	end := content.start
	for end < len(line) && line[end] != '"' {
		if line[end] == '\\' {
			end++
		}
		end++
	}
	content.end = min(end, len(line))
	return content, true
}
