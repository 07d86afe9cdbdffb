package history

import (
	"fmt"
	"slices"
	"sort"
	"strconv"

	"fptload/internal/base/plain"
)

func blocksOrdered(_ *run, r *observed) (v verdict) {
	for _, op := range slices.Concat(r.streams, r.reads) {
		seqs := op.seqs()
		if i := firstOutOfOrder(seqs); i > 0 {
			return broken("block "+itoa(seqs[i])+" came after block "+itoa(seqs[i-1]), op)
		}
		for _, e := range op.Events {
			if e.Numbered() && e.ID != itoa(e.Seq) {
				return broken("block "+itoa(e.Seq)+" came with the event id "+quote(e.ID), op)
			}
		}
		v.exercised = v.exercised || op.Stored == nil && len(seqs) > 0
	}
	return v
}

// firstOutOfOrder returns the place of the first number that is lower than the one before it, or 0.
// A number that was there before is a repeat, which has its own checker.
func firstOutOfOrder(seqs []int) int {
	if slices.IsSorted(seqs) {
		return 0
	}
	seen := map[int]bool{}
	for i, seq := range seqs {
		if i > 0 && seq < seqs[i-1] && !seen[seq] {
			return i
		}
		seen[seq] = true
	}
	return 0
}

func blocksOnce(_ *run, r *observed) verdict {
	for _, op := range slices.Concat(r.streams, r.reads) {
		seqs := op.seqs()
		slices.Sort(seqs)
		for i, seq := range seqs {
			if seq <= op.Cursor && op.Cursor > 0 {
				what := fmt.Sprintf("block %d was sent again to a browser that resumed after %d", seq, op.Cursor)
				return broken(what, op)
			}
			if i > 0 && seq == seqs[i-1] {
				return broken("block "+itoa(seq)+" came twice", op)
			}
		}
	}
	return held(slices.ContainsFunc(r.streams, resumed))
}

// blocksNoneLost compares each stream and read with all that was seen of the turn, because
// block numbers may have gaps.
func blocksNoneLost(run *run, r *observed) (v verdict) {
	end := r.ended()
	for _, op := range slices.Concat(r.streams, r.reads) {
		if op.Kind == OpFollow && op.HTTP == 400 {
			return broken("the cursor "+itoa(op.Cursor)+", which the console itself gave out, was refused", op)
		}
		next, skipped := r.skippedBy(op)
		if skipped {
			return broken("block "+itoa(r.seqs[next])+" was skipped", op)
		}
		endedShort := op.final() != nil && end != nil && next < len(r.seqs)
		if endedShort && r.seqs[next] <= end.Stored.LastSeq() && !r.onlyFinalStatus(run, op) {
			return broken("the stream ended without block "+itoa(r.seqs[next])+", which is stored", op, end)
		}
		v.exercised = v.exercised || end != nil && op.Cursor > 0 && len(op.seqs()) > 0
	}
	return v
}

// skippedBy returns the place in r.seqs of the first block that an operation did not bring,
// and whether it brought a later one.
func (r *observed) skippedBy(op *Op) (next int, skipped bool) {
	seqs := op.seqs()
	slices.Sort(seqs)
	next = r.after(op.Cursor)
	for _, seq := range seqs {
		if next < len(r.seqs) && seq > r.seqs[next] {
			return next, true
		}
		if next < len(r.seqs) && seq == r.seqs[next] {
			next++
		}
	}
	return next, false
}

// onlyFinalStatus reports whether a stream is what T9 allows for a turn that has finished: one
// final-status event, at once. The browser then takes the blocks from the stored turn.
func (r *observed) onlyFinalStatus(run *run, op *Op) bool {
	if op.Kind != OpFollow || len(op.Events) > 1 || op.Open != nil {
		return false
	}
	at := op.Events[0].At
	if at-op.Start > run.maxLag() && !run.disturbed && !run.pausedDuring(op.Start, at) {
		return false
	}
	// The turn had not finished if a later read found it still going.
	later := r.reads[sort.Search(len(r.reads), func(i int) bool { return r.reads[i].Start > at }):]
	return len(later) == 0 || later[0].Stored.Ended()
}

// resumed reports whether a stream went on from a cursor, and brought something.
func resumed(op *Op) bool { return op.Cursor > 0 && len(op.Events) > 0 }

func blocksMatchStorage(_ *run, r *observed) (v verdict) {
	last := r.last()
	if last == nil {
		return v
	}
	stored := make([]*Block, len(r.seqs)) // by their place in r.seqs
	place := 0
	for i, b := range last.Stored.Blocks {
		place = r.placeOf(b.Seq, place+1)
		stored[place] = &last.Stored.Blocks[i]
	}
	for _, op := range slices.Concat(r.streams, r.reads) {
		for seen := range op.blocks {
			place = r.placeOf(seen.Seq, place+1)
			kept := stored[place]
			ok := kept != nil
			if ok && (kept.Kind != seen.Kind || kept.Text != seen.Text) {
				what := fmt.Sprintf("block %d was shown as %s and is stored as %s",
					seen.Seq, seen.describe(), kept.describe())
				return broken(what, op, last)
			}
			v.exercised = v.exercised || ok && op.Stored == nil
		}
	}
	return v
}

// blocks yields what an operation showed. A pause event need not repeat its block's fields.
func (op *Op) blocks(yield func(Block) bool) {
	if op.Stored != nil {
		slices.Values(op.Stored.Blocks)(yield)
		return
	}
	for _, e := range op.Events {
		if e.Type == "block" && !yield(e.Block) {
			return
		}
	}
}

func storedBeforeSent(_ *run, r *observed) (v verdict) {
	for _, read := range r.of(OpRead, Failed) {
		if read.HTTP == 404 {
			return broken("the console gave out this turn's id, and then did not know it", r.ops[0], read)
		}
	}
	for _, read := range r.reads {
		seen := r.seenBefore(read.Start)
		if seen.seq == 0 {
			continue
		}
		if read.Stored.LastSeq() < seen.seq {
			return broken("a browser saw block "+itoa(seen.seq)+", and a later read did not have it", seen.op, read)
		}
		v.exercised = v.exercised || !read.Stored.Ended()
	}
	return v
}

func streamsEnd(run *run, r *observed) (v verdict) {
	end := r.ended()
	for _, op := range r.streams {
		if end == nil || op.Start < end.End {
			continue
		}
		if op.final() != nil {
			v.exercised = true
		} else if op.HTTP/100 == 2 && !op.Left && !run.Faults && !run.pausedDuring(op.Start, op.End) {
			return broken("the stream of a turn that had ended brought no final event", end, op)
		}
	}
	return v
}

func oneFinalEvent(_ *run, r *observed) (v verdict) {
	for _, op := range r.streams {
		final := op.final()
		if final == nil {
			continue
		}
		// T4: a console may add an error of its own after the agent's, so that readers stop at once.
		extra := op.AfterEnd
		if extra != nil && !(final.isError() && extra.isError()) {
			return broken("the final event "+final.describe()+" was followed by "+extra.describe(), op)
		}
		v.exercised = true
	}
	return v
}

func (e Event) isError() bool { return e.Type == "error" || hasCode[e.Status] }

func (b Block) describe() string { return plain.Excerpt(b.Kind, 20) + " " + quote(b.Text) }

func quote(s string) string { return `"` + plain.Excerpt(s, 60) + `"` }

func itoa(n int) string { return strconv.Itoa(n) }
