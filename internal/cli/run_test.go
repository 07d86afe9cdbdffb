package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
	"fptload/internal/wire/contract"
)

// stubAgent answers each turn with reply, which gets the turn's number from 1.
type stubAgent struct {
	url      string
	mu       sync.Mutex
	requests []contract.Request
}

func startStub(t *testing.T, reply func(n int, w http.ResponseWriter, r *http.Request)) *stubAgent {
	s := &stubAgent{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req contract.Request
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &req)
		s.mu.Lock()
		s.requests = append(s.requests, req)
		n := len(s.requests)
		s.mu.Unlock()
		w.Header().Set("Content-Type", "text/event-stream")
		r.Body = io.NopCloser(bytes.NewReader(body))
		reply(n, w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *stubAgent) seen() []contract.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// answerWith writes a good turn of deltas+3 frames.
func answerWith(w io.Writer, deltas int, delta string) {
	writeFrame(w, `{"type":"TEXT_MESSAGE_START","messageId":"m"}`)
	for range deltas {
		writeFrame(w, `{"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"`+delta+`"}`)
	}
	writeFrame(w, `{"type":"TEXT_MESSAGE_END","messageId":"m"}`)
	writeFrame(w, `{"type":"RUN_FINISHED","outcome":{"type":"success"}}`)
}

func writeFrame(w io.Writer, frame string) { fmt.Fprintf(w, "data: %s\n\n", frame) }

func answerOK(_ int, w http.ResponseWriter, _ *http.Request) { answerWith(w, 1, "a") }

func loadRun(t *testing.T, wantStatus int, args ...string) (run *result.Run, dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "out")
	got := testkit.Run(t, append([]string{"run", "--json", "--out", dir}, args...)...)
	run, err := result.Parse("stdout", got.Stdout)
	if err != nil || got.Status != wantStatus {
		t.Fatalf("status %d, want %d; %v\n%s%.2000s", got.Status, wantStatus, err, got.Stderr, got.Stdout)
	}
	return run, dir
}

func TestRunCountsWhatTheServerSent(t *testing.T) {
	t.Parallel()
	var frames atomic.Int64
	s := startStub(t, func(n int, w http.ResponseWriter, r *http.Request) {
		if n%10 == 0 {
			http.Error(w, "no such key: "+r.Header.Get("X-Key"), http.StatusBadGateway)
			return
		}
		frames.Add(int64(n%50 + 3))
		answerWith(w, n%50, "chữ ")
	})
	run, dir := loadRun(t, 99, "--url", s.url, "--vus", "20", "--iterations", "500", "-H", "X-Key: hush-hush")
	turns := run.Turns
	if len(s.seen()) != 500 || turns.Started != 500 || turns.Good != 450 ||
		turns.Codes[contract.UpstreamUnavailable] != 50 || run.Frames != frames.Load() {
		t.Errorf("the server saw %d turns and sent %d frames; we counted %+v and %d",
			len(s.seen()), frames.Load(), turns, run.Frames)
	}
	recordings, _ := filepath.Glob(filepath.Join(dir, "recordings", "UPSTREAM_UNAVAILABLE-*.json"))
	failures, _ := os.ReadFile(filepath.Join(dir, "failures.jsonl"))
	if len(recordings) != 3 || strings.Count(string(failures), "\n") != 50 ||
		strings.Contains(string(failures), "hush") {
		t.Errorf("recordings: %v\n%.600s", recordings, failures)
	}

	resend := exec.CommandContext(t.Context(), "bash", "-c", run.Failures[0].Command)
	resend.Env = append(testkit.Environ(), "PATH="+filepath.Dir(testkit.Binary(t)))
	got := testkit.Wait(t, resend)
	if got.Status != 0 {
		t.Fatalf("%s: %+v", run.Failures[0].Command, got)
	}
	// The runId is new, because an agent would answer the old one from its store.
	failed := run.Failures[0]
	if resent := s.seen()[500]; resent.ThreadID != failed.ThreadID || resent.RunID == failed.RunID {
		t.Errorf("%s sent %+v", failed.Command, resent)
	}
}

// The server answers nobody until all 30 have arrived, which a generator that waits for answers never achieves.
func TestRunKeepsItsPaceWhileTheServerFreezes(t *testing.T) {
	t.Parallel()
	thaw := make(chan struct{})
	s := startStub(t, func(n int, w http.ResponseWriter, r *http.Request) {
		if n == 30 {
			close(thaw)
		}
		select {
		case <-thaw:
			answerWith(w, 1, "a")
		case <-r.Context().Done():
		}
	})
	run, _ := loadRun(t, 0, "--url", s.url, "--rate", "30", "--duration", "1s")
	if wait := run.Metrics[record.Wait]; run.Turns.Good != 30 || wait.Max < 29*1000/30 {
		t.Errorf("%+v; the longest wait is %v", run.Turns, wait.Max)
	}
}

func hang(_ int, w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, ": wait\n")
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

