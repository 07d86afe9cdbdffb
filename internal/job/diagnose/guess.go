package diagnose

import (
	"cmp"
	"slices"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/wire/contract"
)

// This file looks for what the slow turns share. It is pure, and it proves nothing:
// among so many prompts and headers, some match by chance. trial.go tests each guess on new turns.

// history is the measured turns so far.
type history struct {
	// usual leaves out the turns of tests, which were chosen for what they ask, and would suggest that
	// again. all has them too, since where they went is as good evidence as any.
	usual, all []*turn
}

// guess is a factor that may make turns slow.
type guess struct {
	factor *factor
	// words name the turns that have the factor. key tells one guess from another, if the words do not.
	words, key string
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

	// A test may need a file to attach, or a quiet spell.
	needsFile  bool
	needsQuiet time.Duration

	period int           // byRotation: how many replicas
	atOnce int           // byLoad: how many turns
	delay  time.Duration // byNeighbor: from its start to the first slow turn
}

const (
	// A guess is worth a test up to the chance worthTesting, which is lax because the test decides.
	// Up to strong, it is too good to leave untested.
	worthTesting = 0.25
	strong       = 0.001
	// mostUnlikelyGuesses bounds those of one factor of other turns, when few slow turns waited together.
	mostUnlikelyGuesses = 3
)

// guesses gives what to test, the likeliest first. The turns must have been through relate.
func guesses(turns []*turn) []*guess {
	h := history{all: filter(turns, (*turn).measured)}
	h.usual = filter(h.all, func(t *turn) bool { return t.phase != trying })
	slow := filter(h.usual, isSlow)
	if len(slow) == 0 {
		return nil
	}
	// If most slow turns waited together, what they have themselves is the least likely cause.
	waitedTogether := 2*len(filter(slow, (*turn).stalled)) >= len(slow)
	var own, ofOthers []*guess
	for _, f := range factors {
		found := f.guesses(h)
		switch {
		case !f.ofOthers:
			own = append(own, found...)
		case waitedTogether:
			ofOthers = append(ofOthers, found...)
		default:
			ofOthers = append(ofOthers, found[:min(len(found), mostUnlikelyGuesses)]...)
		}
	}
	slices.SortStableFunc(own, compareChances)
	if waitedTogether {
		return slices.Concat(ofOthers, own)
	}
	return slices.Concat(own, ofOthers)
}

func (f *factor) guesses(h history) []*guess {
	if f.guess == nil {
		return nil
	}
	found := f.guess(h)
	for _, g := range found {
		g.factor = f
		g.key = cmp.Or(g.key, g.words)
	}
	return found
}

func newGuess(words string, turns []*turn, has func(*turn) bool) *guess {
	with, without := split(turns, has)
	return &guess{
		words: words, has: has, example: clearest(filter(turns, has)),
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

func compareChances(a, b *guess) int { return cmp.Compare(a.chance, b.chance) }

// likeliest keeps the best n of the guesses whose chance is at most weakest.
func likeliest(all []*guess, n int, weakest float64) []*guess {
	all = slices.DeleteFunc(all, func(g *guess) bool { return g.chance > weakest })
	slices.SortStableFunc(all, compareChances)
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
	return plain.Quote(t.maskedInput, 60) + wordsIf(t.source != "", " ("+plain.Line(t.source)+")")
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
