package client

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// rawSocket reads without telling Go's scheduler. A read of a socket never blocks, yet each ordinary
// one wakes the scheduler's monitor thread, which at a frame a read is a large part of a paced load's CPU.
type rawSocket struct {
	*net.TCPConn
	raw syscall.RawConn
	try func(fd uintptr) bool // made once, so that a read allocates nothing

	into  []byte
	n     uintptr
	errno syscall.Errno
}

// quick takes a socket that only one goroutine reads at a time.
func quick(socket net.Conn) net.Conn {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return socket
	}
	s := &rawSocket{TCPConn: tcp}
	s.raw, _ = tcp.SyscallConn() // fails only for a nil connection
	s.try = func(fd uintptr) bool {
		for s.errno = syscall.EINTR; s.errno == syscall.EINTR; {
			s.n, _, s.errno = syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&s.into[0])), uintptr(len(s.into)))
		}
		return s.errno != syscall.EAGAIN
	}
	return s
}

func (s *rawSocket) Read(into []byte) (int, error) {
	if len(into) == 0 {
		return 0, nil
	}
	s.into = into
	err := s.raw.Read(s.try)
	switch s.into = nil; {
	case err != nil:
		return 0, err
	case s.errno != 0:
		return 0, &net.OpError{Op: "read", Net: "tcp", Source: s.LocalAddr(), Addr: s.RemoteAddr(), Err: os.NewSyscallError("read", s.errno)}
	case s.n == 0:
		return 0, io.EOF
	}
	return int(s.n), nil
}
