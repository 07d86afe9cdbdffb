// Package fault holds what the fault proxy can do to traffic, a fault a file,
// and the specs that name them: "latency=2s,jitter=500ms,share=30%".
package fault

import (
	"context"
	"net/http"
	"time"

	"github.com/Shopify/toxiproxy/v2/toxics"

	"fptload/chaos/internal/wire"
)

// kind is one fault. Exactly one of turn, gate and door is set.
type kind struct {
	name, summary string
	params        []param // the first may be given as NAME=VALUE

	turn func(Spec) TurnFault
	gate func(Spec) GateFault
	door func(*wire.Door) (reopen func() error, err error)
}

var kinds = []*kind{
	latency, bandwidth, slice, cut, blackHole,
	stall, reset, refuse, noConnect,
	redirect, status, slowStart, queue, buffer, unflushedGzip, cleanCut, idleTimeout, endless, dropHeader, health,
	duplicateFrame, dropFrame, reorderFrames, corruptFrame, oversizeFrame, floodFrames, unterminated, badInterrupt,
}

// A TurnFault takes the place of the round trip to the agent, for a request
// that arrives while it is active. The request keeps it to its end.
type TurnFault func(Turn) (*http.Response, error)

// A GateFault acts between two frames of a response, one that was already open
// included. An error ends the response.
type GateFault func(Turn) error

// Turn is one request as a fault sees it.
type Turn struct {
	Request *http.Request
	Agent   func(*http.Request) (*http.Response, error) // through any other faults
	Conn    *wire.Conn
	Header  http.Header // of the reply to the client, ahead of the agent's
	Hit     func()      // call it before the client can see any harm, and only if there is some
}

// pipe sends the whole reply, its head included, through toxic.
func (t Turn) pipe(toxic toxics.Toxic, spare int64) (*http.Response, error) {
	t.Header.Set("Connection", "close") // or the toxic would hit the next turn on this connection
	t.Conn.Pipe(toxic, spare, t.Hit)
	return t.Agent(t.Request)
}

// plain asks the agent for a body that is not compressed, so that we can read it.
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
