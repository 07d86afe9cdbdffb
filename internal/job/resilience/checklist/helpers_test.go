package checklist

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"fptload/fakes/agent"
	"fptload/internal/job/resilience/trial"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/target"
	"fptload/internal/testkit"
	"fptload/internal/wire/client"
)

// The tests run in synctest bubbles over in-memory connections, so they use the
// Console's real time limits, and still take no time.

const fileText = "Hóa đơn số 7731"

var agreed = http.Header{"Authorization": {"Bearer s3cret-token"}, "X-Tenant": {"tenant-7"}}

// connect serves handler, and returns a client for it that has the agreed headers.
func connect(t *testing.T, handler http.Handler, changes ...func(*client.Config)) *client.Client {
	t.Helper()
	config := client.Config{
		URL:    "http://127.0.0.1/fpt",
		Header: agreed,
		UserID: client.DefaultUserID,
		Dial:   testkit.ServeInMemory(t, handler),
	}
	for _, change := range changes {
		change(&config)
	}
	c, err := client.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func fake(t *testing.T, behaviors string) *agent.Agent {
	t.Helper()
	a, err := agent.New(agent.Config{Header: agreed, Behaviors: []string{behaviors}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	return a
}

// everything returns options that give each probe what it needs. Call it outside a synctest bubble,
// because it serves the attachment on a real socket.
func everything(t *testing.T) Options {
	t.Helper()
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, fileText)
	}))
	t.Cleanup(files.Close)
	opts := Defaults()
	opts.SlowPrompt = "[fake: slow=20s]"
	opts.InterruptPrompt = "Đặt vé HAN đi SGN"
	opts.AttachmentURL = files.URL + "/note.txt?sig=l1nk-secret&v=1"
	opts.AttachmentText = fileText
	if err := opts.Validate(); err != nil {
		t.Fatal(err)
	}
	return opts
}

// with lists, in the checklist's order, the checks that have this status.
// The status "warn" selects the checks with a warning.
func with(r *result.Run, status string) string {
	var ids []string
	for _, c := range r.Checks {
		if c.Status.String() == status || status == "warn" && c.Warning {
			ids = append(ids, c.ID)
		}
	}
	return strings.Join(ids, " ")
}

// expect fails the test unless exactly the checks in ids have this status.
func expect(t *testing.T, r *result.Run, status, ids string) {
	t.Helper()
	if got := with(r, status); got != ids {
		t.Errorf("%s: got [%s], want [%s]", status, got, ids)
		for _, c := range r.Checks {
			t.Logf("%+v", c)
		}
	}
}

func setupOf(agent client.Config) *trial.Setup {
	return &trial.Setup{Agent: target.Spec{Client: agent}, Speed: 1}
}

// goThrough plays the checklist to the agent that c reaches.
func goThrough(ctx context.Context, c *client.Client, opts Options) *result.Run {
	setup := setupOf(c.Config())
	runs, _ := trial.Play(ctx, setup, new(Part(setup, opts))) // an agent at a URL has nothing to start
	verdict.Decide(runs[0])
	return runs[0]
}

// mostTurns is how many turns the checklist says that it sends.
func mostTurns(agent client.Config, opts Options) int {
	return int(new(Part(setupOf(agent), opts)).Turns())
}
