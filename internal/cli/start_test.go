//go:build unix

package cli_test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

// agentCommand starts the fake agent in front of the model, as a child of the shell.
func agentCommand(t *testing.T, flags string) string {
	const format = `%s fake agent --listen 127.0.0.1:$PORT --model "$OPENAI_BASE_URL" %s; true`
	return fmt.Sprintf(format, plain.Command(testkit.Binary(t)), flags)
}

var quickModel = []string{"--model-first-token=20ms", "--model-token-rate=2000"}

func runWithModel(t *testing.T, status int, args ...string) (run *result.Run, dir, stdout string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "run")
	got := testkit.Run(t, slices.Concat(args, quickModel, []string{"--out", dir})...)
	if got.Status != status {
		t.Fatalf("want status %d, got %+v", status, got)
	}
	run, err := folder.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return run, dir, got.Stdout
}

func TestARunFromACommand(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "sk-the-real-key")
	t.Setenv("DB_PASSWORD", "swordfish-42")
	run, dir, stdout := runWithModel(t, 0, "run", "--vus=2", "--iterations=6", "--threshold=model_calls: max<=1",
		"--agent-cmd", `echo "$OPENAI_API_KEY $DB_PASSWORD"; `+agentCommand(t, ""))
	if out := run.Metrics[record.ModelTokensOut]; out.Samples != 6 || run.Metrics[record.Overhead].Samples != 6 {
		t.Errorf("%+v", out)
	}
	if !strings.Contains(stdout, "1 calls") || !strings.Contains(stdout, "the agent's own share") {
		t.Error(stdout)
	}
	log, _ := os.ReadFile(filepath.Join(dir, "agent.log"))
	if !strings.HasPrefix(string(log), "fptload-dummy-key ************\n") {
		t.Errorf("the log is %q", log)
	}
}

func TestAGoalOnTheModelIsNotMetByAnAgentThatCallsNone(t *testing.T) {
	command := plain.Command(testkit.Binary(t)) + " fake agent --speed 50 --listen 127.0.0.1:$PORT"
	_, _, stdout := runWithModel(t, 98, "run", "--iterations=1", "--threshold=model_calls: max<=1",
		"--agent-cmd", command)
	if !strings.Contains(stdout, "never called the fake model") {
		t.Error(stdout)
	}
}

func TestACommandThatEndsDuringTheRunIsNoPass(t *testing.T) {
	// The shell ends once the agent has had a turn. The agent itself goes on, so every turn is good.
	state := plain.Command(filepath.Join(t.TempDir(), "state"))
	command := fmt.Sprintf("(%s) & until grep -qs fptq %s; do sleep 0.1; done; echo bye; exit 7",
		agentCommand(t, "--state="+state), state)
	run, _, _ := runWithModel(t, 99, "run", "--duration=3s", "--vus=1", "--agent-cmd", command)
	why, _ := run.Decisive()
	if why.ID != "agent-process" || !strings.Contains(why.Detail, "exit status 7") ||
		!strings.HasSuffix(why.Detail, "“bye”") {
		t.Errorf("%+v", why)
	}
}

func TestDiagnoseDoesNotCallACrashedAgentHealthy(t *testing.T) {
	// The shell ends once the agent has had a turn. The agent itself goes on, so every turn is on time.
	state := plain.Command(filepath.Join(t.TempDir(), "state"))
	command := fmt.Sprintf("(%s) & until grep -qs fptq %s; do sleep 0.1; done; exit 7",
		agentCommand(t, "--state="+state), state)
	run, _, _ := runWithModel(t, exitFail, "diagnose", "--max-turns=40", "--idle=1s", "--agent-cmd", command)
	evidence := strings.Join(run.Diagnosis.Evidence, " ")
	if run.Cause != "inconclusive" || !strings.Contains(evidence, "exit status 7") {
		t.Errorf("%s: %s", run.Cause, evidence)
	}
}

