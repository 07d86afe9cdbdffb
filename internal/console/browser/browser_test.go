package browser

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"fptload/internal/console/history"
	"fptload/internal/record"
	"fptload/internal/testkit"
	"fptload/internal/traffic/budget"
	"fptload/internal/wire/sse"
)

// stub is a minimal console. It has only the required routes, numeric ids, and turns
// of two blocks that end at once.
func stub(t *testing.T, overrides map[string]http.HandlerFunc) string {
	var ids atomic.Int64
	stream := func(w http.ResponseWriter, r *http.Request) {
		openStream(w, r)
		for _, seq := range []string{"1", "2"} {
			if seq > r.Header.Get("Last-Event-ID") {
				fmt.Fprintf(w,
					"id: %s\r\ndata: {\"type\":\"block\",\"seq\":%[1]s,\"kind\":\"text\",\"text\":\"hi\"}\r\n\r\n", seq)
			}
		}
		fmt.Fprint(w, "data: {\"type\":\"done\"}\n\n")
	}
	routes := map[string]http.HandlerFunc{
		"POST /conversations": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"id":%d}`, 1<<60+ids.Add(1))
		},
		startRoute: stream, "GET /turns/{id}/events": stream,
		"GET /turns/{id}": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"status":"succeeded","runIds":["r"],`+
				`"blocks":[{"seq":1,"kind":"text","text":"hi"},{"seq":2,"kind":"text","text":"hi"}]}`)
		},
	}
	mux := http.NewServeMux()
	maps.Copy(routes, overrides)
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	return serve(t, mux.ServeHTTP)
}

func openStream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Turn-Id", r.PathValue("id"))
	w.Header().Set("Content-Type", "text/event-stream")
}

