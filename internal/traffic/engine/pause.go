package engine

import (
	"fmt"
	"sync"
	"time"

	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

const (
	pauseTick = 100 * time.Millisecond
	// shortestPause is how late a tick must be to show that the process stood still, and was not just busy.
	shortestPause = time.Second
)

// pauseWatch notices when this process stands still: a laptop sleeps, a VM is moved, someone presses Ctrl-Z.
// It ticks only while turns are open.
type pauseWatch struct {
	mu       sync.Mutex
	open     int
	ticking  bool
	lastTick time.Time
	total    time.Duration
}

// enter starts the watch over a turn. Give its result to leave.
func (w *pauseWatch) enter() (before time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open++
	if !w.ticking {
		w.ticking = true
		w.lastTick = time.Now()
		time.AfterFunc(pauseTick, w.tick)
	}
	return w.catchUp()
}

// leave gives how long the process stood still since enter.
func (w *pauseWatch) leave(before time.Duration) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open--
	return w.catchUp() - before
}

func (w *pauseWatch) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.catchUp()
	w.ticking = w.open > 0
	if w.ticking {
		time.AfterFunc(pauseTick, w.tick)
	}
}

// catchUp adds a pause that has just ended to the total. After one, a turn may wake before the tick does.
func (w *pauseWatch) catchUp() time.Duration {
	now := time.Now()
	// The monotonic clock stops while a laptop sleeps, and the wall clock does not.
	gap := max(now.Sub(w.lastTick), now.Round(0).Sub(w.lastTick.Round(0)))
	if gap >= shortestPause {
		w.total += gap
	}
	w.lastTick = now
	return w.total
}

// excusePause takes a failure off the agent's account if our own pause, a tenth of the turn or more, can explain it.
// A fake model stands still with us, and an agent may then rightly give up on it in any way.
func excusePause(t *record.Turn) {
	explained := t.Code.Timeout() || t.Code == contract.StreamTruncated || t.Model != nil && t.Counts() && t.Bad()
	if !explained || t.Paused == 0 || t.Paused < t.Took()/10 {
		return
	}
	const format = "fptload itself stood still for %v, which can explain the %s"
	blameOurselves(t, fmt.Sprintf(format, contract.Span(t.Paused), t.Reason()))
}

// blameOurselves makes a turn count neither for nor against the agent.
func blameOurselves(t *record.Turn, cause string) {
	t.Outcome = contract.Failed
	t.Code = contract.GeneratorError
	t.Cause = cause
}
