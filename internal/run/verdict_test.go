package run

import (
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/wire/contract"
)

func TestEachAgentHasItsOwnBreaker(t *testing.T) {
	for pattern, want := range map[string]bool{"AbAbAb": true, "ABABab": false} { // a capital is a failure
		run := result.New("run", "")
		c := record.NewCollector(&run.Facts)
		for _, letter := range pattern {
			turn := good()
			if letter < 'a' {
				turn = failed(contract.UpstreamUnavailable)
			}
			turn.Endpoint = string(letter | 0x20)
			c.Turn(turn)
		}
		if run.Breaker.Tripped != want {
			t.Errorf("%s: %+v", pattern, run.Breaker)
		}
	}
}

// textAfter is a turn whose first text came after wait, or that its user left then if gaveUp is set.
func textAfter(wait time.Duration, gaveUp bool) *record.Turn {
	turn := good()
	turn.Verdict.Timings = contract.Timings{FirstText: contract.Span(wait), Stream: contract.Span(wait)}
	turn.Verdict.Timings.Total = contract.Span(wait)
	if gaveUp {
		turn.Verdict.Outcome = contract.Cancelled
		turn.Verdict.Timings.FirstText = 0
	}
	return turn
}

func TestUsersWhoGaveUpDidWaitButNeverFlatter(t *testing.T) {
	const goal = "agent_first_text: med<1000"
	for name, turns := range map[string][]*record.Turn{
		"late": {textAfter(time.Millisecond, false), textAfter(2*time.Second, true), textAfter(2*time.Second, true)},
		"early": {textAfter(2*time.Second, false), textAfter(time.Millisecond, true),
			textAfter(time.Millisecond, true)},
	} {
		_, run := collect(t, []string{goal}, turns...)
		if check := checkOf(run, goal); check.Status != record.Fail {
			t.Errorf("users who left %s: %+v", name, check)
		}
	}
}

func TestAPauseExcusesOnlyTheTurnsThatItHit(t *testing.T) {
	const goal = "agent_first_text: p(95)<2500"
	for paused, want := range map[int]record.Status{20: record.Unknown, 2: record.Fail} {
		var turns []*record.Turn
		for n := range 100 {
			turn := textAfter(time.Second, false)
			if n < 20 {
				turn = textAfter(5*time.Second, false)
			}
			if n < paused {
				turn.Paused = 4 * time.Second
			}
			turns = append(turns, turn)
		}
		_, run := collect(t, []string{goal}, turns...)
		if check := checkOf(run, goal); check.Status != want {
			t.Errorf("%d of 20 slow turns met a pause: %+v", paused, check)
		}
	}
}

func TestShardsMustOverlap(t *testing.T) {
	const length = 3 * time.Second
	for apart, want := range map[time.Duration]record.Status{
		0:                       record.Pass,
		1200 * time.Millisecond: record.Pass,
		2 * time.Second:         record.Unknown,
	} {
		first := record.Source{
			Shard:    record.Shard{Index: 1, Count: 2},
			Started:  time.Unix(100, 0),
			Duration: contract.Span(length),
			Turns:    1,
		}
		second := first
		second.Shard.Index = 2
		second.Started = first.Started.Add(apart)
		run := result.Of("run", "a", &record.Facts{Sources: []record.Source{second, first}})
		if got := verdict.Of(run); got.Result != want {
			t.Errorf("%v apart: %+v", apart, got)
		}
	}
}
