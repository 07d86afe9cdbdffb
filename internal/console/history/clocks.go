package history

import (
	"fmt"
	"slices"
)

const driverLost = "DRIVER_LOST"

func pauseWaits(run *run, r *observed) verdict {
	var paused *Op
	outlasted := false
	for _, read := range r.reads {
		if read.Stored.Status == TimedOut && r.unanswered(read) {
			return broken("the turn timed out while it waited for an answer", paused, read)
		}
		if read.Stored.Status != Awaiting {
			continue
		}
		if paused == nil || paused.Stored.pauses() != read.Stored.pauses() {
			paused = read
		}
		outlasted = outlasted || run.Deadlines.Known() && read.Start-paused.End >= run.Deadlines.All()
	}
	return held(outlasted)
}

func deadlinesKept(run *run, r *observed) verdict {
	if !run.Deadlines.Known() {
		return held(false)
	}
	// A run is at least as old as the first read that listed it.
	var since *Op
	for _, read := range r.reads {
		if since == nil || !sameRun(since.Stored, read.Stored) {
			since = read
		}
		if read.Stored.Status == Running && run.Deadlines.Overdue(since.End, run.lastOutage(read), read.Start) {
			what := fmt.Sprintf("the run was still going after %v; the ceiling is %v",
				read.Start-since.End, run.Deadlines.Ceiling)
			return broken(what, since, read)
		}
	}
	// T13: a console may store a run that it cut as failed.
	return held(r.endedAs(TimedOut) != nil || r.start().Endless && r.endedAs(TurnFailed) != nil)
}

// sameRun reports whether two reads show one run. Without runIds, only the pauses tell runs apart.
func sameRun(earlier, later *Stored) bool {
	return earlier.Status == Running && len(earlier.RunIDs) == len(later.RunIDs) && earlier.pauses() == later.pauses()
}

func liveTurnLives(run *run, r *observed) verdict {
	end := r.endedAs(TimedOut)
	if end == nil || end.Stored.Code != driverLost || r.unanswered(end) {
		return held(r.endedAs(Succeeded) != nil && slices.ContainsFunc(r.streams, resumed))
	}
	seen := r.endSeen()
	alive := r.lastAlive(end)
	d := run.Deadlines
	if r.ops[0].Kind != OpStart || d.Ceiling > 0 && seen.End-r.ops[0].Start >= d.Ceiling {
		return held(false) // T12: past the ceiling the reaper may end even a live driver's turn.
	}
	// Only half a window is required, because a write gets its time before it commits.
	if silence := seen.End - alive.Start; silence < d.Window/2 {
		what := fmt.Sprintf("the driver was taken for dead after at most %v of silence; the window is %v",
			silence, d.Window)
		return broken(what, alive, seen, end)
	}
	if !run.disturbed {
		const what = "the driver was taken for dead in a run with no faults (if there were some, say so with --faults)"
		return broken(what, seen, end)
	}
	return held(false)
}

// lastAlive returns the latest operation that proves the driver was alive after it began.
// That is a read that lacked a block which was stored later, or else the turn's start.
func (r *observed) lastAlive(end *Op) *Op {
	alive := r.ops[0]
	last := end.Stored.LastSeq()
	for _, read := range r.reads {
		if read.Stored.LastSeq() < last {
			alive = read
		}
	}
	return alive
}
