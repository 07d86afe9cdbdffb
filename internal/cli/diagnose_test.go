package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"fptload/internal/run/result"
	"fptload/internal/testkit"
	"fptload/internal/wire/contract"
)

func TestDiagnoseGivesItsCauseAndExitStatus(t *testing.T) {
	base := testkit.Fake(t, "agent", "--speed", "20")
	for _, c := range []struct {
		input, cause string
		status       int
	}{
		{"Xin chào", "healthy", exitPass},
		{"[fake: unterminated-frames=1s]", "unterminated-frames", exitFail},
		{"[fake: status=500]", "inconclusive", exitUnknown},
	} {
		out := t.TempDir()
		got := testkit.Run(t, "diagnose", "--url", base, "--vus", "8", "--thread-id",
			"7", "--max-turns", "40", "--json", "--out", out, c.input)
		run, err := result.Parse("stdout", got.Stdout)
		if err != nil || got.Status != c.status || run.Cause != c.cause ||
			!strings.Contains(got.Stderr, "real conversation") {
			t.Fatalf("%s: %v, %+v", c.input, err, got)
		}
		got = testkit.Run(t, "diagnose", "--recording", filepath.Join(out, "recordings", "1-first-turn.json"))
		if got.Status != c.status || !strings.HasPrefix(got.Stdout, "Cause: "+c.cause) ||
			strings.Contains(got.Stdout, "Reproduce it: fptload chaos "+c.cause) != (c.status == exitFail) {
			t.Errorf("%s, from its recording: %+v", c.input, got)
		}
	}
}

func TestDiagnoseStartsFromARunAndItsScriptFailsUntilTheFix(t *testing.T) {
	var fixed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request contract.Request
		if json.NewDecoder(r.Body).Decode(&request) != nil {
			return
		}
		for _, file := range request.Attachments {
			response, err := http.Get(file.URL)
			if err != nil || response.Body.Close() != nil || response.ContentLength != file.SizeBytes {
				t.Errorf("the attachment %+v: %v", file, err)
			}
			if !fixed.Load() {
				time.Sleep(1300 * time.Millisecond)
			}
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"Chào"}`, "\n\n")
		fmt.Fprint(w, `data: {"type":"RUN_FINISHED","outcome":{"type":"success"}}`, "\n\n")
	}))
	defer server.Close()
	night := tempFile(t, "turns.jsonl", `{"runId":"NIGHT","threadId":"1","startedAt":"2030-01-01T02:00:00Z",`+
		`"code":"TTFB_TIMEOUT","timings":{"total_ms":1000},"attachments":1,"input":"my key is hunter2hunter2 \" \n"}`)
	out := t.TempDir()
	got := testkit.Run(t, "diagnose", "--url", server.URL, "--ttfb-timeout", "1s", "--from", night,
		"-H", "X-Key: hunter2hunter2", "--out", out)
	if got.Status != exitFail || !strings.HasPrefix(got.Stdout, "Cause: slow-attachment") ||
		!strings.Contains(got.Stdout, "runId NIGHT  threadId 1  time 2030-01-01T02:00:00.000Z  code TTFB_TIMEOUT") {
		t.Fatalf("%+v", got)
	}
	for name, want := range map[string]string{"repro.js": "sampleAttachment()", "report.html": "runId NIGHT"} {
		data, err := os.ReadFile(filepath.Join(out, name))
		if err != nil || !strings.Contains(string(data), want) || strings.Contains(string(data), "hunter2") {
			t.Errorf("%s: %v\n%s", name, err, data)
		}
	}
	for _, want := range []int{exitFail, exitPass} {
		got = testkit.Run(t, "run", filepath.Join(out, "repro.js"), "--url", server.URL, "--out", t.TempDir())
		if got.Status != want {
			t.Errorf("want exit %d: %+v", want, got)
		}
		fixed.Store(true)
	}
}

func TestDiagnoseRefusesBadInput(t *testing.T) {
	base := testkit.Fake(t, "agent")
	damaged := tempFile(t, "cut.json", `{"format": 1, "writes": [`)
	for want, args := range map[string][]string{
		"--url is needed":        {},
		"cut.json":               {"--recording", damaged},
		"has no turns.jsonl":     {"--url", base, "--from", t.TempDir()},
		"cut.json:1: not a turn": {"--url", base, "--from", damaged},
		"is not a link":          {"--url", base, "--attachment-url", "note.txt"},
		"[recording url]":        {"--recording", damaged, "--url", base},
		"over --max-turns 5":     {"--url", base, "--vus", "10", "--max-turns", "5"},
	} {
		wantUsageError(t, want, append([]string{"diagnose"}, args...)...)
	}
}
