package client

import (
	"net"
	"time"
)

// socket is the connection under any TLS. It starts on Go's own poller, which is the portable
// read path. On Linux, startPolling then moves it to ours: see polled_linux.go.
type socket struct {
	net.Conn
	polled polled // nil on the portable path
}

// polled is a connection on our own poller.
type polled interface {
	net.Conn
	// arrival is when the kernel received the last byte that was read.
	arrival() time.Time
	stillIdle() bool
	// readSlowly makes Read sleep between two reads of a quick stream, or stop doing so.
	readSlowly(on bool)
	// segments counts the TCP segments with data that have come since it was last called.
	segments() int
}

// startPolling moves the socket to our own poller, if this system has one. From then on, only one
// goroutine at a time may read or write it. Any goroutine may close it.
func (s *socket) startPolling() {
	s.polled = takeOver(s.Conn)
	if s.polled != nil {
		s.Conn = s.polled
	}
}

// arrival is when the bytes that have just been read came, as exactly as the read path knows it.
func (s *socket) arrival() time.Time {
	if s.polled != nil {
		return s.polled.arrival()
	}
	return time.Now()
}

// stillIdle reports whether an idle socket is still open and has nothing to read.
func (s *socket) stillIdle() bool {
	if s.polled != nil {
		return s.polled.stillIdle()
	}
	return stillIdle(s.Conn)
}
