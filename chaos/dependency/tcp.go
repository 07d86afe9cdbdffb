package dependency

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

const (
	chunkBytes = 8 << 10
	// readAhead is how many of the agent's chunks can wait behind a fault. Reading on shows when it hangs up.
	readAhead = 64
)

func (p *Proxy) serveTCP() {
	for {
		accepted, err := acceptor{p.listener, p}.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(10 * time.Millisecond) // files may have run out
		default:
			go p.relay(accepted.(*conn))
		}
	}
}

// relay passes the bytes of one connection in both directions.
func (p *Proxy) relay(agent *conn) {
	defer agent.Close()
	present, left := context.WithCancel(context.Background())
	defer left()
	service, err := dial(present, p.Address.HostPort)
	if err != nil {
		agent.Reset()
		return
	}
	defer service.Close()

	var waiting atomic.Pointer[Use] // for a reply
	answered := func() {
		if use := waiting.Swap(nil); use != nil {
			p.end(use)
		}
	}
	defer answered()

	requests := make(chan []byte, readAhead)
	go func() {
		defer close(requests)
		defer left()
		eachChunk(agent, func(chunk []byte) bool {
			if waiting.Load() == nil {
				waiting.Store(p.begin(p.Name))
			}
			requests <- slices.Clone(chunk)
			return true
		})
	}()
	go func() {
		eachChunk(service, func(chunk []byte) bool {
			if waiting.Load() != nil && p.meets(LostReply, p.Name) != nil {
				agent.Reset()
				return false
			}
			// Only the start of a reply is late, or a long one would be late many times over.
			if waiting.Load() != nil && !p.hold(present, Slow, p.Name) {
				return false
			}
			answered()
			_, err := agent.Write(chunk)
			return err == nil
		})
		if agent.dead.Load() == nil {
			agent.Close()
		}
	}()

	passing := true
	for chunk := range requests {
		if passing = passing && p.hold(present, Hang, p.Name); passing {
			_, _ = service.Write(chunk) // the other direction sees that the service has gone
		}
	}
}

// eachChunk reads until the connection ends, or take returns false.
func eachChunk(from net.Conn, take func([]byte) bool) {
	buffer := make([]byte, chunkBytes)
	for {
		n, err := from.Read(buffer)
		if n > 0 && !take(buffer[:n]) || err != nil {
			return
		}
	}
}
