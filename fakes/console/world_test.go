package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"fptload/fakes/agent"
	"fptload/fakes/console"
	"fptload/fakes/console/internal/buffer"
	"fptload/fakes/console/internal/store"
	"fptload/fakes/console/internal/turn"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
	"fptload/internal/wire/sse"
)

// waitLimit bounds each wait for something that should happen at once.
const waitLimit = 40 * time.Second

// A setup gives a test storage that its instances share.
type setup func(*testing.T) (db, redis string)

func embedded(t *testing.T) (db, redis string) {
	redis, stop, err := buffer.Embed()
	check(t, err)
	t.Cleanup(stop)
	return filepath.Join(t.TempDir(), "console.db"), redis
}

// world is a console in front of an agent whose frames the test sends.
type world struct {
	*testing.T
	config  console.Config
	url     string
	console *console.Console
	runs    chan *agentRun
	header  http.Header
}

// agentRun is one POST /runs, waiting for the test's frames.
type agentRun struct {
	contract.Request
	frames chan string
	hungUp <-chan struct{}
}

func newWorld(t *testing.T, storage setup, edits ...func(*console.Config)) *world {
	w := &world{T: t, runs: make(chan *agentRun, 16), header: http.Header{}}
	scriptedAgent := httptest.NewServer(http.HandlerFunc(w.serveAgent))
	t.Cleanup(scriptedAgent.Close)
	w.config.Agent = client.Config{URL: scriptedAgent.URL, Limits: contract.DefaultLimits()}
	w.config.Agent.Limits.TTFB = waitLimit
	w.config.StoreTimeout = waitLimit
	w.config.DB, w.config.Redis = storage(t)
	for _, edit := range edits {
		edit(&w.config)
	}
	w.console, w.url = startConsole(t, w.config)
	return w
}

// another is a second instance on the same storage.
func (w *world) another() *world {
	other := *w
	other.console, other.url = startConsole(w.T, w.config)
	return &other
}

func startConsole(t testing.TB, config console.Config) (*console.Console, string) {
	t.Helper()
	c, err := console.New(t.Context(), config)
	check(t, err)
	server := httptest.NewServer(c)
	t.Cleanup(func() {
		check(t, c.Shutdown(t.Context())) // the context has ended, so nothing is waited for
		server.Close()
	})
	return c, server.URL
}

func startFakeAgent(t testing.TB) string {
	fake, err := agent.New(agent.Config{})
	check(t, err)
	server := httptest.NewServer(fake)
	t.Cleanup(func() {
		check(t, fake.Close())
		server.Close()
	})
	return server.URL
}

func settings(t *testing.T, text string) func(*console.Config) {
	path := filepath.Join(t.TempDir(), "settings.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return func(c *console.Config) { c.Settings = path }
}

func (w *world) serveAgent(out http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/health" {
		fmt.Fprint(out, `{"status":"ok","protocolVersions":["1"]}`)
		return
	}
	run := &agentRun{frames: make(chan string, 4096), hungUp: r.Context().Done()}
	body, _ := io.ReadAll(r.Body)
	if json.Unmarshal(body, &run.Request) != nil || run.Input == "refuse" {
		out.WriteHeader(http.StatusInternalServerError)
		return
	}
	out.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(out, ": hello\n\n")
	w.runs <- run
	for {
		_ = http.NewResponseController(out).Flush()
		select {
		case <-run.hungUp:
			return
		case frame, more := <-run.frames:
			if !more {
				return
			}
			fmt.Fprintf(out, "data: %s\n\n", frame)
		}
	}
}

func (r *agentRun) send(frames ...string) {
	for _, frame := range frames {
		r.frames <- frame
	}
}

func (r *agentRun) say(id, text string) { r.send(content(id, text), end(id)) }

func content(id, text string) string {
	quoted, _ := json.Marshal(text)
	return fmt.Sprintf(`{"type":"TEXT_MESSAGE_CONTENT","messageId":%q,"delta":%s}`, id, quoted)
}

func end(id string) string { return fmt.Sprintf(`{"type":"TEXT_MESSAGE_END","messageId":%q}`, id) }

func interrupt(item string) string {
	return `{"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[` + item + `]}}`
}

func usage(model string, in, out int) string {
	return fmt.Sprintf(`{"type":"CUSTOM","name":"usage","value":{"model":%q,"inputTokens":%d,"outputTokens":%d}}`,
		model, in, out)
}

const success = `{"type":"RUN_FINISHED","outcome":{"type":"success"}}`

var ask = interrupt(`{"kind":"approval","prompt":"Sure?"}`)

