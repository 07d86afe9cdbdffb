package diagnose

import (
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// These times count from the first probe. They grow in step with a limit over the usual 10 s.
const (
	// After weakTime only strong guesses are tested, and after trafficTime no usual traffic is sent.
	weakTime    = 3 * time.Minute
	trafficTime = 3*time.Minute + 30*time.Second
	// After searchTime no turn is sent, but for those of --idle.
	searchTime = 4*time.Minute + 30*time.Second
)

const (
	// If over this share of the turns of --vus were slow, the usual traffic is not needed for a guess.
	slowUnderLoad = 1.0 / 3
	// A guess that failed is tested again only when its chance has become retestGain times smaller.
	// Each test is one more try for a wrong guess.
	retestGain = 3
)

// setup is what a search is given.
type setup struct {
	agent sender
	// limit is the time allowed for the first frame.
	limit time.Duration
	// input is the incident's, and traffic the usual conversations.
	input       string
	traffic     [][]string
	attachments bool
	addresses   []netip.Addr
	idle        time.Duration
	// earlier are the turns of the run that saw the timeouts. They have been through relate.
	earlier []*turn
	// cut are its other turns, whose prompts are not known in whole.
	cut []*turn
	// left is how many more turns may be sent.
	left     int
	random   *rand.Rand
	announce func(stage string)
}

// search looks for a cause that only some turns suffer from. It plays the usual traffic, guesses
// what the slow turns share, and tests each guess. It knows the agent only as a sender.
type search struct {
	setup
	farLater time.Duration
	began    time.Time
	// idleBegan says that the turns of --idle have begun. The user asked for them, so no clock cuts them short.
	idleBegan bool

	played         int // conversations of traffic
	surveyLeft     int
	surveyTimeLeft time.Duration

	// tested has the chance that each guess had when it was tested.
	tested map[string]float64
	// refuted are the tests that failed, and unfinished the best guess that was left open.
	refuted    []*trial
	unfinished *guess

	mu        sync.Mutex // for left and what follows, while a batch is played
	turns     []*turn
	lastStart time.Time
}

// newSearch goes on from the turns of the quick probes, which began at began.
func newSearch(given setup, probes []*turn, began time.Time) *search {
	s := &search{setup: given, turns: probes, began: began, tested: map[string]float64{}}
	s.surveyTimeLeft = s.scaled(surveyTime)
	s.shuffleTraffic()
	s.compareWithPeers()
	return s
}

func (s *search) scaled(d time.Duration) time.Duration {
	return time.Duration(max(s.limit.Seconds()/10, 1) * float64(d))
}

func (s *search) ofLimit(share float64) time.Duration { return time.Duration(share * float64(s.limit)) }

// past reports whether the diagnosis has taken longer than d.
func (s *search) past(d time.Duration) bool { return time.Since(s.began) > s.scaled(d) }

func (s *search) hasTime() bool { return s.idleBegan || !s.past(searchTime) }

// compareWithPeers sets what counts as slow, from the turns that had the agent to themselves.
func (s *search) compareWithPeers() {
	peers := inPhase(s.turns, probing, comparing)
	s.farLater = farLaterThan(waitAt(peers, 0.25), s.limit)
	for _, t := range s.turns {
		t.markSlow(s.farLater)
	}
}

// known is every turn so far, in the order of their start.
func (s *search) known() []*turn {
	relate(s.turns)
	return slices.Concat(s.earlier, s.turns)
}

func (s *search) run(ctx context.Context) conclusion {
	s.replay(ctx)
	// The replay or the probes may already be enough to guess from.
	probes, atOnce := count(inPhase(s.turns, probing)), count(inPhase(s.turns, underLoad))
	if slices.ContainsFunc(s.earlier, isLate) || probes.rate() == 1 || atOnce.rate() > slowUnderLoad {
		if found, ok := s.explain(ctx); ok {
			return found
		}
	}
	s.surveyLeft = surveyShare(s.left)
	// A few slow turns are usually enough. If their guesses fail, more turns give better ones.
	for _, enough := range []int{4, 16} {
		s.settle(ctx, greeting)
		s.survey(ctx, enough)
		if found, ok := s.explain(ctx); ok {
			return found
		}
	}
	if found, ok := s.tryIdle(ctx); ok {
		return found
	}
	return s.unexplained()
}

// explain tests the guesses that the turns so far give.
func (s *search) explain(ctx context.Context) (conclusion, bool) {
	// A quota is spent by earlier turns, so it would make any test of ours find what came last.
	if mostlyIn(s.turns, inRetries) {
		return s.waitsForModel(), true
	}
	for _, g := range guesses(s.known()) {
		before, tested := s.tested[g.key]
		if tested && g.chance > before/retestGain || !s.canTest(g) {
			continue
		}
		s.tested[g.key] = g.chance
		if found, ok := s.try(ctx, g); ok {
			return found, true
		}
	}
	if mostlyIn(s.turns, insideCalls) {
		return s.waitsForModel(), true
	}
	return conclusion{}, false
}

// longestUnaskedPause is the longest quiet spell that is tried without --idle.
const longestUnaskedPause = time.Minute

// canTest reports whether a guess can be tested with what the user gave, in the time that is left.
// If not, it is left open.
func (s *search) canTest(g *guess) bool {
	lacksFile := g.needsFile && !s.attachments
	lacksQuiet := g.needsQuiet > max(s.idle, longestUnaskedPause)
	// The guesses about a stall are all weak, yet one of them is likely to be right.
	tooWeak := g.chance > strong && !g.factor.ofOthers && s.past(weakTime)
	if lacksFile || lacksQuiet || tooWeak {
		s.leaveOpen(g)
		return false
	}
	return true
}

func (s *search) leaveOpen(g *guess) {
	if s.unfinished == nil || g.chance < s.unfinished.chance {
		s.unfinished = g
	}
}

func (s *search) try(ctx context.Context, g *guess) (conclusion, bool) {
	t, ruling := s.test(ctx, g)
	switch {
	case ruling == confirmed && mostlyIn(t.hits(), inRetries):
		return s.waitsForModel(), true
	case ruling == confirmed:
		return s.confirm(ctx, t), true
	case ruling == refuted:
		s.refuted = append(s.refuted, t)
	default:
		s.leaveOpen(g)
	}
	return conclusion{}, false
}