func TestRunIsUnknownWhenTurnsAreDroppedOrCut(t *testing.T) {
	t.Parallel()
	run, _ := loadRun(t, 98, "--url", startStub(t, hang).url, "--rate", "20",
		"--duration", "500ms", "--max-open", "2", "--graceful-stop", "2s")
	turns := run.Turns
	if turns.Planned != 10 || turns.Dropped != 8 || turns.Cut != 2 || turns.Outcomes[contract.Cancelled] != 2 {
		t.Errorf("%+v", turns)
	}
}

func TestRunSavesOnCtrlC(t *testing.T) {
	t.Parallel()
	stuck := make(chan struct{})
	s := startStub(t, func(n int, w http.ResponseWriter, r *http.Request) {
		if n <= 5 {
			answerWith(w, 1, "a")
			return
		}
		close(stuck)
		hang(n, w, r)
	})
	cmd := testkit.Command(t, "run", "--url", s.url, "--duration", "1h", "--out", "out")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	select {
	case <-stuck:
	case <-time.After(time.Minute):
	}
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait()
	run, err := folder.Load(filepath.Join(cmd.Dir, "out"))
	if err != nil || cmd.ProcessState.ExitCode() != 130 || run.Turns.Good != 5 || run.Result != record.Unknown {
		t.Fatalf("%v, %v, %+v", cmd.ProcessState, err, run)
	}
	if !hasUnknownCheck(run, "interrupted") {
		t.Errorf("no check says that the run was interrupted: %+v", run.Checks)
	}
}

func TestRunCutByMaxTurnsIsUnknown(t *testing.T) {
	t.Parallel()
	s := startStub(t, answerOK)
	run, _ := loadRun(t, exitUnknown, "--url", s.url, "--vus", "8", "--duration", "1h", "--max-turns", "25")
	if len(s.seen()) != 25 || !hasUnknownCheck(run, "max-turns") {
		t.Errorf("%d turns, %+v", len(s.seen()), run.Checks)
	}
	// A plan that needs exactly the turns allowed is not cut.
	loadRun(t, exitPass, "--url", s.url, "--vus", "8", "--iterations", "25", "--max-turns", "25")
}

func TestEgressAdviceIsOnlyForTheUsersAgent(t *testing.T) {
	t.Parallel()
	builtin, _ := loadRun(t, exitPass)
	if builtin.Turns.Findings[contract.Egress] != 0 {
		t.Errorf("on the built-in fake: %v", builtin.Turns.Findings)
	}
	own, _ := loadRun(t, exitPass, "--url", startStub(t, answerOK).url)
	if own.Turns.Findings[contract.Egress] == 0 {
		t.Errorf("on an http URL: %v", own.Turns.Findings)
	}
}

