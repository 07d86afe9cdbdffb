package check

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"fptload/fakes/agent"
	"fptload/internal/client"
	"fptload/internal/result"
)

// The tests run in synctest bubbles over in-memory connections, so they use the
// Console's real limits and yet take no time.

const fileText = "Hóa đơn số 7731"

var agreed = http.Header{"Authorization": {"Bearer s3cret-token"}, "X-Tenant": {"tenant-7"}}

// pipes is a listener that dials itself.
type pipes struct {
	conns chan net.Conn
	once  sync.Once
}

func newPipes() *pipes { return &pipes{conns: make(chan net.Conn)} }

func (p *pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p *pipes) Close() error {
	p.once.Do(func() { close(p.conns) })
	return nil
}

func (*pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func (p *pipes) dial(context.Context, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	p.conns <- theirs
	return ours, nil
}

// connect serves handler, and returns a client for it that has the agreed headers.
func connect(t *testing.T, handler http.Handler, changes ...func(*client.Config)) *client.Client {
	t.Helper()
	listener := newPipes()
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.RemoteAddr = "127.0.0.1:1"
		handler.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(listener) }()
	config := client.Config{URL: "http://127.0.0.1/fpt", Header: agreed, UserID: client.DefaultUserID, Dial: listener.dial}
	for _, change := range changes {
		change(&config)
	}
	c, err := client.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close(); _ = server.Close() })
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

// everything gives each probe what it needs. Call it outside a bubble, since its file is on a real socket.
func everything(t *testing.T) Options {
	t.Helper()
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, fileText) }))
	t.Cleanup(files.Close)
	opts := Defaults()
	opts.SlowPrompt, opts.InterruptPrompt = "[fake: slow=20s]", "Đặt vé HAN đi SGN"
	opts.AttachmentURL, opts.AttachmentText = files.URL+"/note.txt?sig=l1nk-secret&v=1", fileText
	if err := opts.Validate(); err != nil {
		t.Fatal(err)
	}
	return opts
}

// with lists, in the checklist's order, the checks that have a status or "warn".
func with(r *result.Run, status string) string {
	var ids []string
	for _, c := range r.Checks {
		if c.Status.String() == status || status == "warn" && c.Warning {
			ids = append(ids, c.ID)
		}
	}
	return strings.Join(ids, " ")
}

func expect(t *testing.T, r *result.Run, status, ids string) {
	t.Helper()
	if got := with(r, status); got != ids {
		t.Errorf("%s: got [%s], want [%s]", status, got, ids)
		for _, c := range r.Checks {
			t.Logf("%+v", c)
		}
	}
}
