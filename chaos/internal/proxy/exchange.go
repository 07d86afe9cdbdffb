package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"

	"fptload/chaos/internal/fault"
	"fptload/chaos/internal/wire"
)

const (
	maxPeekBytes  = 4 << 20 // a longer request is passed on with no runId noted
	maxRunIDBytes = 256
)

// exchange is one request on its way through the proxy.
type exchange struct {
	proxy       *Proxy
	conn        *wire.Conn
	header      http.Header
	path, runID string
}

// readRunID notes the request's runId, if it has one, and leaves its body to be read again.
func (x *exchange) readRunID(w http.ResponseWriter, r *http.Request) error {
	if r.ContentLength == 0 {
		return nil
	}
	head, err := io.ReadAll(io.LimitReader(r.Body, maxPeekBytes))
	if err != nil {
		return err
	}
	var body io.Reader = bytes.NewReader(head)
	if len(head) == maxPeekBytes {
		body = io.MultiReader(body, r.Body)
		_ = http.NewResponseController(w).EnableFullDuplex() // always there on HTTP/1
	}
	r.Body = io.NopCloser(body)
	var request struct {
		RunID string `json:"runId"`
	}
	if json.Unmarshal(head, &request) == nil && len(request.RunID) <= maxRunIDBytes {
		x.runID = request.RunID
	}
	return nil
}

func (x *exchange) turn(in *injection, r *http.Request) fault.Turn {
	return fault.Turn{Request: r, Conn: x.conn, Header: x.header, Hit: sync.OnceFunc(func() { in.hit(x.runID) })}
}

// RoundTrip asks the agent through the active faults, of which the first injected is nearest to the agent.
func (x *exchange) RoundTrip(r *http.Request) (*http.Response, error) {
	agent := x.proxy.transport.RoundTrip
	for _, in := range *x.proxy.active.Load() {
		if in.effect.Turn == nil || !in.victims.Pick(x.path) {
			continue
		}
		inner := agent
		agent = func(r *http.Request) (*http.Response, error) {
			turn := x.turn(in, r)
			turn.Agent = inner
			return in.effect.Turn(turn)
		}
	}
	reply, err := agent(r)
	if err == nil && reply.StatusCode != http.StatusSwitchingProtocols {
		reply.Body = &gate{ReadCloser: reply.Body, exchange: x, request: r, opaque: reply.Header.Get("Content-Encoding") != ""}
	}
	return reply, err
}

// gate is a reply's body. Unlike a toxic it can take a fault while the stream
// is open. It acts only when it has bytes in hand, so a stream that has sent
// its last frame is never counted as hit.
type gate struct {
	io.ReadCloser
	*exchange
	request *http.Request
	opaque  bool // compressed: each read stands for a frame

	blocks fault.Blocks
	passed int
	met    []*injection // the faults that have had their one chance at this stream
	held   []byte       // read, but behind a frame at whose end a fault may act
	end    error
}

func (g *gate) Read(p []byte) (int, error) {
	var n int
	if len(g.held) > 0 {
		n = copy(p, g.held)
	} else if g.end == nil {
		n, g.end = g.ReadCloser.Read(p)
	}
	if n == 0 {
		return 0, g.end
	}
	next, err := g.act()
	if err != nil {
		return 0, err
	}
	pass := g.count(p[:n], next)
	if len(g.held) > 0 {
		g.held = g.held[pass:]
	} else {
		g.held = append(g.held, p[pass:n]...)
	}
	return pass, nil
}

// act lets each fault that is due act, and returns the frame count at which the next is, or 0.
func (g *gate) act() (next int, err error) {
	for _, in := range *g.proxy.active.Load() {
		switch {
		case in.effect.Gate == nil || slices.Contains(g.met, in):
		case in.effect.After > g.passed:
			if next == 0 || in.effect.After < next {
				next = in.effect.After
			}
		default:
			if g.met = append(g.met, in); !in.victims.Pick(g.path) {
				continue
			}
			if err := in.effect.Gate(g.turn(in, g.request)); err != nil {
				return 0, err
			}
		}
	}
	return next, nil
}

// count counts the frames in p, and returns how much of p may pass: all, or up to the end of frame stop.
func (g *gate) count(p []byte, stop int) (pass int) {
	if g.opaque {
		g.passed++
		return len(p)
	}
	for pass < len(p) {
		n, complete := g.blocks.End(p[pass:])
		if pass += n; !complete {
			break
		}
		if g.passed++; g.passed == stop {
			break
		}
	}
	return pass
}
