package verdict

import (
	"fmt"
	"strconv"
	"strings"

	"fptload/internal/record"
)

// This file is the part of Decide that judges one threshold.

func (f facts) goalCheck(t record.Threshold) record.Check {
	m, whole := f.Metrics[t.Series()], f.Metrics[t.Metric]
	if m == nil || whole.Empty() {
		check := record.Check{ID: t.ID, Detail: "no data"}
		if m != nil && !record.Builtin(t.Metric) && t.Op[0] == '<' &&
			(m.Kind == record.Counter || m.Kind == record.Rate) {
			check.Fix = "if the script adds to it only when something fails, add 0 when nothing does"
		}
		return check
	}
	if m.Untagged >= whole.Samples {
		return record.Check{
			ID: t.ID, Detail: fmt.Sprintf("no sample of %s has such a tag, so nothing was tested", t.Metric),
			Fix: "check the name of the tag",
		}
	}
	if m.Empty() && m.Kind != record.Counter { // for a counter, no sample with that value of the tag is a count of zero
		return record.Check{ID: t.ID, Detail: "no data"}
	}

	value := t.Observe(m)
	stat := strings.Replace(t.Stat, "N", strconv.FormatFloat(t.Percentile, 'f', -1, 64), 1)
	check := record.Check{ID: t.ID, Status: record.Pass, Detail: stat + " is " + t.Show(value)}
	if m.Kind == record.Rate {
		check.Detail += fmt.Sprintf(" (%.0f of %d)", m.Sum, m.Samples)
	}
	if t.Holds(value) {
		return check
	}
	check.Status = record.Fail
	if excuse := f.excuse(t, m); excuse != "" {
		check.Status = record.Unknown
		check.Detail += ", " + excuse
	}
	return check
}

// excuse says why a missed goal may not be the agent's doing, or is empty.
func (f facts) excuse(t record.Threshold, m *record.Metric) string {
	value := t.Observe(m)
	wantsMore := (m.Kind == record.Counter || t.Stat == "count") && t.Op[0] != '<' && value <= t.Limit
	wantsFaster := m.Time && t.Stat != "count" && t.Op[0] == '<'
	g := &f.Generator
	switch {
	case wantsMore && len(missingShards(f.Sources)) > 0:
		return "without the missing shards"
	case wantsMore && (f.EndedEarly() || f.CutAtTurns > 0):
		return "but the run ended before its plan was done"
	case wantsFaster && g.Behind() && t.Holds(value-g.Lag.Max):
		return fmt.Sprintf("which the generator's own lag of up to %.0f ms could explain", g.Lag.Max)
	case wantsFaster && g.PausedTurns > 0 && t.Holds(f.withoutPause(t, m)):
		return fmt.Sprintf("which the generator's own pause of %v could explain", g.Pause)
	case f.Refused.Turns > 0 && f.holdsWithoutRefused(t, m):
		return "which expired credentials could explain"
	}
	return ""
}

// withoutPause is the lowest that a time could have been, had the generator never stood still.
func (f facts) withoutPause(t record.Threshold, m *record.Metric) float64 {
	pause := f.Generator.Pause.Millis()
	share := min(float64(f.Generator.PausedTurns)/float64(m.Samples), 1)
	lowest := t.Observe(m) - pause
	switch t.Stat {
	case "avg":
		return m.Avg() - share*pause
	case "med":
		t.Percentile = 50
	case "p(N)":
	default:
		return lowest
	}
	if unaffected := t.Percentile - 100*share; unaffected > 0 {
		return max(lowest, m.Percentile(unaffected))
	}
	return lowest
}

// holdsWithoutRefused judges a goal on good turns, or on a count of turns, as if the refused ones had not been sent.
func (f facts) holdsWithoutRefused(t record.Threshold, m *record.Metric) bool {
	refused := float64(f.Refused.Turns)
	switch {
	case t.Metric == record.Good:
		return t.Holds(m.Sum/max(float64(m.Samples)-refused, m.Sum, 1)) || float64(m.Samples) <= refused
	case t.Metric == record.TurnCount && t.Stat == "count":
		return t.Holds(max(m.Sum-refused, 0)) || t.Holds(m.Sum+refused)
	}
	return false
}
