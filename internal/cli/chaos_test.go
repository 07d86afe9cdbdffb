package cli_test

import (
	"bufio"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"fptload/fakes/agent"
	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

func TestChaosExitStatuses(t *testing.T) {
	printed := testkit.Run(t, "chaos", "--print", "bad-gateway").Stdout
	for text, want := range map[string]int{
		"\ufeff" + strings.ReplaceAll(printed, "\n", "\r\n"):                    exitPass,
		strings.Replace(printed, "UPSTREAM_UNAVAILABLE", "good", 1):             exitFail,
		strings.Replace(printed, "status=502", "status=502,path=/elsewhere", 1): exitUnknown,
	} {
		got := testkit.Run(t, "chaos", tempFile(t, "mine.yaml", text), "--speed", "20", "--seed", "7")
		if got.Status != want || !regexp.MustCompile(`the built-in fake agent.* \(seed 7\)`).MatchString(got.Stdout) ||
			strings.Contains(got.Stdout, "mine.yaml --seed 7 --speed 20") != (want != exitPass) {
			t.Errorf("want status %d, got %+v", want, got)
		}
	}
}

func TestChaosInFrontOfAnHTTPSAgentKeepsItsSecret(t *testing.T) {
	const secret = "s3cret-of-the-agent"
	fake, err := agent.New(agent.Config{Speed: 20, Header: http.Header{"X-Key": {secret}}})
	if err != nil {
		t.Fatal(err)
	}
	defer fake.Close()
	server := httptest.NewTLSServer(http.StripPrefix("/base", fake))
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	ca := tempFile(t, "ca.pem", string(certificate))
	out := t.TempDir()
	got := testkit.Run(t, "chaos", "reset", "proxy-idle-timeout", "--speed", "10", "--json", "--out", out,
		"--url", server.URL+"/base?token="+secret, "--cacert", ca, "-H", "X-Key: "+secret)
	run, err := result.Parse("stdout", got.Stdout)
	if err != nil || got.Status != exitPass || !strings.Contains(got.Stderr, "a real agent does not speed up") {
		t.Fatalf("%v, %+v", err, got)
	}
	if run.Target != server.URL+"/base" || run.Checks[0].Status != record.Pass ||
		run.Checks[1].Status != record.Skipped || run.Turns.Codes["STREAM_TRUNCATED"] == 0 {
		t.Errorf("%s: %+v, %+v", run.Target, run.Checks, run.Turns)
	}
	failures, err := os.ReadFile(filepath.Join(out, "failures.jsonl"))
	if err != nil || strings.Contains(got.Stdout+got.Stderr+string(failures), secret) {
		t.Errorf("the secret shows, or %v", err)
	}
}

func TestChaosRefusesBadInputBeforeAnyTraffic(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	badFault := tempFile(t, "x.yaml", "faults:\n- inject: rest")
	badBehavior := tempFile(t, "x.yaml", "agent: {behaviors: [slo]}\nfaults: [{inject: reset, expect: failed}]")
	for want, args := range map[string][]string{
		`did you mean "latency"?`:          {"latncy"},
		"name an experiment":               {},
		"nowhere.yaml: no such file":       {"nowhere.yaml"},
		"--speed: give a number":           {"latency", "--speed", "0"},
		"over --max-turns 10":              {"latency", "--max-turns", "10"},
		`both named "latency"`:             {"latency", "--all"},
		`x.yaml:2: inject: unknown fau`:    {"latency", badFault},
		`x.yaml:1: unknown behavior "slo"`: {badBehavior},
	} {
		wantUsageError(t, want, append([]string{"chaos", "--url", server.URL}, args...)...)
	}
	if requests.Load() > 0 {
		t.Errorf("%d requests were sent", requests.Load())
	}
}

func TestAnInterruptedChaosRunIsSaved(t *testing.T) {
	out := t.TempDir()
	cmd := testkit.Command(t, "chaos", "--all", "--out", out)
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(stderr).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(stderr)
	_ = cmd.Wait()
	run, err := folder.Load(out)
	if err != nil || cmd.ProcessState.ExitCode() != exitInterrupted || run.Result != record.Unknown {
		t.Fatalf("%v, %v: %s", err, cmd.ProcessState, rest)
	}
	if !hasUnknownCheck(run, "interrupted") {
		t.Errorf("no check says that the run was interrupted: %+v", run.Checks)
	}
}
