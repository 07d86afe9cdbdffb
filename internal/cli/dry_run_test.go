package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/testkit"
)

func TestADryRunSaysTheCostAndLeavesNoTrace(t *testing.T) {
	agent := startStub(t, func(int, http.ResponseWriter, *http.Request) {})
	for args, want := range map[string]string{
		"run --url AGENT --rate 5 --duration 5m":                 "about 1,500 turns in 5 minutes\n",
		"run --url AGENT --rate 5 --duration 5m --max-turns 300": "at most 300 turns, in about 1 minute\n",
		"run --url AGENT --rate 5 --iterations 600 --turns 2":    "about 1,200 turns in 2 minutes\n",
		"run --url AGENT --vus 50 --duration 10m --think 5s":     "about 3,000 turns in 10 minutes, if a turn takes 5s",
		"run --url AGENT --model AGENT --rate 1 --duration 1m":   "about 60 turns in 1 minute\n",
		"run --agent-cmd >started --rate 1 --duration 1m":        "about 60 turns in 1 minute\n",
		"chaos latency --agent-cmd >started":                     "cost    at most",
		"nightly":                                                "and a turn has two steps",
		"capacity --url AGENT":                                   "plan",
		"check --url AGENT":                                      "cost    at most",
		"diagnose --url AGENT":                                   "cost    at most",
		"verify --db console.db --duration 1m":                   "about 1 minute",
	} {
		cmd := testkit.Command(t, strings.Fields(strings.ReplaceAll(args, "AGENT", agent.url)+" --dry-run")...)
		got := testkit.Wait(t, cmd)
		left, _ := os.ReadDir(cmd.Dir)
		if got.Status != exitPass || !strings.Contains(got.Stdout, want) || len(left) > 0 || len(agent.seen()) > 0 {
			t.Errorf("%s: want %q; got %+v, the files %v and %d requests", args, want, got, left, len(agent.seen()))
		}
	}
}

func TestTagsTracesAndBadAnswersReachTheRunFolder(t *testing.T) {
	var parents sync.Map
	agent := startStub(t, func(n int, w http.ResponseWriter, r *http.Request) {
		parents.Store(n, r.Header.Get("Traceparent"))
		answerWith(w, 1, []string{"Xin lỗi", "Đang giao"}[n%2])
	})
	parent := func(n int) string {
		value, _ := parents.Load(n)
		return value.(string)
	}
	dir := filepath.Join(t.TempDir(), "run")
	got := testkit.Run(t, "run", "--url", agent.url, "--iterations", "4", "--out", dir, "--trace",
		"--tag", "commit=3f2a", "--threshold", "agent_turns{commit:3f2a}: count==4", "--bad-answer", "(?i)xin lỗi")
	run, err := folder.Load(dir)
	if err != nil || got.Status != exitFail {
		t.Fatalf("%v, %+v", err, got)
	}
	if run.Settings.Tags["commit"] != "3f2a" || run.Checks[0].Status != record.Pass || run.Turns.Good != 2 {
		t.Errorf("tags %v, checks %+v, turns %+v", run.Settings.Tags, run.Checks, run.Turns)
	}
	id := regexp.MustCompile(`^00-([0-9a-f]{32})-[0-9a-f]{16}-01$`).FindStringSubmatch(parent(2))
	if id == nil || parent(2) == parent(4) || run.Failures[0].TraceID != id[1] {
		t.Fatalf("sent %q and %q, and the first failure is %+v", parent(2), parent(4), run.Failures[0])
	}
	for name, want := range map[string]string{"turns.jsonl": id[1], "report.html": "Đang giao"} {
		if text, _ := os.ReadFile(filepath.Join(dir, name)); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q", name, want)
		}
	}
	testkit.Run(t, "run", "--url", agent.url)
	if parent(5) != "" {
		t.Errorf("without --trace a turn has the traceparent %q", parent(5))
	}
	wantUsageError(t, "is a variable not set", "run", "--tag", "commit=")
	wantUsageError(t, "matches every answer", "run", "--bad-answer", "sorry|")
}
