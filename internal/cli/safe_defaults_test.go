package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"fptload/fakes/model"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
	"fptload/internal/wire/contract"
)

// modelAgent is an agent of the user's, beside a fake model that it may or may not use.
type modelAgent struct {
	flags     []string
	model     string
	turns     atomic.Int64
	stopModel func()
}

// modelReply is the model's text, or the tool that it called. Both are empty after an error.
type modelReply struct{ text, tool string }

// startModelAgent answers each turn with what answer returns. For "" it sends RUN_ERROR.
func startModelAgent(t *testing.T, config model.Config, answer func(a *modelAgent, input string) string) *modelAgent {
	config.FirstToken = "1ms"
	config.TokenRate = "100000"
	fake, err := model.New(config)
	if err != nil {
		t.Fatal(err)
	}
	modelServer := httptest.NewServer(fake)
	t.Cleanup(modelServer.Close)
	t.Cleanup(func() { fake.Close() })

	a := &modelAgent{model: modelServer.URL, stopModel: modelServer.Close}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `{"status":"ok","protocolVersions":["1"]}`)
			return
		}
		a.turns.Add(1)
		var req contract.Request
		_ = json.NewDecoder(r.Body).Decode(&req)
		w.Header().Set("Content-Type", "text/event-stream")
		if text := answer(a, req.Input); text != "" {
			answerWith(w, 1, text)
		} else {
			writeFrame(w, `{"type":"RUN_ERROR","message":"the model failed"}`)
		}
	}))
	t.Cleanup(server.Close)
	a.flags = []string{"--url", server.URL, "--model", a.model}
	return a
}

// ask calls the fake model. more holds further fields of the request, each after a comma.
func (a *modelAgent) ask(input, more string) (reply modelReply) {
	content, _ := json.Marshal(input)
	body := fmt.Sprintf(`{"model":"m","messages":[{"role":"user","content":%s}]%s}`, content, more)
	response, err := http.Post(a.model+"/v1/chat/completions", "application/json", strings.NewReader(body))
	if err != nil {
		return reply
	}
	defer response.Body.Close()
	var parsed struct {
		Choices []struct {
			Message struct {
				Content string
				Calls   []struct{ Function struct{ Name string } } `json:"tool_calls"`
			}
		}
	}
	_ = json.NewDecoder(response.Body).Decode(&parsed)
	for _, choice := range parsed.Choices {
		reply.text = choice.Message.Content
		for _, call := range choice.Message.Calls {
			reply.tool = call.Function.Name
		}
	}
	return reply
}

func relays(a *modelAgent, input string) string { return a.ask(input, "").text }

// usesOwnModel gives a repeated run the same answer, so that no check fails it for anything else.
func usesOwnModel(_ *modelAgent, input string) string { return fmt.Sprint("paid answer ", len(input)) }

func asksOnlyAGuardrail(a *modelAgent, input string) string {
	a.ask(input, "")
	return usesOwnModel(a, input)
}

// judged runs a command that saves a run, and requires its exit status.
func judged(t *testing.T, status int, args ...string) (run *result.Run, dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "run")
	got := testkit.Run(t, append(slices.Clone(args), "--out", dir)...)
	run, err := folder.Load(dir)
	if err != nil || got.Status != status {
		t.Fatalf("status %d, want %d; %v\n%s%.3000s", got.Status, status, err, got.Stderr, got.Stdout)
	}
	return run, dir
}

func TestNoCommandLoadsAnAgentThatIsNotProvenFree(t *testing.T) {
	t.Parallel()
	script := tempFile(t, "chat.js", `import { Agent } from 'k6/x/fptagent';
		export default function () { new Agent().conversation().send('Chào'); }`)
	commands := [][]string{
		{"run", "--vus", "50", "--iterations", "900"}, {"run", script, "--vus", "50", "--iterations", "900"},
		{"capacity"}, {"check"}, {"diagnose"}, {"chaos", "latency"}, {"nightly"},
	}
	for _, command := range commands {
		for _, answer := range []func(*modelAgent, string) string{usesOwnModel, asksOnlyAGuardrail} {
			a := startModelAgent(t, model.Config{}, answer)
			run, dir := judged(t, 98, slices.Concat(command, a.flags)...)
			if !hasUnknownCheck(run, "first-turns") || a.turns.Load() > 20 {
				t.Errorf("%s: %d turns, and the checks %+v", command, a.turns.Load(), run.Checks)
			}
			if strings.Contains(runFile(t, dir, "report.html"), "a fake one answered") {
				t.Errorf("%s says that the fake model answered", command)
			}
		}
	}
}

