package view

import (
	"strings"
	"testing"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
)

func TestTheOpeningSaysWhatToDecideFrom(t *testing.T) {
	slow := load(t)
	slow.Settings.Thresholds = slow.Settings.Thresholds[:0]
	for _, text := range []string{"agent_good: rate>0.5", "agent_turn_duration: p(95)<1"} {
		goal, _ := record.ParseThreshold(text)
		slow.Settings.Thresholds = append(slow.Settings.Thresholds, goal)
	}
	verdict.Decide(slow)
	checked := func(command string, checks ...record.Check) *result.Run {
		r := result.New(command, "an agent")
		r.Own = checks
		verdict.Decide(r)
		return r
	}
	passed := record.Check{ID: "ending", Status: record.Pass}
	skipped := record.Check{ID: "auth", Status: record.Skipped}
	failed := record.Check{ID: "cancel", Status: record.Fail, Detail: "it went on for 9s"}
	for _, c := range []struct {
		run  *result.Run
		want []string
	}{
		{slow, []string{"No: the p95 time of a whole turn was ", "is under 1.0ms.", "107 of 120 turns were good"}},
		{checked("check", passed, skipped), []string{"Yes: the agent is ready", "Not tested: auth (skipped); load"}},
		{checked("check", passed, failed), []string{"No: the agent is not ready", "Why: cancel: it went on for 9s."}},
		{checked("verify", passed, record.Check{ID: "replay"}), []string{"Not proven: nothing failed, but replay"}},
		{checked("verify", skipped), []string{"Nothing was tried."}},
	} {
		headline := layoutOf(c.run).headline(c.run)
		got := headline.Answer + " " + strings.Join(headline.Opening, " ")
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%q lacks %q", got, want)
			}
		}
	}
}
