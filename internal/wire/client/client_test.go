package client

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	head    = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
	chunked = head + "Transfer-Encoding: chunked\r\n\r\n"
	zipped  = head + "Content-Encoding: gzip\r\n\r\n"
	opening = `data: {"type":"TEXT_MESSAGE_START","messageId":"m"}` + "\n\n" +
		`data: {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"chào"}` + "\n\n"
	closing = `data: {"type":"TEXT_MESSAGE_END","messageId":"m"}` + "\n\n" +
		`data: {"type":"RUN_FINISHED","outcome":{"type":"success"}}` + "\n\n"
)

func chunk(data string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(data), data) }

// member compresses data as one gzip member.
func member(data string) string {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	_, _ = io.WriteString(z, data)
	_ = z.Close()
	return out.String()
}

// write is bytes that a server sends after a pause.
type write struct {
	pause time.Duration
	data  string
}

const forever = 24 * time.Hour

// piped is a client whose every connection is a pipe that plays writes and then
// closes. In a synctest bubble its times are exact.
func piped(t *testing.T, config Config, writes ...write) *Client {
	config.URL = "http://127.0.0.1:1"
	config.Dial = func(context.Context, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			if req, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
				_, _ = io.Copy(io.Discard, req.Body)
			}
			for _, w := range writes {
				select {
				case <-time.After(w.pause):
					_, _ = io.WriteString(far, w.data)
				case <-t.Context().Done():
				}
			}
		}()
		return near, nil
	}
	return newClient(t, config)
}

func newClient(t *testing.T, config Config) *Client {
	t.Helper()
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func send(t *testing.T, c *Client) contract.Verdict {
	return c.Send(t.Context(), c.NewRequest("1", "hi"), Options{})
}

// wireCase is a response, and the verdict that it must get.
type wireCase struct {
	writes      []write
	code        contract.Code
	answer      string
	ttfb, total time.Duration
}

func wireCases() map[string]wireCase {
	whole, s := opening+closing, time.Second
	first := member(opening)
	const earlyHint = "HTTP/1.1 103 Early Hints\r\n\r\n"
	return map[string]wireCase{
		"bytes of an unfinished chunk count": {
			writes: []write{{s, chunked + chunk(whole)[:4+len(opening)]}, {14 * s, chunk(whole)[4+len(opening):]}},
			answer: "chào", ttfb: s, total: 15 * s,
		},
		"extensions and an early hint": {
			writes: []write{{s, earlyHint + chunked + fmt.Sprintf("%X;a=b\r\n%s\r\n", len(whole), whole)}},
			answer: "chào", ttfb: s, total: s,
		},
		"a gzip member before a pause": {
			writes: []write{{s, zipped + first}, {14 * s, member(closing)}},
			answer: "chào", ttfb: s, total: 15 * s,
		},
		"a gzip member before its checksum": {
			writes: []write{{s, zipped + first[:len(first)-8]}, {14 * s, first[len(first)-8:] + member(closing)}},
			answer: "chào", ttfb: s, total: 15 * s,
		},
		"a gzip header is no frame": {
			writes: []write{{s, zipped + first[:10]}, {forever, ""}},
			code:   contract.TTFBTimeout, total: 11 * s,
		},
		"a wrong gzip checksum": {
			writes: []write{{s, zipped + first[:len(first)-8] + "12345678"}},
			code:   contract.StreamTruncated, answer: "chào", ttfb: s, total: s,
		},
		"gzip cut at a clean close": {
			writes: []write{{s, zipped + first[:len(first)-8]}},
			code:   contract.StreamTruncated, answer: "chào", ttfb: s, total: s,
		},
		"brotli": {
			writes: []write{{s, head + "Content-Encoding: br\r\n\r\n" + whole}},
			code:   contract.StreamTruncated, total: s,
		},
		"no headers": {
			writes: []write{{9 * s, head}, {forever, ""}},
			code:   contract.TTFBTimeout, total: 10 * s,
		},
		"silence": {
			writes: []write{{s, chunked + chunk(opening)}, {20 * s, "1\r\n"}, {forever, ""}},
			code:   contract.IdleTimeout, answer: "chào", ttfb: s, total: 31 * s,
		},
		"closed before the headers": {
			writes: []write{{s, head}},
			code:   contract.StreamTruncated, total: s,
		},
		"closed before the last chunk": {
			writes: []write{{s, chunked + chunk(opening)}},
			code:   contract.StreamTruncated, answer: "chào", ttfb: s, total: s,
		},
		"a clean end at the last chunk": {
			writes: []write{{s, chunked + chunk(opening) + "0\r\n"}},
			answer: "chào", ttfb: s, total: s,
		},
		"a short Content-Length": {
			writes: []write{{s, head + "Content-Length: 900\r\n\r\n" + opening}},
			code:   contract.StreamTruncated, answer: "chào", ttfb: s, total: s,
		},
		"a broken chunk": {
			writes: []write{{s, chunked + chunk(opening) + "xyz\r\n"}, {forever, ""}},
			code:   contract.StreamTruncated, answer: "chào", ttfb: s, total: s,
		},
		"an absurd chunk": {
			writes: []write{{s, chunked + "ffffffffffffffffff\r\n"}, {forever, ""}},
			code:   contract.StreamTruncated, total: s,
		},
		"not HTTP": {
			writes: []write{{s, "SSH-2.0"}, {forever, ""}},
			code:   contract.StreamTruncated, total: s,
		},
		"endless headers": {
			writes: []write{{s, head + strings.Repeat("A: b\r\n", 50_000)}, {forever, ""}},
			code:   contract.StreamTruncated, total: s,
		},
		"an error body that never ends": {
			writes: []write{{s, "HTTP/1.1 503 No\r\n\r\nbusy"}, {forever, ""}},
			code:   contract.UpstreamUnavailable, total: s,
		},
		"a gzip bomb": {
			writes: []write{{s, zipped + member(strings.Repeat(strings.Repeat(":", 999)+"\n", 9000))}},
			code:   contract.LimitExceeded, ttfb: s, total: s,
		},
	}
}

func TestWire(t *testing.T) {
	for name, c := range wireCases() {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				v := send(t, piped(t, Config{}, c.writes...))
				late := v.Timings.Total.Duration() - c.total
				onTime := v.Timings.TTFB.Duration() == c.ttfb && late >= 0 && late <= finalRead
				if v.Code != c.code || v.Answer != c.answer || !onTime {
					t.Errorf("got %s (%s), %q, %+v", v.Code, v.Cause, v.Answer, v.Timings)
				}
			})
		})
	}
}

func TestClocksRunWhileTheServerDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t, Config{URL: "http://127.0.0.1:1", Dial: func(context.Context, string) (net.Conn, error) {
			near, _ := net.Pipe()
			return near, nil
		}})
		if v := send(t, c); v.Code != contract.TTFBTimeout || v.Timings.Total.Duration() > 10*time.Second+finalRead {
			t.Errorf("%+v", v)
		}
	})
}

func TestCancelling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := piped(t, Config{}, write{time.Second, chunked + chunk(opening)}, write{forever, ""})
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		for how, v := range map[string]contract.Verdict{
			"context":     c.Send(ctx, c.NewRequest("1", ""), Options{}),
			"CancelAfter": c.Send(t.Context(), c.NewRequest("1", ""), Options{CancelAfter: 3 * time.Second}),
		} {
			took := v.Timings.Total.Duration().Round(time.Second)
			if v.Outcome != contract.Cancelled || v.Answer != "chào" || took != 3*time.Second {
				t.Errorf("%s: %+v", how, v)
			}
		}
		if v, ok := c.Validate(t.Context()); !ok || v.Frames != 1 || len(v.ThreadID) != len("validate-")+16 {
			t.Errorf("Validate: %v, %+v", ok, v)
		}
	})
}

func stream(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, opening+closing)
}

// counting starts a server, and counts its connections.
func counting(t *testing.T, handler http.HandlerFunc) (server *httptest.Server, opened *atomic.Int64) {
	server = httptest.NewUnstartedServer(handler)
	opened = new(atomic.Int64)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server, opened
}

