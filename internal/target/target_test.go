package target

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"fptload/internal/target/process"
	"fptload/internal/target/stack"
)

func TestRealKeysStayOnlyForAnUpstream(t *testing.T) {
	ours := []string{
		"OPENAI_API_KEY=real", "GOOGLE_API_KEY=real", "OPENAI_BASE_URL=https://real", "OPENAI_API_BASE=https://real",
		"FPTLOAD_HEADERS=real", "PORT=1", "HOME=/home",
	}
	env := Command{Env: map[string]string{"MODE": "test"}}.environment(ours, 8080, "http://m", false)
	for _, want := range []string{
		"PORT=8080", "HOME=/home", "MODE=test", "OPENAI_BASE_URL=http://m/v1", "ANTHROPIC_BASE_URL=http://m",
		"GOOGLE_GEMINI_BASE_URL=http://m", "ANTHROPIC_API_KEY=" + stack.DummyKey, "GEMINI_API_KEY=" + stack.DummyKey,
	} {
		if !slices.Contains(env, want) {
			t.Errorf("no %s in %q", want, env)
		}
	}
	if strings.Contains(strings.Join(env, " "), "real") {
		t.Errorf("a real setting is left in %q", env)
	}
	env = Command{}.environment(ours, 8080, "http://m", true)
	if !slices.Contains(env, "OPENAI_API_KEY=real") || !slices.Contains(env, "OPENAI_BASE_URL=http://m/v1") {
		t.Errorf("with an upstream: %q", env)
	}
}

func TestACommandIsShownWithoutItsSecrets(t *testing.T) {
	const line = `API_KEY='hunter 22' DB=postgres://u:swordfish@db/x TOKEN=$SOME_TOKEN app --secret letmein1`
	const want = `API_KEY='*********' DB=postgres://u:*********@db/x TOKEN=$SOME_TOKEN app --secret ********`
	if got := (Spec{Command: Command{Line: line}}).Target(); got != "the command "+want {
		t.Errorf("got %s", got)
	}
}

func TestARealModelBehindTheAgentCountsAsCost(t *testing.T) {
	upstreams := map[string]bool{"": true, "http://127.0.0.1:1/v1": false, "https://llm.invalid/v1": false}
	for upstream, free := range upstreams {
		spec := Spec{Command: Command{Line: "true"}}
		spec.Model.Config.Upstream = upstream
		if spec.Loopback() != free {
			t.Errorf("%q: Loopback is %v", upstream, !free)
		}
	}
}

func TestTheLogKeepsItsLastWholeLines(t *testing.T) {
	var log tail
	for range 3 * maxLogBytes / 100 {
		_, _ = log.Write([]byte("<" + strings.Repeat("x", 98) + "\n"))
	}
	_, _ = log.Write([]byte("last"))
	got := log.String()
	if len(got) > maxLogBytes+100 || !strings.Contains(got[:50], "left out)\n<") || !strings.HasSuffix(got, "last") {
		t.Errorf("%d bytes, starting with %q", len(got), got[:50])
	}
}

func TestWhatDotEnvWouldFillInIsSetFirst(t *testing.T) {
	command := Command{
		DotEnv: map[string]string{
			"GROQ_API_KEY": "real", "AZURE_OPENAI_ENDPOINT": "real", "DEEPSEEK_BASE_URL": "real", "ORDERS_URL": "real",
		},
		Env: map[string]string{"LANGFUSE_TRACING_ENABLED": "true"},
	}
	env := command.environment([]string{"LANGSMITH_TRACING=true"}, 1, "http://m", false)
	for _, want := range []string{
		"GROQ_API_KEY=" + stack.DummyKey, "AZURE_OPENAI_ENDPOINT=http://m", "DEEPSEEK_BASE_URL=http://m/v1",
		"LANGSMITH_TRACING=false", "OPENAI_AGENTS_DISABLE_TRACING=true", "LANGFUSE_TRACING_ENABLED=true",
		"NO_PROXY=127.0.0.1",
	} {
		if !slices.Contains(env, want) {
			t.Errorf("no %s in %q", want, env)
		}
	}
	if all := strings.Join(env, " "); strings.Contains(all, "OPENAI_API_KEY") || strings.Contains(all, "ORDERS_URL") {
		t.Errorf("a variable was added: %q", env)
	}
	if all := strings.Join(command.environment(nil, 1, "http://m", true), " "); strings.Contains(all, "API_KEY") {
		t.Errorf("with an upstream, the key in .env is shadowed: %s", all)
	}
}

func TestAKillThatMissesIsOurOwnTrouble(t *testing.T) {
	// The listener stands for an agent that Docker runs, which is no descendant of the command.
	outsider := httptest.NewServer(http.NotFoundHandler())
	defer outsider.Close()
	p := Spec{Command: Command{Line: "sleep 60"}}.newProcess("http://127.0.0.1:1", nil)
	p.url = outsider.URL
	p.port = outsider.Listener.Addr().(*net.TCPAddr).Port

	if err := p.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	err := p.stop(process.Everyone, 0)
	if _, dead := p.died(); !errors.Is(err, ErrSurvived) || dead {
		t.Errorf("Stop gives %v, and died is %v", err, dead)
	}
}
