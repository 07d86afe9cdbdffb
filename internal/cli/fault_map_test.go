package cli_test

import (
	"fmt"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fptload/fakes/agent"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

// storedAgent is a project whose agent has steps, a service, and a state that outlives it.
func storedAgent(t *testing.T, flags string) (config string) {
	service := httptest.NewServer(agent.Service())
	t.Cleanup(service.Close)
	const file = `agent-cmd: %s fake agent --model env --steps --service $SHOP_URL --speed 20 --state state.jsonl
  --listen 127.0.0.1:$PORT %s
dependency: [SHOP_URL=%s]
write: [/bookings]
speed: 20
model-first-token: 10ms
model-tokens: 20
model-rules:
  - {when: {schema: verdict}, json: {allowed: true}}
  - {tool: look_up}
interrupt-prompt: Đặt vé
nightly: {on-interrupt: approve, soak: 1s}
`
	return filepath.Join(newProject(t, fmt.Sprintf(file, testkit.Binary(t), flags, service.URL)), "fptload.yaml")
}

func TestAFailedCellHasACommandThatPlaysItAlone(t *testing.T) {
	t.Parallel()
	config := storedAgent(t, "--behavior no-write-key")
	run, dir := judged(t, 99, "nightly", "dependency-lost-reply", "model-empty", "--config", config)
	why, _ := run.Decisive()
	if !strings.Contains(runFile(t, dir, "report.html"), "SHOP_URL /bookings") {
		t.Error("the page has no map")
	}
	again := exec.CommandContext(t.Context(), "sh", "-c", why.Command+" --json")
	again.Dir = t.TempDir()
	again.Env = append(testkit.Environ(), "PATH="+filepath.Dir(testkit.Binary(t))+":/usr/bin:/bin")
	got := testkit.Wait(t, again)
	one, err := result.Parse("stdout", got.Stdout)
	if err != nil || got.Status != 99 || len(one.Map) != 1 || one.Map[0].Step != "SHOP_URL /bookings" {
		t.Errorf("%s: %d, %v\n%s", why.Command, got.Status, err, got.Stderr)
	}
}

func TestALeakFailsAndASoundAgentPasses(t *testing.T) {
	t.Parallel()
	judged(t, 0, "chaos", "leak", "--config", storedAgent(t, ""))
	run, _ := judged(t, 99, "chaos", "leak", "--config", storedAgent(t, "--behavior leak"))
	if !strings.Contains(run.Named("growth").Detail, "each turn kept") {
		t.Errorf("%+v", run.Checks)
	}
}

func TestARedeployMustLetHeldTurnsFinish(t *testing.T) {
	t.Parallel()
	judged(t, 0, "chaos", "agent-redeploy", "--config", storedAgent(t, ""), "--model-first-token", "200ms")
	judged(t, 99, "chaos", "agent-redeploy", "--config", storedAgent(t, "--grace 0s"), "--model-first-token", "200ms")
}

func TestASlowModelIsNoSlowRecovery(t *testing.T) {
	t.Parallel()
	// The operator's check waits for a first frame, which here takes longer than the recovery may.
	judged(t, 0, "chaos", "agent-crash", "--model-first-token", "5s", "--model-tokens", "20",
		"--agent-cmd", agentCommand(t, "--behavior answer-first"))
}

func TestADependencyMustAnswerAndBeUsed(t *testing.T) {
	t.Parallel()
	config := storedAgent(t, "")
	closed := httptest.NewServer(nil)
	closed.Close()
	for value, want := range map[string]string{
		"DB=" + closed.URL: "DB: it does not answer", "DB=some words": "neither a URL", "NOT_SET_URL": "is not set",
	} {
		wantUsageError(t, want, "run", "--config", config, "--dependency", value)
	}

	idle := httptest.NewServer(nil)
	defer idle.Close()
	command := testkit.Binary(t) + " fake agent --listen 127.0.0.1:$PORT"
	if run, _ := judged(
		t,
		98,
		"run",
		"--agent-cmd",
		command,
		"--dependency",
		"DB="+idle.URL,
	); !hasUnknownCheck(
		run,
		"dependency DB",
	) {
		t.Errorf("%+v", run.Checks)
	}
}

func TestANightTakesScriptsGoalsAndSkips(t *testing.T) {
	t.Parallel()
	config := storedAgent(t, "")
	script := tempFile(t, "own.js", `import { Agent } from 'k6/x/fptagent';
		export const options = { thresholds: { agent_turns: ['count>5'] } };
		export default function () { new Agent().conversation().send('Chào'); }`)
	run, _ := judged(t, 99, "nightly", "model-empty", "model-cut", "--config", config, "--script", script,
		"--skip", "model-cut", "--threshold", "model_calls: max<1", "--prompts", tempFile(t, "p.txt", "Chào\n"))
	for id, want := range map[string]record.Status{
		"model-empty": record.Pass, "model-cut": record.Skipped, "own.js": record.Fail, "soak": record.Fail,
	} {
		if got := run.Named(id); got.Status != want {
			t.Errorf("%s: %+v", id, got)
		}
	}
	wantUsageError(t, `"leak"`, "nightly", "--config", config, "--skip", "laek")
}
