package client

import (
	"sync"
	"sync/atomic"
	"time"

	"fptload/internal/wire/contract"
)

// ReadInterval is the time between two reads of a stream that is read slowly.
//
// A wake-up and a read cost far more than judging a frame, so a slow read shares them among many frames.
// The kernel keeps the time of the newest bytes, so the end of a turn and the start of a silence stay exact.
// A read that finds nothing makes the stream prompt again, so the end of a silence is exact too.
const ReadInterval = 250 * time.Millisecond

// choosePace decides how a turn that has its connection is read.
func (t *Turn) choosePace(opts *Options) {
	watched := opts.OnFrame != nil || opts.OnComment != nil || opts.OnBody != nil
	// A shorter silence than ExactGap must never be one that breaks a rule.
	strictClock := t.client.rules.Limits.Heartbeat() <= contract.ExactGap
	polled := t.conn.socket.polled
	if polled == nil {
		return
	}
	slow := opts.ReadSlowly && !watched && !strictClock
	if slow {
		t.response.judge.ExpectSlowReads()
		t.response.slowReads = t.client.slowReads
	}
	t.observed = t.client.slowReads.wantsTurn(slow)
	if t.observed {
		polled.segments() // the turn's count starts here
	}
}

func (r *response) slowDownAfterText() {
	if r.slowReads == nil {
		return
	}
	if slow := r.judge.HasText() && !r.slowReads.distort.Load(); slow != r.slowed {
		r.slowed = slow
		r.wire.conn.socket.polled.readSlowly(slow)
	}
}

func (r *response) readPromptly() {
	if r.slowed {
		r.wire.conn.socket.polled.readSlowly(false)
	}
}

// checkPace shows slowReads a turn whose body has been drained.
func (t *Turn) checkPace() {
	v := &t.Verdict
	if !t.observed || !v.Good() {
		return
	}
	afterEnd := t.response.wire.lastByte - v.Timings.Stream.Duration()
	turn := paceTally{turns: 1, frames: v.Frames, segments: t.conn.socket.polled.segments()}
	t.client.slowReads.observe(t.response.slowed, turn, afterEnd)
}

const (
	// leastTurns of each pace are needed before the two are compared.
	leastTurns = 10
	// referenceTurns are enough to know the prompt pace of a run that has no slow read yet.
	referenceTurns = 1000
	// lateEnd is the error in the end of a turn that we accept.
	lateEnd = 5 * time.Millisecond
	// fullerSegments is how many times more frames a segment may hold in slow streams than in prompt ones.
	fullerSegments = 1.3
)

// slowReads notices the two kinds of server whose turns would seem to end late if they are read slowly.
// It learns from the streams that are read promptly.
//
//   - One ends its body some time after the terminal frame. The kernel keeps only the later time.
//   - One leaves Nagle's algorithm on. It holds a frame until the one before is acknowledged, and without
//     a read that takes 40 ms or more. It shows in segments that hold more frames.
type slowReads struct {
	// distort is true once either has been seen. All streams are read promptly from then on.
	distort atomic.Bool

	mu           sync.Mutex
	prompt, slow paceTally
	lateEnds     int  // among the prompt turns
	inUse        bool // a turn was allowed slow reads
}

// wantsTurn reports whether there is more to learn from a turn, which costs two system calls.
func (s *slowReads) wantsTurn(slow bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inUse = s.inUse || slow
	return !s.distort.Load() && (s.inUse || s.prompt.turns < referenceTurns)
}

type paceTally struct{ turns, frames, segments int }

func (t *paceTally) add(other paceTally) {
	t.turns += other.turns
	t.frames += other.frames
	t.segments += other.segments
}

func (t *paceTally) framesPerSegment() float64 {
	return float64(t.frames) / float64(max(t.segments, 1))
}

// observe counts one good turn. afterEnd is how long its bytes went on after the terminal frame.
func (s *slowReads) observe(slow bool, turn paceTally, afterEnd time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slow {
		s.slow.add(turn)
	} else {
		s.prompt.add(turn)
	}
	if !slow && afterEnd > lateEnd {
		s.lateEnds++
	}
	if s.prompt.turns < leastTurns {
		return
	}
	endsLate := s.lateEnds > s.prompt.turns/4
	holdsFrames := s.slow.turns >= leastTurns && s.slow.framesPerSegment() > fullerSegments*s.prompt.framesPerSegment()
	if endsLate || holdsFrames {
		s.distort.Store(true)
	}
}
