package recording

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// ServeHTTP answers any POST …/runs with the recording, byte for byte and on
// time, and …/health as a healthy agent would. It needs HTTP/1.1.
func (r *Recording) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	switch {
	case req.Method == http.MethodGet && strings.HasSuffix(req.URL.Path, "/health"):
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"status":"ok","protocolVersions":["1"],"name":"fptload replay"}`)
	case req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/runs"):
		_, _ = io.Copy(io.Discard, req.Body)
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			http.Error(w, "a replay needs HTTP/1.1", http.StatusHTTPVersionNotSupported)
			return
		}
		r.play(conn)
	default:
		http.NotFound(w, req)
	}
}

// play owns the connection, and answers each request on it in the same way.
func (r *Recording) play(conn net.Conn) {
	defer conn.Close()
	ctx, hungUp := context.WithCancel(context.Background())
	defer hungUp()
	requests := make(chan struct{})
	go func() {
		defer hungUp()
		watchRequests(ctx, conn, requests)
	}()
	for r.playOnce(ctx, conn) {
		select {
		case <-requests:
		case <-ctx.Done():
			return
		}
	}
}

// playOnce writes the response, and reports whether the connection is to stay open.
func (r *Recording) playOnce(ctx context.Context, conn net.Conn) bool {
	start := time.Now()
	waitUntil := func(at time.Duration) bool {
		select {
		case <-time.After(at - time.Since(start)):
			return true
		case <-ctx.Done():
			return false
		}
	}
	for _, w := range r.Writes {
		if !waitUntil(w.At.Duration()) {
			return false
		}
		if _, err := conn.Write(w.Data); err != nil {
			return false
		}
	}
	if r.End == Open {
		return true
	}
	if !waitUntil(r.EndAt.Duration()) {
		return false
	}
	if tcp, ok := conn.(*net.TCPConn); ok && r.End == Reset {
		_ = tcp.SetLinger(0) // so that Close sends a reset
	}
	return false
}

// watchRequests signals each further request on conn, and returns when the client hangs up.
func watchRequests(ctx context.Context, conn net.Conn, requests chan<- struct{}) {
	reader := bufio.NewReader(conn)
	for {
		req, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		_, _ = io.Copy(io.Discard, req.Body)
		select {
		case requests <- struct{}{}:
		case <-ctx.Done():
			return
		}
	}
}
