//go:build !portable

package client

import (
	"time"

	"golang.org/x/sys/unix"

	"fptload/internal/wire/contract"
)

const (
	// Naps end on a grid, so that one wake-up of a thread serves many streams.
	napGrid = 25 * time.Millisecond
	// A nap ends this long after the last bytes at the latest, so that it cannot hide a silence of ExactGap.
	longestUnseen = contract.ExactGap - 2*napGrid
	// Frames that are further apart than quickGap would each need a read of their own anyway.
	quickGap = ReadInterval * 2 / 3
	// wakeBytes end a nap early. A stream that fills the socket's buffer would slow the agent down.
	wakeBytes = 16 << 10
)

// pace is the state of a polledSocket that may be read slowly.
type pace struct {
	slow     bool // the reader allows naps
	quick    bool // bytes come often enough for a nap to save reads
	muted    bool // the kernel reports only wakeBytes, or the end of the connection
	timer    *time.Timer
	segments uint32 // the kernel's count when it was last asked
}

func (s *polledSocket) readSlowly(on bool) {
	s.pace.slow = on
	s.pace.quick = false
}

// await waits until the next read is due: for a nap, or else until something comes.
func (s *polledSocket) await() {
	p := &s.pace
	switch {
	case p.quick:
		s.mute(true)
		s.nap()
	case p.muted:
		s.mute(false) // the next read finds what came in silence
	default:
		<-s.wake
		p.quick = p.slow && time.Since(s.clock.arrived) < quickGap
	}
}

func (s *polledSocket) nap() {
	now := time.Since(epoch)
	until := min(now+ReadInterval, s.clock.arrived.Sub(epoch)+longestUnseen).Truncate(napGrid)
	if s.pace.timer == nil {
		s.pace.timer = time.NewTimer(until - now)
	} else {
		s.pace.timer.Reset(until - now)
	}
	select {
	case <-s.wake:
	case <-s.pace.timer.C:
	}
}

// mute sets how many bytes the kernel collects before it tells the poller.
func (s *polledSocket) mute(on bool) {
	if on == s.pace.muted {
		return
	}
	s.pace.muted = on
	least := 1
	if on {
		least = wakeBytes
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, least) // if it is closed, the read says so
}

func (s *polledSocket) segments() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := unix.GetsockoptTCPInfo(s.fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return 0
	}
	came := info.Data_segs_in - s.pace.segments
	s.pace.segments = info.Data_segs_in
	return int(came)
}
