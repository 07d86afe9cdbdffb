package engine

import (
	"sync"
	"time"

	"fptload/internal/wire/contract"
)

// openCount counts the streams that are open, and the most that were open at once.
//
// We learn late of the end of a stream that is read slowly. So the count at each start is kept for
// a while, and is put right for each stream that turns out to have ended before it.
type openCount struct {
	mu     sync.Mutex
	now    int64
	peak   int64 // of the starts that are no longer recent
	recent []start
	// streamTime is the sum of how long each stream has been open, from the last takeStreamTime to counted.
	streamTime time.Duration
	counted    time.Time
}

type start struct {
	at   time.Time
	open int64
}

func (c *openCount) enter() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.advance()
	for len(c.recent) > 0 && now.Sub(c.recent[0].at) > contract.ExactGap {
		c.peak = max(c.peak, c.recent[0].open)
		c.recent = c.recent[1:]
	}
	c.now++
	c.recent = append(c.recent, start{now, c.now})
}

func (c *openCount) leave(ended time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.advance()
	c.streamTime -= now.Sub(ended)
	c.now--
	for i := len(c.recent) - 1; i >= 0 && c.recent[i].at.After(ended); i-- {
		c.recent[i].open--
	}
}

func (c *openCount) counts() (now, peak int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	peak = c.peak
	for _, s := range c.recent {
		peak = max(peak, s.open)
	}
	return c.now, peak
}

// advance brings streamTime up to now.
func (c *openCount) advance() (now time.Time) {
	now = time.Now()
	c.streamTime += time.Duration(c.now) * now.Sub(c.counted)
	c.counted = now
	return now
}

// takeStreamTime gives the sum of how long each stream has been open since it was last called.
func (c *openCount) takeStreamTime() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advance()
	taken := max(c.streamTime, 0)
	c.streamTime -= taken
	return taken
}
