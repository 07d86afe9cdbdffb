//go:build !portable

package client

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// arrivalClock reads a socket, and learns from the kernel when the bytes came.
//
// The kernel joins the segments that wait to be read, and keeps the time of the newest. So if more
// bytes come before we read, the time is too late. It is never too early, and never later than our read.
type arrivalClock struct {
	arrived time.Time     // of the bytes that were read last
	drift   time.Duration // wallDrift at the read before
}

// wallStep is the change of the wall clock's drift that shows that someone has set it.
const wallStep = time.Millisecond

var epoch = time.Now()

// wallDrift is how far the wall clock has moved against the monotonic one since epoch.
func wallDrift(now time.Time) time.Duration {
	return time.Duration(now.UnixNano()-epoch.UnixNano()) - now.Sub(epoch)
}

// start asks the kernel for timestamps. Without them, a time is that of the read.
func (c *arrivalClock) start(fd int) {
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	c.drift = wallDrift(time.Now())
}

// keepStamping returns a socket that only asks for timestamps, or -1. The kernel stamps packets while any
// socket asks. To start and to stop it patches its own code, which should not happen at each connection.
func keepStamping() int {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1
	}
	new(arrivalClock).start(fd)
	return fd
}

// timestampMessage is the control message that SO_TIMESTAMPNS adds to a read.
type timestampMessage struct {
	unix.Cmsghdr
	stamp unix.Timespec
}

// receive reads once. The socket never blocks, so it need not tell Go's scheduler. An ordinary system
// call would wake the scheduler's monitor thread, and unix.Recvmsg also allocates.
func (c *arrivalClock) receive(fd int, into []byte) (int, unix.Errno) {
	var control timestampMessage
	buffer := unix.Iovec{Base: &into[0]}
	buffer.SetLen(len(into))
	message := unix.Msghdr{Iov: &buffer, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&control))}
	message.SetControllen(int(unsafe.Sizeof(control)))
	n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(&message)), 0)
	if errno != 0 || n == 0 {
		return 0, errno
	}
	var stamp int64
	if control.Level == unix.SOL_SOCKET && control.Type == unix.SCM_TIMESTAMPNS {
		stamp = control.stamp.Nano()
	}
	c.set(time.Now(), stamp)
	return int(n), 0
}

// set moves a stamp, which is on the wall clock, to the monotonic one. 0 is no stamp.
func (c *arrivalClock) set(now time.Time, stamp int64) {
	drift := wallDrift(now)
	wallWasSet := (drift - c.drift).Abs() > wallStep
	c.drift = drift
	c.arrived = now
	if age := time.Duration(now.UnixNano() - stamp); stamp != 0 && age > 0 && !wallWasSet {
		c.arrived = now.Add(-age)
	}
}
