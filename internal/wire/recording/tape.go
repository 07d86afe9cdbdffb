package recording

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"time"

	"fptload/internal/wire/contract"
)

const pageSize = 2 << 10

type page [pageSize]byte

var pages = sync.Pool{New: func() any { return new(page) }}

// Budget bounds the memory of the tapes that share it. A load run tapes every
// turn, since it cannot know which will fail.
type Budget struct{ pages atomic.Int64 }

// NewBudget allows size bytes, beyond the first 2 KiB, which each tape gets free.
func NewBudget(size int) *Budget {
	b := new(Budget)
	b.pages.Store(int64(size / pageSize))
	return b
}

// Tape collects the reads of one response, as (time, length, bytes) packed into pooled pages.
type Tape struct {
	budget *Budget
	start  []byte  // the first pageSize bytes, which grow as they come: a slow stream has few for a long time
	pages  []*page // the rest
	size   int
	cut    bool
}

// NewTape starts an empty tape.
func (b *Budget) NewTape() *Tape { return &Tape{budget: b} }

// Add appends one read. Once one has not fitted, the tape takes no more.
func (t *Tape) Add(at time.Duration, data []byte) {
	if t.cut {
		return
	}
	var space [2 * binary.MaxVarintLen64]byte
	head := binary.AppendUvarint(space[:0], uint64(at.Microseconds()))
	head = binary.AppendUvarint(head, uint64(len(data)))
	t.cut = !t.grow(len(head) + len(data))
	if !t.cut {
		t.write(head)
		t.write(data)
	}
}

// grow makes room for n more bytes, and reports whether the budget allowed it.
func (t *Tape) grow(n int) bool {
	want := (t.size + n - 1) / pageSize
	charge := int64(want - len(t.pages))
	if charge > 0 {
		left := t.budget.pages.Add(-charge)
		if left < 0 {
			t.budget.pages.Add(charge)
			return false
		}
	}
	for len(t.pages) < want {
		t.pages = append(t.pages, pages.Get().(*page))
	}
	return true
}

func (t *Tape) write(data []byte) {
	if n := min(len(data), pageSize-t.size); n > 0 {
		t.start = append(t.start, data[:n]...)
		data = data[n:]
		t.size += n
	}
	for len(data) > 0 {
		n := copy(t.pages[t.size/pageSize-1][t.size%pageSize:], data)
		data = data[n:]
		t.size += n
	}
}

// Cut reports whether a read did not fit.
func (t *Tape) Cut() bool { return t.cut }

// Writes copies out what the tape holds.
func (t *Tape) Writes() []Write {
	packed := append(make([]byte, 0, (1+len(t.pages))*pageSize), t.start...)
	for _, p := range t.pages {
		packed = append(packed, p[:]...)
	}
	writes := []Write{}
	packed = packed[:t.size]
	for len(packed) > 0 {
		at, n := binary.Uvarint(packed)
		packed = packed[n:]
		size, n := binary.Uvarint(packed)
		packed = packed[n:]
		writes = append(writes, Write{contract.Took(time.Duration(at) * time.Microsecond), packed[:size:size]})
		packed = packed[size:]
	}
	return writes
}

// Release gives the tape's memory back.
func (t *Tape) Release() {
	t.budget.pages.Add(int64(len(t.pages)))
	for _, p := range t.pages {
		pages.Put(p)
	}
	t.start = nil
	t.pages = nil
	t.size = 0
}
