// Package fault defines what the fault proxy can do to traffic, one fault per file.
// It also parses the specs that name faults: "latency=2s,jitter=500ms,share=30%".
package fault

import (
	"context"
	"net/http"
	"time"

	"github.com/Shopify/toxiproxy/v2/toxics"

	"fptload/chaos/internal/wire"
	"fptload/internal/base/spec"
)

// kind is one fault. Exactly one of turn, gate and listener is set.
type kind struct {
	name, summary string
	settings      []spec.Setting // the first may be given as NAME=VALUE
	// races is the timeout that its first duration is meant to stay under or exceed.
	races Limit

	turn     func(Spec) TurnFault
	gate     func(Spec) GateFault
	listener func(*wire.Listener) (reopen func() error, err error)
}

// Form implements spec.Kind.
func (k *kind) Form() spec.Form {
	return spec.Form{Name: k.name, About: k.summary, Settings: k.settings}
}

var kinds = []*kind{
	latency, bandwidth, slice, cut, blackHole,
	stall, reset, refuse, noConnect,
	redirect, status, slowStart, queue, buffer, unflushedGzip, cleanCut, idleTimeout, endless, dropHeader, health,
	duplicateFrame, dropFrame, reorderFrames, corruptFrame, oversizeFrame, floodFrames, unterminated, badInterrupt,
}

// A TurnFault replaces the round trip to the agent for a request that arrives while
// the fault is active. It applies until that request ends, even after healing.
type TurnFault func(Turn) (*http.Response, error)

// A GateFault acts between two frames of a response, even of one that was open
// before the fault was injected. An error ends the response.
type GateFault func(Turn) error

// Turn is one request as a fault sees it.
type Turn struct {
	Request *http.Request
	Agent   func(*http.Request) (*http.Response, error) // calls the agent, through any other faults
	Conn    *wire.Conn
	Header  http.Header // added to the reply to the client, before the agent's headers
	Hit     func()      // counts the request as affected; call it before the client can notice
}

// pipe sends the whole reply, headers included, through toxic. The request counts
// as hit once more than spare bytes have been sent.
func (t Turn) pipe(toxic toxics.Toxic, spare int64) (*http.Response, error) {
	t.Header.Set("Connection", "close") // or the toxic would hit the next turn on this connection
	t.Conn.Pipe(toxic, spare, t.Hit)
	return t.Agent(t.Request)
}

// plain calls the agent and asks for an uncompressed body, so that frames can be read.
func (t Turn) plain() (*http.Response, error) {
	request := t.Request.Clone(t.Request.Context())
	request.Header.Set("Accept-Encoding", "identity")
	return t.Agent(request)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
