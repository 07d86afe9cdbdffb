package fault

import (
	"math/rand/v2"
	"slices"
)

const (
	// batchSize is the number of consecutive calls within which a share is exact.
	// With independent draws, a short experiment could hit no call at all.
	batchSize = 20
	// maxCountedTurns bounds the memory of per-turn. Past it, the counts start again.
	maxCountedTurns = 100_000
)

// An Active is a fault that is switched on. It is not safe for concurrent use.
type Active struct {
	Spec
	ID   int
	Text string
	// Turns, if not empty, holds the only turn markers whose calls are hit.
	Turns []string
	Hits  int
	// Temporary is only kept, for whoever lists the faults.
	Temporary bool

	random   *rand.Rand
	batch    []bool  // whether each of the next calls is hit
	carry    float64 // the fraction of a hit left over from earlier batches
	turnHits map[string]int
}

// Activate switches a fault on. Its picks depend only on random and the order of the calls.
func Activate(id int, text string, turns []string, random *rand.Rand) (*Active, error) {
	spec, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return &Active{
		Spec: spec, ID: id, Text: text, Turns: slices.Sorted(slices.Values(turns)),
		random: random, carry: random.Float64(), turnHits: map[string]int{},
	}, nil
}

// Pick reports whether the fault hits the next call. turn is its turn marker, or "" if it has none.
func (a *Active) Pick(turn string) bool {
	_, listed := slices.BinarySearch(a.Turns, turn)
	switch {
	case len(a.Turns) > 0 && !listed:
		return false
	case a.first > 0 && a.Hits >= a.first:
		return false
	case a.perTurn > 0 && (turn == "" || a.turnHits[turn] >= a.perTurn):
		return false
	case !a.draw():
		return false
	}
	a.Hits++
	if a.perTurn > 0 {
		if len(a.turnHits) == maxCountedTurns {
			clear(a.turnHits)
		}
		a.turnHits[turn]++
	}
	return true
}

func (a *Active) draw() bool {
	if len(a.batch) == 0 {
		a.carry += a.share * batchSize
		hits := min(int(a.carry), batchSize)
		a.carry -= float64(hits)
		a.batch = make([]bool, batchSize)
		for _, i := range a.random.Perm(batchSize)[:hits] {
			a.batch[i] = true
		}
	}
	hit := a.batch[0]
	a.batch = a.batch[1:]
	return hit
}
