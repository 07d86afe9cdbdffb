package diagnose

import (
	"context"
	"fmt"
	"time"
)

var byIdle = &factor{
	guess:     guessIdle,
	playRound: playIdleRound,
	// Each hit costs a whole quiet spell, so two will do.
	proof:   proof{hits: 2, chance: significant, rate: nearlyAlways, countsEarlier: true},
	cause:   AfterIdle,
	control: "right afterwards, also on a new connection",
	explain: func(t *trial, c *conclusion) { c.say("The quiet spell was %v.", t.needsQuiet) },
}

const (
	// shortestQuiet is the least that counts as a quiet spell. The gaps between our own batches are shorter.
	shortestQuiet = time.Second
	idleWords     = "turns after a quiet spell"
)

func guessIdle(h history) (all []*guess) {
	for _, quiet := range ofSlowTurns(h.usual, func(t *turn) time.Duration { return t.quiet }) {
		if quiet < shortestQuiet {
			continue
		}
		g := newGuess(idleWords, h.usual, func(t *turn) bool { return t.quiet >= quiet })
		g.needsQuiet = g.example.quiet.Round(100 * time.Millisecond)
		all = append(all, g)
	}
	return likeliest(all, 1, worthTesting)
}

func playIdleRound(ctx context.Context, s *search, t *trial) bool {
	with, without := t.arms()
	with.pause = t.needsQuiet
	without.newConnection = true // as a turn after a quiet spell is
	return s.playArms(ctx, t, batch{{messages: []message{with, without, without}}})
}

// tryIdle leaves the agent alone for the time that the user asked for, and sends one turn.
func (s *search) tryIdle(ctx context.Context) (conclusion, bool) {
	if s.idle == 0 || s.left == 0 {
		return conclusion{}, false
	}
	s.announce(fmt.Sprint("idle for ", s.idle))
	s.idleBegan = true
	others := count(filter(s.turns, func(t *turn) bool { return t.phase != trying && !t.provenConnection }))
	after := message{input: harmlessInput(s.known(), ""), pause: s.idle}
	played := s.play(ctx, idling, sequence{messages: []message{after}})
	if len(played) == 0 || !played[0].slow {
		return conclusion{}, false
	}
	g := &guess{factor: byIdle, words: idleWords, example: played[0], needsQuiet: s.idle}
	g.seen = count(played)
	g.others = others
	return s.try(ctx, g)
}
