package diagnose

import (
	"context"
	"slices"
	"sync"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/wire/client"
)

// sender plays one turn, and fills in what it showed. It reports false if the turn was not sent.
// The real one is liveAgent.
type sender interface {
	send(ctx context.Context, t *turn) bool
}

// lane is turns that go one after another. A scene is lanes that are played side by side.
type lane struct {
	// at is when it begins, from the start of its scene.
	at    time.Duration
	steps []step
	// after, if it is set, is the turn whose thread the first step may continue.
	after *turn
}

// lanes is how many turns are usually in flight.
const lanes = 8

func turnsIn(scene []lane) (n int) {
	for _, l := range scene {
		n += len(l.steps)
	}
	return n
}

// thread is the steps of one conversation.
func thread(inputs []string) []step {
	steps := make([]step, len(inputs))
	for i, input := range inputs {
		steps[i] = step{input: input, sameThread: i > 0}
	}
	return steps
}

func atOnce(s step, n int) []lane { return slices.Repeat([]lane{{steps: []step{s}}}, n) }

// beat is long enough for a turn to reach the agent before the next, and short beside the limit.
func (s *search) beat() time.Duration { return s.limit / 20 }

// spread deals steps to the lanes, so many in a row to each.
func (s *search) spread(steps []step, inARow int) []lane {
	scene := make([]lane, lanes)
	for i, st := range steps {
		n := i / inARow % lanes
		scene[n].at = time.Duration(n) * s.beat() / 2
		scene[n].steps = append(scene[n].steps, st)
	}
	return scene
}

// play plays a scene to its end, and gives its turns in the order of their start.
func (s *search) play(ctx context.Context, p phase, scene ...lane) []*turn {
	played := make([][]*turn, len(scene))
	var playing sync.WaitGroup
	for i, l := range scene {
		playing.Go(func() { played[i] = s.playLane(ctx, p, l, s.hasTime) })
	}
	playing.Wait()
	all := slices.Concat(played...)
	slices.SortStableFunc(all, func(a, b *turn) int { return a.start.Compare(b.start) })
	return all
}

// playLane asks goOn before each turn.
func (s *search) playLane(ctx context.Context, p phase, l lane, goOn func() bool) (played []*turn) {
	clock.Sleep(ctx.Done(), l.at)
	previous := l.after
	for _, st := range l.steps {
		clock.Sleep(ctx.Done(), st.pause)
		if ctx.Err() != nil || !goOn() || !s.draw() {
			break
		}
		t := &turn{step: st, phase: p, threadID: client.NewThreadID()}
		if st.sameThread && previous != nil {
			t.threadID = previous.threadID
			t.before = append(slices.Clip(previous.before), previous.input)
		}
		if !s.agent.send(ctx, t) {
			break
		}
		s.add(t)
		played = append(played, t)
		previous = t
	}
	return played
}

// draw takes one of the turns that the search may still send.
func (s *search) draw() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left == 0 {
		return false
	}
	s.left--
	s.lastStart = time.Now()
	return true
}

func (s *search) add(t *turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.markSlow(s.farLater)
	s.turns = append(s.turns, t)
}

func (s *search) lastToEnd() *turn {
	return slices.MaxFunc(s.turns, func(a, b *turn) int { return a.end().Compare(b.end()) })
}
