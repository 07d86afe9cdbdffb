package client

import "sync"

const (
	// A waiting stream holds only the small buffer, and a busy one borrows a large one.
	smallBuffer = 512
	largeBuffer = 64 << 10
	// A stream that fills a large buffer borrows a huge one, which saves it a tenth of its CPU.
	hugeBuffer = 256 << 10
)

var (
	largeBuffers = bufferPool(largeBuffer)
	hugeBuffers  = bufferPool(hugeBuffer)
)

func bufferPool(size int) *sync.Pool {
	return &sync.Pool{New: func() any { return new(make([]byte, size)) }}
}

// readBuffers are those of one stream.
type readBuffers struct {
	borrowed *[]byte
	lender   *sync.Pool // nil while none is borrowed
	small    [smallBuffer]byte
}

// after picks the buffer for the next read, by the size of the last one.
func (b *readBuffers) after(last int) []byte {
	switch {
	case last >= largeBuffer:
		return b.borrow(hugeBuffers)
	case last == smallBuffer || last > largeBuffer/8:
		return b.borrow(largeBuffers)
	}
	b.giveBack()
	return b.small[:]
}

func (b *readBuffers) borrow(from *sync.Pool) []byte {
	if b.lender != from {
		b.giveBack()
		b.lender = from
		b.borrowed = from.Get().(*[]byte)
	}
	return *b.borrowed
}

func (b *readBuffers) giveBack() {
	if b.lender != nil {
		b.lender.Put(b.borrowed)
		b.lender = nil
		b.borrowed = nil
	}
}
