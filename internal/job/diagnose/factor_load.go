package diagnose

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
)

// byLoad is load from harmless turns.
var byLoad = &factor{
	probed:   probes.onlyUnderLoad,
	guess:    guessLoad,
	ofOthers: true,
	playRound: func(ctx context.Context, s *search, t *trial) bool {
		return playLoadRound(ctx, s, t, t.harmless)
	},
	proof:   loadProof,
	cause:   Queueing,
	control: "one at a time",
	shrink:  shrinkLoad,
}

// byLoadOfInput is load from turns like the slow ones, for a queue that only their kind of work waits in.
var byLoadOfInput = &factor{
	guess: func(h history) []*guess {
		all := guessLoad(h)
		for _, g := range all {
			g.words += " with the prompt " + g.example.quote()
			g.key += " of one input"
		}
		return all
	},
	ofOthers: true,
	playRound: func(ctx context.Context, s *search, t *trial) bool {
		return playLoadRound(ctx, s, t, t.example.input)
	},
	proof:   loadProof,
	cause:   byLoad.cause,
	control: byLoad.control,
	shrink:  shrinkLoad,
}

const (
	// loadRounds must all have a slow turn. Turns sent at once share any pause of the agent, so one proves little.
	loadRounds = 3
	// loadWorthTesting is stricter than worthTesting, since any slow turn adds to those in flight.
	loadWorthTesting = 0.05
)

var loadProof = proof{hits: leastHits, chance: significant, countsEarlier: true, slowRounds: loadRounds}

// guessLoad gives one guess, or none.
func guessLoad(h history) []*guess {
	var all []*guess
	for _, open := range ofSlowTurns(h.usual, func(t *turn) int { return t.open }) {
		all = append(all, newGuess("", h.usual, func(t *turn) bool { return t.open >= open }))
	}
	best := slices.MinFunc(all, compareChances)
	slow := filter(h.usual, isSlow)
	busiest := slices.MaxFunc(slow, func(a, b *turn) int { return a.open - b.open })
	// Whatever stalls an agent makes open turns pile up, so their count is never strong evidence.
	g := &guess{example: busiest, atOnce: busiest.open, seen: best.seen, chance: worthTesting}
	if named := inPhase(slow, underLoad); len(named) > 0 { // the load that the user named is enough
		g.example = named[len(named)-1]
		g.atOnce = len(inPhase(h.usual, underLoad))
		g.chance = best.chance
	}
	waitedTogether := slices.ContainsFunc(slow, func(t *turn) bool { return t.stalled() || t.phase == underLoad })
	if g.atOnce < 2 || best.chance > loadWorthTesting && !waitedTogether {
		return nil
	}
	g.words = fmt.Sprintf("turns sent %d at once", g.atOnce)
	g.key = fmt.Sprint("load ", bits.Len(uint(g.atOnce/usualOpen))) // a few turns more are no new guess
	// Turns sent at once each need a new connection, so only such turns are fit to compare with them.
	g.others = count(filter(h.usual, func(t *turn) bool { return t.open < g.atOnce && !t.provenConnection }))
	return []*guess{g}
}

func playLoadRound(ctx context.Context, s *search, t *trial, input string) bool {
	with := message{input: input, newConnection: true, arm: withFactor}
	without := message{input: input, newConnection: true, arm: withoutFactor}
	alone := batch{{messages: []message{without, without, without}}}
	return s.playArms(ctx, t, atOnce(with, t.atOnce), alone)
}

func shrinkLoad(ctx context.Context, s *search, t *trial, r *repro) {
	r.messages[0].newConnection = false
	r.atOnce = s.fewestAtOnce(ctx, t, r)
	r.repeats = r.atOnce
}

// fewestAtOnce tries a smaller load: the turns that were served in time, and a few more.
func (s *search) fewestAtOnce(ctx context.Context, t *trial, r *repro) int {
	over := func(u *turn) bool { return u.wait >= r.bound }
	served := t.atOnce - len(filter(t.hits(), over))/t.rounds
	fewer := served + 2 + served/4
	if fewer >= t.atOnce || fewer > s.left || !s.hasTime() {
		return t.atOnce
	}
	s.announce(fmt.Sprintf("shrink: %d at once", fewer))
	if len(filter(s.play(ctx, trying, atOnce(r.messages[0], fewer)...), over)) < 2 {
		return t.atOnce
	}
	return fewer
}

func (p probes) onlyUnderLoad() (Cause, string) {
	if len(p.late()) > 0 {
		return "", ""
	}
	if waited := withShape(p.concurrent, silent, burst, paced, connectTimeout); len(waited) > 0 {
		return Queueing, fmt.Sprintf("One at a time, the first frame took %v at most. "+
			"With %d turns at once, %d of them were late.",
			slowest(p.sequential), len(p.concurrent), len(waited))
	}
	if failed := withShape(p.concurrent, broken, rejected, refused, unterminated); len(failed) > 0 {
		return Inconclusive, failed[0].otherFailureEvidence()
	}
	return "", ""
}
