package driver

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"fptload/fakes/console/internal/turn"
	"fptload/internal/wire/contract"
)

// Breaker returns the circuit breaker (H4), and its stored JSON for a later compare-and-swap.
func (r *Runner) Breaker(ctx context.Context) (b contract.Breaker, stored string, err error) {
	stored, err = r.DB.Breaker(ctx)
	if err == nil {
		err = json.Unmarshal([]byte(stored), &b)
	}
	return b, stored, err
}

// updateBreaker applies update, and retries if another instance wrote first. It writes
// only if the state changed, so that good turns never wait for the lock on its single row.
func (r *Runner) updateBreaker(ctx context.Context, update func(*contract.Breaker)) (contract.Breaker, error) {
	for {
		before, stored, err := r.Breaker(ctx)
		if err != nil {
			return before, err
		}
		after := before
		update(&after)
		if after == before {
			return after, nil
		}
		state, err := json.Marshal(after)
		if err == nil {
			err = r.DB.SwapBreaker(ctx, stored, string(state))
		}
		if !errors.Is(err, turn.ErrFenced) {
			return after, err
		}
	}
}

// Report is the result of an operator's check.
type Report struct {
	Passed    bool            `json:"passed"`
	Available bool            `json:"available"`
	Health    contract.Health `json:"health"`
	Cause     string          `json:"cause,omitempty"`
}

// Check is the operator's check: the health, then a turn that is not stored (H1 to H3).
func (r *Runner) Check(ctx context.Context) (Report, error) {
	report := Report{Health: r.Client.Health(ctx)}
	report.Cause = report.Health.Cause
	if report.Health.State != contract.Unavailable {
		var verdict contract.Verdict
		verdict, report.Passed = r.Client.Validate(ctx)
		if !report.Passed {
			report.Cause = "the validation turn brought no valid frame: " + verdict.Why()
		}
	}
	if err := ctx.Err(); err != nil {
		return report, err // the operator left, which says nothing of the agent
	}
	breaker, err := r.updateBreaker(ctx, func(b *contract.Breaker) { b.Check(report.Health, report.Passed) })
	report.Available = breaker.Refusal() == ""
	return report, err
}

// freezeDetector notices that this process was frozen. All of its runs time out when
// it wakes up, and three of those would wrongly trip the breaker.
type freezeDetector struct {
	mu   sync.Mutex
	last time.Time
	gap  time.Duration // the longest time between two ticks
}

// tick records that the process is running now, and returns the longest gap between two ticks.
func (d *freezeDetector) tick() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.gap = max(d.gap, time.Since(d.last))
	d.last = time.Now()
	return d.gap
}
