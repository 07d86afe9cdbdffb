package judge

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"fptload/internal/console/history"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/target/stack"
)

// turnOps is a turn that starts on a console at from, and is read with this status at to, in seconds.
func turnOps(console int, from, to history.Millis, status, code string) []history.Op {
	id := fmt.Sprint(console, from, to)
	stored := &history.Stored{Status: status, Code: code, RunIDs: []string{"run " + id}}
	return []history.Op{
		{Kind: history.OpStart, Turn: id, Console: console, Start: from * 1000, End: from * 1000},
		{Kind: history.OpRead, Turn: id, Start: to * 1000, End: to * 1000, Stored: stored},
	}
}

// afterAKill names the checks that do not pass, if the first console is dead from 10 s to 20 s.
func afterAKill(ops []history.Op) string {
	began := time.Unix(1e9, 0)
	at := func(seconds int) time.Time { return began.Add(time.Duration(seconds) * time.Second) }
	lost, _ := experiment.ParseVerdicts("DRIVER_LOST")
	kill := Fault{
		Fault: experiment.Fault{
			Host:   stack.HostFault{Name: "kill", Hosts: []string{stack.Console1}},
			Expect: lost,
			Within: 5 * time.Second,
		},
		Injecting: at(10), Injected: at(10), Healing: at(20), Healed: at(21),
	}
	before := turnOps(1, 1, 2, history.Succeeded, "")
	after := turnOps(0, 22, 23, history.Succeeded, "")
	h := history.History{Setup: history.Setup{Began: began}, Ops: slices.Concat(ops, before, after)}
	return notPassed(OfConsole(Record{Faults: []Fault{kill}}, h))
}

func TestATurnWhoseStartGotNoAnswerIsTimedFromWhenItWasFound(t *testing.T) {
	start := history.Op{Kind: history.OpStart, Conversation: "c", Outcome: history.Maybe, Start: 9900, End: 10_000}
	read := func(at history.Millis, status, code string) history.Op {
		stored := &history.Stored{Status: status, Code: code, RunIDs: []string{"run"}}
		return history.Op{Kind: history.OpRead, Conversation: "c", Turn: "t", Start: at, End: at, Stored: stored}
	}
	ended := read(25_000, history.TimedOut, "DRIVER_LOST")
	if got := afterAKill([]history.Op{start, ended}); got != "" {
		t.Errorf("it had ended when it was found, but: %s", got)
	}
	running := read(11_000, history.Running, "")
	if got := afterAKill([]history.Op{start, running, ended}); got != "in time: kill fail" {
		t.Errorf("it went on for 14 s after it was found, but got %q", got)
	}
}

func TestAKilledConsoleIsJudgedByItsOwnTurns(t *testing.T) {
	for want, ops := range map[string][]history.Op{
		"":                                       turnOps(0, 9, 13, history.TimedOut, "DRIVER_LOST"),
		"in time: kill fail":                     turnOps(0, 9, 16, history.TimedOut, "DRIVER_LOST"),
		"verdict: kill fail":                     turnOps(0, 9, 11, history.TurnFailed, "STREAM_TRUNCATED"),
		"verdict: kill fail, in time: kill fail": turnOps(0, 9, 50, history.Running, ""),
		"fired: kill unknown, recovery unknown":  turnOps(0, 9, 11, history.Succeeded, ""),
		"baseline unknown":                       turnOps(0, 2, 5, history.TimedOut, "DRIVER_LOST"),
		"others fail": slices.Concat(
			turnOps(0, 9, 13, history.TimedOut, "DRIVER_LOST"),
			turnOps(1, 11, 15, history.TimedOut, "DRIVER_LOST"),
		),
	} {
		got := afterAKill(ops)
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAGuaranteeThatWasAskedForMustBeExercised(t *testing.T) {
	all := []record.Check{
		{ID: "read", Status: record.Pass}, {ID: "asked"}, {ID: "idle"}, {ID: "breaks", Status: record.Fail},
		{ID: "should-break", Status: record.Pass}, {ID: "surprise", Status: record.Fail},
	}
	expect := experiment.Expect{Held: []string{"asked"}, Broken: []string{"breaks", "should-break"}}
	got := notPassed(Guarantees(expect, all))
	if want := "asked unknown, should-break fail, surprise fail"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAConsoleWithItsOwnRoutesMayNameItsErrors(t *testing.T) {
	began := time.Unix(1e9, 0)
	at := func(seconds int) time.Time { return began.Add(time.Duration(seconds) * time.Second) }
	for _, c := range []struct{ expect, code, want string }{
		{"STREAM_TRUNCATED", "AGENT_GONE", "breaker skipped"},
		{"STREAM_TRUNCATED", "", "breaker skipped"},
		{"DRIVER_LOST", "AGENT_GONE", "verdict: kill fail, breaker skipped"},
		{"good", "", "verdict: kill fail, breaker skipped"},
	} {
		expect, _ := experiment.ParseVerdicts(c.expect)
		host := stack.HostFault{Name: "kill", Hosts: []string{stack.Agent}}
		kill := Fault{
			Fault:     experiment.Fault{Host: host, Expect: expect},
			Injecting: at(10), Injected: at(10), Healing: at(20), Healed: at(21),
		}
		h := history.History{Setup: history.Setup{Began: began}, Ops: slices.Concat(
			turnOps(1, 1, 2, history.Succeeded, ""),
			turnOps(0, 9, 11, history.TurnFailed, c.code),
			turnOps(0, 22, 23, history.Succeeded, ""),
		)}
		if got := notPassed(OfConsole(Record{Faults: []Fault{kill}, OwnRoutes: true}, h)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
