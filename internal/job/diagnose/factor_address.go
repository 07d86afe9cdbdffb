package diagnose

import "context"

var byAddress = &factor{
	guess:     guessAddress,
	playRound: playAddressRound,
	proof:     usualProof,
	cause:     BadReplica,
	control:   "to the other addresses, at the same time",
	shrink: func(_ context.Context, s *search, t *trial, r *repro) {
		r.meetReplica(t.harmless, tally{t.with.slow, t.with.of * len(s.addresses)})
	},
}

func guessAddress(h history) (all []*guess) {
	turns := filter(h.usual, func(t *turn) bool { return t.peer().IsValid() })
	for _, address := range ofSlowTurns(turns, (*turn).peer) {
		has := func(t *turn) bool { return t.peer() == address }
		g := newGuess("turns to the address "+address.String(), turns, has)
		g.label = func(t *turn) string { return t.peer().String() }
		all = append(all, g)
	}
	return likeliest(all, 1, worthTesting)
}

func playAddressRound(ctx context.Context, s *search, t *trial) bool {
	with, without := t.arms()
	with.address = t.example.peer()
	with.newConnection = true
	without.newConnection = true
	var controls []message
	for _, address := range s.addresses {
		if address != with.address {
			without.address = address
			controls = append(controls, without)
		}
	}
	if len(controls) == len(s.addresses) || len(controls) == 0 {
		return true // the address is from an earlier run, and is no longer the agent's
	}
	return s.playArms(ctx, t, s.mixed(t, with, controls...))
}
