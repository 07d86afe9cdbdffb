package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/wire/contract"
)

// This file looks for what the slow turns share. It is pure, and it proves nothing:
// among so many prompts and headers, some match by chance. trial.go tests each guess on new turns.

// factor is something that a turn may have.
type factor int

const (
	byInput factor = iota
	byAttachment
	byThread
	byAddress
	byHeader
	byConnection
	byLoad
	byNeighbor
	byIdle
)

// guess is a factor that may make turns slow.
type guess struct {
	factor factor
	// words name the turns that have the factor.
	words string
	// example is a slow turn that has the factor. For byNeighbor it is the turn that may block the others.
	example *turn
	// has reports whether a turn has the factor, where the turn itself shows that.
	has func(*turn) bool
	// label, if it is set, gives a turn's own value of the factor, for the timeline.
	label func(*turn) string
	// seen counts the turns so far that have the factor, and chance says how likely that count is without a cause.
	seen   tally
	chance float64
	// others are earlier turns without the factor, for a test whose own turns are too costly to be many.
	others tally

	atOnce   int           // byLoad: how many turns
	ownInput bool          // byLoad: they have the example's input, and not a harmless one
	delay    time.Duration // byNeighbor: from its start to the first slow turn. byIdle: the pause
}

// key tells one guess from another.
func (g *guess) key() string {
	switch g.factor {
	case byInput, byNeighbor:
		return g.words + g.example.input // the words have only its start
	case byLoad:
		return fmt.Sprint("load ", g.ownInput, bits.Len(uint(g.atOnce/lanes))) // a few turns more are no new guess
	}
	return g.words
}

const (
	// A guess is worth a test up to the chance worthTesting. Up to strong, it is too good to leave untested.
	worthTesting = 0.25
	strong       = 0.001

	mostInputGuesses    = 4
	mostHeaderGuesses   = 2
	mostNeighborGuesses = 10
	// shortestQuiet is the least that counts as a quiet spell.
	shortestQuiet = time.Second
)

// stricter replaces worthTesting where a test takes many turns, or many values could match by chance.
var stricter = map[factor]float64{byThread: 0.02, byConnection: 0.1, byHeader: 0.005}

// guesses gives what to test, the likeliest first. The turns must have been through relate.
func guesses(all []*turn) []*guess {
	all = filter(all, (*turn).measured)
	// The turns of a test were chosen for what they ask, and would suggest that again.
	// Where they went is as good evidence as any.
	turns := filter(all, func(t *turn) bool { return t.phase != trying })
	slow := filter(turns, isSlow)
	if len(slow) == 0 {
		return nil
	}
	own := likeliest(slices.Concat(
		likeliest(headerGuesses(all), mostHeaderGuesses),
		likeliest(addressGuesses(turns), 1),
		likeliest(threadGuesses(turns), 1),
		likeliest(idleGuesses(turns), 1),
		likeliest(inputGuesses(turns), mostInputGuesses),
		[]*guess{
			newGuess(byAttachment, "turns with an attachment", turns, func(t *turn) bool { return t.attachment }),
			newGuess(byConnection, "turns on a new connection", all, func(t *turn) bool { return !t.provenConnection }),
		},
	), len(turns))
	neighbors := neighborGuesses(turns)
	harmless, same := loadGuesses(turns)
	if 2*len(filter(slow, (*turn).stalled)) >= len(slow) {
		// Most slow turns waited together, so what they have themselves is the least likely cause.
		return slices.Concat(harmless, neighbors, same, own)
	}
	return slices.Concat(own, harmless, neighbors[:min(len(neighbors), 3)], same)
}

func newGuess(f factor, words string, turns []*turn, has func(*turn) bool) *guess {
	with, without := split(turns, has)
	return &guess{
		factor: f, words: words, has: has, example: clearest(filter(turns, has)),
		seen: with, others: without, chance: chance(with, without),
	}
}

