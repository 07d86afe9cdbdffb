package browser

import (
	"sync"
	"time"

	"fptload/internal/console/history"
)

const (
	pauseTick = 50 * time.Millisecond
	// shortestPause is how late a tick must be to spoil the times of a block that is being written.
	shortestPause = 300 * time.Millisecond
)

// watchPauses notes when this process stands still: a laptop sleeps, the machine is overloaded,
// someone presses Ctrl-Z. Calling stop ends the watch, and gives the pauses.
func (s *session) watchPauses() (stop func() []history.Period) {
	var pauses []history.Period
	var watching sync.WaitGroup
	done := make(chan struct{})
	watching.Go(func() {
		ticker := time.NewTicker(pauseTick)
		defer ticker.Stop()
		for last, stopped := time.Now(), false; !stopped; {
			select {
			case <-ticker.C:
			case <-done:
				stopped = true
			}
			now := time.Now()
			// The monotonic clock stops while a laptop sleeps, and the wall clock does not.
			if max(now.Sub(last), now.Round(0).Sub(last.Round(0))) >= shortestPause {
				from := history.MillisOf(last.Sub(s.began))
				pauses = append(pauses, history.Period{From: from, To: s.now()})
			}
			last = now
		}
	})
	return func() []history.Period {
		close(done)
		watching.Wait()
		return pauses
	}
}
