//go:build !linux

package wire

import (
	"errors"
	"net"
)

// CanIgnore says whether Door.Ignore works on this system.
const CanIgnore = false

// holdPort holds nothing: on BSD a port that is bound but not listening drops connections instead of refusing them.
func holdPort(*net.TCPAddr) (release func(), err error) { return func() {}, nil }

func jamPort(*net.TCPAddr) (release func(), err error) {
	return nil, errors.New("a connection that never completes needs Linux")
}
