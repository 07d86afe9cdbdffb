package link

import (
	"context"
	"slices"
	"time"

	"fptload/fakes/model"
	"fptload/internal/record"
)

// StopFix is the advice for an agent that keeps its call open for longer.
const StopFix = "when the Console closes the connection, cancel the turn's task and close its request to the model"

// Settle waits for at least least, and then until the turns have no open call, for at most most in all.
// It brings each turn's calls up to date.
func (m *Model) Settle(ctx context.Context, least, most time.Duration, turns ...*record.Linked) error {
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
			open = open || slices.ContainsFunc(t.Calls, func(c record.Call) bool { return c.End == model.Open })
		}
		if !open || time.Now().After(deadline) {
			return nil
		}
	}
}
