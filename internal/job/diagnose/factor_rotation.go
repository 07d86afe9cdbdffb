package diagnose

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// byRotation is a balancer that gives turns to its replicas in turn. A frozen replica sends no header to name it.
var byRotation = &factor{
	guess:     guessRotation,
	playRound: playRotationRound,
	proof:     proof{hits: leastHits, chance: strong, rate: nearlyAlways},
	cause:     BadReplica,
	control:   "between them",
	shrink:    byHeader.shrink,
	explain: func(t *trial, c *conclusion) {
		c.say("A balancer probably takes %d replicas in turn, and one of them is late.", t.period)
	},
}

const (
	mostReplicas = 6
	// rotations is how often a round comes to each replica.
	rotations = 8
)

func guessRotation(h history) (all []*guess) {
	place := map[*turn]int{}
	for i, t := range h.usual {
		place[t] = i
	}
	for period := 2; period <= mostReplicas && period < len(h.usual); period++ {
		// Only a lone slow turn counts, since turns that stall together also follow each other.
		followsSlow := func(t *turn) bool {
			before := h.usual[place[t]-period : place[t]]
			return before[0].slow && !slices.ContainsFunc(before[1:], isSlow)
		}
		g := newGuess(fmt.Sprintf("one turn in every %d, in the order that they are sent", period),
			h.usual[period:], followsSlow)
		g.period = period
		if g.seen.rate() > 0.5 {
			all = append(all, g)
		}
	}
	return likeliest(all, 1, threadWorthTesting)
}

// playRotationRound sends turns at a steady pace. The first slow one says which others should be slow.
func playRotationRound(ctx context.Context, s *search, t *trial) bool {
	var turns batch
	for i := range rotations * t.period {
		harmless := message{input: t.harmless, newConnection: true}
		turns = append(turns, sequence{at: time.Duration(i) * s.startStagger(), messages: []message{harmless}})
	}
	if len(turns) > s.left {
		return false
	}
	played := s.play(ctx, trying, turns...)
	first := slices.IndexFunc(played, isSlow)
	for i := first + 1; i < len(played); i++ {
		played[i].arm = withoutFactor
		if (i-first)%t.period == 0 {
			played[i].arm = withFactor
		}
	}
	t.add(played)
	return true
}
