// Package sse reads the WHATWG event-stream format (S1, S2) from bytes that may
// be split anywhere. It buffers nothing but the data of the current frame.
package sse

import "bytes"

// Token is what Parser.Next stopped at.
type Token uint8

// The tokens.
const (
	More     Token = iota // the input is used up
	Frame                 // a whole frame; see Data
	Comment               // a whole comment line
	Overflow              // the frame's data has just passed MaxData; the rest of it will be skipped
	Skipped               // the end of a frame that overflowed
)

type state uint8

const (
	inName state = iota
	beforeValue
	inValue
)

type field uint8

const (
	ignored field = iota
	comment
	dataField
	idField
	eventField
)

const (
	bom        = "\xef\xbb\xbf"
	maxName    = len("event")
	keptBuffer = 4 << 10 // a larger buffer is freed, so that one big frame does not cost memory for long
)

// Parser is an incremental reader of one stream. Set its exported fields before the first Next.
type Parser struct {
	// MaxData is the most data that one frame may hold.
	MaxData int
	// Fields keeps the id and event fields, which the Console ignores.
	Fields bool
	// NoCR promises that the next input has no CR, which makes whole frames cheaper. It may change between calls.
	NoCR bool

	state    state
	field    field
	name     [maxName]byte
	nameLen  int
	pastBOM  bool
	afterCR  bool
	overflow bool
	lines    int    // data lines of the frame being read
	data     []byte // their joined values
	id       []byte
	event    []byte

	frame      []byte
	frameLines int
}

// Data is the data of the frame just returned, valid until the next call of Next.
func (p *Parser) Data() []byte { return p.frame }

// Lines is how many data lines the frame just returned had.
func (p *Parser) Lines() int { return p.frameLines }

// Pending is the data of the frame that still lacks its blank line, and its count of data lines.
func (p *Parser) Pending() (data []byte, lines int) { return p.data, p.lines }

// Next parses the input until a token is complete. It returns the token and the number of bytes used.
func (p *Parser) Next(in []byte) (Token, int) {
	if n := p.wholeFrame(in); n > 0 {
		return Frame, n
	}
	p.frame = nil
	for at := 0; at < len(in); {
		token, n := p.step(in[at:])
		at += n
		if token != More {
			return token, at
		}
	}
	return More, len(in)
}

// wholeFrame is the fast path, for input that starts with a whole "data: …\n\n". Such a frame needs
// no copy. It returns the number of bytes used, or 0 for any other input.
func (p *Parser) wholeFrame(in []byte) int {
	const prefix = "data: "
	betweenFrames := p.state == inName && p.nameLen == 0 && p.lines == 0
	if !betweenFrames || len(in) < len(prefix) || string(in[:len(prefix)]) != prefix {
		return 0
	}
	end := p.frameEnd(in)
	size := end - len(prefix)
	if size == 0 || size > p.MaxData || end+2 > len(in) || in[end] != '\n' || in[end+1] != '\n' {
		return 0
	}
	p.pastBOM = true
	p.afterCR = false
	p.frame = in[len(prefix):end]
	p.frameLines = 1
	return end + 2
}

// frameEnd is lineEnd, with one search in place of two if the input is known to have no CR.
func (p *Parser) frameEnd(in []byte) int {
	if !p.NoCR {
		return lineEnd(in)
	}
	if lf := bytes.IndexByte(in, '\n'); lf >= 0 {
		return lf
	}
	return len(in)
}

// lineEnd returns the index of the first CR or LF, or len(in). It searches one window at a time.
// Otherwise, in a stream whose lines end in CR, each line would search the whole input for an LF.
func lineEnd(in []byte) int {
	const window = 512
	for at := 0; at < len(in); at += window {
		part := in[at:min(at+window, len(in))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return at + cr
		}
		if lf >= 0 {
			return at + lf
		}
	}
	return len(in)
}

func (p *Parser) step(in []byte) (Token, int) {
	c := in[0]
	wasCR := p.afterCR
	p.afterCR = c == '\r'
	switch {
	case c == '\n' && wasCR:
		return More, 1
	case c == '\n' || c == '\r':
		return p.endLine(), 1
	case p.state == inName:
		return p.nameByte(c), 1
	case p.state == beforeValue:
		p.state = inValue
		if c == ' ' {
			return More, 1
		}
	}
	return p.value(in[:lineEnd(in)])
}

func (p *Parser) nameByte(c byte) Token {
	switch {
	case c == ':':
		p.state = beforeValue
		return p.openField()
	case p.nameLen == maxName:
		p.state = inValue
		p.field = ignored
	default:
		p.name[p.nameLen] = c
		p.nameLen++
		if !p.pastBOM && string(p.name[:p.nameLen]) == bom {
			p.pastBOM = true
			p.nameLen = 0
		}
	}
	return More
}

func (p *Parser) openField() Token {
	p.field = ignored
	switch name := p.name[:p.nameLen]; {
	case len(name) == 0:
		p.field = comment
	case string(name) == "data":
		p.field = dataField
		p.lines++
		if p.lines > 1 {
			token, _ := p.value([]byte{'\n'})
			return token
		}
	case p.Fields && string(name) == "id":
		p.field = idField
		p.id = p.id[:0]
	case p.Fields && string(name) == "event":
		p.field = eventField
		p.event = p.event[:0]
	}
	return More
}

func (p *Parser) value(part []byte) (Token, int) {
	switch {
	case p.field == idField:
		p.id = p.appendBounded(p.id, part)
	case p.field == eventField:
		p.event = p.appendBounded(p.event, part)
	case p.field == dataField && !p.overflow:
		room := p.MaxData - len(p.data)
		p.data = p.appendBounded(p.data, part)
		if len(part) > room { // L5: the size limit applies at once, not at the frame's end
			p.overflow = true
			return Overflow, room + 1
		}
	}
	return More, len(part)
}

func (p *Parser) appendBounded(to, part []byte) []byte {
	return append(to, part[:min(len(part), p.MaxData-len(to))]...)
}

func (p *Parser) endLine() Token {
	token := More
	switch {
	case p.state == inName && p.nameLen == 0:
		token = p.dispatch()
	case p.state == inName: // a field with no colon has an empty value
		token = p.openField()
	case p.field == comment:
		token = Comment
	}
	p.state = inName
	p.nameLen = 0
	p.pastBOM = true
	return token
}

// dispatch ends the current frame, at a blank line.
func (p *Parser) dispatch() Token {
	token := Frame
	switch {
	case p.overflow:
		token = Skipped
	case len(p.data) == 0: // S2: an event with no data is no frame
		token = More
		p.event = p.event[:0]
	}
	p.frame = p.data
	p.frameLines = p.lines
	p.data = p.data[:0]
	p.lines = 0
	p.overflow = false
	if cap(p.data) > keptBuffer {
		p.data = nil
	}
	return token
}