func receive[T any](t testing.TB, from <-chan T) (got T) {
	t.Helper()
	select {
	case got = <-from:
	case <-time.After(waitLimit):
		t.Fatal("nothing came")
	}
	return got
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(waitLimit)
	for !holds() {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

// reply is a response whose body is closed with the test.
type reply struct {
	w      *world
	status int
	turn   string
	body   io.Reader
	events *sse.Scanner
	leave  context.CancelFunc
}

// do takes headers as pairs of name and value.
func (w *world) do(route, body string, headers ...string) *reply {
	w.Helper()
	method, path, _ := strings.Cut(route, " ")
	ctx, leave := context.WithTimeout(w.Context(), waitLimit)
	req, err := http.NewRequestWithContext(ctx, method, w.url+path, strings.NewReader(body))
	check(w, err)
	req.Header = w.header.Clone()
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	check(w, err)
	w.Cleanup(func() {
		leave()
		resp.Body.Close()
	})
	return &reply{w, resp.StatusCode, resp.Header.Get("X-Turn-Id"), resp.Body, sse.NewScanner(resp.Body, 1<<24), leave}
}

func (r *reply) text() string {
	r.w.Helper()
	data, err := io.ReadAll(r.body)
	check(r.w, err)
	return string(data)
}

// is checks the status, and that the body mentions a text.
func (r *reply) is(status int, mention string) {
	r.w.Helper()
	if text := r.text(); r.status != status || !strings.Contains(text, mention) {
		r.w.Fatalf("got %d %s, want %d with %q", r.status, text, status, mention)
	}
}

func decode[T any](r *reply) (body T) {
	r.w.Helper()
	text := r.text()
	if err := json.Unmarshal([]byte(text), &body); err != nil || r.status/100 != 2 {
		r.w.Fatalf("got %d %s", r.status, text)
	}
	return body
}

// next returns an event in brief, such as "block#2 Hello" or "error failed AGENT_ERROR".
func (r *reply) next() string {
	r.w.Helper()
	event, err := r.events.Next()
	check(r.w, err)
	var data struct{ Type, Text, Status, Code string }
	check(r.w, json.Unmarshal(event.Data, &data))
	if event.ID != "" {
		data.Type += "#" + event.ID
	}
	brief := data.Type + " " + data.Text + " " + data.Status + " " + data.Code
	return strings.Join(strings.Fields(brief), " ")
}

// expect reads exactly these events.
func (r *reply) expect(want ...string) {
	r.w.Helper()
	for _, event := range want {
		equal(r.w, r.next(), event)
	}
}

// expectStored is expect for a stream that may have missed some deltas.
func (r *reply) expectStored(want ...string) {
	r.w.Helper()
	for _, event := range want {
		got := r.next()
		for strings.HasPrefix(got, "delta") {
			got = r.next()
		}
		equal(r.w, got, event)
	}
}

func (w *world) newConversation() string {
	w.Helper()
	return "/conversations/" + decode[store.Conversation](w.do("POST /conversations", "")).ID
}

// start begins a turn, and returns its stream and the agent's end of it.
func (w *world) start(conversation, body string) (*reply, *agentRun) {
	w.Helper()
	stream := w.do("POST "+conversation+"/turns", body)
	if stream.status != http.StatusOK {
		w.Fatalf("got %d %s", stream.status, stream.text())
	}
	return stream, receive(w, w.runs)
}

func (w *world) hello() (*reply, *agentRun) {
	w.Helper()
	return w.start(w.newConversation(), `{"input":"hello"}`)
}

func (w *world) follow(id string, cursor int) *reply {
	w.Helper()
	return w.do("GET /turns/"+id+"/events", "", "Last-Event-ID", fmt.Sprint(cursor))
}

type storedTurn struct {
	turn.Turn
	Blocks     []turn.Block
	Guardrails []turn.Guardrail
}

func (w *world) read(id string) storedTurn {
	w.Helper()
	return decode[storedTurn](w.do("GET /turns/"+id, ""))
}

func (w *world) await(id string, status turn.Status) storedTurn {
	w.Helper()
	eventually(w, "the turn is "+string(status), func() bool { return w.read(id).Status == status })
	return w.read(id)
}

// abandon stores a running turn with one block and no driver, as a killed instance leaves it.
func (w *world) abandon() (conversation, id string) {
	conversation = w.newConversation()
	id = client.NewRunID()
	db := w.db()
	t := turn.Turn{
		ID: id, Conversation: strings.TrimPrefix(conversation, "/conversations/"), User: client.DefaultUserID,
		Status: turn.Running, Runs: []string{"run"},
	}
	_, err := db.StartTurn(w.Context(), t, "title")
	check(w, err)
	check(w, db.Apply(w.Context(), t.Fence(), turn.Change{Blocks: []turn.Block{{
		Seq:  1,
		Kind: turn.Text,
		Text: "kept",
	}}}))
	return conversation, id
}

func (w *world) db() *store.DB {
	db, err := store.Open(w.Context(), w.config.DB, waitLimit)
	check(w, err)
	w.Cleanup(func() { check(w, db.Close()) })
	return db
}
