package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fptload/internal/run/folder"
	"fptload/internal/testkit"
)

// savedRun is a copy of the run folder of format 1.
func savedRun(t *testing.T) (dir string) {
	dir = t.TempDir()
	fixture := filepath.Join(testkit.Root(), "internal", "run", "view", "testdata", "format1")
	if err := os.CopyFS(dir, os.DirFS(fixture)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func runFile(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestARunFolderOfFormat1AlwaysOpens(t *testing.T) {
	t.Parallel()
	dir := savedRun(t)
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"report", dir}, 0, "107 of 120 turns were good"},
		{[]string{"report", dir, "--markdown"}, 0, "| STREAM_TRUNCATED | 3 |"},
		{[]string{"compare", dir, dir}, 0, "107 of 120 → 107 of 120"},
		{[]string{"merge", dir, "--threshold", "agent_wait: p(90)<100"}, 99, "pass    agent_wait: p(90)<100"},
	} {
		if got := testkit.Run(t, c.args...); got.Status != c.status || !strings.Contains(got.Stdout, c.want) {
			t.Errorf("%v: want %q, got %+v", c.args, c.want, got)
		}
	}
}

func TestReportDrawsWhatTheRunDrew(t *testing.T) {
	t.Parallel()
	s := startStub(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<script>alert(1)</script>", http.StatusBadGateway)
	})
	_, dir := loadRun(t, 99, "--url", s.url, "--iterations", "9")
	for name, want := range map[string]string{"report.html": "&lt;script&gt;alert(1)", "junit.xml": `failures="2"`} {
		drawn := runFile(t, dir, name)
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
		got := testkit.Run(t, "report", dir)
		if got.Status != 0 || runFile(t, dir, name) != drawn || !strings.Contains(drawn, want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestWhatIsNoWholeRunExits2ByName(t *testing.T) {
	t.Parallel()
	sound := savedRun(t)
	summary := runFile(t, sound, folder.SummaryFile)
	holding := func(text string) string {
		dir := t.TempDir()
		if err := folder.WriteFile(filepath.Join(dir, folder.SummaryFile), []byte(text)); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	for dir, want := range map[string]string{
		t.TempDir():                       "not a run folder",
		filepath.Join(sound, "absent"):    "no such file",
		holding(summary[:len(summary)/2]): "not a whole run summary",
		holding(strings.Replace(summary, `"format":1`, `"format":2`, 1)): "upgrade fptload",
	} {
		wantUsageError(t, want, "report", dir)
		wantUsageError(t, dir, "report", dir)
		for _, args := range [][]string{{"compare", sound, dir}, {"compare", dir, sound}, {"merge", sound, dir}} {
			wantUsageError(t, want, args...)
			wantUsageError(t, dir, args...)
		}
	}
}

func TestARunIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	dir := savedRun(t)
	s := startStub(t, answerOK)
	before := runFile(t, dir, folder.SummaryFile)
	for _, args := range [][]string{{"run", "--url", s.url}, {"merge", dir}, {"compare", dir, dir}} {
		got := testkit.Run(t, append(args, "--out", dir)...)
		if got.Status != 2 || !strings.Contains(got.Stderr, "never overwritten") ||
			runFile(t, dir, folder.SummaryFile) != before || len(s.seen()) > 0 {
			t.Errorf("%v: %+v", args, got)
		}
	}
}

func TestCompareRealRuns(t *testing.T) {
	t.Parallel()
	run := func(delay time.Duration) (dir string) {
		s := startStub(t, func(n int, w http.ResponseWriter, r *http.Request) {
			time.Sleep(delay + time.Duration(n%20)*20*time.Millisecond) // wider than a busy machine's hiccups
			answerOK(n, w, r)
		})
		_, dir = loadRun(t, 0, "--url", s.url, "--vus", "10", "--iterations", "20")
		return dir
	}
	base := run(0)
	for i, c := range []struct {
		delay  time.Duration
		status int
	}{{0, 0}, {0, 0}, {2 * time.Second, 99}} {
		out := filepath.Join(t.TempDir(), fmt.Sprint(i))
		got := testkit.Run(t, "compare", base, run(c.delay), "--out", out)
		if got.Status != c.status || !strings.Contains(got.Stdout, "settings differ: target") ||
			strings.Contains(runFile(t, out, "junit.xml"), "<failure") != (c.status == 99) {
			t.Errorf("%v slower: %+v", c.delay, got)
		}
	}
}
