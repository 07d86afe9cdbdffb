package cli_test

import (
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fptload/internal/testkit"
)

func TestWhatIsSecretInOneFileIsSecretInAll(t *testing.T) {
	t.Parallel()
	secrets := []string{"FromEnv1ronment", "FromD0t$ENV", "FromAg3ntEnv", "FromC0mmand", "FromDsn0ption", "FromDashE1"}
	all := strings.Join(secrets, " ")
	script := tempFile(t, "chat.js", `import { Agent } from 'k6/x/fptagent';
		export default function () { new Agent().conversation().send('Chào'); throw new Error(open0); }
		const open0 = open('`+tempFile(t, "said.txt", all)+`');`)
	said := tempFile(t, "said.txt", "the agent says "+all+" 100000\n")
	command := "cat " + said + "; : --dsn 'host=db password=FromDsn0ption'; MAX_TOKENS=100000 DB_PASS=FromC0mmand " +
		agentCommand(t, "")

	cmd := testkit.Command(t, slices.Concat(quickModel, []string{
		"run", script, "--agent-cmd", command, "--agent-env", "CRM=FromAg3ntEnv", "-e", "API_TOKEN=FromDashE1",
		"--out", "run",
	})...)
	cmd.Env = append(cmd.Env, "DATABASE_URL=postgres://app:FromEnv1ronment@db/app")
	dotEnv := "\ufeff# keys\r\nnot a setting\r\nexport SMTP_PASSWORD=\"FromD0t$ENV\"\r\n"
	if err := os.WriteFile(filepath.Join(cmd.Dir, ".env"), []byte(dotEnv), 0o600); err != nil {
		t.Fatal(err)
	}
	got := testkit.Wait(t, cmd)

	dir := filepath.Join(cmd.Dir, "run")
	if log := runFile(
		t,
		dir,
		"agent.log",
	); !strings.Contains(log, "the agent says") ||
		!strings.Contains(log, "100000") {
		t.Errorf("the log: %q", log)
	}
	texts := map[string]string{"the output": got.Stdout + got.Stderr}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			texts[path] = runFile(t, dir, path)
		}
		return nil
	})
	for name, text := range texts {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds %s", name, secret)
			}
		}
	}
}

func TestKubeTakesASecretVariableFromTheSecret(t *testing.T) {
	t.Parallel()
	got := testkit.Run(t, "kube", "smoke", "--image", "fptload:1", "--shards", "2", "--url", "http://127.0.0.1:1",
		"-e", "API_TOKEN=Qm9va2luZzdI", "-e", "GREETING=Xin-chao")
	if got.Status != 0 || strings.Contains(got.Stdout+got.Stderr, "Qm9va2luZzdI") ||
		!strings.Contains(got.Stdout, "Xin-chao") || !strings.Contains(got.Stderr, "--from-literal=API_TOKEN") {
		t.Errorf("%+v", got)
	}
}

func TestRepeatCommandsWorkWhenPasted(t *testing.T) {
	t.Parallel()
	paste := func(line string, env ...string) testkit.Result {
		shell := exec.CommandContext(t.Context(), testkit.Need(t, "sh"), "-c", line)
		shell.Dir = t.TempDir()
		shell.Env = slices.Concat(testkit.Environ(), env, []string{"PATH=" + filepath.Dir(testkit.Binary(t))})
		return testkit.Wait(t, shell)
	}

	needs := `MAX_TOKENS=100000; DB_PASS=sw0rdfish; test "$MODE $MAX_TOKENS ${#DB_PASS}" = 'strict 100000 9' && `
	run, _ := judged(t, 99, slices.Concat(quickModel, []string{
		"run", "--agent-cmd", needs + agentCommand(t, "--behavior missing-terminal"), "--agent-env", "MODE=strict",
	})...)
	line := run.Failures[0].Command
	if got := paste(line, "DB_PASS=sw0rdfish"); got.Status != 99 || strings.Contains(line, "sw0rdfish") {
		t.Errorf("%s: %+v", line, got)
	}
	if got := paste(line); !strings.Contains(got.Stderr, "DB_PASS") || got.Status == 99 {
		t.Errorf("with the secret not set, %s: %+v", line, got)
	}

	run, _ = judged(t, 99, "run", "--max-frames", "2")
	if got := paste(run.Failures[0].Command); !strings.Contains(got.Stdout, "LIMIT_EXCEEDED") {
		t.Errorf("on the built-in agent, %s: %+v", run.Failures[0].Command, got)
	}

	s := startStub(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer sw0rdfish" {
			w.WriteHeader(http.StatusTeapot)
		}
	})
	cmd := testkit.Command(t, "run", "--url", s.url, "-H", "Authorization: Bearer sw0rdfish", "--json")
	cmd.Env = append(cmd.Env, "AGENT_KEY=sw0rdfish")
	line = checkSummary(t, testkit.Wait(t, cmd), 99).Failures[0].Command
	if got := paste(line, "AGENT_KEY=sw0rdfish"); !strings.Contains(got.Stdout, "418") {
		t.Errorf("%s: %+v", line, got)
	}
}
