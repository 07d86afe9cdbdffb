package fault

import (
	"math/rand/v2"
	"strings"
	"sync"
)

// deckSize is the run of requests within which a share is exact. Independent
// draws would now and then leave a short experiment with no victim; a fixed
// stride would never give the failures in a row that trip a breaker.
const deckSize = 20

// Victims picks the requests that a fault hits, from our seed: Toxiproxy's
// toxicity draws from the global source.
type Victims struct {
	share, first int64
	path         string

	mu           sync.Mutex
	random       *rand.Rand
	deck         []bool
	owed, picked int64
}

// Victims returns the same picks, in order of arrival, for the same seed and stream.
func (s Spec) Victims(seed, stream uint64) *Victims {
	v := &Victims{share: s.number("share"), first: s.number("first"), path: s.text("path"), random: rand.New(rand.NewPCG(seed, stream))}
	v.owed = v.random.Int64N(everyTurn)
	return v
}

// Pick says whether the next request, for path, is a victim.
func (v *Victims) Pick(path string) bool {
	if !strings.HasSuffix(path, v.path) {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.first > 0 && v.picked == v.first {
		return false
	}
	if len(v.deck) == 0 {
		v.deal()
	}
	victim := v.deck[0]
	if v.deck = v.deck[1:]; victim {
		v.picked++
	}
	return victim
}

func (v *Victims) deal() {
	v.owed += v.share * deckSize
	v.deck = make([]bool, deckSize)
	for _, i := range v.random.Perm(deckSize)[:v.owed/everyTurn] {
		v.deck[i] = true
	}
	v.owed %= everyTurn
}
