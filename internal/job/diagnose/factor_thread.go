package diagnose

import (
	"context"
	"slices"
	"time"
)

var byThread = &factor{
	guess:     guessThread,
	playRound: playThreadRound,
	proof:     usualProof,
	cause:     LongThread,
	control:   "with the same prompt in a new thread",
	shrink: func(_ context.Context, _ *search, t *trial, r *repro) {
		hit := clearest(t.hits())
		whole := thread(append(slices.Clip(hit.before), hit.input))
		r.messages = whole[:firstAlwaysOver(t.turns, r.bound, len(whole))]
	},
	explain: func(_ *trial, c *conclusion) {
		c.say("It shows from turn %d of a thread.", len(c.repro.messages))
	},
}

// threadWorthTesting is stricter than worthTesting, since a round builds whole threads.
const threadWorthTesting = 0.02

func guessThread(h history) (all []*guess) {
	for _, number := range ofSlowTurns(h.usual, (*turn).number) {
		has := func(t *turn) bool { return t.number() >= number }
		all = append(all, newGuess("turns that come late in a thread", h.usual, has))
	}
	return likeliest(all, 1, threadWorthTesting)
}

// playThreadRound builds the example's thread often enough for a proof.
// Its last input also opens a thread before and after.
func playThreadRound(ctx context.Context, s *search, t *trial) bool {
	fresh := message{input: t.example.input, arm: withoutFactor}
	last := message{input: t.example.input, sameThread: true, arm: withFactor}
	messages := slices.Concat([]message{fresh}, thread(t.example.before), []message{last, fresh})
	var threads batch
	for i := range leastHits {
		threads = append(threads, sequence{at: time.Duration(i) * s.startStagger(), messages: messages})
	}
	return s.playArms(ctx, t, threads)
}

// firstAlwaysOver is the first place in a thread at which every turn waited past bound, or else last.
func firstAlwaysOver(turns []*turn, bound time.Duration, last int) int {
	for number := 2; number < last; number++ {
		there := filter(turns, func(t *turn) bool { return t.number() == number })
		if len(there) > 0 && waitAt(there, 0) > bound {
			return number
		}
	}
	return last
}
