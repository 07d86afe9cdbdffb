package diagnose

import (
	"context"
	"fmt"
	"slices"
)

var byConnection = &factor{
	probed:    probes.onlyOnNewConnections,
	guess:     guessConnection,
	playRound: playConnectionRound,
	proof:     usualProof,
	cause:     BadReplica,
	control:   "on a connection that had just been quick",
	shrink:    byHeader.shrink,
	explain: func(t *trial, c *conclusion) {
		if t.with.rate() >= nearlyAlways {
			c.cause = SlowConnect
			return
		}
		c.say("Only some new connections are late, so a balancer probably gives those to one replica.")
	},
}

// connectionWorthTesting is stricter than worthTesting, since a round takes 16 turns or more.
const connectionWorthTesting = 0.1

func guessConnection(h history) []*guess {
	g := newGuess("turns on a new connection", h.all, func(t *turn) bool { return !t.provenConnection })
	return likeliest([]*guess{g}, 1, connectionWorthTesting)
}

func playConnectionRound(ctx context.Context, s *search, t *trial) bool {
	with, without := t.arms()
	with.newConnection = true
	pairs := max(s.roundSize(t), usualOpen)
	return s.playUnchosen(ctx, t, slices.Repeat([]message{with, without}, pairs), (*turn).measured)
}

// onlyOnNewConnections finds a proxy that accepts a connection at once, and is then slow to connect to the agent.
func (p probes) onlyOnNewConnections() (Cause, string) {
	contrary := func(probe Probe) bool {
		isNew := probe.Verdict.Timings.Connect > 0
		isLate := probe.shape != onTime
		return isNew != isLate
	}
	if !p.someLate() || slices.ContainsFunc(p.sequential, contrary) {
		return "", ""
	}
	return SlowConnect, fmt.Sprintf("Every turn on a new connection was late (%s), "+
		"and none on a connection that was used again.", p.sequential[newConnection].Summary())
}