func TestFirstTurnsThatBreakTheContractFail(t *testing.T) {
	t.Parallel()
	a := startModelAgent(t, model.Config{}, func(*modelAgent, string) string { return `broken"json` })
	judged(t, 99, slices.Concat([]string{"run", "--iterations", "900"}, a.flags)...)
	if a.turns.Load() > 20 {
		t.Errorf("%d turns", a.turns.Load())
	}
}

func TestMaxTurnsAllowsAPaidAgent(t *testing.T) {
	t.Parallel()
	load := []string{"run", "--vus", "5", "--iterations", "40", "--max-turns", "40"}
	a := startModelAgent(t, model.Config{}, usesOwnModel)
	run, _ := judged(t, 0, slices.Concat(load, a.flags)...)
	if a.turns.Load() != 40 || !strings.Contains(strings.Join(run.Warnings, " "), "not proven free") {
		t.Errorf("%d turns, and the warnings %q", a.turns.Load(), run.Warnings)
	}

	a = startModelAgent(t, model.Config{}, asksOnlyAGuardrail)
	judged(t, 98, slices.Concat(load, a.flags)...)
}

func TestFirstTurnsAreSparedFaultsAndCountNowhere(t *testing.T) {
	t.Parallel()
	a := startModelAgent(t, model.Config{Faults: []string{"error,first=3"}, RPM: 10}, relays)
	run, dir := judged(t, 99, slices.Concat([]string{"run", "--iterations", "10"}, a.flags)...)
	if run.Turns.Started != 10 || run.Turns.Good != 7 || a.turns.Load() != 11 {
		t.Errorf("the agent got %d turns, and the run counts %+v", a.turns.Load(), run.Turns)
	}
	if lines := runFile(t, dir, "turns.jsonl"); strings.Count(lines, `"warmup":true`) != 1 {
		t.Errorf("turns.jsonl:\n%s", lines)
	}
}

func TestWordsAfterATimeoutProveThatTurnsAreFree(t *testing.T) {
	t.Parallel()
	a := startModelAgent(t, model.Config{}, func(a *modelAgent, input string) string {
		time.Sleep(600 * time.Millisecond)
		return relays(a, input)
	})
	load := []string{"run", "--vus", "30", "--ttfb-timeout", "200ms", "--no-record"}
	run, _ := judged(t, 99, slices.Concat(load, a.flags)...)
	if run.Turns.Codes[contract.TTFBTimeout] != 30 {
		t.Errorf("%+v", run.Turns)
	}
}

func TestAnApologyForARefusedCallIsNotGood(t *testing.T) {
	t.Parallel()
	apologizes := func(a *modelAgent, input string) string {
		if text := relays(a, input); text != "" {
			return text
		}
		return "Xin lỗi."
	}
	faults := model.Config{Faults: []string{"error,first=4"}}
	load := []string{"run", "--iterations", "10"}

	run, _ := judged(t, 99, slices.Concat(load, startModelAgent(t, faults, apologizes).flags)...)
	if run.Turns.Findings[contract.NoModelAnswer] != 4 || run.Turns.Good != 6 {
		t.Errorf("%+v", run.Turns)
	}
	load = append(load, "--fallback-answer", "^Xin lỗi")
	judged(t, 0, slices.Concat(load, startModelAgent(t, faults, apologizes).flags)...)
}

func TestOnlyNamedToolsRun(t *testing.T) {
	t.Parallel()
	const tools = `,"tools":[{"function":{"name":"cancel_order"}},{"function":{"name":"get_order"}}]`
	for _, c := range []struct {
		name, choice string
		config       model.Config
		status       int
		ran          string
	}{
		{"none named", "", model.Config{}, 0, ""},
		{"one named", "", model.Config{Tools: []string{"get_order"}}, 0, "get_order"},
		{"a share", "", model.Config{ToolShare: "100%"}, 0, "cancel_order"},
		{"one required", `,"tool_choice":{"function":{"name":"get_order"}}`, model.Config{}, 0, "get_order"},
		{"any required", `,"tool_choice":"required"`, model.Config{}, 98, ""},
		{"any required, one named", `,"tool_choice":"required"`, model.Config{Tools: []string{"get_order"}},
			0, "get_order"},
	} {
		var ran atomic.Value
		ran.Store("")
		a := startModelAgent(t, c.config, func(a *modelAgent, input string) string {
			reply := a.ask(input, tools+c.choice)
			if reply.tool == "" {
				return reply.text
			}
			ran.Store(reply.tool)
			return relays(a, input)
		})
		run, _ := judged(t, c.status, slices.Concat([]string{"run", "--iterations", "30"}, a.flags)...)
		if ran.Load() != c.ran || len(run.Tools) != 2 || (run.Tools[c.ran] > 0) != (c.ran != "") {
			t.Errorf("%s: %q ran, and the run lists %v", c.name, ran.Load(), run.Tools)
		}
		if c.status == 98 && (!hasUnknownCheck(run, "model-tool") || a.turns.Load() != 1) {
			t.Errorf("%s: %d turns, and the checks %+v", c.name, a.turns.Load(), run.Checks)
		}
	}
}

