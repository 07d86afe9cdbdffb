package client

import (
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"

	"fptload/internal/wire/contract"
)

// h2Agent speaks just enough HTTP/2, without TLS, to answer turns.
type h2Agent struct {
	// refuse may turn a request away, and reports whether it did. nth counts those of a connection, from 1.
	refuse         func(frames *http2.Framer, stream uint32, nth int) bool
	accepted, seen atomic.Int64
}

func (a *h2Agent) start(t *testing.T) (port string) {
	ln, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ln.Close() })
	go func() {
		for {
			socket, err := ln.Accept()
			if err != nil {
				return
			}
			a.accepted.Add(1)
			go a.serve(socket)
		}
	}()
	_, port, _ = net.SplitHostPort(ln.Addr().String())
	return port
}

func (a *h2Agent) serve(socket net.Conn) {
	defer socket.Close()
	_, _ = io.CopyN(io.Discard, socket, int64(len(http2.ClientPreface)))
	frames := http2.NewFramer(socket, socket)
	_ = frames.WriteSettings()
	for nth := 1; ; {
		frame, err := frames.ReadFrame()
		if err != nil {
			return
		}
		if _, isRequest := frame.(*http2.HeadersFrame); !isRequest {
			continue
		}
		a.seen.Add(1)
		stream := frame.Header().StreamID
		if a.refuse == nil || !a.refuse(frames, stream, nth) {
			const statusAndType = "\x88\x0f\x10\x11text/event-stream" // in HPACK
			_ = frames.WriteHeaders(http2.HeadersFrameParam{
				StreamID: stream, BlockFragment: []byte(statusAndType), EndHeaders: true,
			})
			_ = frames.WriteData(stream, true, []byte(opening+closing))
		}
		nth++
	}
}

func TestOnlyARequestThatWasNeverRunIsSentAgain(t *testing.T) {
	resetWith := func(code http2.ErrCode) func(*http2.Framer, uint32) error {
		return func(frames *http2.Framer, stream uint32) error { return frames.WriteRSTStream(stream, code) }
	}
	for name, c := range map[string]struct {
		refusal func(*http2.Framer, uint32) error
		from    int // the first request of each connection that is refused
		good    bool
		seen    int64 // in two turns
	}{
		"GOAWAY": {
			func(frames *http2.Framer, _ uint32) error { return frames.WriteGoAway(1, http2.ErrCodeNo, nil) },
			2, true, 3,
		},
		"REFUSED_STREAM":        {resetWith(http2.ErrCodeRefusedStream), 2, true, 1 + sharedTries + 1},
		"always REFUSED_STREAM": {resetWith(http2.ErrCodeRefusedStream), 1, false, 2 * maxTries},
		"PROTOCOL_ERROR":        {resetWith(http2.ErrCodeProtocol), 2, false, 2},
		"INTERNAL_ERROR":        {resetWith(http2.ErrCodeInternal), 2, false, 2},
	} {
		agent := h2Agent{refuse: func(frames *http2.Framer, stream uint32, nth int) bool {
			return nth >= c.from && c.refusal(frames, stream) == nil
		}}
		client := newClient(t, Config{URL: "http://127.0.0.1:" + agent.start(t), HTTP2: true})
		send(t, client)
		v := send(t, client)
		if v.Good() != c.good || agent.seen.Load() != c.seen || !c.good && v.Code != contract.StreamTruncated {
			t.Errorf("%s: %d requests, %+v", name, agent.seen.Load(), v)
		}
	}
}

func TestHTTP2OpensAndCountsOneConnectionForEachAddress(t *testing.T) {
	var agent h2Agent
	c := newClient(t, Config{
		URL:   "http://agent.test:" + agent.start(t),
		HTTP2: true,
		Hosts: map[string][]netip.Addr{"agent.test": addrs("127.0.0.1 ::ffff:127.0.0.1")},
	})
	var counted atomic.Int64
	var users sync.WaitGroup
	for range 20 {
		users.Go(func() {
			v := send(t, c)
			if !v.Good() || v.Connection == 0 || v.Address == "" {
				t.Errorf("%+v", v)
			}
			if v.Timings.Connect != 0 {
				counted.Add(1)
			}
		})
	}
	users.Wait()
	if agent.accepted.Load() != 2 || counted.Load() != 2 {
		t.Errorf("%d accepted, %d counted", agent.accepted.Load(), counted.Load())
	}
}
