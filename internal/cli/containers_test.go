package cli_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

func docker(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(context.WithoutCancel(t.Context()), "docker", args...).Output()
	if err != nil {
		t.Fatalf("docker %v: %v", args, err)
	}
	return strings.TrimSpace(string(out))
}

// needDocker never lets a test pull, so it also asks for the stand-in images.
func needDocker(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only a Linux binary can make its own image")
	}
	inspect := exec.CommandContext(t.Context(),
		"docker", "image", "inspect", "fptload-postgres", "fptload-redis", "fptload-nginx")
	if err := inspect.Run(); err != nil {
		testkit.Missing(t, "this needs Docker, and the images of `make images`")
	}
}

// ownedBy lists the containers, networks and volumes of a process.
func ownedBy(t *testing.T, cmd *exec.Cmd) (names []string) {
	for kind, name := range map[string]string{"container": ".Names", "network": ".Name", "volume": ".Name"} {
		format := `--format={{.Label "fptload.owner"}}|{{` + name + `}}`
		args := []string{kind, "ls", "--filter=label=fptload.owner", format}
		if kind == "container" {
			args = append(args, "--all")
		}
		for line := range strings.Lines(docker(t, args...)) {
			if strings.HasPrefix(line, fmt.Sprint(cmd.Process.Pid, " ")) {
				names = append(names, strings.TrimSpace(line[strings.LastIndex(line, "|")+1:]))
			}
		}
	}
	return names
}

// inContainers runs a command to its end, and checks that it leaves nothing behind.
func inContainers(t *testing.T, status int, args ...string) (run *result.Run, dir string, out testkit.Result) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "run")
	cmd := testkit.Command(t, append(args, "--out", dir)...)
	out = testkit.Wait(t, cmd)
	if out.Status != status {
		t.Fatalf("status %d, want %d\n%s%s", out.Status, status, out.Stderr, out.Stdout)
	}
	if left := ownedBy(t, cmd); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	run, _ = folder.Load(dir) // a set-up that fails early leaves none
	return run, dir, out
}

func TestAShortNightPassesInContainers(t *testing.T) {
	needDocker(t)
	run, dir, out := inContainers(t, 0, "nightly", "console-crash", "agent-redeploy",
		"nginx-buffering", "reset", "unreachable", "--soak=3s", "--soak-vus=5", "--seed=7")
	if len(run.Parts) != 6 ||
		slices.ContainsFunc(run.Checks, func(c record.Check) bool { return c.Status != record.Pass }) ||
		!strings.Contains(out.Stdout, "seed 7") {
		t.Errorf("%d parts:\n%s", len(run.Parts), out.Stdout)
	}
	if run.Turns.Codes["DRIVER_LOST"] == 0 ||
		run.Part("nginx-buffering").Turns.Codes["TTFB_TIMEOUT"] == 0 || run.Part("soak").Turns.Good == 0 {
		t.Errorf("turns: %+v", run.Turns)
	}
	if logs, _ := filepath.Glob(filepath.Join(dir, "experiments", "*", "*.log")); len(logs) > 0 {
		t.Errorf("kept the logs of what passed: %v", logs)
	}
	again := testkit.Run(t, "verify", "--history", filepath.Join(dir, "experiments", "console-crash", "history.jsonl"))
	if strings.HasPrefix(again.Stdout, "FAIL") || !strings.Contains(again.Stdout, " checks passed") {
		t.Errorf("the history, judged again:\n%s%s", again.Stdout, again.Stderr)
	}
}

func TestAPlantedBugFailsTheNightlyRun(t *testing.T) {
	needDocker(t)
	const secret = "not-for-any-file"
	run, dir, out := inContainers(t, 99, "nightly", "console-replay", "--soak=1s",
		"--soak-vus=1", "--bug=cursor-ahead", "-H", "X-Key: "+secret)
	why, _ := run.Decisive()
	if !strings.Contains(out.Stdout, "blocks-none-lost") ||
		!strings.Contains(why.Command, " --containers") || !strings.Contains(why.Command, " --bug cursor-ahead") {
		t.Errorf("%+v\n%s", why, out.Stdout)
	}
	for _, name := range []string{
		"junit.xml", "summary.json", "report.html",
		"experiments/console-replay/console-1.log", "experiments/console-replay/postgres.log",
	} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil || len(data) == 0 || strings.Contains(string(data), secret) {
			t.Errorf("%s: %v, %d bytes", name, err, len(data))
		}
	}
}

// agentImage stands in for a user's agent image. It is our own image with another command.
func agentImage(t *testing.T, args ...string) string {
	if out := testkit.Run(t, "fake", "image"); out.Status != 0 {
		t.Fatal(out.Stderr)
	}
	id := docker(t, "create", "fptload:local")
	defer docker(t, "rm", id)
	name := fmt.Sprint("fptload-test-agent:", time.Now().UnixNano())
	docker(t, "commit", "--change", `CMD ["`+strings.Join(args, `","`)+`"]`, "--change", "EXPOSE 9999", id, name)
	t.Cleanup(func() { docker(t, "rmi", name) })
	return name
}

