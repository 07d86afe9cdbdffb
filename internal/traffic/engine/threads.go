package engine

import (
	"context"
	"sync"
	"time"

	"fptload/internal/traffic/executor"
	"fptload/internal/traffic/prompts"
)

// Threads makes each iteration of a plan one turn: the next of a conversation that is waiting,
// or else the first of a new one. So the rate of turns is exact from the first moment, and
// conversations still grow. Several plans may share it, one after another.
type Threads struct {
	// Rest is how long a conversation waits between two turns, at least.
	Rest time.Duration

	mu      sync.Mutex
	waiting []*thread // the longest wait first
	started int64
}

type thread struct {
	id, userID string
	prompts    []prompts.Prompt
	played     int
	since      time.Time
}

// take gives a conversation that has rested, or a new one.
func (t *Threads) take(plan *Plan) *thread {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.waiting) > 0 && time.Since(t.waiting[0].since) >= t.Rest {
		next := t.waiting[0]
		t.waiting = t.waiting[1:]
		return next
	}
	t.started++
	return &thread{prompts: plan.Prompts.Pick(t.started-1, plan.Turns)}
}

func (t *Threads) putBack(th *thread) {
	t.mu.Lock()
	defer t.mu.Unlock()
	th.since = time.Now()
	t.waiting = append(t.waiting, th)
}

// continueThread plays one turn of the plan's Threads.
func (u *planUser) continueThread(ctx context.Context, it executor.Iteration, chat *Conversation) {
	th := u.plan.Threads.take(u.plan)
	if th.played == 0 {
		th.id = chat.ThreadID
		th.userID = userIDOf(ctx, chat.agent.Config().UserID)
	}
	chat.ThreadID = th.id
	chat.played = th.played
	ctx = context.WithValue(ctx, userIDKey{}, th.userID)
	if !u.converse(ctx, chat, chat.Turn(th.prompts[th.played].Input), it.Planned) {
		return
	}
	th.played++
	if th.played < len(th.prompts) {
		u.plan.Threads.putBack(th)
	}
}
