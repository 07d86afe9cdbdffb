package diagnose

import (
	"context"
	"slices"
	"time"
)

// This file decides whether the quick probes are enough. They all have one input, and there are
// only four, so they prove no cause that a rare late turn or one slow prompt could imitate.

// afterProbes gives the conclusion, and reports whether it is that of the quick probes.
func (s *search) afterProbes(ctx context.Context, quick Diagnosis, threadID string) (_ conclusion, everyTurn bool) {
	probes := inPhase(s.turns, probing)
	allLate := !slices.ContainsFunc(probes, func(t *turn) bool { return !t.late })
	failed := slices.ContainsFunc(s.turns, func(t *turn) bool { return t.failure != "" })
	noConnection := slices.ContainsFunc(probes, func(t *turn) bool { return t.shape == connectTimeout })
	switch cause := quick.Cause; {
	case ctx.Err() != nil, cause == Unreachable, cause == UnterminatedFrames, cause == Compression, noConnection:
	case allLate || cause == BufferedResponse:
		if threadID != "" {
			if found, ok := s.compareThreads(ctx, threadID); ok {
				return found, false
			}
		}
		if s.othersAreQuick(ctx, cause) {
			return s.run(ctx), false
		}
	case failed && cause == Inconclusive && !slices.ContainsFunc(s.turns, isLate):
	default:
		return s.run(ctx), false
	}
	return s.ofProbes(quick), true
}

func (s *search) ofProbes(quick Diagnosis) conclusion {
	c := conclusion{cause: quick.Cause, evidence: quick.Evidence, shown: filter(s.turns, isLate)}
	if others := inPhase(s.turns, comparing); len(others) > 0 {
		c.say("With other prompts, the first frame took from %v to %v.",
			span(waitAt(others, 0)), span(waitAt(others, 1)))
	}
	if c.cause == Inconclusive && len(c.shown) == 0 {
		return c
	}
	c.repro = &repro{messages: []message{{input: s.input}}, repeats: 2, limit: s.limit, bound: s.limit}
	held := filter(s.turns, func(t *turn) bool { return t.shape == shortBuffered })
	if len(c.shown) == 0 && len(held) > 0 { // the answers were too short to time out
		c.shown = held
		c.repro.bound = waitAt(held, 0) / 2
	}
	return c
}

const (
	// instant is a wait too short for any model, so that no buffer can have collected a whole answer in it.
	instant = 100 * time.Millisecond
	// Another prompt is free of the cause under this share of the limit. Nearer to it, the same cause may
	// only have had less work to wait for.
	quickPrompt = 0.25
	// New threads are free of it under this share. They have the same prompt, and so the same work.
	quickThread = 0.5
	// newThreads make four late probes significant: 4 of 4 against 0 of 6 is 1 in 210.
	newThreads = 6
)

// othersAreQuick sends other prompts, and reports whether one is free of the cause that the probes show.
func (s *search) othersAreQuick(ctx context.Context, cause Cause) bool {
	inputs := []string{greeting, s.traffic[0][0], s.traffic[len(s.traffic)/2][0]}
	var messages []message
	for _, input := range inputs {
		messages = append(messages, message{input: input})
	}
	s.announce(string(comparing))
	others := s.play(ctx, comparing, s.spread(messages, 1)...)
	s.compareWithPeers()
	return slices.ContainsFunc(others, func(t *turn) bool {
		// A buffer lets a short answer through in time, but never a first frame well ahead of the rest.
		mayBeHeld := cause == BufferedResponse && t.wait > instant && t.took < 2*t.wait
		return t.answered && t.wait < s.ofLimit(quickPrompt) && !mayBeHeld
	})
}

// compareThreads sends the input of the probes, which were late in the user's thread, into new threads.
func (s *search) compareThreads(ctx context.Context, threadID string) (conclusion, bool) {
	probes := inPhase(s.turns, probing)
	s.announce("new threads")
	fresh := s.play(ctx, comparing, s.spread(slices.Repeat([]message{{input: s.input}}, newThreads), 1)...)
	s.compareWithPeers()
	with, without := count(probes), count(fresh)
	if without.slow > 0 || waitAt(fresh, 1) >= s.ofLimit(quickThread) || chance(with, without) > significant {
		return conclusion{}, false
	}
	c := conclusion{cause: LongThread, shown: probes, repro: s.newRepro(probes, with)}
	c.say("In the thread of --thread-id, %v turns were late. With the same prompt in new threads, %v were.",
		with, without)
	c.repro.messages = []message{{input: s.input}}
	c.repro.threadID = threadID
	return c, true
}
