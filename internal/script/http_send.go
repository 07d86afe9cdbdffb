package script

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/base/input"
	"fptload/internal/base/secret"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

const (
	maxResponse = 16 << 20
	httpTimeout = time.Minute
)

// newTransport reaches other servers as the flags reach the agent, but with none of its headers.
func newTransport(config client.Config) *http.Transport {
	config.URL = ""
	forceHTTP2 := config.HTTP2
	config.HTTP2 = false // other servers may not speak it
	transport := client.NewTransport(config)
	transport.ForceAttemptHTTP2 = forceHTTP2
	transport.MaxIdleConnsPerHost = math.MaxInt32
	transport.DisableCompression = true // only the script offers an encoding
	return transport
}

// transport is shared by all users, unless each iteration must have connections of its own.
func (u *user) transport() *http.Transport {
	if !u.script.web.noReuseAcrossIterations {
		return u.session.web
	}
	if u.web == nil {
		u.web = u.session.web.Clone()
	}
	return u.web
}

// send sends the request, and fills its reply.
func (r *request) send(ctx context.Context) {
	if r.turn != nil {
		r.sendTurn(ctx)
		return
	}
	r.session.pace(ctx, r.engine.Config().Shard.Count)
	if ctx.Err() != nil {
		return
	}
	defer r.count(ctx)
	if r.reply.err != nil {
		return
	}
	web := http.Client{
		Transport: r.transport,
		Jar:       r.cookies,
		Timeout:   cmp.Or(r.timeout, httpTimeout),
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > r.redirects {
				return http.ErrUseLastResponse
			}
			keepSecretsHome(next, via[0].URL)
			return nil
		},
	}
	got := &r.reply
	watch := startStopwatch()
	defer watch.stop(got)
	resp, err := web.Do(r.WithContext(watch.follow(ctx)))
	if err != nil {
		got.err = err
		return
	}
	defer resp.Body.Close()
	got.status = resp.StatusCode
	got.header = resp.Header
	got.proto = resp.Proto
	got.lastURL = resp.Request.URL
	body, err := got.decodedBody(resp)
	switch {
	case err != nil:
		got.err = err
	case r.responseType == noBody:
		_, got.err = io.Copy(io.Discard, body)
	default:
		got.body, got.err = input.ReadAll("the response", body, maxResponse)
	}
}

// keepSecretsHome removes the headers that may be secret from a redirect to another server.
// net/http removes only Authorization and Cookie, and adds a Referer with the query.
func keepSecretsHome(next *http.Request, home *url.URL) {
	if client.SameOrigin(next.URL, home) {
		return
	}
	maps.DeleteFunc(next.Header, func(name string, _ []string) bool { return !secret.HarmlessHeader(name) })
}

// pace waits until the option rps allows one more request. Shards share that rate.
func (s *Session) pace(ctx context.Context, shards int) {
	rate := s.script.web.rps
	if rate == 0 {
		return
	}
	s.mu.Lock()
	wait := max(time.Until(s.nextRequest), 0)
	s.nextRequest = time.Now().Add(wait + time.Duration(max(shards, 1))*time.Second/time.Duration(rate))
	s.mu.Unlock()
	clock.Sleep(ctx.Done(), wait)
}

// timings are the parts of a request's time. Those of its redirects are added in.
type timings struct {
	// Blocked is the wait for a connection, and includes Connecting and Handshaking.
	Blocked     contract.Span `json:"blocked"`
	Connecting  contract.Span `json:"connecting"`
	Handshaking contract.Span `json:"tls_handshaking"`
	Sending     contract.Span `json:"sending"`
	Waiting     contract.Span `json:"waiting"`
	Receiving   contract.Span `json:"receiving"`
	// Duration is Sending, Waiting and Receiving. If no connection came, it is the wait for one,
	// since a zero would improve the percentiles as the server got worse.
	Duration contract.Span `json:"duration"`
}

// stopwatch times a request. net/http calls it from several goroutines, even after the request's end.
type stopwatch struct {
	mu      sync.Mutex
	timings timings
	// running is the part that has been going on since the moment since.
	running    *contract.Span
	since      time.Time
	dialBegan  time.Time
	helloBegan time.Time
	address    string
}

func startStopwatch() *stopwatch {
	w := &stopwatch{since: time.Now()}
	w.running = &w.timings.Blocked
	return w
}

func (w *stopwatch) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// enter ends the part that is running, and starts another.
func (w *stopwatch) enter(part *contract.Span) {
	now := time.Now()
	*w.running += contract.Span(now.Sub(w.since))
	w.running = part
	w.since = now
}

func (w *stopwatch) follow(ctx context.Context) context.Context {
	t := &w.timings
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:      func(string) { w.locked(func() { w.enter(&t.Blocked) }) },
		ConnectStart: func(_, _ string) { w.locked(func() { w.dialBegan = time.Now() }) },
		ConnectDone: func(_, _ string, _ error) {
			w.locked(func() { t.Connecting += contract.Span(time.Since(w.dialBegan)) })
		},
		TLSHandshakeStart: func() { w.locked(func() { w.helloBegan = time.Now() }) },
		TLSHandshakeDone: func(tls.ConnectionState, error) {
			w.locked(func() { t.Handshaking += contract.Span(time.Since(w.helloBegan)) })
		},
		GotConn: func(info httptrace.GotConnInfo) {
			w.locked(func() {
				w.enter(&t.Sending)
				w.address = info.Conn.RemoteAddr().String()
			})
		},
		WroteRequest: func(httptrace.WroteRequestInfo) {
			w.locked(func() {
				if w.running == &t.Sending { // a server may answer before it has read the request
					w.enter(&t.Waiting)
				}
			})
		},
		GotFirstResponseByte: func() { w.locked(func() { w.enter(&t.Receiving) }) },
	})
}

// stop puts the times in the reply.
func (w *stopwatch) stop(got *reply) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.enter(w.running)
	t := w.timings
	t.Duration = t.Sending + t.Waiting + t.Receiving
	if w.address == "" {
		t.Duration = t.Blocked
	}
	got.timings = t
	got.address = w.address
}
