package cli_test

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"fptload/internal/testkit"
)

// fakeAgentTurn returns a turn's whole body, or "" when it was cut.
func fakeAgentTurn(base, runID, threadID, input string) string {
	const format = `{"protocolVersion":"1","runId":%q,"threadId":%q,"agentId":"1","workspaceId":"1","input":%q}`
	request := fmt.Sprintf(format, runID, threadID, input)
	resp, err := http.Post(base+"/runs", "application/json", strings.NewReader(request))
	if err != nil {
		return ""
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return ""
	}
	// A busy machine adds heartbeats, which are no part of a stored run.
	return strings.ReplaceAll(string(body), ": ping\n\n", "")
}

func TestFakeAgentStateSurvivesAKillUnderLoad(t *testing.T) {
	args := []string{"fake", "agent", "--speed", "200", "--state", filepath.Join(t.TempDir(), "state.jsonl")}
	first := testkit.Command(t, args...)
	base := testkit.Serve(t, first)

	var seen sync.Map
	var ended atomic.Int64
	var users sync.WaitGroup
	for user := range 16 {
		users.Go(func() {
			for n := range 1000 {
				id := fmt.Sprintf("word%dx%d", user, n)
				body := fakeAgentTurn(base, id, id, id)
				if body == "" {
					return
				}
				seen.Store(id, body)
				if ended.Add(1) == 200 {
					_ = first.Process.Kill()
				}
			}
		})
	}
	users.Wait()
	if ended.Load() < 200 {
		t.Fatalf("only %d turns ended", ended.Load())
	}

	base = testkit.Serve(t, testkit.Command(t, args...))
	for key, body := range seen.Range {
		id := key.(string)
		if again := fakeAgentTurn(base, id, id, "another input"); again != body {
			t.Fatalf("run %s was not replayed:\n%q\n%q", id, body, again)
		}
		if next := fakeAgentTurn(base, id+"next", id, "and before?"); !strings.Contains(next, id) {
			t.Fatalf("thread %s lost its context: %s", id, next)
		}
	}
}

func TestFakeAgentServesTLSBehindHeaders(t *testing.T) {
	// Its only use is to lend a certificate for 127.0.0.1, and a client that trusts it.
	lender := httptest.NewUnstartedServer(nil)
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	pair := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	file := tempFile(t, "agent.pem", string(certPEM)+string(keyPEM))

	base := testkit.Fake(t, "agent", "--tls-cert", file, "--tls-key", file, "-H", "X-Key: k1")
	for value, status := range map[string]int{"k1": http.StatusOK, "k2": http.StatusUnauthorized} {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, base+"/health", nil)
		req.Header.Set("X-Key", value)
		resp, err := lender.Client().Do(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if resp.StatusCode != status || resp.ProtoMajor != 2 {
			t.Errorf("with %s: %s over %s", value, resp.Status, resp.Proto)
		}
	}
}

func TestFakeAgentReplaysARecording(t *testing.T) {
	file := filepath.Join(t.TempDir(), "turn.json")
	url := testkit.Fake(t, "agent", "--speed", "20")
	testkit.Run(t, "send", "--url", url, "--record", file, "--profile", "portal",
		"--run-id", "R1", "--thread-id", "77", "[fake: missing-terminal]")

	// testkit.Serve keeps stderr to itself, and the command to repeat the turn is there.
	replay := testkit.Command(t, "fake", "agent", "--replay", file)
	log, err := replay.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := replay.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = replay.Wait() })
	lines := bufio.NewScanner(log)
	for lines.Scan() && !strings.Contains(lines.Text(), "fptload send") {
		t.Log(lines.Text())
	}
	got := pasteInShell(t, lines.Text()+" --json")
	for _, part := range []string{`"STREAM_TRUNCATED"`, `"R1"`, `"77"`} {
		if got.Status != 99 || !strings.Contains(got.Stdout, part) {
			t.Errorf("%s gave no %s: %+v", lines.Text(), part, got)
		}
	}
}

func TestFakeAgentRefusesBadFlags(t *testing.T) {
	for cause, args := range map[string][]string{
		`did you mean "stall"?`: {"--behavior", "stal"},
		"give 200ms":            {"--think", "200"},
		"Name: value":           {"-H", "token"},
		"--tls-cert":            {"--tls-cert", "none.pem", "--tls-key", "none.pem"},
		"none.json":             {"--replay", "none.json"},
		"--behavior cannot go":  {"--replay", "none.json", "--behavior", "crash"},
		"state file":            {"--state", "no/such/folder/state.jsonl"},
	} {
		wantUsageError(t, cause, append([]string{"fake", "agent"}, args...)...)
	}
}
