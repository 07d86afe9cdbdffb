package record

import (
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
)

// Turns is a set of turns that can be filtered and counted.
type Turns []*Turn

// Where keeps the turns that match.
func (all Turns) Where(match func(*Turn) bool) (kept Turns) {
	for _, t := range all {
		if match(t) {
			kept = append(kept, t)
		}
	}
	return kept
}

// Count is how many turns match.
func (all Turns) Count(match func(*Turn) bool) (n int) {
	for _, t := range all {
		if match(t) {
			n++
		}
	}
	return n
}

// Find is the first turn that matches, or nil.
func (all Turns) Find(match func(*Turn) bool) *Turn {
	if at := slices.IndexFunc(all, match); at >= 0 {
		return all[at]
	}
	return nil
}

// Counted keeps the turns that count for or against the agent.
func (all Turns) Counted() Turns { return all.Where(func(t *Turn) bool { return t.Counts() }) }

// Bad keeps the turns that count, and were not good.
func (all Turns) Bad() Turns { return all.Counted().Where((*Turn).Bad) }

// StartedIn keeps the turns that started at or after from, and before to.
func (all Turns) StartedIn(from, to time.Time) Turns {
	return all.Where(func(t *Turn) bool { return !t.Time.Before(from) && t.Time.Before(to) })
}

// Times lists one time of each good turn that has it, the shortest first.
func (all Turns) Times(of func(*Turn) time.Duration) (times []time.Duration) {
	for _, t := range all {
		if t.Good() && of(t) > 0 {
			times = append(times, of(t))
		}
	}
	slices.Sort(times)
	return times
}

// InWords is "1 turn", or "3 turns".
func (all Turns) InWords() string { return english.Plural(len(all), "turn", "") }

// Log collects turns from many goroutines, in the order in which they end. The zero value is ready.
type Log struct {
	mu    sync.Mutex
	turns Turns
}

// Add keeps a turn.
func (l *Log) Add(t *Turn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.turns = append(l.turns, t)
}

// Turns are those so far.
func (l *Log) Turns() Turns {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.turns)
}
