package sse

import (
	"fmt"
	"io"
)

// Event is a frame with the fields that a browser sees.
type Event struct {
	// ID is the id field sent since the event before, if any. Unlike a
	// browser's lastEventId it does not carry over.
	ID   string
	Name string
	// Data is valid until the next call of Next.
	Data []byte
}

// Scanner takes whole events from a reader.
type Scanner struct {
	r      io.Reader
	parser Parser
	buffer []byte
	unread []byte
	err    error
}

// NewScanner reads events of at most maxData bytes from r.
func NewScanner(r io.Reader, maxData int) *Scanner {
	return &Scanner{r: r, parser: Parser{MaxData: maxData, Fields: true}, buffer: make([]byte, 4<<10)}
}

// Next returns the next event, or the reader's error: io.EOF at a clean end.
func (s *Scanner) Next() (Event, error) {
	for {
		p := &s.parser
		token, n := p.Next(s.unread)
		s.unread = s.unread[n:]
		switch token {
		case Frame:
			event := Event{ID: string(p.id), Name: string(p.event), Data: p.Data()}
			p.id = p.id[:0]
			p.event = p.event[:0]
			return event, nil
		case Overflow:
			s.unread = nil
			s.err = fmt.Errorf("an event is over the limit of %d bytes", p.MaxData)
		case More:
			if s.err != nil {
				return Event{}, s.err
			}
			n, s.err = s.r.Read(s.buffer)
			s.unread = s.buffer[:n]
		}
	}
}
