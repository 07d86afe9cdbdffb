package result

import (
	"cmp"
	"slices"
	"time"

	"fptload/internal/wire/contract"
)

// keptSlowest is how many turns Evidence.Slowest holds.
const keptSlowest = 10

// SlowTurn is what someone needs to find a turn in the agent's own logs.
type SlowTurn struct {
	RunID    string           `json:"runId"`
	ThreadID string           `json:"threadId"`
	TraceID  string           `json:"traceId,omitempty"`
	Started  time.Time        `json:"startedAt"`
	Outcome  contract.Outcome `json:"outcome"`
	Code     contract.Code    `json:"code,omitempty"`
	Timings  contract.Timings `json:"timings"`
}

func slowTurnOf(t *Turn) SlowTurn {
	v := t.Verdict
	return SlowTurn{
		RunID: v.RunID, ThreadID: v.ThreadID, TraceID: v.TraceID,
		Started: v.Time.UTC(), Outcome: v.Outcome, Code: v.Code, Timings: v.Timings,
	}
}

func (e *Evidence) keepIfSlow(turn SlowTurn) {
	at, _ := slices.BinarySearchFunc(e.Slowest, turn, func(a, b SlowTurn) int {
		return cmp.Or(cmp.Compare(b.Timings.Total, a.Timings.Total), cmp.Compare(a.RunID, b.RunID))
	})
	if at < keptSlowest {
		e.Slowest = slices.Insert(e.Slowest, at, turn)
		e.Slowest = e.Slowest[:min(len(e.Slowest), keptSlowest)]
	}
}
