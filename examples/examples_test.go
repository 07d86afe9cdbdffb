package examples

import (
	"os/exec"
	"path/filepath"
	"testing"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

// python returns an interpreter that has the example's packages. Debian installs its own packages
// for /usr/bin/python3, which is not always the first on the PATH.
func python(t *testing.T) string {
	t.Helper()
	testkit.Slow(t, "it runs a Python agent")
	for _, program := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(program, "-c", "import fastapi, httpx, uvicorn").Run() == nil {
			return program
		}
	}
	testkit.Missing(t, "Python with fastapi, httpx and uvicorn is not installed")
	return ""
}

// runOnExample runs a command of fptload on the FastAPI agent, whose settings are in env.
// The command must pass.
func runOnExample(t *testing.T, env []string, args ...string) testkit.Result {
	t.Helper()
	config := filepath.Join(testkit.Root(), "examples", "fastapi-agent", "fptload.yaml")
	cmd := testkit.Command(t, append(args, "--config", config)...)
	cmd.Env = append(cmd.Env, "PYTHON="+python(t), "DATABASE="+filepath.Join(t.TempDir(), "agent.db"))
	cmd.Env = append(cmd.Env, env...)
	got := testkit.Wait(t, cmd)
	if got.Status != 0 {
		t.Fatalf("exit status %d\n%s\n%s", got.Status, got.Stdout, got.Stderr)
	}
	return got
}

func TestTheFastAPIAgentPassesCheck(t *testing.T) {
	t.Parallel()
	got := runOnExample(t, []string{"AGENT_KEY=example-key"}, "check", "--json", "-H", "X-API-Key: example-key",
		"--model-first-token", "100ms", "--model-tokens", "20", "--model-token-rate", "100")
	run, err := result.Parse("stdout", got.Stdout)
	if err != nil {
		t.Fatal(err)
	}
	passed := map[string]bool{}
	for _, check := range run.Checks {
		passed[check.ID] = check.Status == record.Pass
	}
	for _, id := range []string{"auth", "context", "isolation", "idempotency", "cancel", "frames", "ending"} {
		if !passed[id] {
			t.Errorf("the check %s did not pass:\n%s", id, got.Stderr)
		}
	}
}

func TestTheFastAPIAgentPassesAWholeNight(t *testing.T) {
	t.Parallel()
	// The agent's own times, divided by the speed.
	settings := []string{
		"HEARTBEAT_SECONDS=0.25", "MODEL_SILENCE_SECONDS=3", "TURN_SECONDS=12", "RETRY_SECONDS=0.025",
		"LONGEST_WAIT_SECONDS=1.5",
	}
	runOnExample(t, settings, "nightly", "--speed", "20", "--seed", "1", "--soak", "2s")
}
