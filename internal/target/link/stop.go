package link

import (
	"context"
	"slices"
	"time"

	"fptload/fakes/model"
)

// StopGrace is how long a model call may stay open after the Console has closed its turn (E6).
const StopGrace = 3 * time.Second

// StopFix is the advice for an agent that keeps its call open for longer.
const StopFix = "when the Console closes the connection, cancel the turn's task and close its request to the model"

// OpenAt reports whether a call of the turn was open at that moment.
func (t *Turn) OpenAt(moment time.Time) bool {
	return slices.ContainsFunc(t.Calls, func(c Call) bool {
		return c.StartedAt.Before(moment) && (c.End == model.Open || c.EndedAt.After(moment))
	})
}

// OpenAfter is how long after stop the turn's last call ended. A call that is still open counts until now.
func (t *Turn) OpenAfter(stop, now time.Time) (longest time.Duration) {
	for _, call := range t.Calls {
		longest = max(longest, call.EndOr(now).Sub(stop))
	}
	return longest
}

// Settle waits for at least least, and then until the turns have no open call, for at most most in all.
// It brings each turn's calls up to date.
func (m *Model) Settle(ctx context.Context, least, most time.Duration, turns ...*Turn) error {
	deadline := time.Now().Add(most)
	for pause := least; ; pause = 100 * time.Millisecond {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		open := false
		for _, t := range turns {
			fresh, err := m.Refresh(ctx, t)
			if err != nil {
				return err
			}
			*t = *fresh
			open = open || slices.ContainsFunc(t.Calls, func(c Call) bool { return c.End == model.Open })
		}
		if !open || time.Now().After(deadline) {
			return nil
		}
	}
}

// Answers reports whether the call asked for an answer, and not for embeddings.
func (c *Call) Answers() bool { return c.API != "embeddings" }

// Asked reports whether the turn asked the model for an answer.
func (t *Turn) Asked() bool {
	return slices.ContainsFunc(t.Calls, func(c Call) bool { return c.Answers() })
}

// Sent reports whether the turn asked the model with the input of another turn in its request.
func (t *Turn) Sent(other *Turn) bool {
	return slices.ContainsFunc(t.Calls, func(c Call) bool {
		return c.Answers() && slices.Contains(c.AllTurns, other.Marker)
	})
}
