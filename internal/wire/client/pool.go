package client

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// defaultMaxIdle is under the 2 s after which gunicorn closes an idle connection (uvicorn and
	// Node wait 5 s), so that the close cannot cross our request and be charged to the agent.
	defaultMaxIdle = 1500 * time.Millisecond
	longestIdle    = time.Minute
)

// maxIdle is how long a connection may stay idle after a response with these headers (E3).
func maxIdle(header http.Header) time.Duration {
	for setting := range strings.SplitSeq(header.Get("Keep-Alive"), ",") {
		name, value, _ := strings.Cut(setting, "=")
		if !strings.EqualFold(strings.TrimSpace(name), "timeout") {
			continue
		}
		seconds, err := strconv.ParseUint(strings.Trim(value, ` "`), 10, 32)
		if err == nil {
			timeout := time.Duration(seconds) * time.Second
			margin := min(time.Second, timeout/2)
			return min(timeout-margin, longestIdle)
		}
	}
	return defaultMaxIdle
}

// pool holds the idle HTTP/1.1 connections of each route, oldest first.
type pool struct {
	mu     sync.Mutex
	conns  map[route][]*conn
	closed bool
}

// put keeps c until it expires.
func (p *pool) put(c *conn, expires time.Time) {
	c.took = 0
	c.expires = expires
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		c.hangUp()
		return
	}
	if p.conns == nil {
		p.conns = map[route][]*conn{}
	}
	idle := p.conns[c.route]
	idle = append(idle, c)
	for len(idle) > 0 && !now.Before(idle[0].expires) {
		idle[0].hangUp()
		idle[0] = nil
		idle = idle[1:]
	}
	p.conns[c.route] = idle
}

// get returns an idle connection that is still open, or nil. It checks before anything is
// written, because a turn that fails on a closed connection may not be sent again (E3).
func (p *pool) get(to route) *conn {
	for {
		c := p.pop(to)
		if c == nil {
			return nil
		}
		if time.Now().Before(c.expires) && c.socket.stillIdle() {
			return c
		}
		c.hangUp()
	}
}

// empty reports whether no connection is idle.
func (p *pool) empty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range p.conns {
		if len(idle) > 0 {
			return false
		}
	}
	return true
}

// pop takes the newest connection, or returns nil.
func (p *pool) pop(to route) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.conns[to]
	last := len(idle) - 1
	if last < 0 {
		return nil
	}
	c := idle[last]
	idle[last] = nil
	p.conns[to] = idle[:last]
	return c
}

// close closes the idle connections, and any that is put back later.
func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.closeIdle()
}

func (p *pool) closeIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range p.conns {
		for _, c := range idle {
			c.hangUp()
		}
	}
	p.conns = nil
}
