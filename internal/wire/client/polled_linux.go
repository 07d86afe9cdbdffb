//go:build !portable

package client

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// polledSocket is a TCP socket on our own poller. A frame costs it one read, and it knows when the
// kernel received that frame. One goroutine at a time may use it, and any may close it.
type polledSocket struct {
	poller        *poller
	local, remote net.Addr
	wake          chan struct{} // holds a token after an event, a deadline or Close
	stopping      atomic.Bool   // the poller has seen one of stopEvents

	mu sync.Mutex // held during each system call, so that none is made on a number that was closed
	fd int        // -1 once closed

	drained       bool // nothing is left to read before the next wake
	clock         arrivalClock
	readDeadline  time.Time
	writeDeadline time.Time
	alarm         *time.Timer // for readDeadline
	owed          int         // bytes that Read still gives after its deadline, or notCounted
	pace          pace
}

const notCounted = -1

// takeOver moves a TCP connection from Go's poller to ours, and closes the original.
// If it cannot, for lack of a free file say, it returns nil and leaves the connection as it was.
func takeOver(original net.Conn) polled {
	tcp, ok := original.(*net.TCPConn)
	if !ok {
		return nil
	}
	fd, err := duplicate(tcp)
	if err != nil {
		return nil
	}
	s := &polledSocket{
		fd:     fd,
		local:  tcp.LocalAddr(),
		remote: tcp.RemoteAddr(),
		wake:   make(chan struct{}, 1),
		// The poller reports what is there already as a first event.
		drained: true,
		owed:    notCounted,
	}
	if err := watch(s); err != nil {
		_ = unix.Close(fd)
		return nil
	}
	s.clock.start(fd)
	_ = tcp.Close() // the connection lives on in the duplicate
	return s
}

func duplicate(tcp *net.TCPConn) (fd int, err error) {
	raw, _ := tcp.SyscallConn() // fails only for a nil connection
	closed := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, errors.Join(closed, err)
}

// notify wakes the goroutine that waits on the socket, or the next one that does.
func (s *polledSocket) notify(stopping bool) {
	if stopping {
		s.stopping.Store(true)
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// errEmpty says that the socket has nothing to read now.
var errEmpty = errors.New("nothing to read")

func (s *polledSocket) Read(into []byte) (int, error) {
	if len(into) == 0 {
		return 0, nil
	}
	for {
		if passed(s.readDeadline) {
			return s.readOwed(into)
		}
		if s.drained {
			s.await()
		}
		n, err := s.receive(into)
		if !errors.Is(err, errEmpty) {
			return n, err
		}
		s.pace.quick = false
	}
}

func passed(deadline time.Time) bool { return !deadline.IsZero() && time.Until(deadline) <= 0 }

// readOwed reads after the deadline. It gives what the socket held when we noticed the deadline, since
// that may have come in time. It gives no more, or a fast enough agent would never time out.
func (s *polledSocket) readOwed(into []byte) (int, error) {
	if s.owed == notCounted {
		s.mu.Lock()
		held, _ := unix.IoctlGetInt(s.fd, unix.SIOCINQ) // if it is closed, receive says so
		s.mu.Unlock()
		s.owed = held + 1 // the extra read finds the end of the connection, if that has come too
	}
	if s.owed == 0 {
		return 0, os.ErrDeadlineExceeded
	}
	n, err := s.receive(into[:min(len(into), s.owed)])
	s.owed -= n
	if errors.Is(err, errEmpty) {
		s.owed = 0
		return 0, os.ErrDeadlineExceeded
	}
	return n, err
}

// receive reads once, and does not wait.
func (s *polledSocket) receive(into []byte) (int, error) {
	s.drained = false
	s.mu.Lock()
	if s.fd < 0 {
		s.mu.Unlock()
		return 0, s.failure("read", net.ErrClosed)
	}
	n, errno := s.clock.receive(s.fd, into)
	s.mu.Unlock()
	switch {
	case errno == unix.EAGAIN:
		s.drained = true
		return 0, errEmpty
	case errno != 0:
		return 0, s.failure("read", os.NewSyscallError("read", errno))
	case n == 0:
		return 0, io.EOF
	}
	// A short read took all there was, which saves the second read that would find nothing.
	s.drained = n < len(into) && !s.stopping.Load()
	return n, nil
}

func (s *polledSocket) arrival() time.Time { return s.clock.arrived }

func (s *polledSocket) stillIdle() bool {
	_, err := s.receive(make([]byte, 1))
	return errors.Is(err, errEmpty)
}

func (s *polledSocket) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		n, err = s.send(data[written:])
		written += n
		if errors.Is(err, unix.EAGAIN) {
			err = s.awaitRoom()
		}
	}
	if err != nil {
		return written, s.failure("write", err)
	}
	return written, nil
}

// send writes once, and does not wait. If there is no room, it asks for a wake when there is.
func (s *polledSocket) send(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fd < 0 {
		return 0, net.ErrClosed
	}
	n, err := unix.SendmsgN(s.fd, data, nil, nil, unix.MSG_NOSIGNAL)
	if errors.Is(err, unix.EAGAIN) {
		if err := s.poller.watchWrites(s.fd); err != nil {
			return 0, os.NewSyscallError("epoll_ctl", err)
		}
	}
	return n, os.NewSyscallError("write", err)
}

func (s *polledSocket) awaitRoom() error {
	var tooLate <-chan time.Time
	if !s.writeDeadline.IsZero() {
		tooLate = time.After(time.Until(s.writeDeadline))
	}
	select {
	case <-s.wake:
		s.drained = false // the wake may have been for the reader
		return nil
	case <-tooLate:
		return os.ErrDeadlineExceeded
	}
}

// failure wraps an error as package net does.
func (s *polledSocket) failure(op string, err error) error {
	return &net.OpError{Op: op, Net: "tcp", Source: s.local, Addr: s.remote, Err: err}
}

func (s *polledSocket) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fd < 0 {
		return s.failure("close", net.ErrClosed)
	}
	s.poller.forget(s.fd)
	err := unix.Close(s.fd)
	s.fd = -1
	if s.alarm != nil {
		s.alarm.Stop()
	}
	s.notify(true)
	return err
}

func (s *polledSocket) SetReadDeadline(deadline time.Time) error {
	s.readDeadline = deadline
	s.owed = notCounted
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.fd < 0:
		return s.failure("set", net.ErrClosed)
	case deadline.IsZero(): // an alarm that is still set is only a needless wake
	case s.alarm == nil:
		s.alarm = time.AfterFunc(time.Until(deadline), func() { s.notify(false) })
	default:
		s.alarm.Reset(time.Until(deadline))
	}
	return nil
}

func (s *polledSocket) SetWriteDeadline(deadline time.Time) error {
	s.writeDeadline = deadline
	return nil
}

func (s *polledSocket) SetDeadline(deadline time.Time) error {
	s.writeDeadline = deadline
	return s.SetReadDeadline(deadline)
}

func (s *polledSocket) LocalAddr() net.Addr  { return s.local }
func (s *polledSocket) RemoteAddr() net.Addr { return s.remote }
