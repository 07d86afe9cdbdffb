//go:build unix

package client

import (
	"errors"
	"net"
	"syscall"
)

// stillIdle reports whether an idle socket is still open and has nothing to read.
func stillIdle(socket net.Conn) (still bool) {
	sys, ok := socket.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := sys.SyscallConn()
	if err != nil {
		return false
	}
	err = raw.Control(func(fd uintptr) {
		var one [1]byte
		_, err := syscall.Read(int(fd), one[:]) // the socket does not block
		still = errors.Is(err, syscall.EAGAIN)
	})
	return err == nil && still
}