// clearest is the slow turn that is best to send again: a late one, early in its thread. It may be nil.
func clearest(turns []*turn) *turn {
	slow := filter(turns, isSlow)
	if len(slow) == 0 {
		return nil
	}
	return slices.MinFunc(slow, func(a, b *turn) int {
		if !a.late && !b.late {
			return cmp.Compare(b.wait, a.wait)
		}
		return cmp.Or(oneIf(b.late)-oneIf(a.late), a.number()-b.number())
	})
}

// likeliest keeps the best n of the guesses that are worth a test.
func likeliest(all []*guess, n int) []*guess {
	all = slices.DeleteFunc(all, func(g *guess) bool { return g.chance > cmp.Or(stricter[g.factor], worthTesting) })
	slices.SortStableFunc(all, func(a, b *guess) int { return cmp.Compare(a.chance, b.chance) })
	return all[:min(len(all), n)]
}

// ofSlowTurns gives the different values that the slow turns have, in the order of the turns.
func ofSlowTurns[T comparable](turns []*turn, value func(*turn) T) (values []T) {
	for _, t := range filter(turns, isSlow) {
		if v := value(t); !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	return values
}

func (t *turn) quote() string {
	return plain.Quote(t.shownInput, 60) + wordsIf(t.source != "", " ("+plain.Line(t.source)+")")
}

func inputGuesses(turns []*turn) (all []*guess) {
	for _, input := range ofSlowTurns(turns, func(t *turn) string { return t.input }) {
		has := func(t *turn) bool { return t.input == input }
		g := newGuess(byInput, "", turns, has)
		g.words = "turns with the prompt " + g.example.quote()
		all = append(all, g)
	}
	return all
}

func threadGuesses(turns []*turn) (all []*guess) {
	for _, number := range ofSlowTurns(turns, (*turn).number) {
		has := func(t *turn) bool { return t.number() >= number }
		all = append(all, newGuess(byThread, "turns that come late in a thread", turns, has))
	}
	return all
}

func addressGuesses(turns []*turn) (all []*guess) {
	turns = filter(turns, func(t *turn) bool { return t.peer.IsValid() })
	for _, address := range ofSlowTurns(turns, func(t *turn) string { return t.peer.String() }) {
		has := func(t *turn) bool { return t.peer.String() == address }
		g := newGuess(byAddress, "turns to the address "+address, turns, has)
		g.label = func(t *turn) string { return t.peer.String() }
		all = append(all, g)
	}
	return all
}

func headerGuesses(turns []*turn) (all []*guess) {
	turns = filter(turns, func(t *turn) bool { return t.header != nil })
	type field struct{ name, value string }
	slowWith := map[field]int{}
	for _, t := range filter(turns, isSlow) {
		for _, name := range slices.Sorted(maps.Keys(t.header)) {
			f := field{name, t.header[name]}
			slowWith[f]++
			if slowWith[f] != 2 { // a value that comes only once may be an id
				continue
			}
			words := "turns that come back with " + plain.Excerpt(f.name+": "+f.value, 100)
			g := newGuess(byHeader, words, turns, func(t *turn) bool { return t.header[f.name] == f.value })
			g.label = func(t *turn) string { return plain.Excerpt(cmp.Or(t.header[f.name], "no "+f.name), 40) }
			all = append(all, g)
		}
	}
	return all
}

func idleGuesses(turns []*turn) (all []*guess) {
	for _, quiet := range ofSlowTurns(turns, func(t *turn) time.Duration { return t.quiet }) {
		if quiet < shortestQuiet {
			continue
		}
		g := newGuess(byIdle, "turns after a quiet spell", turns, func(t *turn) bool { return t.quiet >= quiet })
		g.delay = g.example.quiet.Round(100 * time.Millisecond)
		all = append(all, g)
	}
	return all
}

// loadGuesses gives none or one of each: load from harmless turns, and load from turns like the slow ones.
func loadGuesses(turns []*turn) (harmless, same []*guess) {
	var all []*guess
	for _, open := range ofSlowTurns(turns, func(t *turn) int { return t.open }) {
		all = append(all, newGuess(byLoad, "", turns, func(t *turn) bool { return t.open >= open }))
	}
	slow := filter(turns, isSlow)
	busiest := slices.MaxFunc(slow, func(a, b *turn) int { return a.open - b.open })
	if atOnce := inPhase(slow, bursting); len(atOnce) > 0 { // the load that the user named is enough
		busiest = atOnce[len(atOnce)-1]
	}
	best := slices.MinFunc(all, func(a, b *guess) int { return cmp.Compare(a.chance, b.chance) })
	waitedTogether := slices.ContainsFunc(slow, func(t *turn) bool { return t.stalled() || t.phase == bursting })
	load := busiest.open
	if busiest.phase == bursting {
		load = len(inPhase(turns, bursting))
	}
	if load < 2 || best.chance > worthTesting/5 && !waitedTogether {
		return nil, nil
	}
	g := guess{factor: byLoad, example: busiest, atOnce: load, seen: best.seen, chance: best.chance}
	if busiest.phase != bursting {
		// Whatever stalls an agent makes open turns pile up, so their count is never strong evidence.
		g.chance = worthTesting
	}
	g.words = fmt.Sprintf("turns sent %d at once", g.atOnce)
	// Turns sent at once each need a new connection, so only such turns are fit to compare with them.
	g.others = count(filter(turns, func(t *turn) bool { return t.open < g.atOnce && !t.provenConnection }))
	own := g
	own.ownInput = true
	own.words += " with the prompt " + busiest.quote()
	return []*guess{&g}, []*guess{&own}
}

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
		// With several workers, one that is blocked stalls only its share of the turns.
		crowded := t.slowFollowers >= 3 && 3*t.slowFollowers >= t.quickFollowers
		if !t.stalled() && !crowded {
			continue
		}
		if t.start.After(until) {
			firsts = append(firsts, t)
		}
		if answeredAt := t.start.Add(t.wait); answeredAt.After(until) {
			until = answeredAt
		}
	}
	return firsts
}

