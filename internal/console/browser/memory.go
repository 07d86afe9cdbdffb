package browser

import (
	"cmp"
	"fmt"
	"io"

	"fptload/internal/console/history"
)

// A console may send without end, and a history keeps what the browsers read. Past any of these
// limits the run stops, and its history says why.
const (
	// maxResponse bounds one stream or JSON answer. An agent's whole turn is at most 8 MiB (L6).
	maxResponse = 32 << 20
	// maxBlocks bounds the blocks of one stream. An agent's turn has at most 20,000 frames (L7).
	maxBlocks = 100_000
	// maxHeld bounds the history together with the responses that are being read.
	maxHeld = 384 << 20

	// These are about what an operation, and a block or event, take without their text.
	opBytes    = 400
	blockBytes = 100
)

var (
	errResponseTooLarge = fmt.Errorf("a response of the console passed the limit of %d MiB", maxResponse>>20)
	errTooManyBlocks    = fmt.Errorf("a stream of the console passed the limit of %d blocks", maxBlocks)
	errHistoryTooLarge  = fmt.Errorf("what the browsers read passed the limit of %d MiB", maxHeld>>20)
)

// abort stops the run as an interrupt would, and keeps the first reason for the history.
func (s *session) abort(why error) {
	s.cut.CompareAndSwap(nil, new(why.Error()))
	s.cancel()
}

func (s *session) whyCut() string { return *cmp.Or(s.cut.Load(), new("")) }

// hold adds to the bytes that the run holds, and stops the run if they pass the limit.
func (s *session) hold(bytes int) {
	if s.held.Add(int64(bytes)) > maxHeld && bytes > 0 {
		s.abort(errHistoryTooLarge)
	}
}

// meteredBody counts a response toward the limits while it is open.
type meteredBody struct {
	io.ReadCloser
	session *session
	read    int
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += n
	b.session.hold(n)
	if b.read > maxResponse {
		b.session.abort(errResponseTooLarge)
		return n, errResponseTooLarge
	}
	return n, err
}

func (b *meteredBody) Close() error {
	b.session.hold(-b.read)
	b.read = 0
	return b.ReadCloser.Close()
}

// sizeOf estimates the memory that an operation takes in the history.
func sizeOf(op *history.Op) int {
	size := opBytes + len(op.Text) + 8*len(op.Rows)
	add := func(blocks ...history.Block) {
		for _, b := range blocks {
			size += blockBytes + len(b.Kind) + len(b.Text)
		}
	}
	for _, e := range op.Events {
		add(e.Block)
	}
	if op.Stored != nil {
		add(op.Stored.Blocks...)
	}
	if op.Run != nil {
		add(op.Run.Blocks...)
	}
	return size
}
