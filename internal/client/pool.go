package client

import (
	"sync"
	"time"
)

// maxIdle is under the 5 s after which uvicorn and Node close an idle connection, so
// that their close cannot cross our request and be charged to the agent.
const maxIdle = 4 * time.Second

// pool holds the idle connections, oldest first.
type pool struct {
	mu     sync.Mutex
	conns  []*conn
	closed bool
}

func (p *pool) put(c *conn) {
	c.took, c.ready = 0, time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		c.hangUp()
		return
	}
	p.conns = append(p.conns, c)
	for c.ready.Sub(p.conns[0].ready) > maxIdle {
		p.conns[0].hangUp()
		p.conns[0], p.conns = nil, p.conns[1:]
	}
}

// get looks at a connection before it is written to, since we may not send twice (E3).
func (p *pool) get() *conn {
	for {
		c := p.pop()
		if c == nil || time.Since(c.ready) < maxIdle && quiet(c.socket) {
			return c
		}
		c.hangUp()
	}
}

func (p *pool) pop() (c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.conns) - 1; last >= 0 {
		c, p.conns[last], p.conns = p.conns[last], nil, p.conns[:last]
	}
	return c
}

// empty closes what is idle and, if forGood, whatever is put back later.
func (p *pool) empty(forGood bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.conns {
		c.hangUp()
	}
	p.conns, p.closed = nil, p.closed || forGood
}
