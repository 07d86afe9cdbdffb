package record

import (
	"cmp"
	"slices"
)

// keptSlowest is how many turns Evidence.Slowest holds.
const keptSlowest = 10

// keepIfSlow keeps what someone needs to find a turn in the agent's own logs.
func (e *Evidence) keepIfSlow(turn *Turn) {
	at, _ := slices.BinarySearchFunc(e.Slowest, turn, func(a, b *Turn) int {
		return cmp.Or(cmp.Compare(b.Timings.Total, a.Timings.Total), cmp.Compare(a.RunID, b.RunID))
	})
	if at < keptSlowest {
		e.Slowest = slices.Insert(e.Slowest, at, &Turn{Verdict: turn.Brief().Verdict})
		e.Slowest = e.Slowest[:min(len(e.Slowest), keptSlowest)]
	}
}
