package record

import (
	"fptload/internal/wire/contract"
)

// Generator is the health of fptload itself.
type Generator struct {
	// Lag is from a turn's planned start to its real one.
	Lag *Metric `json:"startLag,omitempty"`
	// CPU is the share of its Cores that the process used, from 0 to 1.
	CPU         float64 `json:"cpu"`
	Cores       int     `json:"cores"`
	PeakOpen    int64   `json:"peakOpen"`
	FileLimit   int64   `json:"fileLimit,omitempty"`
	Connections int64   `json:"connections"`
	// Pause is the longest time that fptload itself stood still, and PausedTurns were open during some pause.
	Pause       contract.Span `json:"pause_ms,omitzero"`
	PausedTurns int64         `json:"pausedTurns,omitempty"`
	// SlowReads counts the turns that were read at intervals. They are in no metric of gaps or output rate.
	// SlowReadMaxGap is their longest silence, if that was long enough to be timed.
	SlowReads      int64         `json:"slowReads,omitempty"`
	SlowReadMaxGap contract.Span `json:"slowReadMaxGap_ms,omitzero"`
}

// behindMillis is the p99 start lag past which the generator has fallen behind.
const behindMillis = 100

// Behind reports whether turns started too late to trust their timings.
func (g *Generator) Behind() bool { return !g.Lag.Empty() && g.Lag.Percentile(99) > behindMillis }

// add keeps the busiest generator's CPU, which is the one that could have bent the numbers.
func (g *Generator) add(other *Generator) {
	if other.Lag == nil {
		return
	}
	if g.Lag == nil {
		g.Lag = &Metric{Kind: Trend, Time: true}
	}
	g.Lag.Merge(other.Lag)
	if other.CPU >= g.CPU {
		g.CPU = other.CPU
		g.Cores = other.Cores
		g.FileLimit = other.FileLimit
	}
	g.PeakOpen = max(g.PeakOpen, other.PeakOpen)
	g.Connections += other.Connections
	g.Pause = max(g.Pause, other.Pause)
	g.PausedTurns += other.PausedTurns
	g.SlowReads += other.SlowReads
	g.SlowReadMaxGap = max(g.SlowReadMaxGap, other.SlowReadMaxGap)
}
