//go:build !unix

package client

import (
	"errors"
	"net"
	"os"
	"time"
)

// stillIdle reports whether an idle socket is still open and has nothing to read.
func stillIdle(socket net.Conn) bool {
	var one [1]byte
	_ = socket.SetReadDeadline(time.Now().Add(time.Millisecond))
	_, err := socket.Read(one[:])
	return errors.Is(err, os.ErrDeadlineExceeded)
}
