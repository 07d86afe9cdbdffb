package link

import (
	"context"
	"net/http"

	"fptload/fakes/model"
)

// Period is the time since StartPeriod. The model has one peak of open calls, so periods must not overlap.
type Period struct {
	model *Model
	start model.Stats
}

// Totals are what the model saw in a period, from any caller.
type Totals struct {
	// Calls counts the calls that started, and PeakOpen is the most that were open at once.
	Calls    uint64
	PeakOpen int
	// The rest count the calls that ended. RateLimited ones got 429, and the caller closed HungUp ones.
	Ended, RateLimited, HungUp uint64
	TokensIn, TokensOut        uint64
}

// StartPeriod starts to count.
func (m *Model) StartPeriod(ctx context.Context) (*Period, error) {
	p := &Period{model: m}
	return p, m.request(ctx, http.MethodDelete, "peak", nil, &p.start)
}

// Totals are those of the period so far.
func (p *Period) Totals(ctx context.Context) (Totals, error) {
	var now model.Stats
	if err := p.model.request(ctx, http.MethodGet, "stats", nil, &now); err != nil {
		return Totals{}, err
	}
	return Totals{
		Calls:       now.Calls - p.start.Calls,
		PeakOpen:    now.PeakOpen,
		Ended:       now.Ended - p.start.Ended,
		RateLimited: now.RateLimited - p.start.RateLimited,
		HungUp:      now.HungUp - p.start.HungUp,
		TokensIn:    now.TokensIn - p.start.TokensIn,
		TokensOut:   now.TokensOut - p.start.TokensOut,
	}, nil
}

// Calls lists every call that has ended in the period or is open now, linked or not. It is for short periods.
func (p *Period) Calls(ctx context.Context) (calls []model.Call, err error) {
	_, lost, err := p.model.readLog(ctx, p.start.Ended, nil, func(call model.Call) { calls = append(calls, call) })
	if err == nil && lost > 0 {
		err = errLost
	}
	return calls, err
}

// Counts say how the calls were linked, up to the last turn that ended.
func (m *Model) Counts() Counts {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ledger.counts
}
