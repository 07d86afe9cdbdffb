package result

import (
	"slices"
	"testing"
	"time"

	"fptload/internal/wire/contract"
)

func TestAShortOutageOfALongMergeMustShowInHalfOfItsShards(t *testing.T) {
	start := time.Unix(1_800_000_000, 0)
	const length = 80 * time.Second
	at := func(hour int, turns int64) *Outage {
		from := start.Add(time.Duration(hour) * time.Hour)
		return &Outage{From: from, To: from.Add(length), Turns: turns, Waited: contract.Span(length)}
	}
	for _, c := range []struct {
		name    string
		shards  int
		outages []*Outage
		fails   bool
	}{
		{"no merge", 0, []*Outage{at(1, 2)}, true},
		{"one of two", 2, []*Outage{at(1, 2)}, false},
		{"both of two", 2, []*Outage{at(1, 2), at(1, 2)}, true},
		{"both, at different times", 2, []*Outage{at(1, 2), at(2, 2)}, false},
		{"ten turns of one", 100, []*Outage{at(1, 10)}, true},
		{"two of a hundred", 100, []*Outage{at(1, 2), at(1, 2)}, false},
		{"all that are kept", 100, slices.Repeat([]*Outage{at(1, 2)}, keptOutages), true},
	} {
		run := NewRun("run", "an agent")
		run.Started = start
		run.Duration = contract.Span(24 * time.Hour)
		run.Timeline.Step = 256
		run.Sources = make([]Source, c.shards)
		run.Outages = c.outages
		checks := run.outageCheck()
		if fails := len(checks) == 1 && checks[0].Status == Fail; fails != c.fails {
			t.Errorf("%s: %+v", c.name, checks)
		}
	}
}
