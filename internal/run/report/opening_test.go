package report

import (
	"strings"
	"testing"

	"fptload/internal/result"
)

func TestTheOpeningSaysWhatToDecideFrom(t *testing.T) {
	slow := load(t)
	slow.Settings.Thresholds = slow.Settings.Thresholds[:0]
	for _, text := range []string{"agent_good: rate>0.5", "agent_turn_duration: p(95)<1"} {
		goal, _ := result.ParseThreshold(text)
		slow.Settings.Thresholds = append(slow.Settings.Thresholds, goal)
	}
	slow.Judge()
	checked := func(command string, checks ...result.Check) *result.Run {
		r := result.NewRun(command, "an agent")
		r.Conclude(checks)
		return r
	}
	passed := result.Check{ID: "ending", Status: result.Pass}
	skipped := result.Check{ID: "auth", Status: result.Skipped}
	failed := result.Check{ID: "cancel", Status: result.Fail, Detail: "it went on for 9s"}
	for _, c := range []struct {
		run  *result.Run
		want []string
	}{
		{slow, []string{"No: the p95 time of a whole turn was ", "is under 1.0ms.", "107 of 120 turns were good"}},
		{checked("check", passed, skipped), []string{"Yes: the agent is ready", "Not tested: auth (skipped); load"}},
		{checked("check", passed, failed), []string{"No: the agent is not ready", "Why: cancel: it went on for 9s."}},
		{checked("verify", passed, result.Check{ID: "replay"}), []string{"Not proven: nothing failed, but replay"}},
		{checked("verify", skipped), []string{"Nothing was tried."}},
	} {
		got := verdict(c.run) + " " + strings.Join(opening(c.run), " ")
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%q lacks %q", got, want)
			}
		}
	}
}
