package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

// The search itself is tested on a simulated clock, in its own package. These test what the command adds.

func TestCapacityGoals(t *testing.T) {
	t.Parallel()
	s := startStub(t, answerOK)
	for given, want := range map[string]string{
		"":                        `agent_good: rate>=0.99; agent_wait: p\(95\)<\d+`,
		"agent_ttfb: p(99)<9000":  `agent_good: rate>=0.99; agent_ttfb: p\(99\)<9000`,
		"agent_good: rate>=0.999": "agent_good: rate>=0.999",
	} {
		args := []string{"capacity", "--url", s.url, "--json", "--max-turns=3"}
		if given != "" {
			args = append(args, "--threshold", given)
		}
		out := testkit.Run(t, args...)
		run, err := result.Parse("stdout", out.Stdout)
		if err != nil || out.Status != 98 {
			t.Fatalf("status %d, %v: %s", out.Status, err, out.Stderr)
		}
		for _, setting := range run.Described() {
			if setting.Name == "thresholds" && !regexp.MustCompile("^"+want+"$").MatchString(setting.Value) ||
				len(run.Settings.Thresholds) == 0 {
				t.Errorf("with %q the goals are %q", given, setting.Value)
			}
		}
	}
}

func TestCapacityOfAScriptCountsTurnsAndSetsUpOnce(t *testing.T) {
	t.Parallel()
	s := startStub(t, answerOK)
	cmd := testkit.Command(t, "capacity", "two.js", "--url", s.url, "--start-rate=20", "--max-rate=20",
		"--step-duration=200ms", "--out=out", "--threshold=agent_wait: max<60000", "--max-turns=200")
	script := `import { Agent } from 'k6/x/fptagent';
export const options = { vus: 1000, duration: '1h' };
const agent = new Agent();
export function setup() { agent.conversation().send('setup'); return 'word'; }
export default function (data) { const chat = agent.conversation(); chat.send(data); chat.send(data); }
export function teardown() { agent.conversation().send('teardown'); }`
	if err := os.WriteFile(filepath.Join(cmd.Dir, "two.js"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	out := testkit.Wait(t, cmd)
	run, err := folder.Load(filepath.Join(cmd.Dir, "out"))
	if err != nil || out.Status != 0 || !strings.Contains(out.Stdout, "at least 40 turns a second") ||
		run.Capacity.TurnsPerArrival != 2 {
		t.Fatalf("status %d, %v:\n%s%s", out.Status, err, out.Stderr, out.Stdout)
	}
	var inputs []string
	for _, r := range s.seen() {
		if r.RunID != "" { // the others are probes of /health
			inputs = append(inputs, r.Input)
		}
	}
	got := strings.Join(inputs, " ")
	if got != "setup "+strings.Repeat("word ", len(inputs)-2)+"teardown" || len(inputs) < 40 ||
		run.Turns.Started != int64(len(inputs)) {
		t.Errorf("we counted %d turns, and the agent saw: %s", run.Turns.Started, got)
	}
	page, _ := os.ReadFile(filepath.Join(cmd.Dir, "out", "report.html"))
	if !strings.Contains(string(page), "Wait for text, by load") {
		t.Error("the report has no capacity curve")
	}
}

func TestCapacityRefusesBadInputBeforeAnyTraffic(t *testing.T) {
	t.Parallel()
	s := startStub(t, func(int, http.ResponseWriter, *http.Request) {})
	for want, args := range map[string][]string{
		"--step-duration": {"--step-duration=10"},
		"--max-rate":      {"--start-rate=9", "--max-rate=3"},
		"agent_wait":      {"--threshold=agent_wiat: p(95)<1"},
		"--turns":         {"smoke", "--turns=2"},
	} {
		wantUsageError(t, want, append([]string{"capacity", "--url", s.url}, args...)...)
	}
	if len(s.seen()) > 0 {
		t.Errorf("%d turns were sent", len(s.seen()))
	}
}