const startRoute = "POST /conversations/{id}/turns"

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// play gives one browser its turns, however long they take.
func play(t *testing.T, c Config) history.History {
	t.Helper()
	c.Browsers = 1
	c.Duration = time.Minute
	h, err := Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func statuses(h history.History) map[string]record.Status {
	all := map[string]record.Status{}
	checks, _ := h.Judge()
	for _, c := range checks {
		all[c.ID] = c.Status
	}
	return all
}

func TestOnlyARefusalOrNoConnectionIsAFailure(t *testing.T) {
	testkit.Slow(t, "it waits for timeouts of seconds")
	t.Parallel()
	closed := httptest.NewServer(nil)
	closed.Close()
	redirect := http.RedirectHandler("/conversations", http.StatusTemporaryRedirect)
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for name, c := range map[string]struct {
		url  string
		want history.Outcome
	}{
		"no connection": {closed.URL, history.Failed},
		"409":           {serve(t, status(409)), history.Failed},
		"redirect":      {serve(t, redirect.ServeHTTP), history.Failed},
		"503":           {serve(t, status(503)), history.Maybe},
		"no JSON":       {serve(t, status(201)), history.Maybe},
		"hung up":       {serve(t, hangUp), history.Maybe},
		"silent":        {serve(t, hang), history.Maybe},
	} {
		s, err := newSession(t.Context(), Config{Consoles: []string{c.url}, Timeout: time.Second}, func() {})
		if err != nil {
			t.Fatal(err)
		}
		(&visit{session: s}).newTab(0).create(t.Context())
		if s.ops[0].Outcome != c.want {
			t.Errorf("%s: %+v", name, s.ops[0])
		}
	}
}

func TestTheFixedRoutesAreEnough(t *testing.T) {
	t.Parallel()
	mix := Mix{history.Dawdle: 1, history.Rename: 1}
	h := play(t, Config{Consoles: []string{stub(t, nil)}, Budget: budget.New(3),
		Mix: mix})
	got := statuses(h)
	for id, want := range map[string]record.Status{
		"turns-read-back":  record.Pass,
		"blocks-none-lost": record.Pass,
		"audit-per-call":   record.Skipped,
		"deadlines-kept":   record.Skipped,
	} {
		if got[id] != want {
			t.Errorf("%s is %v, want %v", id, got[id], want)
		}
	}
	if turns := h.Turns(); len(turns) != 3 || turns[0].ID != "1152921504606846977" {
		t.Errorf("%+v", turns)
	}
}

func TestASeedFixesWhatABrowserDoes(t *testing.T) {
	testkit.Slow(t, "it plays browsers for seconds")
	t.Parallel()
	requests := func(seed uint64) (all []string) {
		url := stub(t, nil)
		mix := Mix{history.Drop: 2, history.Dawdle: 1, history.Leave: 1}
		config := Config{Consoles: []string{url, url}, Seed: seed, Budget: budget.New(5), Mix: mix}
		for _, op := range play(t, config).Ops {
			all = append(all, fmt.Sprint(op.Turn, op.Kind, op.Console, op.Cursor))
		}
		// The read-back is concurrent, and asks for a missing route only once.
		all = slices.DeleteFunc(all, func(s string) bool {
			return strings.Contains(s, "audit") || strings.Contains(s, "trace") || strings.Contains(s, "title")
		})
		return slices.Sorted(slices.Values(all))
	}
	if first := requests(1); !slices.Equal(first, requests(1)) || slices.Equal(first, requests(2)) {
		t.Errorf("seed 1 gave %q", first)
	}
}

func TestAFrozenStreamIsResumedOnTheOtherInstance(t *testing.T) {
	testkit.Slow(t, "it waits for timeouts of seconds")
	t.Parallel()
	freeze := func(w http.ResponseWriter, r *http.Request) {
		openStream(w, r)
		fmt.Fprint(w, "id: 1\ndata: {\"type\":\"block\",\"seq\":1,\"kind\":\"text\",\"text\":\"hi\"}\n\n")
		_ = http.NewResponseController(w).Flush()
		hang(w, r)
	}
	url := stub(t, map[string]http.HandlerFunc{startRoute: freeze})
	h := play(t, Config{
		Consoles: []string{url, url},
		Budget:   budget.New(1),
		Mix:      Mix{history.Watch: 1},
		Timeout:  2 * time.Second,
	})
	// The browser also reads the stored turn while it waits, before it knows that the instance is frozen.
	resumed := slices.IndexFunc(h.Ops, func(op history.Op) bool { return op.Kind == history.OpFollow })
	if resumed < 0 {
		t.Fatalf("the stream was not resumed: %+v", h.Ops)
	}
	start, follow := h.Ops[1], h.Ops[resumed]
	if start.Outcome != history.Maybe || follow.Cursor != 1 || follow.Outcome != history.OK {
		t.Fatalf("%+v\n%+v", start, follow)
	}
	for _, op := range h.Ops[resumed:] {
		if op.Console == start.Console {
			t.Errorf("went back to the frozen instance: %+v", op)
		}
	}
}

// playUnanswered plays turns whose starts all get a 502. A conversation lists the turn that turnOf names.
func playUnanswered(t *testing.T, turns int64, turnOf func(conversation string) string) []history.Turn {
	t.Helper()
	console := stub(t, map[string]http.HandlerFunc{
		startRoute: status(502),
		"GET /conversations/{id}": func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `{"turns":[{"id":%q}]}`, turnOf(r.PathValue("id")))
		},
	})
	return play(t, Config{Budget: budget.New(turns), Mix: Mix{history.Watch: 1}, Consoles: []string{console}}).Turns()
}

func TestATurnWhoseIdNeverArrivedIsFound(t *testing.T) {
	t.Parallel()
	turns := playUnanswered(t, 1, func(string) string { return "found" })
	if len(turns) != 1 || turns[0].ID != "found" || turns[0].Status != history.Succeeded {
		t.Errorf("%+v", turns)
	}
}

