package link

import (
	"slices"
	"time"

	"fptload/fakes/model"
)

const (
	// keptTurns is how many ended turns are remembered, for their late calls and their runId.
	keptTurns = 4096
	// maxCalls bounds the calls that are kept of one turn.
	maxCalls = 1000
)

// entry is what is known of one marker.
type entry struct {
	marker, runID, threadID string

	began, ended time.Time
	open         int // how many turns with this marker have not ended
	kept         int // how many times it is in ledger.recent
	calls        []model.Call
}

func (e *entry) runningAt(moment time.Time) bool { return e.open > 0 || !moment.After(e.ended) }

func (e *entry) lastCallID() (id uint64) {
	for _, call := range e.calls {
		id = max(id, call.ID)
	}
	return id
}

// Counts say how the calls so far were linked.
type Counts struct {
	// Linked calls started during their turn, and Late ones after its end.
	Linked, Late uint64
	// Unlinked calls hold no marker of ours, or those of several running turns. Only ended ones count.
	Unlinked uint64
}

// ledger decides which turn a call belongs to. It does no I/O and reads no clock.
type ledger struct {
	byMarker, byRun, byThread map[string]*entry
	recent                    []*entry // ended turns, the oldest first

	counts Counts
	lost   uint64
}

func newLedger() ledger {
	return ledger{byMarker: map[string]*entry{}, byRun: map[string]*entry{}, byThread: map[string]*entry{}}
}

// begin returns the entry of a turn that starts. With no marker it takes that of its thread, or returns nil.
func (l *ledger) begin(runID, threadID, marker string, now time.Time) *entry {
	e := l.byRun[runID]
	switch {
	case e != nil:
	case marker != "":
		e = &entry{marker: marker, runID: runID, threadID: threadID}
		l.byMarker[e.marker] = e
		l.byRun[runID] = e
		l.byThread[threadID] = e
	case l.byThread[threadID] != nil:
		e = l.byThread[threadID]
	default:
		return nil
	}
	e.open++
	e.began = now
	return e
}

// end notes that a turn has ended, and forgets the oldest one if there are too many.
func (l *ledger) end(e *entry, now time.Time) {
	e.open--
	e.ended = now
	e.kept++
	l.recent = append(l.recent, e)
	if len(l.recent) <= keptTurns {
		return
	}
	oldest := l.recent[0]
	l.recent[0] = nil
	l.recent = l.recent[1:]
	oldest.kept--
	if oldest.kept > 0 || oldest.open > 0 {
		return
	}
	delete(l.byMarker, oldest.marker)
	delete(l.byRun, oldest.runID)
	if l.byThread[oldest.threadID] == oldest {
		delete(l.byThread, oldest.threadID)
	}
}

// add records a call, or the newer state of one that was open.
func (l *ledger) add(call model.Call) {
	e := l.owner(call)
	if e == nil {
		if call.End != model.Open {
			l.counts.Unlinked++
		}
		return
	}
	if i := slices.IndexFunc(e.calls, func(known model.Call) bool { return known.ID == call.ID }); i >= 0 {
		e.calls[i] = call
		return
	}
	if e.runningAt(call.StartedAt) {
		l.counts.Linked++
	} else {
		l.counts.Late++
	}
	if len(e.calls) < maxCalls {
		e.calls = append(e.calls, call)
	}
}

// owner is the turn that made a call, or nil if that cannot be told.
//
// A request may hold its thread's history, and so the markers of earlier turns, even in one message.
// The owner is the one turn among them that was running. If none was, the call is a late one of the last.
func (l *ledger) owner(call model.Call) *entry {
	markers := call.Turns
	if len(markers) == 0 {
		markers = slices.Concat(call.AllTurns, call.From)
	}
	var running, last *entry
	for _, marker := range markers {
		e := l.byMarker[marker]
		switch {
		case e == nil || e == running:
		case !e.runningAt(call.StartedAt):
			if last == nil || e.began.After(last.began) {
				last = e
			}
		case running != nil:
			return nil
		default:
			running = e
		}
	}
	if running != nil {
		return running
	}
	return last
}
