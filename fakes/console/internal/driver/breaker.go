package driver

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"fptload/fakes/console/internal/turn"
	"fptload/internal/contract"
)

// Breaker returns the stored state of the breaker (H4), and that state as it is stored.
func (r *Runner) Breaker(ctx context.Context) (b contract.Breaker, stored string, err error) {
	if stored, err = r.DB.Breaker(ctx); err == nil {
		err = json.Unmarshal([]byte(stored), &b)
	}
	return b, stored, err
}

// updateBreaker writes only a change, so that good turns never queue for its one row.
func (r *Runner) updateBreaker(ctx context.Context, update func(*contract.Breaker)) (contract.Breaker, error) {
	for {
		before, stored, err := r.Breaker(ctx)
		if err != nil {
			return before, err
		}
		after := before
		if update(&after); after == before {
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
	if report.Cause = report.Health.Cause; report.Health.State != contract.Unavailable {
		var verdict contract.Verdict
		if verdict, report.Passed = r.Client.Validate(ctx); !report.Passed {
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

// pulse notices that a driver has stood still, as a frozen process does. Its
// runs all time out on waking, and three of them would open the breaker.
type pulse struct {
	mu   sync.Mutex
	last time.Time
	gap  time.Duration // the longest between two beats
}

// missed is a beat. It reports whether any two have been over a window apart.
func (p *pulse) missed(window time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gap, p.last = max(p.gap, time.Since(p.last)), time.Now()
	return p.gap > window
}