func TestAnAgentThatForgetsFailsItsRedeploy(t *testing.T) {
	needDocker(t)
	image := agentImage(t, "fake", "agent", "--listen=0.0.0.0:3000", "--state=/data/state", "-H", "X-Key: agreed-key")
	run, _, out := inContainers(t, 99, "chaos", "agent-redeploy", "--agent-image",
		image, "--agent-port=3000", "--agent-path=/fpt/", "-H", "X-Key: agreed-key")
	var failed []string
	for _, c := range run.Checks {
		if c.Status == record.Fail {
			failed = append(failed, c.ID)
		}
	}
	if !slices.Equal(failed, []string{"survives: context", "survives: finished-runs"}) {
		t.Errorf("failed: %v\n%s", failed, out.Stdout)
	}
}

func TestAnImageCanHaveAFakeModel(t *testing.T) {
	needDocker(t)
	image := agentImage(t, "fake", "agent", "--listen=0.0.0.0:8080", "--model=env",
		"--speed=10", "--behavior=cut-is-success")
	run, _, out := inContainers(t, 99, "chaos", "model-errors", "model-cut", "stop", "--speed=10",
		"--agent-image", image, "--fake-model")
	if run.Part("model-errors").Result != record.Pass || run.Part("stop").Result != record.Pass ||
		!strings.Contains(out.Stdout, "half an answer") {
		t.Error(out.Stdout)
	}
}

func TestOurOwnFailuresExitOneAndBlameNobody(t *testing.T) {
	needDocker(t)
	const secret = "--sk-very-secret"
	wrongPort := agentImage(t, "fake", "agent", "--listen=0.0.0.0:3000")
	exits := agentImage(t, "fake", "agent", secret)
	for want, args := range map[string][]string{
		"could not be pulled":              {"--agent-image=127.0.0.1:1/absent"},
		"did not answer on port 8080":      {"--ready-timeout=2s", "--agent-image", wrongPort},
		"exited with status 2; its log en": {"--agent-env=KEY=" + secret, "--agent-image", exits},
	} {
		run, _, out := inContainers(t, 1, append([]string{"chaos", "latency"}, args...)...)
		if !strings.Contains(out.Stderr, want) || strings.Count(out.Stderr, "fptload: latency") > 1 ||
			strings.Contains(out.Stderr, secret) || run != nil && run.Result != record.Unknown {
			t.Errorf("want %q in:\n%s", want, out.Stderr)
		}
	}
}

func TestNoDockerIsOneClearMessage(t *testing.T) {
	cmd := testkit.Command(t, "chaos", "console-crash", "--containers")
	cmd.Env = append(cmd.Env, "DOCKER_HOST=unix://"+filepath.Join(t.TempDir(), "none"))
	out := testkit.Wait(t, cmd)
	left, _ := os.ReadDir(cmd.Dir)
	if out.Status != 1 || !strings.Contains(out.Stderr, "containers need Docker") ||
		strings.Count(out.Stderr, "\n") != 1 || len(left) > 0 {
		t.Errorf("status %d, left %v: %s", out.Status, left, out.Stderr)
	}
}

func TestWhatNeedsContainersIsSkippedWithout(t *testing.T) {
	out := testkit.Run(t, "chaos", "console-crash")
	if out.Status != 98 || !strings.Contains(out.Stdout, "run it with --containers") {
		t.Errorf("status %d: %s%s", out.Status, out.Stdout, out.Stderr)
	}
}

// startStack starts an experiment that would run for minutes, and returns once its two containers are up.
func startStack(t *testing.T) *exec.Cmd {
	cmd := testkit.Command(t, "chaos", "long.yaml", "--agent-image",
		agentImage(t, "fake", "agent", "--listen=0.0.0.0:8080"))
	const long = "baseline: 5m\nfaults: [{inject: latency, expect: good}]"
	if err := os.WriteFile(filepath.Join(cmd.Dir, "long.yaml"), []byte(long), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		owned := ownedBy(t, cmd)
		i := slices.IndexFunc(owned, func(name string) bool { return strings.HasSuffix(name, "-proxy") })
		if i >= 0 && docker(t, "port", owned[i]) != "" {
			return cmd
		}
	}
	t.Fatal("the stack never came up")
	return nil
}

func TestOnlyADeadOwnersStackIsSwept(t *testing.T) {
	needDocker(t)
	living := startStack(t)
	killed := startStack(t)
	for _, name := range ownedBy(t, living) {
		if !strings.HasPrefix(name, "fptload-") {
			continue
		}
		for line := range strings.Lines(docker(t, "port", name)) {
			if !strings.Contains(line, "-> 127.0.0.1:") {
				t.Errorf("%s is published off loopback: %s", name, line)
			}
		}
	}
	if err := killed.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	err := killed.Wait()
	if left := ownedBy(t, killed); err == nil || len(left) != 3 {
		t.Fatalf("the killed run: %v, with %v", err, left)
	}
	testkit.Run(t, "fake", "image")
	if kept, left := ownedBy(t, living), ownedBy(t, killed); len(kept) != 3 || len(left) != 0 {
		t.Errorf("the living run has %v, and the killed one %v", kept, left)
	}
	if err := living.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	_ = living.Wait() // its status is checked below
	status := living.ProcessState.ExitCode()
	if left := ownedBy(t, living); status != exitInterrupted || len(left) != 0 {
		t.Errorf("after Ctrl-C: status %d, with %v", status, left)
	}
}
