package fault

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"fptload/internal/base/spec"
	"fptload/internal/wire/contract"
)

// maxBlockBytes is twice the stream size limit (L6). A longer block is passed on unedited.
const maxBlockBytes = 16 << 20

// Blocks finds where each block of an event stream ends, however the stream is split
// into reads. A block is a frame or a heartbeat, and ends with a blank line.
type Blocks struct{ inLine, inBlock, afterCR bool }

// End returns how many bytes of p belong to the current block, and whether they complete it.
func (b *Blocks) End(p []byte) (n int, complete bool) {
	for i, c := range p {
		secondOfCRLF := c == '\n' && b.afterCR
		b.afterCR = c == '\r'
		switch {
		case secondOfCRLF:
		case c != '\n' && c != '\r':
			b.inLine = true
			b.inBlock = true
		case b.inLine:
			b.inLine = false
		case b.inBlock:
			b.inBlock = false
			if b.afterCR && i+1 < len(p) && p[i+1] == '\n' {
				b.afterCR = false
				i++
			}
			return i + 1, true
		}
	}
	return len(p), false
}

// block is a frame or a heartbeat as it was sent, with its blank line.
type block []byte

func (b block) reader() io.Reader { return bytes.NewReader(b) }

// data is the frame's JSON, or nothing for a heartbeat.
func (b block) data() []byte {
	var lines [][]byte
	for line := range bytes.FieldsFuncSeq(b, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			lines = append(lines, bytes.TrimSpace(value))
		}
	}
	return bytes.Join(lines, []byte(" "))
}

// is reports whether b is a frame of the given type. "any" matches every frame, but no heartbeat.
func (b block) is(frameType string) bool {
	data := b.data()
	if len(data) == 0 {
		return false
	}
	if frameType == "any" {
		return true
	}
	var frame struct{ Type string }
	return json.Unmarshal(data, &frame) == nil && frame.Type == frameType
}

func frameOf(data string) block { return block("data: " + data + "\n\n") }

// An edit returns what to send instead of a block. An error ends the stream after that.
type edit func(block) (io.Reader, error)

// editBlocks passes the agent's event stream through change. Any other reply is left alone.
func (t Turn) editBlocks(change edit) (*http.Response, error) {
	reply, err := t.plain()
	if err != nil || !readableStream(reply) {
		return reply, err
	}
	body := bufio.NewReader(reply.Body)
	blocks := new(Blocks)
	return withBody(reply, pieces(func() (io.Reader, error) {
		var next block
		for len(next) < maxBlockBytes {
			if _, err := body.Peek(1); err != nil {
				return next.reader(), err
			}
			arrived, _ := body.Peek(body.Buffered())
			n, complete := blocks.End(arrived)
			next = append(next, arrived[:n]...)
			_, _ = body.Discard(n)
			if complete {
				return change(next)
			}
		}
		return next.reader(), nil
	})), nil
}

// readableStream reports whether reply is an uncompressed event stream.
func readableStream(reply *http.Response) bool {
	contentType := strings.ToLower(reply.Header.Get("Content-Type"))
	encoding := reply.Header.Get("Content-Encoding")
	return strings.HasPrefix(contentType, "text/event-stream") && (encoding == "" || encoding == "identity")
}

// whichFrame are the settings that choose one frame of a stream.
func whichFrame(frameType string) []spec.Setting {
	return []spec.Setting{
		{Name: "type", Default: frameType, OneOf: append(contract.FrameTypes(), "any")},
		{Name: "nth", Default: "1", Unit: spec.Count, Least: "1", Most: "1000000"},
	}
}

// chosen returns a function that matches the nth frame of the spec's type.
// It counts frames, so each stream needs its own.
func (s Spec) chosen() func(block) bool {
	frameType := s.text("type")
	left := s.number("nth")
	return func(b block) bool {
		if left == 0 || !b.is(frameType) {
			return false
		}
		left--
		return left == 0
	}
}

// replaceFrame is a fault that sends something else in the chosen frame's place.
func (s Spec) replaceFrame(replacement func(block) io.Reader) TurnFault {
	return func(t Turn) (*http.Response, error) {
		chosen := s.chosen()
		return t.editBlocks(func(b block) (io.Reader, error) {
			if !chosen(b) {
				return b.reader(), nil
			}
			t.Hit()
			return replacement(b), nil
		})
	}
}

// padding is a valid frame that shows nothing, with n bytes of data.
func padding(n int64) block {
	const head, tail = `{"type":"CUSTOM","name":"padding","value":"`, `"}`
	return frameOf(head + strings.Repeat("x", int(n)-len(head)-len(tail)) + tail)
}
