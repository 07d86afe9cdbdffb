package diagnose

import (
	"context"
	"fmt"
	"slices"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/wire/contract"
)

// This file starts from a run that saw the timeouts.

const (
	// mostReplays is how many of its late turns are replayed.
	mostReplays = 4
	// Guesses rest on its first mostLate late turns, on mostNeighbors turns on each side of those,
	// and on about mostOthers more.
	mostLate      = 40
	mostNeighbors = 50
	mostOthers    = 1000
)

// Earlier is a run that saw the timeouts.
type Earlier struct {
	lines record.Turns
}

// ReadEarlier reads a run folder, or its turns.jsonl.
func ReadEarlier(path string) (*Earlier, error) {
	lines, err := folder.ReadTurns(path)
	slices.SortStableFunc(lines, func(a, b *record.Turn) int { return a.Time.Compare(b.Time) })
	return &Earlier{lines}, err
}

// source is the file and the line that the run took an input from. A nil run knows none.
func (e *Earlier) source(input string) string {
	if e == nil {
		return ""
	}
	if at := slices.IndexFunc(e.lines, func(line *record.Turn) bool { return line.Input == input }); at >= 0 {
		return e.lines[at].Source
	}
	return ""
}

// late counts the run's late turns.
func (e *Earlier) late(limit time.Duration) (c tally) {
	for _, line := range e.lines {
		c = c.plus(tally{oneIf(turnOfLine(line, limit).late), 1})
	}
	return c
}

// turns gives the run's turns, related to each other. Those with a cut prompt are apart,
// since they must not be sent. A nil run has none.
func (e *Earlier) turns(limit time.Duration, mask func(string) string) (whole, cut []*turn) {
	if e == nil {
		return nil, nil
	}
	var all []*turn
	inputsOf := map[string][]string{}
	for _, line := range e.lines {
		t := turnOfLine(line, limit)
		t.input = mask(t.input)
		t.maskedInput = t.input
		all = append(all, t)
		if isCut(t) {
			continue
		}
		t.before = inputsOf[t.threadID]
		// A long run leaves turns out of its file. The turn's own input stands in for those,
		// and for the cut ones.
		for len(t.before) < min(line.Number-1, longestThread) {
			t.before = append(t.before, t.input)
		}
		inputsOf[t.threadID] = t.before
		if len(t.before) < longestThread {
			inputsOf[t.threadID] = append(t.before, t.input)
		}
	}
	farLater := farLaterThan(waitAt(all, 0.5), limit)
	for _, t := range all {
		t.markSlow(farLater)
	}
	relate(all)
	return filter(all, func(t *turn) bool { return !isCut(t) }), filter(all, isCut)
}

func turnOfLine(line *record.Turn, limit time.Duration) *turn {
	times := line.Timings
	t := &turn{
		message: message{input: line.Input, attachment: line.Attachments > 0},
		phase:   recorded, threadID: line.ThreadID, source: line.Source, ended: line,
		wait: times.TTFB.Duration(), took: times.Total.Duration(), answered: times.TTFB > 0,
	}
	t.late = line.Code == contract.TTFBTimeout || line.Code == contract.ConnectTimeout || t.wait > limit
	if !t.answered {
		t.wait = t.took
	}
	return t
}

// sample keeps what guesses need of a long run.
func sample(turns []*turn) (kept []*turn) {
	near := make([]bool, len(turns))
	late := 0
	for i, t := range turns {
		if !t.late || late == mostLate {
			continue
		}
		late++
		for n := max(i-mostNeighbors, 0); n < min(i+mostNeighbors, len(turns)); n++ {
			near[n] = true
		}
	}
	every := len(turns)/mostOthers + 1
	for i, t := range turns {
		if near[i] || i%every == 0 {
			kept = append(kept, t)
		}
	}
	return kept
}

// conversationsOf gives the inputs of each thread.
func conversationsOf(turns []*turn) (all [][]string) {
	place := map[string]int{}
	for _, t := range turns {
		n, known := place[t.threadID]
		if !known {
			n = len(all)
			place[t.threadID] = n
			all = append(all, nil)
		}
		if t.input != "" && len(all[n]) < longestThread { // the answer to an interrupt has no input
			all[n] = append(all[n], t.input)
		}
	}
	return slices.DeleteFunc(all, func(inputs []string) bool { return len(inputs) == 0 })
}

// replay sends what was in flight around the late turns of the earlier run, with new ids.
// It stops once it has brought some back, or has spent a third of the turns.
func (s *search) replay(ctx context.Context) {
	spare := s.left * 2 / 3
	var covered time.Time
	replays := 0
	for _, late := range filter(s.earlier, isLate) {
		if replays == mostReplays || len(filter(inPhase(s.turns, replaying), isLate)) >= 2 {
			return
		}
		room := s.left - spare - len(late.before)
		if late.start().Before(covered) || room < 1 {
			continue
		}
		replays++
		covered = late.start().Add(late.wait)
		s.announce(fmt.Sprintf("replay: late turn %d of the earlier run", replays))
		s.replayAround(ctx, late, room)
	}
}

// replayAround plays at most room turns, after the earlier turns of the late one's thread.
func (s *search) replayAround(ctx context.Context, late *turn, room int) {
	around := neighborsOf(late, s.earlier, room-1)
	first := late.start()
	if len(around) > 0 && around[0].start().Before(first) {
		first = around[0].start()
	}
	var quiet time.Duration
	if late.quiet <= max(s.idle, longestUnaskedPause) {
		quiet = late.quiet
	}
	sequenceOf := func(t *turn) sequence {
		m := message{input: t.input, attachment: t.attachment && s.attachments, sameThread: t == late}
		m.newConnection = !t.provenConnection
		if len(s.addresses) > 1 && slices.Contains(s.addresses, t.peer()) {
			m.address = t.peer()
		}
		return sequence{at: quiet + t.start().Sub(first), messages: []message{m}}
	}
	again := batch{sequenceOf(late)}
	if earlier := s.play(ctx, replaying, sequence{messages: thread(late.before)}); len(earlier) > 0 {
		again[0].after = earlier[len(earlier)-1]
	}
	for _, t := range around {
		again = append(again, sequenceOf(t))
	}
	s.play(ctx, replaying, again...)
}

// neighborsOf gives up to n turns that were in flight during the first half of a turn's wait.
// It keeps those that began nearest to it, in the order of their start.
func neighborsOf(t *turn, turns []*turn, n int) []*turn {
	until := t.start().Add(t.wait / 2)
	around := filter(turns, func(other *turn) bool {
		return other != t && other.start().Before(until) && other.end().After(t.start())
	})
	for len(around) > n {
		if t.start().Sub(around[0].start()) > around[len(around)-1].start().Sub(t.start()) {
			around = around[1:]
		} else {
			around = around[:len(around)-1]
		}
	}
	return around
}
