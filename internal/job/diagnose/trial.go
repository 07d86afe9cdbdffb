package diagnose

import (
	"cmp"
	"context"
	"math"
)

// This file tests a guess on new turns, with the factor and without it, a round at a time.

// trial is what the rounds of a test have shown so far.
type trial struct {
	*guess
	with, without tally
	// rounds counts those played, and slowRounds those in which a turn with the factor was slow.
	rounds, slowRounds int
	// turns are all that were sent, and harmless is the input of those that needed no particular one.
	turns    []*turn
	harmless string
}

// ruling is what a test says of its guess.
type ruling int

const (
	undecided ruling = iota
	confirmed
	refuted
)

// proof is what it takes to confirm a guess of one factor.
type proof struct {
	// hits is how many turns with the factor must be slow, and chance the most that chance may explain them.
	hits   int
	chance float64
	// rate, if it is set, is how often such a turn should be slow, in place of how often it has been.
	rate float64
	// countsEarlier lets earlier turns without the factor count, since the test's own are too few.
	countsEarlier bool
	// slowRounds, if it is set, is how many rounds it takes. Each must have a slow turn.
	slowRounds int
}

var usualProof = proof{hits: leastHits, chance: significant}

const (
	// leastHits is the fewest slow turns that a small round can prove: 3 of 3 against 0 of 5 is 1 in 56.
	leastHits = 3
	// significant lets chance confirm one wrong guess in 50.
	significant = 0.02
	// A factor must make a turn slow timesAsOften. With less, many of the slow turns have another cause.
	timesAsOften = 3
	// A guess is given up once slowControls turns without the factor were slow, and at over half the
	// rate of those with it. A single one may be a second, rare cause.
	slowControls = 2
	// hopeless is the chance of no slow turn, were the guess right, under which it is given up.
	hopeless = 0.15
	// nearlyAlways is the rate of a cause that hits every turn, with room for one in ten to get lucky.
	nearlyAlways = 0.9
	// rarest is the least rate that a test reckons with. Its turns could not show a lower one.
	rarest = 0.01
	// A factor that we cannot choose gets emptyRounds to come up in.
	emptyRounds = 2
	// mostRounds leaves turns for the next guess.
	mostRounds = 5
)

// ruling is pure: it decides from the counts alone.
func (t *trial) ruling() ruling {
	needs := t.factor.proof
	likelihood := chance(t.with, t.without)
	if needs.countsEarlier && t.without.slow == 0 && t.without.of > 0 {
		likelihood = min(likelihood, chance(t.with, t.others))
	}
	standsOut := timesAsOften*t.without.rate() <= t.with.rate() && likelihood <= needs.chance
	// The rate so far is taken as if one more turn had been quick, since it was the best of many.
	expected := cmp.Or(needs.rate, max(t.seen.plus(tally{0, 1}).rate(), rarest))
	switch {
	case needs.slowRounds > 0 && t.slowRounds < t.rounds:
		return refuted
	case standsOut && t.with.slow >= needs.hits && t.slowRounds >= needs.slowRounds:
		return confirmed
	case t.with.of == 0 && t.rounds >= emptyRounds,
		t.with.slow == 0 && math.Pow(1-expected, float64(t.with.of)) < hopeless,
		t.without.slow >= slowControls && 2*t.without.rate() > t.with.rate(),
		t.rounds >= mostRounds:
		return refuted
	}
	return undecided
}

// hits are the slow turns that had the factor.
func (t *trial) hits() []*turn {
	return filter(t.turns, func(u *turn) bool { return u.slow && u.arm == withFactor })
}

// test plays rounds until it can rule. It stays undecided if the turns or the time run out.
func (s *search) test(ctx context.Context, g *guess) (*trial, ruling) {
	t := &trial{guess: g, harmless: harmlessInput(s.known(), "")}
	if s.hasTime() && s.left > 0 {
		s.announce("test: " + g.words)
	}
	if g.example.phase == idling { // that turn was planned before any guess, so it counts as a test
		t.with = g.seen
	}
	if g.factor.suspectsInput {
		t.harmless = harmlessInput(s.known(), g.example.input)
	}
	for ctx.Err() == nil && s.hasTime() {
		s.settle(ctx, t.harmless)
		slowBefore := t.with.slow
		if !g.factor.playRound(ctx, s, t) {
			break
		}
		t.rounds++
		t.slowRounds += oneIf(t.with.slow > slowBefore)
		ruling := t.ruling()
		cutShort := !s.hasTime() // a part of a round refutes nothing
		if ruling == confirmed || ruling == refuted && !cutShort {
			return t, ruling
		}
	}
	return t, undecided
}

// settle waits for an agent that may still be working on turns that we gave up on.
func (s *search) settle(ctx context.Context, input string) {
	const tries = 3
	for range tries {
		if len(s.turns) == 0 || !s.lastToEnd().late || s.lastToEnd().answered {
			return
		}
		s.play(ctx, trying, sequence{messages: []message{{input: input}}})
	}
}