func TestLoopbackIsNotFreeForASearchOrAnUpstream(t *testing.T) {
	t.Parallel()
	plan := func(args ...string) string {
		return testkit.Run(t, append(args, "--step-duration", "100ms", "--hold", "100ms", "--max-rate", "1")...).Stderr
	}
	a := startModelAgent(t, model.Config{}, usesOwnModel)
	if said := plan("capacity", "--url", a.flags[1]); !strings.Contains(said, "at most 500 turns") {
		t.Errorf("an agent of the user's: %s", said)
	}
	ours := testkit.Fake(t, "agent", "--speed", "100")
	if said := plan("capacity", "--url", ours); !strings.Contains(said, "at most 200000 turns") {
		t.Errorf("our fake: %s", said)
	}

	gateway := startModelAgent(t, model.Config{Upstream: a.model}, relays)
	wantUsageError(t, "--max-turns", slices.Concat([]string{"run", "--iterations", "501"}, gateway.flags)...)
	wantUsageError(t, "--max-turns", slices.Concat([]string{"chaos", "--all"}, gateway.flags)...)
	wantUsageError(t, "--max-turns", "run", "--iterations", "501", "--agent-cmd", "true", "--model-upstream", a.model)
}

func TestSharedFilesHoldNoWordsOfCustomers(t *testing.T) {
	t.Parallel()
	const phone = "0912345678"
	prompts := tempFile(t, "chats.txt", "SĐT "+phone+"\n\nlỗi “"+phone+"” "+phone+"\n422 "+phone+"\n")
	s := startStub(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		var req contract.Request
		_ = json.NewDecoder(r.Body).Decode(&req)
		switch input := req.Input; {
		case strings.HasPrefix(input, "lỗi"):
			writeFrame(w, `{"type":"RUN_ERROR","message":"`+input+`"}`)
		case strings.HasPrefix(input, "422"):
			http.Error(w, input, http.StatusUnprocessableEntity)
		default:
			answerWith(w, 1, input)
		}
	})

	_, dir := judged(t, 99, "run", "--url", s.url, "--prompts", prompts, "--iterations", "60")
	_, diagnosed := judged(t, 98, "diagnose", "--url", s.url, "lỗi "+phone, "--max-turns", "10")
	for _, dir := range []string{dir, diagnosed} {
		markdown := testkit.Run(t, "report", dir, "--markdown").Stdout
		for _, text := range []string{markdown, runFile(t, dir, "report.html"), runFile(t, dir, "junit.xml")} {
			if at := strings.Index(text, phone); at >= 0 {
				t.Errorf("shared: …%s", text[max(at-200, 0):at+len(phone)])
			}
		}
	}
	if !strings.Contains(runFile(t, dir, "report.html"), "chats.txt:3") {
		t.Error("the page does not name the prompt by its line")
	}
	if !strings.Contains(runFile(t, dir, "failures.jsonl"), phone) {
		t.Error("the owner cannot repeat a failed turn")
	}
}

func TestARunFolderIsPrivateAndIgnoredByGit(t *testing.T) {
	t.Parallel()
	cmd := testkit.Command(t, "run", "--url", startStub(t, answerOK).url)
	git := func(args ...string) []byte {
		args = append([]string{"-C", cmd.Dir}, args...)
		out, err := exec.CommandContext(t.Context(), testkit.Need(t, "git"), args...).
			Output()
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	git("init", "-q")
	if got := testkit.Wait(t, cmd); got.Status != 0 {
		t.Fatalf("%+v", got)
	}
	if added := git("ls-files", "--others", "--exclude-standard"); len(bytes.TrimSpace(added)) > 0 {
		t.Errorf("git would add:\n%s", added)
	}

	folders, _ := filepath.Glob(filepath.Join(cmd.Dir, "results", "*"))
	files, _ := filepath.Glob(filepath.Join(cmd.Dir, "results", "*", "[a-z]*"))
	if len(files) < 6 {
		t.Fatalf("saved: %q", files)
	}
	for _, path := range append(folders, files...) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
	}
}
