package history

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

// This file judges how soon browsers were shown things.

const (
	// DefaultMaxLag is the longest that a browser may wait for what the console has been sent.
	DefaultMaxLag Millis = 3000
	// A block that the agent wrote for longWrite or more must not reach the browser all at once.
	longWrite Millis = 250
	// Deltas that came over less than shortestSpread were sent all at once.
	shortestSpread Millis = 30
	// manyDeltas make a block long enough to show whether its text was held back.
	manyDeltas = 8
)

func (r *run) maxLag() Millis { return cmp.Or(r.MaxLag, DefaultMaxLag) }

// sent is a stored block, with the times at which the agent sent it, on our clock. 0 is not known.
type sent struct {
	Block
	first, end Millis
}

// sentBlocks matches the stored blocks with the agent's times. It is empty without the fake agent.
func (r *observed) sentBlocks(run *run) (all []sent) {
	last := r.last()
	if last == nil || len(r.runs) == 0 {
		return nil
	}
	ourTime := func(at Millis) Millis {
		if at == 0 {
			return 0
		}
		return at - run.agentAhead
	}
	for i, blocks := range last.Stored.byRun() {
		if i >= len(last.Stored.RunIDs) || r.runs[last.Stored.RunIDs[i]] == nil {
			break
		}
		account := r.runs[last.Stored.RunIDs[i]].Run
		for j, b := range blocks[:min(len(blocks), len(account.Times), len(account.Blocks))] {
			if b.Kind == account.Blocks[j].Kind {
				all = append(all, sent{b, ourTime(account.Times[j].First), ourTime(account.Times[j].End)})
			}
		}
	}
	return all
}

// A wait is a time in which a stream was open, and lacked something that the console had been sent.
type wait struct {
	op       *Op
	from, to Millis
	what     string // followed by seq, unless that is 0
	seq      int
	// live says that the wait is from the agent sending a block to the browser having it.
	live bool
}

// availability says from when the console had each part of a turn, at the latest.
type availability struct {
	blocks []blockAvailability // in the order of record.seqs
	end    Millis              // 0 if the turn was not seen to end
}

type blockAvailability struct {
	firstText, whole Millis // firstText is 0 if it is not known
	byAgent          bool   // whole is the agent's own time, and not that of some browser seeing it
}

func (r *observed) availability(run *run) availability {
	a := availability{blocks: make([]blockAvailability, len(r.seqs))}
	next := 0
	for _, seen := range r.sightings {
		for ; next < len(r.seqs) && r.seqs[next] <= seen.seq; next++ {
			a.blocks[next].whole = seen.at
		}
	}
	if seen := r.endSeen(); seen != nil {
		a.end = seen.End
	}
	sent := r.sentBlocks(run)
	for _, s := range sent {
		block := &a.blocks[r.placeOf(s.Seq, 0)]
		if s.end > 0 {
			block.whole = s.end
			block.byAgent = true
		}
		if s.Kind == "text" && run.sawDeltas {
			block.firstText = s.first
		}
	}
	// The fake agent finishes a run right after its last block.
	if end := r.endedAs(Succeeded); end != nil && len(sent) > 0 {
		last := sent[len(sent)-1]
		if last.Seq == end.Stored.LastSeq() && last.end > 0 {
			a.end = last.end
		}
	}
	return a
}

// waits yields every wait of the turn's streams, also those that the browser gave up on.
func (r *observed) waits(run *run) iter.Seq[wait] {
	return func(yield func(wait) bool) {
		a := r.availability(run)
		var waits []wait
		for _, op := range r.streams {
			if op.Slow || op.Opened == 0 {
				continue
			}
			waits = r.appendWaits(waits[:0], a, op)
			for _, w := range waits {
				if !yield(w) {
					return
				}
			}
		}
	}
}

