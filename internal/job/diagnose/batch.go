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

// batch is sequences that are played side by side.
type batch []sequence

// sequence is turns that go one after another.
type sequence struct {
	// at is when it begins, from the start of its batch.
	at       time.Duration
	messages []message
	// after, if it is set, is the turn whose thread the first message may continue.
	after *turn
}

// usualOpen is how many turns are usually in flight.
const usualOpen = 8

func (b batch) turns() (n int) {
	for _, seq := range b {
		n += len(seq.messages)
	}
	return n
}

// thread is the messages of one conversation.
func thread(inputs []string) []message {
	messages := make([]message, len(inputs))
	for i, input := range inputs {
		messages[i] = message{input: input, sameThread: i > 0}
	}
	return messages
}

func atOnce(m message, n int) batch { return slices.Repeat(batch{{messages: []message{m}}}, n) }

// startStagger is long enough for a turn to reach the agent before the next, and short beside the limit.
func (s *search) startStagger() time.Duration { return s.limit / 20 }

// spread deals messages to usualOpen sequences, so many in a row to each.
func (s *search) spread(messages []message, inARow int) batch {
	all := make(batch, usualOpen)
	for i, m := range messages {
		n := i / inARow % usualOpen
		all[n].at = time.Duration(n) * s.startStagger() / 2
		all[n].messages = append(all[n].messages, m)
	}
	return all
}

// play plays a batch to its end, and gives its turns in the order of their start.
func (s *search) play(ctx context.Context, p phase, sequences ...sequence) []*turn {
	played := make([][]*turn, len(sequences))
	var playing sync.WaitGroup
	for i, seq := range sequences {
		playing.Go(func() { played[i] = s.playSequence(ctx, p, seq, s.hasTime) })
	}
	playing.Wait()
	all := slices.Concat(played...)
	slices.SortStableFunc(all, func(a, b *turn) int { return a.start().Compare(b.start()) })
	return all
}

// playSequence asks goOn before each turn.
func (s *search) playSequence(ctx context.Context, p phase, seq sequence, goOn func() bool) (played []*turn) {
	clock.Sleep(ctx.Done(), seq.at)
	previous := seq.after
	for _, m := range seq.messages {
		clock.Sleep(ctx.Done(), m.pause)
		if ctx.Err() != nil || !goOn() || !s.takeTurn() {
			break
		}
		t := &turn{message: m, phase: p, threadID: client.NewThreadID()}
		if m.sameThread && previous != nil {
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

// takeTurn takes one of the turns that the search may still send.
func (s *search) takeTurn() bool {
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