func TestWrongWaysToStartAnAgent(t *testing.T) {
	t.Chdir(t.TempDir())
	for want, args := range map[string][]string{
		"(exit status 3); its last lines:\n  oops": {"check", "--agent-cmd=echo oops >&2; exit 3"},
		"within 200ms (--ready-timeout)":           {"nightly", "--agent-cmd=sleep 30", "--ready-timeout=200ms"},
		"--agent-cmd is empty":                     {"run", "--agent-cmd= "},
		"--agent-cmd or --url, not both":           {"run", "--agent-cmd=true", "--url=http://127.0.0.1:1"},
		"so give --url":                            {"run", "--model=http://127.0.0.1:1"},
		"--model-rpm sets up":                      {"run", "--url=http://127.0.0.1:1", "--model-rpm=5"},
		"model_calls needs a fake model":           {"run", "--threshold=model_calls: max<2"},
		"--fake-model is for":                      {"chaos", "stop", "--fake-model"},
	} {
		wantUsageError(t, want, args...)
	}
	if left, _ := filepath.Glob("results/*"); len(left) > 0 {
		t.Errorf("a verdict was saved in %v", left)
	}
}

func TestTheAgentEndsHoweverWeDo(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			cmd := testkit.Command(t, "run", "--duration=1m", "--out", filepath.Join(t.TempDir(), "run"),
				"--agent-cmd", agentCommand(t, ""))
			stderr, err := cmd.StderrPipe()
			if err != nil || cmd.Start() != nil {
				t.Fatal("fptload did not start")
			}
			line, _ := bufio.NewReader(stderr).ReadString('\n')
			address := regexp.MustCompile(`http://([\d.:]+)\)`).FindStringSubmatch(line)
			for until := time.Now().Add(time.Minute); address == nil || !listening(address[1]); {
				if address == nil || time.Now().After(until) {
					t.Fatalf("no agent is running after %q", line)
				}
				time.Sleep(20 * time.Millisecond)
			}
			_ = cmd.Process.Signal(signal)
			_ = cmd.Wait()
			for until := time.Now().Add(20 * time.Second); listening(address[1]); time.Sleep(50 * time.Millisecond) {
				if time.Now().After(until) {
					t.Fatal("the agent is still running")
				}
			}
		})
	}
}

func listening(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

func TestCheckUsesTheModel(t *testing.T) {
	for behavior, c := range map[string]struct{ id, evidence string }{
		"ignore-cancel": {"cancel", "the model call stayed open for"},
		"rerun":         {"idempotency", "called the model"},
		"no-context":    {"context", "sent the model nothing of the first"},
	} {
		t.Run(behavior, func(t *testing.T) {
			t.Parallel()
			command := agentCommand(t, "--behavior="+behavior)
			run, _, _ := runWithModel(t, 99, "check", "--only", c.id, "--agent-cmd", command)
			why, _ := run.Decisive()
			if why.ID != c.id || !strings.Contains(why.Detail, c.evidence) || strings.Contains(why.Command, "--url") {
				t.Errorf("%+v", why)
			}
		})
	}
}

func TestANightKeepsItsKindsOfResultApart(t *testing.T) {
	state := plain.Command(filepath.Join(t.TempDir(), "state.jsonl"))
	run, dir, stdout := runWithModel(t, 0, "nightly", "console-crash", "reset", "model-empty", "agent-redeploy",
		"--speed=10", "--soak=1s", "--agent-cmd", agentCommand(t, "--speed=10 --state="+state))
	var got []string
	for _, c := range run.Checks {
		got = append(got, fmt.Sprint(c.Section, " ", c.ID))
	}
	const want = "agent model-empty, agent agent-redeploy, agent soak, rehearsal reset, skipped console-crash"
	if strings.Join(got, ", ") != want || !strings.Contains(stdout, "3 of 3 tests of the agent passed") {
		t.Errorf("got %q, and printed %s", got, stdout)
	}
	log, _ := os.ReadFile(filepath.Join(dir, "experiments", "agent-redeploy", "agent.log"))
	if strings.Count(string(log), "http://127.0.0.1") != 2 {
		t.Errorf("the agent did not start twice: %s", log)
	}
}