func TestRunStopsEarlyWhenEveryTurnIsRefused(t *testing.T) {
	t.Parallel()
	s := startStub(t, func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	run, _ := loadRun(t, 99, "--url", s.url, "--duration", "1h")
	if len(s.seen()) != 20 || !run.Breaker.Tripped || run.Breaker.Turn != 3 {
		t.Errorf("%d turns, %+v", len(s.seen()), run.Breaker)
	}
}

func TestRunHoldsConversationsAndAnswersInterruptsOnlyWhenTold(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{
		"none":    "new same new same",
		"approve": "new approve same new same",
		"reject":  "new reject same new same",
	} {
		s := startStub(t, func(n int, w http.ResponseWriter, _ *http.Request) {
			if n == 1 {
				writeFrame(w, `{"type":"RUN_FINISHED",`+
					`"outcome":{"type":"interrupt","interrupts":[{"kind":"approval"}]}}`)
			} else {
				answerWith(w, 1, "a")
			}
		})
		loadRun(t, 0, "--url", s.url, "--iterations", "2", "--turns", "2", "--think",
			"1ms..2ms", "--on-interrupt", answer)
		var got []string
		for i, req := range s.seen() {
			switch {
			case i == 0 || req.ThreadID != s.seen()[i-1].ThreadID:
				got = append(got, "new")
			case req.Resume != nil && req.Input == "":
				got = append(got, req.Resume.Decision)
			default:
				got = append(got, "same")
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %v", answer, got)
		}
	}
}

func TestRunSeedFixesPromptsButNotIDs(t *testing.T) {
	t.Parallel()
	s := startStub(t, answerOK)
	for range 2 {
		loadRun(t, 0, "--url", s.url, "--iterations", "3", "--seed", "5")
	}
	for i, first := range s.seen()[:3] {
		again := s.seen()[i+3]
		if first.Input != again.Input || first.RunID == again.RunID || first.ThreadID == again.ThreadID {
			t.Errorf("%+v\n%+v", first, again)
		}
	}
}

func TestRunLeavesTheWarmupOut(t *testing.T) {
	t.Parallel()
	s := startStub(t, answerOK)
	run, _ := loadRun(t, 0, "--url", s.url, "--rate", "20", "--warmup", "250ms", "--duration", "500ms")
	if run.Turns.Warmup != 5 || run.Turns.Started != 10 || run.Metrics[record.TTFB].Samples != 10 ||
		len(s.seen()) != 15 {
		t.Errorf("%+v", run.Turns)
	}
}

func TestRunningOutOfFilesIsNotChargedToTheAgent(t *testing.T) {
	t.Parallel()
	s := startStub(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
		time.Sleep(time.Second)
		answerWith(w, 1, "a")
	})
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -n 32 && exec "$@"`, "sh",
		testkit.Binary(t), "run", "--url", s.url, "--vus", "100")
	cmd.Dir = t.TempDir()
	cmd.Env = testkit.Environ()
	got := testkit.Wait(t, cmd)
	if got.Status != 98 || !strings.Contains(got.Stdout, "GENERATOR_ERROR") ||
		!strings.Contains(got.Stdout, "ulimit -n") || !strings.Contains(got.Stdout, "would not have tripped") {
		t.Errorf("%+v", got)
	}
}

func TestAnAgentCannotSendEscapeCodesToTheTerminal(t *testing.T) {
	t.Parallel()
	s := startStub(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "data: \x1b]0;owned\a\n\n")
		answerWith(w, 1, `\u001b[2J\u009b`)
	})
	for _, args := range [][]string{{"send", "hi"}, {"send", "hi", "--json"}, {"run"}} {
		got := testkit.Run(t, append(args, "--url", s.url)...)
		if got.Status != 99 || strings.ContainsAny(got.Stdout+got.Stderr, "\x1b\a\u009b") ||
			!strings.Contains(got.Stdout, "owned") {
			t.Errorf("%v: %d, %q", args, got.Status, got.Stdout)
		}
	}
}

func TestBadInputExitsBeforeAnyTraffic(t *testing.T) {
	t.Parallel()
	s := startStub(t, answerOK)
	for flags, want := range map[string]string{
		"--url=":                        "--url is empty",
		"--url=localhost:80":            "--url: it does not start with http",
		"--url=http://u:hush@a:b":       "--url: not a URL",
		"--url=" + s.url + "/fpt/runs/": "give the base URL, " + s.url + "/fpt",
		"-H|Bearer hush":                "'Name: value'",
		"-H|A: hush\r\nB: b":            "line break",
		"-H|@missing":                   "missing: no such file",
		"--duration=10":                 "30s",
		"--ttfb-timeout=0s":             "--ttfb-timeout",
		"--max-frame-bytes=big":         "256KiB",
		"--vus=0":                       "--vus",
		"--rate=NaN":                    "--rate",
		"--vus=2|--rate=2":              "give one",
		"--rate=2":                      "--duration",
		"--think=5s..1s":                "2s..8s",
		"--shard=3/2":                   "2/3",
		"--profile=x":                   "eos, portal",
		"--threshold=agent_ttfb<5":      "--threshold",
		"--cacert=missing":              "--cacert",
		"--cert=a":                      "--key",
		"--proxy=a:1":                   "--proxy",
		"--out=/dev/null/x":             "--out",
		// Under --strict-egress an http URL is refused before any lookup, should the guard ever fail.
		"--url=http://agent.invalid|--strict-egress|--duration=1s":    "--max-turns",
		"--url=http://agent.invalid|--strict-egress|--iterations=501": "--max-turns",
	} {
		cmd := testkit.Command(t, append([]string{"run", "--url", s.url}, strings.Split(flags, "|")...)...)
		got := testkit.Wait(t, cmd)
		left, _ := os.ReadDir(cmd.Dir)
		if got.Status != 2 || !strings.Contains(got.Stderr, want) || strings.Contains(got.Stderr, "hush") ||
			len(left) > 0 {
			t.Errorf("%q: %+v, and left %v", flags, got, left)
		}
	}
	cmd := testkit.Command(t, "run")
	cmd.Env = append(cmd.Env, "FPTLOAD_URL=")
	if got := testkit.Wait(t, cmd); got.Status != 2 || len(s.seen()) > 0 {
		t.Errorf("an empty FPTLOAD_URL: %+v; %d turns were sent", got, len(s.seen()))
	}
}

func TestHeadersFromTheEnvironmentAndFiles(t *testing.T) {
	t.Parallel()
	s := startStub(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		answerWith(w, 1, fmt.Sprint(r.Header["A"], r.Header["B"], r.Header["C"]))
	})
	cmd := testkit.Command(t, "send", "--json", "-H", "b: 3", "-H", "@h.txt", "")
	cmd.Env = append(cmd.Env, "FPTLOAD_URL="+s.url, "FPTLOAD_HEADERS=A: 1,x\nB: 2\n")
	err := os.WriteFile(filepath.Join(cmd.Dir, "h.txt"), []byte("\ufeff# keys\r\n\r\nC: 4 \r\n"), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	if got := testkit.Wait(t, cmd); got.Status != 0 || !strings.Contains(got.Stdout, `"answer":"[1,x] [3] [4]"`) {
		t.Errorf("%+v", got)
	}
}
