package diagnose

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"fptload/internal/base/plain"
)

var byHeader = &factor{
	guess:     guessHeaders,
	playRound: playHeaderRound,
	proof:     usualProof,
	cause:     BadReplica,
	control:   "with another value, at the same time",
	shrink: func(_ context.Context, _ *search, t *trial, r *repro) {
		r.meetReplica(t.harmless, t.with.plus(t.without))
	},
}

const (
	// A reply has many headers, each with many values, so some match by chance.
	// Only a few are tested, and only if they are far likelier than worthTesting asks.
	mostHeaderGuesses  = 2
	headerWorthTesting = 0.005
	// leastSlowWithValue keeps out a value that comes only once, which may be an id.
	leastSlowWithValue = 2
	// rarestReplica bounds the size of a round: it is planned for a replica that gets this share or more.
	rarestReplica = 0.04
)

func guessHeaders(h history) (all []*guess) {
	turns := filter(h.all, hasHeader)
	type field struct{ name, value string }
	slowWith := map[field]int{}
	for _, t := range filter(turns, isSlow) {
		for _, name := range slices.Sorted(maps.Keys(t.header)) {
			f := field{name, t.header[name]}
			slowWith[f]++
			if slowWith[f] != leastSlowWithValue {
				continue
			}
			words := "turns that come back with " + plain.Excerpt(f.name+": "+f.value, 100)
			g := newGuess(words, turns, func(t *turn) bool { return t.header[f.name] == f.value })
			g.label = func(t *turn) string { return plain.Excerpt(cmp.Or(t.header[f.name], "no "+f.name), 40) }
			all = append(all, g)
		}
	}
	return likeliest(all, mostHeaderGuesses, headerWorthTesting)
}

func hasHeader(t *turn) bool { return t.header != nil }

func playHeaderRound(ctx context.Context, s *search, t *trial) bool {
	with, without := t.arms()
	with.newConnection = true // a balancer may choose a replica for each connection
	share := float64(t.seen.slow) / float64(t.seen.plus(t.others).of)
	pairs := min(int(math.Ceil(2/max(share, rarestReplica))), max(s.left/2, 4))
	return s.playUnchosen(ctx, t, slices.Repeat([]message{with, without}, pairs), hasHeader)
}

var (
	// aboutTheReply matches headers that follow from how a turn went, and not from where it went.
	aboutTheReply = regexp.MustCompile(`(?i)^(content-|transfer-|connection$|keep-alive$|age$|vary$|expires$)` +
		`|date|time|timing|duration|latency|elapsed|-ms$|cookie|cache|limit|retr|attempt|queue`)
	namesAReplica = regexp.MustCompile(`(?i)upstream|backend|served|replica|instance|pod|host|node`)
)

// replicaHeaders gives the response headers that could name a replica. A recording holds no secret.
func (p Probe) replicaHeaders() map[string]string {
	header, _ := p.reply()
	if header == nil {
		return nil
	}
	// A proxy's own error page differs from the agent's replies in many headers, whichever replica failed.
	errorPage := p.fullVerdict().Status >= http.StatusMultipleChoices
	kept := map[string]string{}
	for name, values := range header {
		if !aboutTheReply.MatchString(name) && (!errorPage || namesAReplica.MatchString(name)) {
			kept[name] = strings.Join(values, ", ")
		}
	}
	return kept
}
