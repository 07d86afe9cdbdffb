package client

import (
	"errors"
	"io"
	"net/http"
)

// errBodyEnd is a clean end: one that HTTP's framing announced (S8).
var errBodyEnd = errors.New("end of the body")

// protocolError is a reply that cannot be read.
type protocolError struct{ cause string }

func (e *protocolError) Error() string { return e.cause }

var errBadChunk = &protocolError{"the body's chunked encoding is broken"}

// bodyState is the part of HTTP's framing that comes next.
type bodyState uint8

const (
	untilClose     bodyState = iota // data, until the connection closes
	counted                         // data, as much as Content-Length says
	chunkSize                       // the hex digits that start a chunk
	chunkExtension                  // the rest of the size line
	chunkData                       // the data of a chunk
	chunkEnd                        // the line end after that data
	trailer                         // header lines after the last chunk
	ended                           // nothing: the body is complete
	broken                          // nothing: the chunked encoding is invalid
)

// body undoes HTTP's framing. Unlike net/http it gives out the bytes of a chunk as they come.
type body struct {
	wire   *wire
	state  bodyState
	left   int64 // bytes still to come of the chunk, or of the Content-Length
	inLine bool  // a size line, or a line of the trailer, has begun
}

func newBody(w *wire, head *http.Response) body {
	b := body{wire: w}
	switch {
	case head.ContentLength == 0:
		b.state = ended
	case len(head.TransferEncoding) > 0:
		b.state = chunkSize
	case head.ContentLength > 0:
		b.state = counted
		b.left = head.ContentLength
	}
	return b
}

// whole reports whether the response has been read to its last byte.
func (b *body) whole() bool { return b.state == ended }

// next returns all the body bytes of one read, or an error.
func (b *body) next() ([]byte, error) {
	for {
		switch b.state {
		case ended, trailer:
			return nil, errBodyEnd
		case broken:
			return nil, errBadChunk
		}
		if err := b.wire.fill(); err != nil {
			if b.state == untilClose && errors.Is(err, io.EOF) {
				return nil, errBodyEnd
			}
			return nil, err
		}
		if data := b.take(); len(data) > 0 {
			return data, nil
		}
	}
}

// take removes the framing from the bytes that the wire has read, and returns the rest.
func (b *body) take() (data []byte) {
	w := b.wire
	switch b.state {
	case untilClose:
		data = w.unread
		w.unread = nil
	case counted:
		n := min(b.left, int64(len(w.unread)))
		data = w.unread[:n]
		w.unread = w.unread[n:]
		b.left -= n
		if b.left == 0 {
			b.state = ended
		}
	default:
		data, w.unread = b.dechunk(w.unread)
	}
	return data
}

// dechunk strips the chunk framing from in, in place. rest is what follows the last chunk.
func (b *body) dechunk(in []byte) (data, rest []byte) {
	out, at := 0, 0
	for at < len(in) && b.state != trailer && b.state != broken {
		if b.state == chunkEnd && b.takeUsualFraming(in[at:]) {
			at += len(usualFraming)
		}
		if b.state != chunkData {
			b.framingByte(in[at])
			at++
			continue
		}
		size := int(min(b.left, int64(len(in)-at)))
		n := copy(in[out:], in[at:at+size])
		out += n
		at += n
		b.left -= int64(n)
		if b.left == 0 {
			b.state = chunkEnd
		}
	}
	return in[:out], in[at:]
}

// usualFraming is an example of what stands between two chunks of 16 to 255 bytes, as most frames are.
const usualFraming = "\r\n6a\r\n"

// takeUsualFraming is a fast path. If in starts with such framing, it takes that as framingByte would.
func (b *body) takeUsualFraming(in []byte) bool {
	if len(in) < len(usualFraming) || string(in[:2]) != "\r\n" || string(in[4:6]) != "\r\n" {
		return false
	}
	size := hexValue(in[2])<<4 | hexValue(in[3]) // negative unless both are digits
	if size <= 0 {
		return false
	}
	b.state = chunkData
	b.left = size
	return true
}

// framingByte takes one byte between the data of two chunks.
func (b *body) framingByte(c byte) {
	const maxDigits = 15 // more would overflow
	digit := hexValue(c)
	switch {
	case c == '\r':
	case b.state == chunkEnd && c == '\n':
		b.state = chunkSize
	case b.state == chunkSize && digit >= 0 && b.left < 1<<(4*(maxDigits-1)):
		b.left = b.left<<4 | digit
		b.inLine = true
	case !b.inLine:
		b.state = broken
	case c == '\n':
		b.state = chunkData
		b.inLine = false
		if b.left == 0 {
			b.state = trailer
		}
	case b.state == chunkExtension || c == ';' || c == ' ' || c == '\t':
		b.state = chunkExtension
	default:
		b.state = broken
	}
}

// hexValue is the value of a hex digit, or -1.
func hexValue(c byte) int64 {
	switch {
	case '0' <= c && c <= '9':
		return int64(c - '0')
	case 'a' <= c|0x20 && c|0x20 <= 'f':
		return int64(c|0x20-'a') + 10
	}
	return -1
}

// skipTrailer reads what follows the last chunk, up to the blank line.
func (b *body) skipTrailer() error {
	w := b.wire
	for b.state == trailer {
		if err := w.fill(); err != nil {
			return err
		}
		c := w.unread[0]
		w.unread = w.unread[1:]
		switch {
		case c == '\n' && !b.inLine:
			b.state = ended
		case c == '\n':
			b.inLine = false
		case c != '\r':
			b.inLine = true
		}
	}
	return nil
}
