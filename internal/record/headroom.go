package record

import (
	"time"

	"github.com/dustin/go-humanize"

	"fptload/internal/wire/contract"
)

// Headroom is one of the contract's limits beside the worst value seen.
type Headroom struct {
	Rule, Name   string
	Worst, Limit string
	// Used is the worst value as a share of the limit.
	Used float64
}

// Headrooms lists the limits that the run has a value for.
func (f *Facts) Headrooms() (rooms []Headroom) {
	limits := f.Settings.Limits
	if limits == (contract.Limits{}) {
		return nil
	}
	clock := func(ms float64) string { return contract.Span(ms * float64(time.Millisecond)).String() }
	size := func(n float64) string { return humanize.IBytes(uint64(n)) }
	number := func(n float64) string { return humanize.Comma(int64(n)) }
	for _, l := range []struct {
		rule, name, metric string
		limit              float64
		show               func(float64) string
	}{
		{"L1", "connect", Connect, contract.Span(limits.Connect).Millis(), clock},
		{"L2", "first frame", TTFB, contract.Span(limits.TTFB).Millis(), clock},
		{"L3", "silence", MaxGap, contract.Span(limits.Idle).Millis(), clock},
		{"L4", "whole turn", TurnDuration, contract.Span(limits.Turn).Millis(), clock},
		{"L5", "frame size", MaxFrameBytes, float64(limits.FrameBytes), size},
		{"L6", "stream size", Bytes, float64(limits.StreamBytes), size},
		{"L7", "frames", Frames, float64(limits.Frames), number},
	} {
		if worst, found := f.worst(l.metric); found && l.limit > 0 {
			rooms = append(rooms, Headroom{l.rule, l.name, l.show(worst), l.show(l.limit), worst / l.limit})
		}
	}
	return rooms
}

// worst is the largest value that any turn had for a metric, also a turn that gave it no sample.
func (f *Facts) worst(metric string) (value float64, found bool) {
	if m := f.Metrics[metric]; !m.Empty() {
		value, found = m.Max, true
	}
	if gap := f.Generator.SlowReadMaxGap; metric == MaxGap && gap > 0 {
		return max(value, gap.Millis()), true
	}
	return value, found
}

// HeadroomsOf is Headrooms for a single turn.
func HeadroomsOf(v *contract.Verdict, limits contract.Limits) []Headroom {
	r := Facts{Settings: Settings{Limits: limits}, Metrics: map[string]*Metric{}}
	(&Turn{Verdict: v}).Samples(func(metric string, value float64, _ bool) {
		r.Metrics[metric] = &Metric{Samples: 1, Max: value}
	})
	return r.Headrooms()
}
