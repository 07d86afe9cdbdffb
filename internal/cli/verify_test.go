package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fptload/internal/record"
	"fptload/internal/testkit"
)

func TestVerifyProvesReplayOnADefaultConsole(t *testing.T) {
	t.Parallel()
	console := testkit.Fake(t, "console", "--agent", testkit.Fake(t, "agent"))
	dir := filepath.Join(t.TempDir(), "run")
	live := checkSummary(t, testkit.Run(t, "verify", "--console", console, "--duration",
		"8s", "--max-lag", "30s", "--json", "--out", dir, "-H", "Cookie: s3cret"), 0)
	var skipped []string
	for _, c := range checksWith(live, record.Skipped) {
		skipped = append(skipped, c.ID)
	}
	want := []string{
		"blocks-match-agent", "agent-ran-once", "pause-waits", "deadlines-kept", "stop-reaches-agent", "audit-per-call",
		"chats-private",
	}
	if !slices.Equal(skipped, want) {
		t.Errorf("skipped %q", skipped)
	}
	saved, err := os.ReadFile(filepath.Join(dir, "history.jsonl"))
	if err != nil || strings.Contains(string(saved), "s3cret") {
		t.Errorf("the history is missing or holds a header: %v", err)
	}
	again := checkSummary(t, testkit.Run(t, "verify", "--history", dir, "--json"), 0)
	if !slices.Equal(again.Checks, live.Checks) {
		t.Errorf("judged again:\n%+v\nfirst:\n%+v", again.Checks, live.Checks)
	}
}

func TestVerifyShowsTheRuleAndTheSlice(t *testing.T) {
	t.Parallel()
	got := testkit.Run(t, "verify", "--bug", "cursor-behind", "--actions", "dawdle",
		"--browsers", "2", "--duration", "1s")
	for _, want := range []string{
		"FAIL",
		"T6, T9: no block is stored or shown twice",
		"the shortest history that breaks blocks-once",
		"follow after ",
	} {
		if got.Status != 99 || !strings.Contains(got.Stdout, want) {
			t.Fatalf("want status 99 and %q, got %+v", want, got)
		}
	}
}

func TestVerifyProvesNothingOfWhatIsNotAConsole(t *testing.T) {
	t.Parallel()
	got := testkit.Run(t, "verify", "--console", testkit.Fake(t, "agent"))
	if got.Status != 98 || !strings.Contains(got.Stdout, "no turn was started") {
		t.Errorf("%+v", got)
	}
}

func TestVerifyAndFakeConsoleNameBadUsage(t *testing.T) {
	t.Parallel()
	notes := filepath.Join(t.TempDir(), "notes.txt")
	text := []byte(strings.Repeat("These are somebody's notes.\n", 50))
	if err := os.WriteFile(notes, text, 0o600); err != nil {
		t.Fatal(err)
	}
	const never = "http://127.0.0.1:1"
	for want, args := range map[string][]string{
		"--console":                   {"verify", "--console", ""},
		"--history is empty":          {"verify", "--history", ""},
		"notes.txt:1":                 {"verify", "--history", notes},
		"give that too":               {"verify", "--agent", never},
		`did you mean "reload"`:       {"verify", "--actions", "relaod"},
		`did you mean "cursor-ahead"`: {"verify", "--bug", "cursor-ahed"},
		"none of the others":          {"verify", "--console", never, "--bug", "cursor-ahead"},
		`did you mean "console_lag"`:  {"verify", "--threshold", "console_lgo: p(95)<1"},
		"notes.txt:1:":                {"verify", "--console", never, "--adapter", notes},
		"--agent is needed":           {"fake", "console"},
		"must outlive the ceiling":    {"fake", "console", "--agent", never, "--turn-timeout", "2h"},
		"not a database":              {"fake", "console", "--agent", never, "--db", notes},
		"--db is empty":               {"fake", "console", "--agent", never, "--db", ""},
	} {
		wantUsageError(t, want, args...)
	}
	if after, _ := os.ReadFile(notes); !slices.Equal(after, text) {
		t.Error("a file that is not a database was changed")
	}
}

func TestVerifyTakesTheAdapterOfInitAndThresholds(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "console.js")
	if got := testkit.Run(t, "init", file, "--from", "console-adapter"); got.Status != 0 {
		t.Fatalf("%+v", got)
	}
	const missed = "console_first_text: min<1"
	run := checkSummary(t, testkit.Run(t, "verify", "--adapter", file, "--actions", "watch,other-user",
		"--browsers", "2", "--duration", "1s", "--threshold", missed, "--json"), 99)
	failed := checksWith(run, record.Fail)
	private := slices.ContainsFunc(checksWith(run, record.Pass), func(c record.Check) bool {
		return c.ID == "chats-private"
	})
	if len(failed) == 0 || failed[0].ID != missed || !private {
		t.Errorf("%+v", run.Checks)
	}
}

func TestVerifySaysThatMaxTurnsCutItShort(t *testing.T) {
	t.Parallel()
	run := checkSummary(t, testkit.Run(t, "verify", "--actions", "leave", "--max-turns", "2", "--json"), 98)
	if run.CutAtTurns != 2 || run.Turns.Started != 2 {
		t.Errorf("%+v", run)
	}
}
