package client

import (
	"context"
	"time"

	"fptload/internal/wire/contract"
)

const (
	// mostDials bounds the connections that are being made at once. Each holds a deep stack and the state of
	// a handshake, which is several times the memory of an open stream.
	mostDials = 256
	// dialLease is how long a dial keeps its place. So a server that is slow to accept still gets
	// mostDials new connections in each such time, and cannot hold our load back.
	dialLease = time.Second
)

// dialQueue holds a token for each dial in progress.
type dialQueue chan struct{}

// awaitDial waits until the turn may make a connection, if it needs one. Call endDial when it has tried.
// The wait is ours and not the agent's, so it comes before the turn's clocks start.
func (t *Turn) awaitDial(ctx context.Context, opts *Options) {
	c := t.client
	if c.config.HTTP2 || !opts.NewConnection && !c.idle.empty() {
		return
	}
	select {
	case c.dials <- struct{}{}:
	default:
		since := time.Now()
		defer func() { t.queued = contract.Took(time.Since(since)) }()
		select {
		case c.dials <- struct{}{}:
		case <-ctx.Done():
			return
		}
	}
	t.lease = time.AfterFunc(dialLease, func() { <-c.dials })
}

func (t *Turn) endDial() {
	if t.lease != nil && t.lease.Stop() {
		<-t.client.dials
	}
	t.lease = nil
}
