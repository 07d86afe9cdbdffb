package diagnose

import "context"

var byInput = &factor{
	guess:         guessInputs,
	suspectsInput: true,
	playRound:     playInputRound,
	// Many prompts get tested, so each must pass a test that is ten times as strict.
	proof:   proof{hits: leastHits, chance: significant / 10},
	cause:   SlowInput,
	control: "with another prompt, at the same time",
}

// mostInputGuesses leaves turns for the other factors, where every slow turn has a prompt of its own.
const mostInputGuesses = 4

func guessInputs(h history) (all []*guess) {
	for _, input := range ofSlowTurns(h.usual, func(t *turn) string { return t.input }) {
		g := newGuess("", h.usual, func(t *turn) bool { return t.input == input })
		g.words = "turns with the prompt " + g.example.quote()
		g.key = g.words + input // the words have only its start
		all = append(all, g)
	}
	return likeliest(all, mostInputGuesses, worthTesting)
}

func playInputRound(ctx context.Context, s *search, t *trial) bool {
	with, without := t.arms()
	with.input = t.example.input
	return s.playArms(ctx, t, s.mixed(t, with, without))
}