func TestRequest(t *testing.T) {
	requests := make(chan string, 1)
	server, _ := counting(t, func(w http.ResponseWriter, r *http.Request) {
		var body map[string]json.RawMessage
		_ = json.NewDecoder(r.Body).Decode(&body)
		requests <- fmt.Sprintf("%s %s %s %s %s",
			r.RequestURI, r.Header["X-Key"], r.Header["Accept-Encoding"], r.Host, body)
		stream(w, r)
	})
	for base, path := range map[string]string{
		"":              "/runs",
		"/fpt/":         "/fpt/runs",
		"/a%2Fb?code=1": "/a%2Fb/runs?code=1",
		"/runs/.":       "/runs/runs",
	} {
		c := newClient(t, Config{
			URL:         server.URL + base,
			AgentID:     "2",
			WorkspaceID: "3",
			Header:      http.Header{"X-Key": {"a  b"}, "Host": {"h"}},
		})
		req := c.NewRequest("1", "")
		req.RunID = "r"
		c.Send(t.Context(), req, Options{})
		want := path + ` [a  b] [gzip] h ` +
			`map[agentId:"2" input:"" protocolVersion:"1" runId:"r" threadId:"1" workspaceId:"3"]`
		if got := <-requests; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestKeepAlive(t *testing.T) {
	for noReuse, want := range map[bool]int64{false: 1, true: 5} {
		server, opened := counting(t, stream)
		c := newClient(t, Config{URL: server.URL, NoReuse: noReuse})
		for i := range 5 {
			if v := send(t, c); !v.Good() || (v.Timings.Connect != 0) != (noReuse || i == 0) {
				t.Fatalf("%+v", v)
			}
		}
		if opened.Load() != want {
			t.Errorf("NoReuse %v: %d connections", noReuse, opened.Load())
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never: " + what)
		}
	}
}

func TestTheVerdictDoesNotWaitForTheBodysEndButTheConnectionIsKept(t *testing.T) {
	judged := make(chan struct{})
	server, _ := counting(t, func(w http.ResponseWriter, r *http.Request) {
		stream(w, r)
		_ = http.NewResponseController(w).Flush()
		<-judged
	})
	c := newClient(t, Config{URL: server.URL})
	turn := c.Record(t.Context(), new(c.NewRequest("1", "")), Options{}, nil)
	close(judged)
	turn.Discard()
	var kept *conn
	eventually(t, "an idle connection", func() bool {
		kept = c.idle.pop(route{})
		return kept != nil
	})
	kept.hangUp()
}

func TestAnIdleConnectionThatTheServerClosedIsNotBlamedOnTheAgent(t *testing.T) {
	server, opened := counting(t, stream)
	c := newClient(t, Config{URL: server.URL})
	send(t, c)
	server.CloseClientConnections()
	eventually(t, "the close arrives", func() bool { return !c.idle.conns[route{}][0].socket.stillIdle() })
	if v := send(t, c); !v.Good() || opened.Load() != 2 {
		t.Errorf("%d connections, %+v", opened.Load(), v)
	}
}

func FuzzResponse(f *testing.F) {
	for _, seed := range []string{
		chunked + chunk(opening) + chunk(closing) + "0\r\nA: b\r\n\r\n",
		chunked + chunk(opening) + "00\r\n\r\n",
		chunked + chunk(opening) + "6g\r\n" + closing,
		chunked + chunk(opening) + "1;\r\n:\r\n" + chunk("\n"+closing),
		zipped + member(opening) + member(closing),
		head + "Content-Length: 9\r\n\r\n" + opening,
	} {
		f.Add([]byte(seed), uint8(2))
	}
	f.Fuzz(func(t *testing.T, raw []byte, size uint8) {
		judge := func(size int) string {
			rules := &contract.Rules{Limits: contract.DefaultLimits()}
			r := response{judge: contract.NewJudge(&contract.Request{}, rules)}
			r.wire = wire{start: time.Now(), stopAt: forever, err: io.EOF}
			defer r.release()
			for piece := range slices.Chunk(bytes.Clone(raw), size) {
				r.wire.replay = append(r.wire.replay, recording.Write{At: 1, Data: piece})
			}
			err := r.play()
			v := r.judge.Verdict()
			return fmt.Sprint(err == nil, v.Outcome, v.Code, v.Answer, v.Frames, v.Bytes, v.Findings)
		}
		if whole, split := judge(len(raw)+1), judge(int(size)+1); whole != split {
			t.Errorf("whole: %s\nsplit: %s", whole, split)
		}
	})
}