func (r *observed) appendWaits(waits []wait, a availability, op *Op) []wait {
	add := func(what string, seq int, since, until Millis, byAgent bool) {
		live := byAgent && since >= op.Start
		waits = append(waits, wait{op, max(since, op.Start), until, what, seq, live})
	}
	// Deltas need not be replayed, so only a browser that was already there waits for them.
	addFirstText := func(place int, until Millis) {
		if since := a.blocks[place].firstText; since > op.Start {
			add("the first text of block", r.seqs[place], since, until, false)
		}
	}
	next := r.after(op.Cursor)
	for _, e := range op.Events {
		if e.Final() {
			add("the final event", 0, cmp.Or(a.end, e.At), e.At, false)
			return waits
		}
		if e.Numbered() {
			place := r.placeOf(e.Seq, next)
			next = max(next, place+1)
			addFirstText(place, e.firstShown())
			add("block", e.Seq, a.blocks[place].whole, e.At, a.blocks[place].byAgent)
		}
	}
	if next == len(r.seqs) {
		add("the final event", 0, cmp.Or(a.end, op.End), op.End, false)
		return waits
	}
	add("block", r.seqs[next], a.blocks[next].whole, op.End, false)
	if op.Open != nil {
		addFirstText(next, op.Open.First)
	} else {
		addFirstText(next, op.End)
	}
	return waits
}

func lagBounded(run *run, r *observed) verdict {
	var longest wait
	for w := range r.waits(run) {
		if w.to-w.from > longest.to-longest.from && !run.pausedDuring(w.from, w.to) {
			longest = w
		}
	}
	if took := longest.to - longest.from; took > run.maxLag() {
		what := longest.what
		if longest.seq > 0 {
			what += " " + itoa(longest.seq)
		}
		return broken(fmt.Sprintf("a browser waited %v for %s; the limit is %v", took, what, run.maxLag()), longest.op)
	}
	// A stream that the browser left at once proves nothing.
	return held(longest.op != nil && slices.ContainsFunc(r.streams, func(op *Op) bool { return len(op.Events) > 0 }))
}

// textArrivesLive judges the first run of a turn that a browser watched from its start.
func textArrivesLive(run *run, r *observed) verdict {
	start := r.start()
	last := r.last()
	if !start.Watched || last == nil || last.Stored.Status != Succeeded && last.Stored.pauses() == 0 {
		return held(false)
	}
	block := longestText(last.Stored.byRun()[0])
	op, e := r.firstShowing(block.Seq)
	if block.Seq == 0 {
		return held(false)
	}
	wrote := Millis(-1) // not known
	spread := e.At - e.firstShown()
	piecemeal := spread >= shortestSpread
	for _, s := range r.sentBlocks(run) {
		if s.Seq == block.Seq && s.end > 0 {
			wrote = s.end - s.first
			// A busy browser reads even a burst slowly. So text that began to come only after the agent
			// had written it all must also have kept about the agent's pace.
			piecemeal = piecemeal && (e.firstShown() < s.end || spread >= wrote/2)
		}
	}
	closed := slices.IndexFunc(r.streams, func(op *Op) bool { return op.Quiet && op.Start < cmp.Or(e.At, last.End) })
	holes := e.Deltas != nil && e.Deltas.Fit == FitHoles
	switch {
	case piecemeal && !holes && !op.Quiet:
		return held(true)
	case run.pausedDuring(start.Start, cmp.Or(e.At, last.End)):
		return held(false)
	case holes:
		return broken(fmt.Sprintf("deltas were missing from the middle of block %d", block.Seq), op)
	case piecemeal && op.Quiet && block.Seq == last.Stored.LastSeq():
		return broken("the stream brought the last block, and no final event", op)
	case piecemeal:
		return held(true)
	case closed >= 0:
		what := fmt.Sprintf("the stream stopped without block %d, whose text came only after a reconnection", block.Seq)
		return broken(what, r.streams[closed], op)
	case !run.sawDeltas && op != nil && op.Transient >= manyDeltas:
		return doubtful("no event was a delta; does the adapter map them?")
	case wrote >= longWrite:
		what := fmt.Sprintf("the agent wrote block %d over %v, and it came all at once", block.Seq, wrote)
		v := broken(what, start, op)
		v.weak = true
		return v
	case wrote < 0 && (e.Deltas == nil || e.Deltas.Count >= manyDeltas):
		return doubtful(fmt.Sprintf("block %d came all at once; only the fake agent, named with --agent, "+
			"can show whether the console held it back", block.Seq))
	}
	return held(false)
}

func longestText(blocks []Block) (longest Block) {
	for _, b := range blocks {
		if b.Kind == "text" && len(b.Text) > len(longest.Text) {
			longest = b
		}
	}
	return longest
}

// firstShowing returns the earliest stream that brought a block, and its event. The stream is nil if none did.
func (r *observed) firstShowing(seq int) (*Op, Event) {
	for _, op := range r.streams {
		for _, e := range op.Events {
			if e.Numbered() && e.Seq == seq {
				return op, e
			}
		}
	}
	return nil, Event{}
}
