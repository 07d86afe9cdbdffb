package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"fptload/internal/testkit"
)

// inProject runs a command in a folder, with KEY set.
func inProject(t *testing.T, dir string, args ...string) testkit.Result {
	t.Helper()
	cmd := testkit.Command(t, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Env, "KEY=k7Qw-19-secret")
	return testkit.Wait(t, cmd)
}

func newProject(t *testing.T, text string) (dir string) {
	return filepath.Dir(tempFile(t, "fptload.yaml", text))
}

// keysSeen is an agent that notes the header X-Key of each turn. take gives those since its last call.
func keysSeen(t *testing.T) (url string, take func() string) {
	var mu sync.Mutex
	var keys []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodPost {
			keys = append(keys, "["+r.Header.Get("X-Key")+"]")
		}
		w.Header().Set("Content-Type", "text/event-stream")
		answerWith(w, 1, "your key is "+r.Header.Get("X-Key"))
	}))
	t.Cleanup(server.Close)
	return server.URL, func() string {
		mu.Lock()
		defer mu.Unlock()
		defer func() { keys = nil }()
		return strings.Join(keys, "")
	}
}

func TestTheCommandLineOutranksASectionAndASectionTheTop(t *testing.T) {
	t.Parallel()
	url, take := keysSeen(t)
	const file = "url: %s\niterations: 3\nheader:\n  - X-Key: ${KEY}\nusers: 9\nmodel-tokens: 5\nrun: {iterations: 2}\n"
	dir := newProject(t, fmt.Sprintf(file, url))
	const key = "[k7Qw-19-secret]"
	for _, c := range []struct{ args, want string }{
		{"run", key + key}, {"run -i 1", key}, {"run -i 1 -H X-Other:1", key}, {"run -i 1 -H x-key:mine", "[mine]"},
		{"run --url " + url, "[][]"}, {"send hi", key},
	} {
		got := inProject(t, dir, strings.Fields(c.args)...)
		if keys := take(); got.Status != 0 || keys != c.want || !strings.Contains(got.Stderr, "using   fptload.yaml") {
			t.Errorf("%s: %d, keys %s\n%s", c.args, got.Status, keys, got.Stderr)
		}
		if strings.Contains(got.Stdout+got.Stderr, "k7Qw-19") {
			t.Errorf("%s printed the key", c.args)
		}
	}
}

func TestAMistakeInTheProjectFileNamesItsLine(t *testing.T) {
	t.Parallel()
	url, take := keysSeen(t)
	for text, want := range map[string]string{
		"itterations: 2":                        `:2: .*"iterations"`,
		"capacity:\n  uesrs: 2":                 `:3: .*"users"`,
		"run: {users: 2}":                       `:2: .*key of run`,
		"vus: many":                             `:2: .*whole number`,
		"vus: [1, 2]":                           `:2: vus: expected one value`,
		"vus: ${KEY}":                           `:2: .*whole number`,
		"prompts:":                              `:2: prompts: it has no value`,
		"header: ['X-Key: ${UNSET}']":           `:2: UNSET is not set`,
		"threshold: [nonsense]":                 `:2: --threshold`,
		"format: 2":                             `:2: .*upgrade`,
		"url: b":                                `:2: .*already on line 1`,
		"model: a\nmodel-rules:\n- {txet: a}":   `:4: .*"text"`,
		"model: a\nmodel-rules:\n- {json: [1]}": `:4: .*take fields`,
		"#" + strings.Repeat("x", 1<<20):        `: .*1(\.0)? ?MiB`,
	} {
		got := inProject(t, newProject(t, "url: "+url+"\n"+text+"\n"), "run")
		if got.Status != 2 || !regexp.MustCompile("fptload.yaml"+want).MatchString(got.Stderr) ||
			strings.Contains(got.Stderr, "k7Qw-19") || take() != "" {
			t.Errorf("%.40s: %d %s", text, got.Status, got.Stderr)
		}
	}
}

func TestPathsStartAtTheProjectFile(t *testing.T) {
	t.Parallel()
	dir := newProject(
		t,
		fmt.Sprintf(`agent-cmd: test -f chats.txt && %s fake agent --model env --listen 127.0.0.1:${PORT}
prompts: chats.txt
model-first-token: 1ms
model-rules:
  - {when: {input: never said}, text: no}
  - {text: Dạ vâng}
`, testkit.Binary(t)),
	)
	if err := os.WriteFile(filepath.Join(dir, "chats.txt"), []byte("Chào\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	run, _ := judged(t, 0, "run", "--config", filepath.Join(dir, "fptload.yaml"))
	if !strings.Contains(fmt.Sprint(run.Warnings), "fptload.yaml:5 fitted no call") ||
		run.Rules[filepath.Join(dir, "fptload.yaml:6")] != 1 {
		t.Errorf("%v %v", run.Rules, run.Warnings)
	}
}

func TestInitWritesAProjectFileWithNoSecret(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	command := "DB_PASSWORD=hunter2-hunter2 " + testkit.Binary(t) + " fake agent --model env --listen 127.0.0.1:$PORT"
	got := inProject(t, dir, "init", "--agent-cmd", command, "-H", "X-Key: k7Qw-19-secret", "--model-tokens", "9")
	file := runFile(t, dir, "fptload.yaml")
	if got.Status != 0 || strings.Contains(file+got.Stdout, "k7Qw") || strings.Contains(file+got.Stdout, "hunter2") ||
		!strings.Contains(file, "X-Key: ${KEY}") || !strings.Contains(got.Stdout, "export DB_PASSWORD=") {
		t.Fatalf("%d\n%s%s%s", got.Status, got.Stdout, got.Stderr, file)
	}
	if got := inProject(t, dir, "run"); got.Status != 0 || !strings.Contains(got.Stdout, " 9 out") {
		t.Errorf("%d\n%s%s", got.Status, got.Stdout, got.Stderr)
	}
	if got := inProject(t, dir, "init"); !strings.Contains(got.Stdout, "no more rules") ||
		runFile(t, dir, "fptload.yaml") != file {
		t.Errorf("%d\n%s%s", got.Status, got.Stdout, got.Stderr)
	}
}

func TestHelpGroupsTheFlags(t *testing.T) {
	t.Parallel()
	help := testkit.Run(t, "nightly", "--help").Stdout
	order := `(?s)Most used:[^:]*--agent-cmd.*Target:.*Model:.*--model-rules.*Load:.*Limits:.*Connection:.*Output:`
	if !regexp.MustCompile(order).MatchString(help) {
		t.Error(help)
	}
}
