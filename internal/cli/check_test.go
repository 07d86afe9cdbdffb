package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"fptload/internal/job/resilience/checklist"
	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

func checkSummary(t *testing.T, got testkit.Result, status int) *result.Run {
	t.Helper()
	run, err := result.Parse("stdout", got.Stdout)
	if err != nil || got.Status != status {
		t.Fatalf("want status %d and a summary, got %v and %+v", status, err, got)
	}
	return run
}

// pasteInShell runs a command that fptload printed, as a user would paste it.
func pasteInShell(t *testing.T, line string) testkit.Result {
	t.Helper()
	shell := exec.CommandContext(t.Context(), testkit.Need(t, "sh"), "-c", line)
	shell.Dir = t.TempDir()
	shell.Env = append(testkit.Environ(), "PATH="+filepath.Dir(testkit.Binary(t)))
	return testkit.Wait(t, shell)
}

func checksWith(run *result.Run, status record.Status) (found []record.Check) {
	for _, c := range run.Checks {
		if c.Status == status {
			found = append(found, c)
		}
	}
	return found
}

func TestCheckPassesTheDefaultAgent(t *testing.T) {
	t.Parallel()
	const header = "X-Api-Key: k3y-of-ours"
	const link = "/note.txt?sig=l1nk-secret"
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "Hóa đơn 7731")
	}))
	defer files.Close()
	dir := filepath.Join(t.TempDir(), "run")
	url := testkit.Fake(t, "agent", "--speed", "20", "-H", header)
	got := testkit.Run(t, "check", "--url", url, "-H", header, "--out", dir,
		"--idle-timeout", "8s", "--slow-prompt", "[fake: slow=85s]", "--interrupt-prompt", "Đặt vé",
		"--attachment-url", files.URL+link, "--attachment-text", "hóa đơn 7731")
	if got.Status != 0 || !strings.HasPrefix(got.Stdout, "PASS  Yes: the agent is ready") ||
		!strings.Contains(got.Stderr, "at most 34 turns") {
		t.Fatalf("%+v", got)
	}
	if _, err := folder.Load(dir); err != nil {
		t.Fatal(err)
	}
	saved, _ := filepath.Glob(filepath.Join(dir, "*.*"))
	for _, path := range saved {
		data, _ := os.ReadFile(path)
		all := got.Stdout + got.Stderr + string(data)
		if strings.Contains(all, "k3y") || strings.Contains(all, "l1nk") {
			t.Errorf("a secret is in the output or in %s", path)
		}
	}
}

func TestCheckPrintsACommandThatRepeatsEachFailure(t *testing.T) {
	t.Parallel()
	url := testkit.Fake(t, "agent", "--speed", "20", "--behavior", "shared-branches")
	run := checkSummary(t, testkit.Run(t, "check", "--url", url, "--json", "--agent-id", "7",
		"--remember-prompt", `It's "{word}" $HOME`, "--interrupt-prompt", "[fake: interrupt,missing-field]"), 99)
	failed := checksWith(run, record.Fail)
	if len(failed) != 2 {
		t.Fatalf("want branches and frames, got %+v", failed)
	}
	for _, c := range failed {
		again := checksWith(checkSummary(t, pasteInShell(t, c.Command+" --json"), 99), record.Fail)
		if len(again) != 1 || again[0].Command != c.Command || c.Rule == "" || c.Fix == "" ||
			!strings.Contains(c.Command, "--agent-id 7") {
			t.Errorf("%+v was repeated as %+v", c, again)
		}
	}
}

func TestCheckStopsAtTheFirstCause(t *testing.T) {
	t.Parallel()
	plaintext := httptest.NewServer(nil)
	defer plaintext.Close()
	pageURL := testkit.Fake(t, "agent", "--behavior", "health=page")
	shapeURL := testkit.Fake(t, "agent", "--behavior", "health=shape")
	keyURL := testkit.Fake(t, "agent", "-H", "X-Key: 1")
	httpsURL := strings.Replace(plaintext.URL, "http", "https", 1)
	urls := map[string]string{
		"endpoints  GET /health: the body of /health is not a JSON object": pageURL,
		`endpoints  GET /health: "protocolVersions"`:                       shapeURL,
		"auth  GET /health answers HTTP 401":                               keyURL,
		"endpoints  GET /health: no connection":                            httpsURL,
	}
	for cause, url := range urls {
		got := testkit.Run(t, "check", "--url", url)
		if got.Status != 99 || !strings.Contains(got.Stdout, cause) ||
			!strings.Contains(got.Stdout, "0 of 18 checks passed, 1 failed, 17 skipped") {
			t.Errorf("want %q, got %+v", cause, got)
		}
	}
}

func TestCheckIsUnknownWhenTheAgentWillNotPlay(t *testing.T) {
	t.Parallel()
	url := testkit.Fake(t, "agent", "--speed", "20", "--behavior", "off-topic")
	checkSummary(t, testkit.Run(t, "check", "--url", url, "--only", "Context, isolation", "--json"), 98)
}

func TestCheckRefusesBadFlagsBeforeAnyTraffic(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	for _, args := range [][]string{
		{"--only", "contxt"}, {"--only", ""}, {"--parallel", "0"}, {"--on-interrupt", "yes"}, {"--slow-prompt", ""},
		{"--remember-prompt", "no word"}, {"--attachment-url", "note.txt"},
	} {
		got := testkit.Run(t, append([]string{"check", "--url", server.URL}, args...)...)
		if got.Status != 2 || !strings.Contains(got.Stderr, args[0]) || requests.Load() != 0 {
			t.Errorf("%v: %+v after %d requests", args, got, requests.Load())
		}
	}
}

func TestCheckIsDocumented(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "reference", "check.md"))
	if err != nil {
		t.Fatal(err)
	}
	help := testkit.Run(t, "check", "--help").Stdout
	for _, id := range checklist.IDs() {
		if !strings.Contains(string(manual), fmt.Sprintf("\n| `%s` |", id)) ||
			!strings.Contains(help, " "+id) && !strings.Contains(help, "\n"+id) {
			t.Errorf("docs/reference/check.md or the help lacks %s", id)
		}
	}
}
