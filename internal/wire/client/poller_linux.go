//go:build !portable

package client

import (
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// With crowd sockets or more, the poller looks once a tick, and not at each frame. Waking a thread
	// costs more than all else that a frame needs, and the frames of one tick share that cost.
	// Times come from the kernel, so the wait is not in them.
	batchThreshold = 256
	tick           = 4 * time.Millisecond
	// linger is how long the poller outlives its last socket. Making a new one costs as much as a whole turn.
	linger = 100 * time.Millisecond

	// readEvents are edge-triggered: each arrival is reported once.
	readEvents = unix.EPOLLIN | unix.EPOLLPRI | unix.EPOLLRDHUP | unix.EPOLLET
	// After one of stopEvents, a short read does not prove that nothing is left to read.
	stopEvents = unix.EPOLLPRI | unix.EPOLLRDHUP | unix.EPOLLHUP | unix.EPOLLERR
)

// poller wakes the readers of the sockets that have something to read.
//
// The sockets are in an epoll set that Go does not watch, because Go would wake a thread at each
// frame. Go watches only wakeupFD: a second set that holds the first, and that can be muted.
type poller struct {
	set       int
	wakeupFD  *os.File
	wakeupRaw syscall.RawConn
	stamped   int             // from keepStamping
	ending    *time.Timer     // runs endIfUnused
	sockets   []*polledSocket // by file descriptor
	count     int
	events    [256]unix.EpollEvent
}

// polling holds the poller that all clients share, which exists only while it is needed.
// The mutex also guards each poller's sockets and count.
var polling struct {
	sync.Mutex
	current *poller
}

// watch adds s to the poller.
func watch(s *polledSocket) error {
	polling.Lock()
	defer polling.Unlock()
	p := polling.current
	if p == nil {
		var err error
		if p, err = newPoller(); err != nil {
			return err
		}
		polling.current = p
		p.ending = time.AfterFunc(linger, p.endIfUnused)
		go p.run()
	}
	err := unix.EpollCtl(p.set, unix.EPOLL_CTL_ADD, s.fd, &unix.EpollEvent{Events: readEvents, Fd: int32(s.fd)})
	if err != nil {
		return err
	}
	if missing := s.fd + 1 - len(p.sockets); missing > 0 {
		p.sockets = append(p.sockets, make([]*polledSocket, missing)...)
	}
	p.sockets[s.fd] = s
	p.count++
	s.poller = p
	return nil
}

// watchWrites makes the poller also wake the socket when it has room to write.
func (p *poller) watchWrites(fd int) error {
	both := unix.EpollEvent{Events: readEvents | unix.EPOLLOUT, Fd: int32(fd)}
	return unix.EpollCtl(p.set, unix.EPOLL_CTL_MOD, fd, &both)
}

// forget removes a socket that is about to be closed.
func (p *poller) forget(fd int) {
	polling.Lock()
	defer polling.Unlock()
	p.sockets[fd] = nil
	p.count--
	if p.count == 0 {
		p.ending.Reset(linger)
	}
}

func (p *poller) endIfUnused() {
	polling.Lock()
	unused := p.count == 0 && polling.current == p
	if unused {
		polling.current = nil
	}
	polling.Unlock()
	if unused {
		_ = p.wakeupFD.Close() // it waits for wakeReaders, which needs the lock
	}
}

func newPoller() (*poller, error) {
	set, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	wakeupFD, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		_ = unix.Close(set)
		return nil, err
	}
	_ = unix.SetNonblock(wakeupFD, true) // so that NewFile gives it to Go's poller; checked below
	p := &poller{set: set, stamped: keepStamping(), wakeupFD: os.NewFile(uintptr(wakeupFD), "epoll")}
	p.wakeupRaw, _ = p.wakeupFD.SyscallConn()     // fails only for a nil file
	err = p.wakeupFD.SetReadDeadline(time.Time{}) // fails unless Go's poller has taken it
	if err == nil {
		err = unix.EpollCtl(wakeupFD, unix.EPOLL_CTL_ADD, set, &unix.EpollEvent{Events: unix.EPOLLIN})
	}
	if err != nil {
		p.release()
		return nil, err
	}
	return p, nil
}

func (p *poller) release() {
	_ = p.wakeupFD.Close()
	_ = unix.Close(p.set)
	_ = unix.Close(p.stamped)
}

// run ends when wakeupFD is closed.
func (p *poller) run() {
	defer p.release()
	batchIsBusy := func(uintptr) bool { return p.wakeReaders() }
	// Read calls the function at once, and then each time wakeupFD rings, until it returns true.
	for p.wakeupRaw.Read(batchIsBusy) == nil {
		p.ringOn(0)
		for busy := true; busy; {
			time.Sleep(tick)
			busy = p.wakeReaders()
		}
		p.ringOn(unix.EPOLLIN)
	}
}

// ringOn sets the events that ring wakeupFD.
func (p *poller) ringOn(events uint32) {
	// This fails only once wakeupFD is closed, and run then ends.
	_ = p.wakeupRaw.Control(func(wakeupFD uintptr) {
		_ = unix.EpollCtl(int(wakeupFD), unix.EPOLL_CTL_MOD, p.set, &unix.EpollEvent{Events: events})
	})
}

// wakeReaders wakes each socket that has an event. It reports whether any had one, and there is a crowd.
func (p *poller) wakeReaders() (batchIsBusy bool) {
	for {
		events := p.readyEvents()
		if len(events) == 0 {
			return batchIsBusy
		}
		polling.Lock()
		for _, event := range events {
			// An event may be that of a closed socket whose number is in use again. A needless wake does no harm.
			if s := p.sockets[event.Fd]; s != nil {
				s.notify(event.Events&stopEvents != 0)
			}
		}
		batchIsBusy = p.count >= batchThreshold
		polling.Unlock()
		if len(events) < len(p.events) {
			return batchIsBusy
		}
	}
}

// readyEvents does not wait, so it need not tell Go's scheduler, and no signal can interrupt it.
func (p *poller) readyEvents() []unix.EpollEvent {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT,
		uintptr(p.set), uintptr(unsafe.Pointer(&p.events[0])), uintptr(len(p.events)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return p.events[:n]
}
