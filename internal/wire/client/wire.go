package client

import (
	"errors"
	"os"
	"time"

	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

// errDue says that a deadline has passed.
var errDue = errors.New("time is up")

// finalRead is the time for the last reads when a deadline passes: bytes count when
// they reach the socket, even if we were too busy to see them.
const finalRead = 2 * time.Millisecond

// wire reads a response's raw bytes within its deadlines. All times count from start.
type wire struct {
	conn   *conn
	start  time.Time
	judge  *contract.Judge // whose deadline applies; may be nil
	stopAt time.Duration   // our own deadline; 0 is none
	tape   *recording.Tape
	replay []recording.Write // reads to give out again before the connection's

	now      time.Duration // when the latest bytes came, or a read gave up
	lastByte time.Duration // when the latest bytes came
	deadline time.Duration // the connection's read deadline
	overdue  time.Duration // the deadline whose last reads have begun
	err      error         // what ended the connection
	unread   []byte
	last     int // size of the latest read
	buffers  readBuffers
}

// due is the earlier of the judge's deadline and our own.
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
		w.now = w.replay[0].At.Duration()
		w.unread = w.replay[0].Data
		w.replay = w.replay[1:]
		return nil
	}
	for len(w.unread) == 0 {
		due := w.due()
		switch {
		case w.err != nil:
			return w.err
		case w.now < due:
			// Every read moves the idle deadline (L3). Waking early now and then costs less
			// than setting the connection's deadline at each read.
			if w.deadline <= w.now || due < w.deadline {
				w.setDeadline(due)
			}
		case w.overdue != due:
			w.overdue = due
			w.setDeadline(time.Since(w.start) + finalRead)
		case w.last == 0:
			return errDue
		}
		w.read(w.buffers.after(w.last))
	}
	return nil
}

// setDeadline sets the connection's read deadline.
func (w *wire) setDeadline(at time.Duration) {
	w.deadline = at
	_ = w.conn.SetReadDeadline(w.start.Add(at)) // fails only when closed, as the read then will
}

func (w *wire) read(buffer []byte) {
	n, err := w.conn.Read(buffer)
	if n > 0 {
		w.now = max(w.now, w.conn.socket.arrival().Sub(w.start))
		w.lastByte = w.now
	} else {
		w.now = time.Since(w.start)
	}
	w.unread = buffer[:n]
	w.last = n
	if n > 0 && w.tape != nil {
		w.tape.Add(w.now, w.unread)
	}
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		w.err = err
	}
}
