package diagnose

import (
	"context"
	"math"
	"slices"
)

// This file has the parts from which each factor builds a round of its test.

// arms gives a harmless message for each side of the test.
func (t *trial) arms() (with, without message) {
	return message{input: t.harmless, arm: withFactor}, message{input: t.harmless, arm: withoutFactor}
}

func onArm(turns []*turn, a arm) []*turn {
	return filter(turns, func(t *turn) bool { return t.arm == a })
}

// roundSize is how many turns with the factor should bring enough slow ones for a proof.
// It is planned for a rate of a tenth or more, and takes at most a third of the turns that are left.
func (s *search) roundSize(t *trial) int {
	return min(int(math.Ceil(leastHits/max(t.seen.rate(), 0.1))), max(s.left/3, leastHits))
}

// mixed sends both arms side by side in a random order, so that a bad moment hits them alike.
// A turn with the factor goes first: if it blocks the whole agent, the other arm is then slow too.
// That arm, made of each control in turn, is two turns longer, so that one round can be a proof.
func (s *search) mixed(t *trial, with message, controls ...message) batch {
	size := s.roundSize(t)
	messages := slices.Repeat([]message{with}, size)
	for i := range size + 2 {
		messages = append(messages, controls[i%len(controls)])
	}
	rest := messages[1:]
	s.random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	return s.spread(messages, 1)
}

// playArms plays batches one after another. It reports false if too few turns are left for them.
func (s *search) playArms(ctx context.Context, t *trial, batches ...batch) bool {
	if slices.Concat(batches...).turns() > s.left {
		return false
	}
	for _, b := range batches {
		t.add(s.play(ctx, trying, b...))
	}
	return true
}

// playUnchosen is playArms for a factor that we cannot choose. It sends pairs of messages, and each
// turn for which shows is true tells afterwards whether it had the factor.
func (s *search) playUnchosen(ctx context.Context, t *trial, pairs []message, shows func(*turn) bool) bool {
	if len(pairs) > s.left {
		return false
	}
	played := s.play(ctx, trying, s.spread(pairs, 2)...)
	relate(s.turns)
	for _, u := range played {
		switch {
		case !shows(u):
			u.arm = noArm
		case t.has(u):
			u.arm = withFactor
		default:
			u.arm = withoutFactor
		}
	}
	t.add(played)
	return true
}

func (t *trial) add(played []*turn) {
	t.turns = append(t.turns, played...)
	t.with = t.with.plus(count(onArm(played, withFactor)))
	t.without = t.without.plus(count(onArm(played, withoutFactor)))
}
