package browser

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"fptload/internal/console/history"
)

const (
	readBackWidth = 32
	// quietTime is a wait before the final read, so that a late write or title is seen.
	quietTime = 750 * time.Millisecond
	// cleanUpTime bounds the stopping of turns that would otherwise run on unwatched.
	cleanUpTime = 3 * time.Second
)

// readBack waits for every turn to end, and then reads all that is known of it.
func (s *session) readBack(ctx context.Context) {
	ends := make([]*history.Stored, len(s.visits))
	// Unended turns are all waited for at once, so that each is watched through its deadlines.
	s.each(ctx, s.Settle, -1, func(ctx context.Context, i int, t *tab) {
		for t.unsure && !t.findTurn(ctx) {
			if !sleep(ctx, pollPause) {
				break
			}
		}
		ends[i] = t.end.Load()
		if ends[i] == nil && t.turn != "" {
			ends[i] = t.awaitEnd(ctx, func() bool { return true })
		}
	})
	sleep(ctx, quietTime)
	s.each(ctx, s.Settle, readBackWidth, func(ctx context.Context, i int, t *tab) {
		if ends[i] != nil && ends[i].Ended() {
			t.finalRead(ctx, ends[i])
		}
	})
	s.each(context.WithoutCancel(ctx), cleanUpTime, readBackWidth, func(ctx context.Context, i int, t *tab) {
		if t.turn != "" && (ends[i] == nil || !ends[i].Ended()) {
			t.stop(ctx)
		}
	})
}

// each runs f for every visit, width at a time, until the time is up.
func (s *session) each(ctx context.Context, limit time.Duration, width int, f func(context.Context, int, *tab)) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(width)
	for i, v := range s.visits {
		group.Go(func() error {
			if ctx.Err() == nil {
				f(ctx, i, v.newTab(2))
			}
			return nil
		})
	}
	_ = group.Wait() // f has no error to give
}

func (t *tab) finalRead(ctx context.Context, end *history.Stored) {
	t.mustRead(ctx)
	for _, kind := range []history.Kind{history.OpAudit, history.OpTrace, history.OpTitle} {
		retryLost(ctx, func() history.Op { return t.ask(ctx, kind) })
	}
	if t.Agent != "" {
		for _, run := range end.RunIDs {
			t.askAgent(ctx, run) // not retried: an experiment may have killed the agent for good
		}
	}
}
