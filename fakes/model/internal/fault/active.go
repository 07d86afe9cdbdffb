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
	// Step, if it is set, names the only calls that are hit, but for the first Skip of them.
	Step string
	Skip int
	Hits int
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
		Spec: spec, ID: id, Text: text, Turns: turns,
		random: random, carry: random.Float64(), turnHits: map[string]int{},
	}, nil
}

// Pick reports whether the fault hits the next call. turns are those that may have made it, the likeliest last.
func (a *Active) Pick(turns []string, step string) bool {
	turn := ""
	if len(turns) > 0 {
		turn = turns[len(turns)-1]
	}
	listed := slices.ContainsFunc(turns, func(turn string) bool { return slices.Contains(a.Turns, turn) })
	switch {
	case len(a.Turns) > 0 && !listed, a.Step != "" && a.Step != step:
		return false
	case a.Skip > 0:
		a.Skip--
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