// neighborGuesses suspects each kind of turn that was in flight when a stall began.
// First come those that were never seen to be harmless, and of those the one that began last.
func neighborGuesses(turns []*turn) (all []*guess) {
	byKind := map[kind]*guess{}
	suspected := map[*turn]bool{}
	for _, first := range onsets(turns) {
		for _, t := range inFlightAt(turns, first.start.Add(together)) {
			delay := max(first.start.Sub(t.start), 0)
			g := byKind[t.kind()]
			if g == nil {
				g = &guess{factor: byNeighbor, example: t, delay: delay}
				g.words = "turns sent while the agent works on " + t.quote() + wordsIf(t.attachment, " with a file")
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

// greeting is the harmless input if no other is known.
const greeting = "Xin chào"

// harmlessInput is the input, other than except, that has had least to do with slow turns:
// it was not slow itself, and no turn became slow while it was in flight.
func harmlessInput(turns []*turn, except string) string {
	blame := map[string]tally{}
	var inputs []string
	for i, t := range turns {
		if !t.measured() || t.input == except {
			continue
		}
		if blame[t.input].of == 0 {
			inputs = append(inputs, t.input)
		}
		during := turns[i:max(startedBefore(turns, t.end()), i+1)]
		involved := t.failure != "" || slices.ContainsFunc(during, isSlow)
		if len(during) > 1 || involved || blame[t.input].of == 0 { // a turn that ran alone could block nobody
			blame[t.input] = blame[t.input].plus(tally{oneIf(involved), 1})
		}
	}
	// An input that was never sent scores a half.
	score := func(input string) float64 { return blame[input].plus(tally{1, 2}).rate() }
	if except != greeting {
		inputs = append(inputs, greeting)
	}
	inputs = append(inputs, "Cảm ơn bạn")
	return slices.MinFunc(inputs, func(a, b string) int { return cmp.Compare(score(a), score(b)) })
}

func span(d time.Duration) contract.Span { return contract.Span(d) }
