package diagnose

import (
	"cmp"
	"context"
	"slices"
	"time"
)

var byNeighbor = &factor{
	guess:         guessNeighbors,
	ofOthers:      true,
	suspectsInput: true,
	playRound:     playNeighborRound,
	proof:         proof{hits: leastHits, chance: significant, rate: nearlyAlways},
	cause:         NoisyNeighbor,
	control:       "during a turn with another prompt",
	unit:          "tries",
	shrink: func(_ context.Context, _ *search, t *trial, r *repro) {
		r.neighbor = &message{input: t.example.input, attachment: t.example.attachment}
		r.messages = []message{{input: t.harmless, pause: bystanderDelay(t.turns, r.bound)}}
	},
}

const (
	// mostNeighborGuesses covers the turns that are usually in flight when a stall begins.
	mostNeighborGuesses = usualOpen + 2
	// With several workers, one that is blocked stalls only its share of the turns. That shows with
	// up to mostWorkers, and takes leastStalled turns, since fewer may be slow together by chance.
	mostWorkers  = 4
	leastStalled = 3
)

// kind is what the agent can tell of a first turn.
type kind struct {
	input      string
	attachment bool
}

func (t *turn) kind() kind { return kind{t.input, t.attachment} }

// onsets gives the first slow turn of each spell in which turns waited together.
func onsets(turns []*turn) (firsts []*turn) {
	var until time.Time
	for _, t := range turns {
		followers := t.slowFollowers + t.quickFollowers
		partlyStalled := t.slowFollowers >= leastStalled && mostWorkers*t.slowFollowers >= followers
		if !t.stalled() && !partlyStalled {
			continue
		}
		if t.start().After(until) {
			firsts = append(firsts, t)
		}
		if answeredAt := t.start().Add(t.wait); answeredAt.After(until) {
			until = answeredAt
		}
	}
	return firsts
}

// guessNeighbors suspects each kind of turn that was in flight when a stall began.
// First come those that were never seen to be harmless, and of those the one that began last.
func guessNeighbors(h history) (all []*guess) {
	turns := h.usual
	byKind := map[kind]*guess{}
	suspected := map[*turn]bool{}
	for _, first := range onsets(turns) {
		for _, t := range inFlightAt(turns, first.start().Add(together)) {
			delay := max(first.start().Sub(t.start()), 0)
			g := byKind[t.kind()]
			if g == nil {
				g = &guess{example: t, delay: delay, needsFile: t.attachment}
				g.words = "turns sent while the agent works on " + t.quote() + wordsIf(t.attachment, " with a file")
				g.key = g.words + t.input // the words have only its start
				byKind[t.kind()] = g
				all = append(all, g)
			}
			g.delay = min(g.delay, delay)
			g.seen = g.seen.plus(tally{1, 1})
			suspected[t] = true
		}
	}
	for i, t := range turns {
		during := turns[i+1 : max(startedBefore(turns, t.end()), i+1)]
		if g := byKind[t.kind()]; g != nil && !suspected[t] && slices.ContainsFunc(during, (*turn).quick) {
			g.seen.of++
		}
	}
	for _, g := range all {
		g.chance = worthTesting / float64(g.seen.slow*g.seen.slow) // so that one more stall earns another test
	}
	slices.SortStableFunc(all, func(a, b *guess) int {
		return cmp.Or(cmp.Compare(b.seen.rate(), a.seen.rate()), b.seen.slow-a.seen.slow, cmp.Compare(a.delay, b.delay))
	})
	return all[:min(len(all), mostNeighborGuesses)]
}

// playNeighborRound sends bystanders during the suspect, and twice during a harmless turn.
// Bystanders wait together, so each batch counts as one.
func playNeighborRound(ctx context.Context, s *search, t *trial) bool {
	during := func(first message, a arm) batch {
		bystander := []message{{input: t.harmless, newConnection: true, arm: a}}
		return batch{
			{messages: []message{first}},
			{at: s.startStagger(), messages: bystander},
			{at: t.delay + 2*s.startStagger(), messages: bystander},
		}
	}
	play := func(first message, a arm) tally {
		played := s.play(ctx, trying, during(first, a)...)
		t.turns = append(t.turns, played...)
		bystanders := count(onArm(played, a))
		return tally{min(bystanders.slow, 1), min(bystanders.of, 1)}
	}
	const controls = 2
	if (1+controls)*during(message{}, noArm).turns() > s.left {
		return false
	}
	t.with = t.with.plus(play(message{input: t.example.input, attachment: t.example.attachment}, withFactor))
	if t.with.slow == 0 {
		return true
	}
	for range controls {
		s.settle(ctx, t.harmless)
		t.without = t.without.plus(play(message{input: t.harmless}, withoutFactor))
	}
	return true
}

// bystanderDelay is how long after its neighbour a bystander began, in the first batch that held one past bound.
func bystanderDelay(turns []*turn, bound time.Duration) time.Duration {
	var neighbor *turn
	var delay time.Duration
	for _, t := range turns {
		switch {
		case t.arm == noArm:
			neighbor = t
		case t.arm == withFactor && t.slow && neighbor != nil:
			delay = t.start().Sub(neighbor.start()).Round(10 * time.Millisecond)
			if t.wait >= bound {
				return delay
			}
		}
	}
	return delay
}
