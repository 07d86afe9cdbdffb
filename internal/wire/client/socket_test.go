package client

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"fptload/internal/wire/contract"
)

// These tests use real sockets. They hold for both read paths: `make test` runs them with and
// without the tag portable.

// aCrowd is enough sockets for the Linux poller to work in ticks.
const aCrowd = 300

// onEachSocket runs a test on http and on https, each alone and among many idle sockets.
func onEachSocket(t *testing.T, test func(t *testing.T, scheme string)) {
	for company, others := range map[string]int{"alone": 0, "in a crowd": aCrowd} {
		t.Run(company, func(t *testing.T) {
			ln := listen(t)
			for range others {
				socketPair(t, ln)
			}
			t.Run("http", func(t *testing.T) { test(t, "http") })
			t.Run("https", func(t *testing.T) { test(t, "https") })
		})
	}
}

func listen(t *testing.T) net.Listener {
	ln, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ln.Close() })
	return ln
}

// socketPair returns the two ends of a new connection. Ours is on this build's read path.
func socketPair(t *testing.T, ln net.Listener) (ours *socket, theirs net.Conn) {
	dialled, err := new(net.Dialer).DialContext(t.Context(), "tcp", ln.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	ours = &socket{Conn: dialled}
	ours.startPolling()
	t.Cleanup(func() { _ = ours.Close() })
	theirs, err = ln.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = theirs.Close() })
	return ours, theirs
}

var serverTLS = sync.OnceValue(func() *tls.Config {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return &tls.Config{Certificates: server.TLS.Certificates}
})

// patient are limits that no pause of a busy machine reaches.
func patient() contract.Limits {
	limits := contract.DefaultLimits()
	limits.Connect, limits.TTFB, limits.Idle = time.Minute, time.Minute, time.Minute
	return limits
}

