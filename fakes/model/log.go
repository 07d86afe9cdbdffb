package model

import (
	"cmp"
	"net/http"
	"slices"
	"time"
)

const (
	logSize  = 100_000 // ended calls that are kept
	pageSize = 5_000   // ended calls in one answer
	maxTools = 1000    // different names that are counted
)

// callLog holds the open calls, and the latest that have ended. Model.mu guards it.
type callLog struct {
	open   map[uint64]*exchange
	ended  []Call // a ring: the call that ended n-th is at n % logSize
	totals Stats
	tools  map[string]ToolUse
}

func (l *callLog) start(e *exchange) {
	l.open[e.call.ID] = e
	l.totals.Calls++
	l.totals.PeakOpen = max(l.totals.PeakOpen, len(l.open))

	for _, name := range e.offered {
		use, known := l.tools[name]
		if !known && len(l.tools) == maxTools {
			continue
		}
		use.Offered++
		if name == e.call.Tool {
			use.Called++
		}
		l.tools[name] = use
	}
}

func (l *callLog) end(c Call) {
	delete(l.open, c.ID)
	if len(l.ended) < logSize {
		l.ended = append(l.ended, c)
	} else {
		l.ended[l.totals.Ended%logSize] = c
	}
	l.totals.Ended++
	l.totals.TokensIn += uint64(c.TokensIn)
	l.totals.TokensOut += uint64(c.TokensOut)
	if c.End == HungUp {
		l.totals.HungUp++
	}
	if c.FaultID != 0 {
		l.totals.Faulted++
	}
	if c.Status == http.StatusTooManyRequests {
		l.totals.RateLimited++
	}
}

func (l *callLog) stats() Stats {
	stats := l.totals
	stats.Now = time.Now()
	stats.Open = len(l.open)
	return stats
}

// read returns a page of the calls that ended after a cursor, which is at most totals.Ended.
// wantOpen chooses the open calls to add; nil adds none.
func (l *callLog) read(after uint64, wantOpen func(*Call) bool) Log {
	oldest := l.totals.Ended - uint64(len(l.ended))
	from := max(after, oldest)
	next := min(from+pageSize, l.totals.Ended)
	page := Log{
		Ended: make([]Call, 0, next-from),
		Open:  []Call{},
		Next:  next,
		More:  next < l.totals.Ended,
		Lost:  from - after,
		Stats: l.stats(),
	}
	for n := from; n < next; n++ {
		page.Ended = append(page.Ended, l.ended[n%logSize])
	}
	if wantOpen != nil && !page.More {
		for _, e := range l.open {
			if wantOpen(&e.call) {
				page.Open = append(page.Open, e.call)
			}
		}
		slices.SortFunc(page.Open, func(a, b Call) int { return cmp.Compare(a.ID, b.ID) })
	}
	return page
}
