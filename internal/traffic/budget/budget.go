// Package budget decides whether one more turn may be sent. Real turns cost tokens and can book
// real tickets, so every sender draws from a Budget.
package budget

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
)

// FreeTurns is how many turns a plan may send off loopback without --max-turns.
const FreeTurns = 500

// ErrSpent says that the budget has no turn left.
var ErrSpent = errors.New("the limit of turns is reached")

// Agent is where a turn would go.
type Agent interface {
	Target() string
	Loopback() bool
}

// Budget counts turns against a limit. It is safe for concurrent use, once Expect has been called.
type Budget struct {
	limit int64
	// explicit says that the limit was asked for, so that it covers turns on loopback too.
	explicit bool
	// everywhere says that turns on loopback are paid too.
	everywhere bool
	// others, if set, also bounds the turns to any agent but the one at the URL own.
	others *Budget
	own    string
	// expected is the most turns that the plan can send.
	expected int64
	// warn, if set, gets the error of Approve in place of its caller. waived says that it has got one.
	warn   func(error)
	waived bool

	taken   atomic.Int64
	cut     atomic.Bool
	refusal atomic.Pointer[error]
}

// New allows maxTurns turns. With 0 it allows any number on loopback, and FreeTurns elsewhere.
func New(maxTurns int64) *Budget {
	if maxTurns == 0 {
		return &Budget{limit: FreeTurns}
	}
	return &Budget{limit: maxTurns, explicit: true}
}

// NewFree allows maxTurns turns to the free agent at a URL, and FreeTurns to all others.
func NewFree(url string, maxTurns int64) *Budget {
	return &Budget{limit: maxTurns, explicit: true, own: url, others: New(FreeTurns)}
}

// CountLoopback says that turns cost money on loopback too. Call it before any turn.
func (b *Budget) CountLoopback() { b.everywhere = true }

// Explicit reports whether the user gave the limit.
func (b *Budget) Explicit() bool { return b.explicit }

func (b *Budget) exempts(agent Agent) bool { return !b.everywhere && agent.Loopback() }

// Share is the part of the budget for shard index (from 1) of count. The parts add up to the whole.
func (b *Budget) Share(index, count int) (*Budget, error) {
	if b.explicit && b.limit < int64(count) {
		return nil, fmt.Errorf("--max-turns is shared among the shards, so give at least %d", count)
	}
	limit := (b.limit + int64(count-index)) / int64(count)
	return &Budget{
		limit:      limit,
		explicit:   b.explicit,
		everywhere: b.everywhere,
		expected:   b.expected,
		warn:       b.warn,
	}, nil
}

// Expect tells the budget the most turns that the plan can send, which may be cut off just over FreeTurns.
// The first call is for the whole plan, so later calls for its parts change nothing.
func (b *Budget) Expect(mostTurns int64) { b.expected = cmp.Or(b.expected, mostTurns) }

// Approve refuses a plan that could run up a bill on agent without the user's consent.
func (b *Budget) Approve(agent Agent) error {
	if b.explicit || b.expected <= FreeTurns || b.exempts(agent) {
		return nil
	}
	err := fmt.Errorf("this plan may send over %d turns to %s, and real turns cost tokens and can book real tickets; "+
		"say how many you allow, such as --max-turns 2000", FreeTurns, agent.Target())
	if b.warn == nil {
		return err
	}
	b.warn(err)
	b.waived = true
	return nil
}

// Preview is for a plan that will only be described. Approve then calls warn in place of refusing,
// so that users can learn how many turns they would have to allow.
func (b *Budget) Preview(warn func(error)) { b.warn = warn }

// RequireWhole refuses a plan that --max-turns would cut short.
func (b *Budget) RequireWhole() error {
	if !b.explicit || b.expected <= b.limit {
		return nil
	}
	return fmt.Errorf("this plan may send %d turns, which is over --max-turns %d, and a part of it would prove nothing",
		b.expected, b.limit)
}

// Take draws one turn for agent. Its error is ErrSpent, or that of Approve.
func (b *Budget) Take(agent Agent) error {
	if err := b.Approve(agent); err != nil {
		b.refusal.Store(&err)
		return err
	}
	if !b.explicit && b.exempts(agent) {
		return nil
	}
	if b.others != nil && agent.Target() != b.own && b.others.TakeOne() != nil {
		return fmt.Errorf("%s is not known to be free, and has had %d turns; allow more with --max-turns",
			agent.Target(), FreeTurns)
	}
	return b.TakeOne()
}

// TakeOne draws one turn, wherever it goes. Its error is ErrSpent.
func (b *Budget) TakeOne() error {
	if b.taken.Add(1) <= b.limit {
		return nil
	}
	b.taken.Add(-1)
	b.cut.Store(true)
	return ErrSpent
}

// Refund gives back a turn that was drawn and never reached the agent.
func (b *Budget) Refund() { b.taken.Add(-1) }

// Limit is the most turns that the budget allows.
func (b *Budget) Limit() int64 { return b.limit }

// Bounds reports whether turns to agent count against the limit.
func (b *Budget) Bounds(agent Agent) bool { return b.explicit || !b.exempts(agent) && !b.waived }

// Left is how many more turns may be drawn.
func (b *Budget) Left() int64 { return max(b.limit-b.taken.Load(), 0) }

// CutShort reports whether a turn was wanted after the last one had been drawn.
func (b *Budget) CutShort() bool { return b.cut.Load() }

// Refusal is the error of Approve, if Take met it: a script may name an agent only once it runs.
func (b *Budget) Refusal() error {
	if err := b.refusal.Load(); err != nil {
		return *err
	}
	return nil
}
