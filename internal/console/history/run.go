package history

import (
	"slices"
	"sort"
)

// run is what the checkers know about the whole run, beyond the turn that they judge.
type run struct {
	Setup
	// disturbed means that faults were declared, or that some request met one.
	disturbed bool
	missing   map[Kind]bool    // optional routes that never answered, and said that they do not exist
	outages   map[int][]Millis // by console, in order
	sawDeltas bool
	// mostBlocks is the size of the longest answer that succeeded.
	mostBlocks int
	// agentAhead is the agent's clock minus ours.
	agentAhead Millis
}

func newRun(h History) *run {
	r := &run{Setup: h.Setup, disturbed: h.Setup.Faults, missing: map[Kind]bool{}, outages: map[int][]Millis{}}
	answered := map[Kind]bool{}
	var runIDs, titles field
	var quickest *Op // of the agent's answers, the one that says most exactly what its clock read
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.Lost() && !op.Quiet {
			r.disturbed = true
		}
		if op.Run != nil && op.Run.Now > 0 && (quickest == nil || op.End-op.Start < quickest.End-quickest.Start) {
			quickest = op
		}
		if op.Stored != nil {
			runIDs.note(op.Stored.RunIDs != nil)
		}
		if op.Stored != nil && op.Stored.Status == Succeeded {
			r.mostBlocks = max(r.mostBlocks, len(op.Stored.Blocks))
		}
		if op.Kind == OpTitle && op.Outcome == OK {
			titles.note(!op.Untitled)
		}
		r.sawDeltas = r.sawDeltas || op.hasDeltas()
		if op.Outcome == OK {
			answered[op.Kind] = true
			delete(r.missing, op.Kind)
		}
		if !answered[op.Kind] && slices.Contains(NoSuchRoute, op.HTTP) {
			r.missing[op.Kind] = true
		}
		if op.Outage(r.Deadlines) {
			r.outages[op.Console] = append(r.outages[op.Console], op.End)
		}
	}
	for _, times := range r.outages {
		slices.Sort(times)
	}
	r.Lacks = slices.Concat(r.Lacks, runIDs.ifLeftOut(NoRunIDs), titles.ifLeftOut(NoTitle))
	if quickest != nil {
		r.agentAhead = quickest.Run.Now - (quickest.Start+quickest.End)/2
	}
	return r
}

// field follows an optional field of an adapter's answers. It is left out if no answer had it.
type field struct{ asked, given bool }

func (f *field) note(given bool) {
	f.asked = true
	f.given = f.given || given
}

func (f *field) ifLeftOut(name string) []string {
	if f.asked && !f.given {
		return []string{name}
	}
	return nil
}

// pausedDuring reports whether fptload itself stood still at some time between from and to.
func (r *run) pausedDuring(from, to Millis) bool {
	i := sort.Search(len(r.Pauses), func(i int) bool { return r.Pauses[i].To >= from })
	return i < len(r.Pauses) && r.Pauses[i].From <= to
}

// lastOutage is when the console that answered op was last seen down before that, or 0.
func (r *run) lastOutage(op *Op) Millis {
	times := r.outages[op.Console]
	if i, _ := slices.BinarySearch(times, op.End); i > 0 {
		return times[i-1]
	}
	return 0
}