// served is a client whose every connection is given to serve, and then closed.
func served(t *testing.T, scheme string, limits contract.Limits, serve func(net.Conn)) *Client {
	ln := listen(t)
	go func() {
		for {
			conn, err := ln.Accept()
			if err != nil {
				return
			}
			go func() {
				if scheme == "https" {
					secure := tls.Server(conn, serverTLS())
					_ = secure.HandshakeContext(t.Context()) // the client reports a failure
					conn = secure
				}
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return newClient(t, Config{URL: scheme + "://" + ln.Addr().String(), Limits: limits, TLS: trustAll})
}

var trustAll = &tls.Config{InsecureSkipVerify: true}

// readRequest returns the size of the request's body.
func readRequest(conn net.Conn) (size int64) {
	if req, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
		size, _ = io.Copy(io.Discard, req.Body)
	}
	return size
}

func TestWireOnSockets(t *testing.T) {
	onEachSocket(t, func(t *testing.T, scheme string) { playWireCases(t, scheme, Options{}, 30*time.Millisecond) })
}

func TestWireReadSlowly(t *testing.T) {
	for _, scheme := range []string{"http", "https"} {
		playWireCases(t, scheme, Options{ReadSlowly: true}, 3*contract.ExactGap)
	}
}

// playWireCases plays them all at once. idle is the limit in the cases that must miss it.
func playWireCases(t *testing.T, scheme string, opts Options, idle time.Duration) {
	var cases sync.WaitGroup
	for name, c := range wireCases() {
		limits := patient()
		switch c.code {
		case contract.TTFBTimeout:
			limits.TTFB = 30 * time.Millisecond
		case contract.IdleTimeout:
			limits.Idle = idle
		}
		agent := served(t, scheme, limits, func(conn net.Conn) {
			readRequest(conn)
			for _, w := range c.writes {
				if w.pause == forever {
					<-t.Context().Done()
				}
				time.Sleep(time.Millisecond)
				_, _ = io.WriteString(conn, w.data)
			}
		})
		cases.Go(func() {
			if v := agent.Send(t.Context(), agent.NewRequest("1", ""), opts); v.Code != c.code || v.Answer != c.answer {
				t.Errorf("%s: got %s (%s), %q", name, v.Code, v.Cause, v.Answer)
			}
		})
	}
	cases.Wait()
}

func TestAnAgentThatNeverPausesStillTimesOut(t *testing.T) {
	noFrames := []byte(strings.Repeat("\n", 4<<10))
	onEachSocket(t, func(t *testing.T, scheme string) {
		limits := patient()
		limits.TTFB = 30 * time.Millisecond
		limits.StreamBytes = 1 << 30
		v := send(t, served(t, scheme, limits, func(conn net.Conn) {
			readRequest(conn)
			_, err := io.WriteString(conn, head+"\r\n")
			for err == nil {
				_, err = conn.Write(noFrames)
			}
		}))
		if v.Code != contract.TTFBTimeout {
			t.Errorf("%+v", v)
		}
	})
}

func TestARequestLargerThanTheSocketsBuffers(t *testing.T) {
	input := strings.Repeat("x", 8<<20)
	onEachSocket(t, func(t *testing.T, scheme string) {
		sizes := make(chan int64, 1)
		slow := served(t, scheme, patient(), func(conn net.Conn) {
			time.Sleep(20 * time.Millisecond)
			sizes <- readRequest(conn)
			_, _ = io.WriteString(conn, head+"\r\n"+opening+closing)
		})
		v := slow.Send(t.Context(), slow.NewRequest("1", input), Options{})
		if size := <-sizes; v.Outcome != contract.Success || size < int64(len(input)) {
			t.Errorf("the server read %d bytes: %+v", size, v)
		}

		limits := patient()
		limits.TTFB = 30 * time.Millisecond
		deaf := served(t, scheme, limits, func(net.Conn) { <-t.Context().Done() })
		if v := deaf.Send(t.Context(), deaf.NewRequest("1", input), Options{}); v.Code != contract.TTFBTimeout {
			t.Errorf("a server that does not read: %+v", v)
		}
	})
}

func TestCancellingClosesTheSocket(t *testing.T) {
	onEachSocket(t, func(t *testing.T, scheme string) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		closed := make(chan struct{})
		c := served(t, scheme, patient(), func(conn net.Conn) {
			readRequest(conn)
			_, _ = io.WriteString(conn, chunked+chunk(opening))
			_, _ = io.Copy(io.Discard, conn)
			close(closed)
		})
		cancelSoon := func(contract.Frame) bool {
			time.AfterFunc(5*time.Millisecond, cancel)
			return true
		}
		v := c.Send(ctx, c.NewRequest("1", ""), Options{OnFrame: cancelSoon})
		if v.Outcome != contract.Cancelled || v.Frames != 2 {
			t.Errorf("%+v", v)
		}
		<-closed
	})
}

func TestEachOfManyStreamsGetsItsOwnFrames(t *testing.T) {
	const pieces = 10
	piece := chunk(`data: {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"."}` + "\n\n")
	c := served(t, "http", patient(), func(conn net.Conn) {
		for readRequest(conn) > 0 {
			_, _ = io.WriteString(conn, chunked+chunk(opening))
			for range pieces {
				time.Sleep(3 * time.Millisecond)
				_, _ = io.WriteString(conn, piece)
			}
			_, _ = io.WriteString(conn, chunk(closing)+"0\r\n\r\n")
		}
	})
	var users sync.WaitGroup
	for range aCrowd {
		users.Go(func() {
			for range 3 {
				if v := send(t, c); v.Outcome != contract.Success || v.Answer != "chào"+strings.Repeat(".", pieces) {
					t.Errorf("%+v", v)
				}
			}
		})
	}
	users.Wait()
}

func TestTheBuffersOfAHandshakeAreFreed(t *testing.T) {
	c := served(t, "https", patient(), func(net.Conn) { <-t.Context().Done() })
	made, err := c.conn(t.Context(), route{}, true)
	if err != nil {
		t.Fatal(err)
	}
	defer made.hangUp()
	for _, name := range handshakeBuffers {
		if buffer := privateBuffer(made.Conn.(*tls.Conn), name); buffer == nil || buffer.Cap() > 0 {
			t.Errorf("crypto/tls has no field %s, or it still holds memory", name)
		}
	}
}
