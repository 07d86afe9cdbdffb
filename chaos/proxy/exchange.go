package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"

	"fptload/chaos/fault"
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
		_ = http.NewResponseController(w).EnableFullDuplex() // cannot fail on HTTP/1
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
	return fault.Turn{Request: r, Conn: x.conn, Header: x.header, Hit: sync.OnceFunc(func() {
		in.hit(x.runID)
	})}
}

// RoundTrip calls the agent through the active faults. The oldest fault is nearest to the agent.
func (x *exchange) RoundTrip(r *http.Request) (*http.Response, error) {
	agent := x.proxy.callUpstream
	for _, in := range *x.proxy.active.Load() {
		if in.effect.Turn == nil || !in.selector.Pick(x.path) {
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
		compressed := reply.Header.Get("Content-Encoding") != ""
		reply.Body = &gate{ReadCloser: reply.Body, exchange: x, request: r, compressed: compressed}
	}
	return reply, err
}

// gate wraps a reply's body, so that a fault can hit a stream that is already open.
// Faults act only when there are more bytes to send, so a stream that has sent
// its last frame is never counted as hit.
type gate struct {
	io.ReadCloser
	*exchange
	request    *http.Request
	compressed bool // frames cannot be found, so each read counts as one

	blocks  fault.Blocks
	passed  int          // frames sent so far
	tried   []*injection // each fault gets one chance to hit this stream
	pending []byte       // read from the agent, and kept back until the next fault has acted
	readErr error
}

func (g *gate) Read(p []byte) (int, error) {
	var n int
	if len(g.pending) > 0 {
		n = copy(p, g.pending)
	} else if g.readErr == nil {
		n, g.readErr = g.ReadCloser.Read(p)
	}
	if n == 0 {
		return 0, g.readErr
	}
	next, err := g.applyDueFaults()
	if err != nil {
		return 0, err
	}
	pass := g.countFrames(p[:n], next)
	if len(g.pending) > 0 {
		g.pending = g.pending[pass:]
	} else {
		g.pending = append(g.pending, p[pass:n]...)
	}
	return pass, nil
}

// applyDueFaults runs the faults that are due at this frame. It returns the frame
// count at which the next fault is due, or 0 if there is none.
func (g *gate) applyDueFaults() (next int, err error) {
	for _, in := range *g.proxy.active.Load() {
		if in.effect.Gate == nil || slices.Contains(g.tried, in) {
			continue
		}
		if in.effect.After > g.passed {
			if next == 0 || in.effect.After < next {
				next = in.effect.After
			}
			continue
		}
		g.tried = append(g.tried, in)
		if !in.selector.Pick(g.path) {
			continue
		}
		if err := in.effect.Gate(g.turn(in, g.request)); err != nil {
			return 0, err
		}
	}
	return next, nil
}

// countFrames counts the frames in p, and returns how many bytes may be sent:
// all of them, or only those up to the end of frame number stop.
func (g *gate) countFrames(p []byte, stop int) (pass int) {
	if g.compressed {
		g.passed++
		return len(p)
	}
	for pass < len(p) {
		n, complete := g.blocks.End(p[pass:])
		pass += n
		if !complete {
			break
		}
		g.passed++
		if g.passed == stop {
			break
		}
	}
	return pass
}
