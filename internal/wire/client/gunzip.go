package client

import (
	"compress/gzip"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
)

// gunzip decodes gzip, and returns each deflate block as soon as it is complete.
//
// A gzip.Reader holds bytes back until a sync flush, and holds the end of a member until the
// next member starts. That would cause false timeouts, so it is used only to read headers.
type gunzip struct {
	source      byteSource
	inflater    *inflater
	inMember    bool
	checksumDue bool // the member's data has ended, and its checksum is to be read
	sum         uint32
}

type inflater struct {
	header gzip.Reader
	flate  io.ReadCloser
	out    [4 << 10]byte
}

var inflaters = sync.Pool{New: func() any {
	return &inflater{flate: flate.NewReaderOpts(new(byteSource), flate.WithPartialBlock())}
}}

var errBadGzip = &protocolError{"the body says that it is gzip, but is broken or cut short"}

func (g *gunzip) next() ([]byte, error) {
	if !g.inMember {
		if err := g.nextMember(); err != nil {
			return nil, err
		}
	}
	n, err := g.inflater.flate.Read(g.inflater.out[:])
	data := g.inflater.out[:n]
	g.sum = crc32.Update(g.sum, crc32.IEEETable, data)
	switch {
	case errors.Is(err, io.EOF):
		g.inMember = false
		g.checksumDue = true
	case err != nil:
		return data, g.failure()
	}
	return data, nil
}

func (g *gunzip) nextMember() error {
	if g.checksumDue {
		var trailer [8]byte
		_, err := io.ReadFull(&g.source, trailer[:])
		if err != nil || binary.LittleEndian.Uint32(trailer[:]) != g.sum {
			return g.failure()
		}
		g.checksumDue = false
		g.sum = 0
	}
	if err := g.source.fill(); err != nil { // between members, the body may end
		return err
	}
	if g.inflater == nil {
		g.inflater = inflaters.Get().(*inflater)
	}
	if err := g.inflater.header.Reset(&g.source); err != nil {
		return g.failure()
	}
	g.inMember = true
	return g.inflater.flate.(flate.Resetter).Reset(&g.source, nil)
}

// failure is the connection's error if there is one, since that also makes the decoder fail.
func (g *gunzip) failure() error {
	if err := g.source.err; err != nil && !errors.Is(err, errBodyEnd) {
		return err
	}
	return errBadGzip
}

func (g *gunzip) release() {
	if g.inflater != nil {
		inflaters.Put(g.inflater)
		g.inflater = nil
	}
}

// byteSource is the body as an io.ByteReader, which keeps the decoders from reading ahead.
type byteSource struct {
	body   *body
	unread []byte
	err    error
}

func (s *byteSource) fill() error {
	if len(s.unread) == 0 && s.err == nil {
		s.unread, s.err = s.body.next()
	}
	return s.err
}

// exhausted waits for a byte, and reports whether none will come. The readers below then
// return io.ErrUnexpectedEOF, because a decoder could take io.EOF for a proper end.
func (s *byteSource) exhausted() bool { return len(s.unread) == 0 && s.fill() != nil }

func (s *byteSource) Read(p []byte) (int, error) {
	if s.exhausted() {
		return 0, io.ErrUnexpectedEOF
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *byteSource) ReadByte() (byte, error) {
	if s.exhausted() {
		return 0, io.ErrUnexpectedEOF
	}
	c := s.unread[0]
	s.unread = s.unread[1:]
	return c, nil
}
