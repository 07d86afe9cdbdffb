package diagnose

import (
	"context"
	"math"
	"net/netip"
	"slices"
	"time"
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

const (
	// significant is the most that chance may explain a confirmed guess.
	// Many prompts get tested, so each must pass a stricter test.
	significant         = 0.02
	significantForInput = 0.002
	// hopeless is the chance of no slow turn, were the guess right, under which it is given up.
	hopeless   = 0.15
	mostRounds = 5
	// loadRounds must all have a slow turn. Turns sent at once share any pause of the agent, so one proves little.
	loadRounds = 3
)

// rule is pure: it decides from the counts alone.
func (t *trial) rule() ruling {
	needed, allowed := 3, significant
	likelihood := chance(t.with, t.without)
	switch t.factor {
	case byIdle:
		needed = 2 // each costs a whole quiet spell
	case byInput:
		allowed = significantForInput
	}
	if (t.factor == byIdle || t.factor == byLoad) && t.without.slow == 0 && t.without.of > 0 {
		likelihood = min(likelihood, chance(t.with, t.others))
	}
	proven := t.with.slow >= needed && 3*t.without.rate() <= t.with.rate() && likelihood <= allowed
	switch {
	case t.factor == byLoad && t.slowRounds < t.rounds:
		return refuted
	case proven && (t.factor != byLoad || t.rounds >= loadRounds):
		return confirmed
	case t.with.of == 0 && t.rounds >= 2, // the factor does not come up
		t.with.slow == 0 && math.Pow(1-t.expectedRate(), float64(t.with.of)) < hopeless,
		t.without.slow >= 2 && 2*t.without.rate() > t.with.rate(),
		t.rounds >= mostRounds:
		return refuted
	}
	return undecided
}

// expectedRate is how often a turn with the factor should be slow, if the guess is right.
func (g *guess) expectedRate() float64 {
	if g.factor == byNeighbor || g.factor == byIdle {
		return 0.9
	}
	return max(g.seen.plus(tally{0, 1}).rate(), 0.01)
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
	if g.factor == byInput || g.factor == byNeighbor {
		t.harmless = harmlessInput(s.known(), g.example.input)
	}
	for ctx.Err() == nil && s.hasTime() {
		s.settle(ctx, t.harmless)
		slowBefore := t.with.slow
		if !s.playRound(ctx, t) {
			break
		}
		t.rounds++
		t.slowRounds += oneIf(t.with.slow > slowBefore)
		ruling := t.rule()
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
		s.play(ctx, trying, lane{steps: []step{{input: input}}})
	}
}

// playRound reports false if too few turns are left for a round.
func (s *search) playRound(ctx context.Context, t *trial) bool {
	if t.factor == byNeighbor {
		return s.playNeighborRound(ctx, t)
	}
	scenes := s.round(t)
	if turnsIn(slices.Concat(scenes...)) > s.left {
		return false
	}
	var played []*turn
	for _, scene := range scenes {
		played = append(played, s.play(ctx, trying, scene...)...)
	}
	if t.factor == byHeader || t.factor == byConnection {
		// We cannot choose these factors. Each turn shows afterwards whether it had one.
		relate(s.turns)
		for _, u := range played {
			u.arm = withoutFactor
			if t.has(u) {
				u.arm = withFactor
			} else if t.factor == byHeader && u.header == nil {
				u.arm = noArm
			}
		}
	}
	t.turns = append(t.turns, played...)
	t.with = t.with.plus(count(onArm(played, withFactor)))
	t.without = t.without.plus(count(onArm(played, withoutFactor)))
	return true
}

func onArm(turns []*turn, a arm) []*turn {
	return filter(turns, func(t *turn) bool { return t.arm == a })
}

// round gives the scenes of one round, which are played one after another.
func (s *search) round(t *trial) [][]lane {
	example := t.example
	with := step{input: t.harmless, arm: withFactor}
	without := step{input: t.harmless, arm: withoutFactor}
	// A round should bring about three slow turns.
	size := min(int(math.Ceil(3/max(t.seen.rate(), 0.1))), max(s.left/3, 3))
	switch t.factor {
	case byInput:
		with.input = example.input
	case byAttachment:
		with.input = example.input
		with.attachment = true
		without.input = example.input
	case byAddress:
		return [][]lane{s.addressRound(with, without, example.peer, size)}
	case byConnection:
		with.newConnection = true
		return [][]lane{s.spread(slices.Repeat([]step{with, without}, max(size, lanes)), 2)}
	case byHeader:
		with.newConnection = true // a balancer may choose a replica for each connection
		share := float64(t.seen.slow) / float64(t.seen.plus(t.others).of)
		pairs := min(int(math.Ceil(2/max(share, 0.04))), max(s.left/2, 4))
		return [][]lane{s.spread(slices.Repeat([]step{with, without}, pairs), 2)}
	case byThread:
		return [][]lane{s.threadRound(example)}
	case byLoad:
		if t.ownInput {
			with.input = example.input
			without.input = example.input
		}
		with.newConnection = true
		without.newConnection = true
		alone := lane{steps: slices.Repeat([]step{without}, 3)}
		return [][]lane{atOnce(with, t.atOnce), {alone}}
	case byIdle:
		with.pause = t.delay
		without.newConnection = true // as a turn after a quiet spell is
		return [][]lane{{{steps: []step{with, without, without}}}}
	}
	return [][]lane{s.mixed(with, size, slices.Repeat([]step{without}, size+2))}
}

// mixed sends both arms side by side in a random order, so that a bad moment hits them alike.
// A turn with the factor goes first: if it blocks the whole agent, the other arm is then slow too.
func (s *search) mixed(with step, n int, without []step) []lane {
	steps := slices.Concat(slices.Repeat([]step{with}, n), without)
	rest := steps[1:]
	s.random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	return s.spread(steps, 1)
}

func (s *search) addressRound(with, without step, suspect netip.Addr, size int) []lane {
	others := slices.DeleteFunc(slices.Clone(s.addresses), func(a netip.Addr) bool { return a == suspect })
	if len(others) == len(s.addresses) || len(others) == 0 {
		return nil // the address is from an earlier run, and is no longer the agent's
	}
	with.address = suspect
	with.newConnection = true
	without.newConnection = true
	controls := make([]step, size+2)
	for i := range controls {
		without.address = others[i%len(others)]
		controls[i] = without
	}
	return s.mixed(with, size, controls)
}

// threadRound builds the example's thread three times. Its last input also opens a thread before and after.
func (s *search) threadRound(example *turn) (scene []lane) {
	fresh := step{input: example.input, arm: withoutFactor}
	last := step{input: example.input, sameThread: true, arm: withFactor}
	steps := slices.Concat([]step{fresh}, thread(example.before), []step{last, fresh})
	for i := range 3 {
		scene = append(scene, lane{at: time.Duration(i) * s.beat(), steps: steps})
	}
	return scene
}

// playNeighborRound sends bystanders during the suspect, and twice during a harmless turn.
// Bystanders wait together, so each scene counts as one.
func (s *search) playNeighborRound(ctx context.Context, t *trial) bool {
	scene := func(first step, a arm) []lane {
		bystander := []step{{input: t.harmless, newConnection: true, arm: a}}
		all := []lane{{steps: []step{first}}, {at: s.beat(), steps: bystander}}
		return append(all, lane{at: t.delay + 2*s.beat(), steps: bystander})
	}
	play := func(first step, a arm) tally {
		played := s.play(ctx, trying, scene(first, a)...)
		t.turns = append(t.turns, played...)
		bystanders := count(onArm(played, a))
		return tally{min(bystanders.slow, 1), min(bystanders.of, 1)}
	}
	const controls = 2
	if (1+controls)*turnsIn(scene(step{}, noArm)) > s.left {
		return false
	}
	t.with = t.with.plus(play(step{input: t.example.input, attachment: t.example.attachment}, withFactor))
	if t.with.slow == 0 {
		return true
	}
	for range controls {
		s.settle(ctx, t.harmless)
		t.without = t.without.plus(play(step{input: t.harmless}, withoutFactor))
	}
	return true
}
