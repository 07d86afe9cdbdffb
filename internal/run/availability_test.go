package run

import (
	"slices"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/wire/contract"
)

func TestAShortOutageOfALongMergeMustShowInHalfOfItsShards(t *testing.T) {
	start := time.Unix(1_800_000_000, 0)
	const length = 80 * time.Second
	at := func(hour int, turns int64) *record.Outage {
		from := start.Add(time.Duration(hour) * time.Hour)
		return &record.Outage{From: from, To: from.Add(length), Turns: turns, Waited: contract.Span(length)}
	}
	for _, c := range []struct {
		name    string
		shards  int
		outages []*record.Outage
		fails   bool
	}{
		{"no merge", 0, []*record.Outage{at(1, 2)}, true},
		{"one of two", 2, []*record.Outage{at(1, 2)}, false},
		{"both of two", 2, []*record.Outage{at(1, 2), at(1, 2)}, true},
		{"both, at different times", 2, []*record.Outage{at(1, 2), at(2, 2)}, false},
		{"ten turns of one", 100, []*record.Outage{at(1, 10)}, true},
		{"two of a hundred", 100, []*record.Outage{at(1, 2), at(1, 2)}, false},
		{"all that are kept", 100, slices.Repeat([]*record.Outage{at(1, 2)}, record.KeptOutages), true},
	} {
		run := result.New("run", "an agent")
		run.Started = start
		run.Duration = contract.Span(24 * time.Hour)
		run.Timeline.Step = 256
		run.Sources = make([]record.Source, c.shards)
		run.Outages = c.outages
		run.AddDefaultGoal(false)
		if check := verdict.Of(run).Named(verdict.CheckOutage); (check.Status == record.Fail) != c.fails {
			t.Errorf("%s: %+v", c.name, check)
		}
	}
}

func TestALooseGoalAcceptsOnlyAnOutageThatFitsInIt(t *testing.T) {
	for length, want := range map[time.Duration]record.Status{2 * time.Second: record.Pass, time.Minute: record.Fail} {
		_, run := collect(t, []string{"agent_good: rate>=0.95"}, repeat(1000, good())...)
		run.Duration = contract.Span(2 * time.Minute)
		run.Outages = []*record.Outage{{From: epoch, To: epoch.Add(length), Turns: 12, Waited: contract.Span(length)}}
		if got := verdict.Of(run); got.Result != want {
			t.Errorf("an outage of %v: %+v", length, got.Checks)
		}
	}
}

func TestAGoalForSomeTurnsLeavesTheDefaultForTheRest(t *testing.T) {
	in := func(scenario string, outcome contract.Outcome) *record.Turn {
		turn := good()
		turn.Outcome = outcome
		turn.Tags = record.Tags{"scenario": scenario}
		return turn
	}
	chats := []*record.Turn{in("chat", contract.Success), in("chat", contract.AgentError)}
	for outcome, want := range map[contract.Outcome]record.Status{
		contract.Success: record.Pass, contract.AgentError: record.Fail,
	} {
		_, run := collect(t, []string{"agent_good{scenario:chat}: rate>=0.5"}, append(chats, in("refund", outcome))...)
		run.AddDefaultGoal(false)
		if got := verdict.Of(run); got.Result != want {
			t.Errorf("a refund that ends with %s: %+v", outcome, got.Checks)
		}
	}
}

func TestOurOwnTroubleIsNoFailureOfTheTarget(t *testing.T) {
	run := result.Of("chaos", "a", &record.Facts{Trouble: "no files"}, record.Check{ID: "a", Status: record.Fail})
	if got := verdict.Of(run); got.Result != record.Unknown || got.Checks[0].Fix != "no files" {
		t.Errorf("%+v", got)
	}
}
