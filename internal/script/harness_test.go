package script_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"fptload/fakes/agent"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/script"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/executor"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// imports is one line, so that a script's own first line is still line 1.
const imports = `import { Agent, prompt, prompts } from 'k6/x/fptagent'; ` +
	`import { check, fail, group, randomSeed, sleep } from 'k6'; ` +
	`import { Counter, Gauge, Rate, Trend } from 'k6/metrics'; import { SharedArray } from 'k6/data'; ` +
	`import exec from 'k6/execution'; import http from 'k6/http'; import sse from 'k6/x/sse'; `

// iteration is a script whose default function is body, with a conversation called chat.
func iteration(body string) string {
	return imports + `export default function () { const chat = new Agent().conversation(); ` + body + "\n}"
}

// received is a turn as the agent got it.
type received struct {
	contract.Request
	header http.Header
}

// fake is a quick fake agent that keeps its requests.
type fake struct {
	url   string
	mu    sync.Mutex
	turns []received
}

func startFake(t *testing.T) *fake {
	t.Helper()
	a, err := agent.New(agent.Config{Think: "1ms", TokenRate: "100000"})
	if err != nil {
		t.Fatal(err)
	}
	f := &fake{}
	f.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if turn := (received{header: r.Header}); json.Unmarshal(body, &turn.Request) == nil {
			f.mu.Lock()
			f.turns = append(f.turns, turn)
			f.mu.Unlock()
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		a.ServeHTTP(w, r)
	})
	t.Cleanup(func() { _ = a.Close() })
	return f
}

func (f *fake) seen() []received {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.turns)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// saveFiles writes files, and gives the path of the one called main.
func saveFiles(t *testing.T, main string, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, main)
}

// trial is a script to run as `fptload run` does.
type trial struct {
	script.Config
	host   script.Host
	budget *budget.Budget
	// agent is the flags' agent; with no URL it is a new fake.
	agent client.Config
	// onLog hears each line as it is printed.
	onLog func(line string)
}

// outcome is a trial that has run.
type outcome struct {
	*result.Run
	t       *testing.T
	fake    *fake
	session *script.Session
	log     strings.Builder
	onLog   func(line string)
}

func (o *outcome) Write(line []byte) (int, error) {
	if o.onLog != nil {
		o.onLog(string(line))
	}
	return o.log.Write(line)
}

func run(t *testing.T, text string) *outcome {
	t.Helper()
	return trial{Config: script.Config{Text: text}}.run(t.Context(), t)
}

func (c trial) run(ctx context.Context, t *testing.T) *outcome {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	o := &outcome{t: t, onLog: c.onLog}
	c.Path = cmp.Or(c.Path, "s.js")
	c.Log = o
	s, err := script.Load(ctx, c.Config)
	must(err)
	if c.agent.URL == "" {
		o.fake = startFake(t)
		c.agent.URL = o.fake.url
	}
	c.host.Client, err = client.New(c.agent)
	must(err)
	defer c.host.Client.Close()
	c.host.Prompts = cmp.Or(c.host.Prompts, prompts.Builtin(1))
	o.session, err = s.Start(c.host)
	must(err)
	defer o.session.Close()
	e := engine.New(
		engine.Config{Client: c.host.Client, Budget: c.budget, RequestsSuffice: true, JudgeGoal: verdict.Goal},
	)
	must(s.Declare(e.Collector))
	for _, threshold := range s.Thresholds {
		must(e.Watch(threshold))
	}
	scenarios := s.Scenarios
	if len(scenarios) == 0 {
		once, err := s.WithExecutor(executor.Closed{Users: executor.Flat(1, executor.Forever), Iterations: 1}, "once")
		must(err)
		scenarios = append(scenarios, once)
	}
	if o.session.Setup(ctx, e) == nil {
		o.session.Play(ctx, e, scenarios...)
		_ = o.session.Teardown(ctx, e) // a failure is among the checks
	}
	o.Run = result.Of("run", "", e.Finish(ctx))
	verdict.Decide(o.Run)
	return o
}

// lines are what the script gave console.log, and any error in full.
func (o *outcome) lines() (lines []string) {
	for line := range strings.Lines(o.log.String()) {
		lines = append(lines, strings.TrimPrefix(strings.TrimSuffix(line, "\n"), "log     "))
	}
	return lines
}

func (o *outcome) printed(want ...string) *outcome {
	o.t.Helper()
	if !slices.Equal(o.lines(), want) {
		o.t.Errorf("the script printed\n%s\nwant\n%s", strings.Join(o.lines(), "\n"), strings.Join(want, "\n"))
	}
	return o
}

func (o *outcome) logged(part string) *outcome {
	o.t.Helper()
	if strings.Count(o.log.String(), part) != 1 {
		o.t.Errorf("want %q once in the log:\n%s", part, &o.log)
	}
	return o
}

func (o *outcome) is(want record.Status) *outcome {
	o.t.Helper()
	if o.Result != want {
		o.t.Errorf("the run is %v, want %v: %+v\n%s", o.Result, want, o.Checks, &o.log)
	}
	return o
}

func (o *outcome) has(id string, want record.Status, detail string) *outcome {
	o.t.Helper()
	matches := func(c record.Check) bool { return c.ID == id && c.Status == want && strings.Contains(c.Detail, detail) }
	if !slices.ContainsFunc(o.Checks, matches) {
		o.t.Errorf("no check %q is %v with %q: %+v\n%s", id, want, detail, o.Checks, &o.log)
	}
	return o
}

func (o *outcome) warned(part string) *outcome {
	o.t.Helper()
	if !strings.Contains(strings.Join(o.Warnings, "\n"), part) {
		o.t.Errorf("no warning has %q: %q", part, o.Warnings)
	}
	return o
}
