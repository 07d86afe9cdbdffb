package client

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"fptload/internal/contract"
	"fptload/internal/recording"
)

// errDue says that a clock has run out.
var errDue = errors.New("time is up")

const (
	// A waiting stream holds only the small buffer; a busy one borrows a large one.
	smallBuffer = 512
	largeBuffer = 32 << 10
	// lastLook is the time for one more read when a clock runs out: bytes count when
	// they reach the socket, even if we were too busy to see them.
	lastLook = 2 * time.Millisecond
)

var largeBuffers = sync.Pool{New: func() any { return new([largeBuffer]byte) }}

// wire reads a response's raw bytes under its clocks. All times count from start.
type wire struct {
	conn   net.Conn
	start  time.Time
	judge  *contract.Judge // whose deadline applies; may be nil
	stopAt time.Duration   // our own deadline; 0 is none
	tape   *recording.Tape
	replay []recording.Write // reads to give out again before the connection's

	now    time.Duration // of the latest read
	armed  time.Duration // the connection's read deadline
	err    error         // what ended the connection
	unread []byte
	last   int // size of the latest read
	large  *[largeBuffer]byte
	small  [smallBuffer]byte
}

func (w *wire) due() time.Duration {
	if w.judge == nil {
		return w.stopAt
	}
	if due := w.judge.Deadline(); w.stopAt == 0 || due < w.stopAt {
		return due
	}
	return w.stopAt
}

// fill makes sure that unread is not empty. What unread held before is then no longer valid.
func (w *wire) fill() error {
	if len(w.unread) > 0 {
		return nil
	}
	if len(w.replay) > 0 {
		w.now, w.unread, w.replay = w.replay[0].At.Duration(), w.replay[0].Data, w.replay[1:]
		return nil
	}
	for len(w.unread) == 0 {
		due := w.due()
		switch {
		case w.err != nil:
			return w.err
		case w.now >= due:
			return errDue
		case w.armed <= w.now || due < w.armed:
			// Every read moves L3, but a deadline that fires early costs less than setting one each time.
			w.arm(due)
		}
		if w.read(w.buffer()); len(w.unread) == 0 && w.err == nil && w.now >= due {
			w.arm(w.now + lastLook)
			w.read(w.borrow())
		}
	}
	return nil
}

func (w *wire) arm(at time.Duration) {
	w.armed = at
	_ = w.conn.SetReadDeadline(w.start.Add(at)) // fails only when closed, as the read then will
}

func (w *wire) read(buffer []byte) {
	n, err := w.conn.Read(buffer)
	w.now, w.unread, w.last = time.Since(w.start), buffer[:n], n
	if n > 0 && w.tape != nil {
		w.tape.Add(w.now, w.unread)
	}
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		w.err = err
	}
}

func (w *wire) buffer() []byte {
	if w.last == smallBuffer || w.last > largeBuffer/8 {
		return w.borrow()
	}
	w.giveBack()
	return w.small[:]
}

func (w *wire) borrow() []byte {
	if w.large == nil {
		w.large = largeBuffers.Get().(*[largeBuffer]byte)
	}
	return w.large[:]
}

func (w *wire) giveBack() {
	if w.large != nil {
		largeBuffers.Put(w.large)
		w.large = nil
	}
}