func TestATurnWhoseIdNeverArrivedIsFollowedBeforeTheNextOneStarts(t *testing.T) {
	t.Parallel()
	turns := playUnanswered(t, 2, func(conversation string) string { return "turn-" + conversation })
	if len(turns) != 2 || turns[0].Ended == 0 || turns[0].Ended > turns[1].Started {
		t.Errorf("%+v", turns)
	}
}

func TestRefusalsEndTheRunAndKeepNoSecret(t *testing.T) {
	t.Parallel()
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "who is "+r.Header.Get("Authorization"), http.StatusBadRequest)
	})
	h := play(t, Config{Consoles: []string{echo}, Header: http.Header{"Authorization": {"Bearer hunter2"}}})
	text := string(h.Encode())
	if len(h.Ops) != maxRefusals || strings.Contains(text, "hunter2") || !strings.Contains(text, "who is") {
		t.Error(text)
	}
}

func TestAnInterruptStopsTheTurnsThatWereStarted(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stops atomic.Int32
	url := stub(t, map[string]http.HandlerFunc{
		"GET /turns/{id}": func(w http.ResponseWriter, _ *http.Request) {
			interrupt()
			fmt.Fprint(w, `{"status":"running"}`)
		},
		"POST /turns/{id}/stop": func(http.ResponseWriter, *http.Request) { stops.Add(1) },
	})
	h, err := Run(ctx, Config{Consoles: []string{url}, Browsers: 1, Duration: time.Hour, Mix: Mix{history.Leave: 1}})
	if err != nil || stops.Load() != 1 || statuses(h)["turns-read-back"] != record.Unknown {
		t.Errorf("%v, %d stops, %+v", err, stops.Load(), h)
	}
}

func TestABadConfigurationIsNamed(t *testing.T) {
	for want, edit := range map[string]func(*Config){
		"no console":          func(c *Config) { c.Consoles = nil },
		"the duration":        func(c *Config) { c.Duration = 0 },
		"10001 browsers":      func(c *Config) { c.Browsers = MaxBrowsers + 1 },
		"no user, password":   func(c *Config) { c.Agent = "http://me:hunter2@127.0.0.1" },
		`did you mean "drop"`: func(c *Config) { c.Mix = Mix{"dorp": 1} },
		"has the weight 0":    func(c *Config) { c.Mix = Mix{history.Drop: 0} },
	} {
		c := Config{Consoles: []string{"http://127.0.0.1:1"}, Duration: time.Second}
		edit(&c)
		err := c.Check()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// Whatever a console streams, the record of it can be saved and read again.
func FuzzStream(f *testing.F) {
	f.Add("data: {\"type\":\"delta\",\"messageId\":7,\"offset\":3,\"text\":\"à\"}\n\n" +
		"id: 1\ndata: {\"type\":\"block\",\"kind\":\"text\"}\n\n" +
		"data: {\"type\":\"status\",\"status\":\"cancelled\"}\n\n")
	f.Add(": alive\n\nid: x\ndata: {\"type\":\"pause\",\"seq\":-1}\n\n")
	builtin := load(f, "")
	f.Fuzz(func(t *testing.T, body string) {
		s := &session{Config: Config{Adapter: builtin}, began: time.Now(), cancel: func() {}}
		tab := (&visit{session: s}).newTab(0)
		op := history.Op{Kind: history.OpFollow, Outcome: history.OK, Turn: "t"}
		err := tab.consume(t.Context(), &op, sse.NewScanner(strings.NewReader(body), maxResponse), untilEnd)
		if err == nil && !tab.over && !tab.paused {
			t.Fatal("left a stream that had neither ended nor paused")
		}
		saved := history.History{Setup: history.Setup{Began: tab.began}, Ops: []history.Op{op}}
		h, err := history.Parse("h", string(saved.Encode()))
		if err != nil || len(h.Ops[0].Events) != len(op.Events) || tab.cursor < 0 {
			t.Fatalf("%v, %+v", err, h)
		}
	})
}
