package fault

import (
	"math/rand/v2"
	"strings"
	"sync"

	"fptload/internal/base/spec"
)

// batchSize is the number of consecutive requests within which a share is exact.
// With independent random draws, a short experiment could hit no request at all.
// With a fixed interval, there would never be the consecutive failures that trip a breaker.
const batchSize = 20

// Selector picks the requests that a fault hits. It replaces Toxiproxy's
// "toxicity", which uses the global random source and so cannot be seeded.
type Selector struct {
	share, first int64
	path         string

	mu     sync.Mutex
	random *rand.Rand
	batch  []bool // whether each of the next requests is hit
	carry  int64  // the fraction of a hit left over from earlier batches, in millionths
	picked int64
}

// Selector returns a selector whose picks depend only on seed, stream and the order of requests.
func (s Spec) Selector(seed, stream uint64) *Selector {
	random := rand.New(rand.NewPCG(seed, stream))
	return &Selector{
		share:  s.number("share"),
		first:  s.number("first"),
		path:   s.text("path"),
		random: random,
		carry:  random.Int64N(spec.Whole),
	}
}

// Pick reports whether the fault hits the next request, which is for path.
func (s *Selector) Pick(path string) bool {
	if !strings.HasSuffix(path, s.path) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first > 0 && s.picked == s.first {
		return false
	}
	if len(s.batch) == 0 {
		s.nextBatch()
	}
	hit := s.batch[0]
	s.batch = s.batch[1:]
	if hit {
		s.picked++
	}
	return hit
}

func (s *Selector) nextBatch() {
	s.carry += s.share * batchSize
	hits := s.carry / spec.Whole
	s.carry %= spec.Whole
	s.batch = make([]bool, batchSize)
	for _, i := range s.random.Perm(batchSize)[:hits] {
		s.batch[i] = true
	}
}
