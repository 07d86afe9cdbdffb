package client

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
)

// sharedConn is an HTTP/2 connection, which carries many turns at once.
type sharedConn struct {
	*http.ClientConn
	under *conn
}

// sharedPool holds the HTTP/2 connections. net/http's own pool will not do: it dials once for each
// request that is waiting, drops all but one of those connections, and keeps to one address.
type sharedPool struct {
	mu     sync.Mutex
	groups map[groupKey]*group
	next   int // counts the choices of an address
}

// groupKey is a route, and one of the agent's addresses if the route allows several.
type groupKey struct {
	route
	addr netip.Addr
}

// group is connections that can stand in for each other.
type group struct {
	dialing chan struct{} // holds a token while one turn looks for a connection, or makes one
	conns   []*sharedConn // guarded by the pool's mutex
}

// group picks the group for a turn. Turns take addrs in rotation.
func (p *sharedPool) group(to route, addrs []netip.Addr) (*group, netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := groupKey{route: to}
	if len(addrs) > 1 {
		key.addr = addrs[p.next%len(addrs)]
		p.next++
	}
	if p.groups == nil {
		p.groups = map[groupKey]*group{}
	}
	if p.groups[key] == nil {
		p.groups[key] = &group{dialing: make(chan struct{}, 1)}
	}
	return p.groups[key], key.addr
}

// reserve takes a stream on one of g's connections, or returns nil if none has room.
func (p *sharedPool) reserve(g *group) *sharedConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	g.conns = slices.DeleteFunc(g.conns, func(c *sharedConn) bool { return c.Err() != nil })
	for _, c := range g.conns {
		if c.Reserve() == nil {
			return c
		}
	}
	return nil
}

func (p *sharedPool) add(g *group, c *sharedConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	g.conns = append(g.conns, c)
}

func (p *sharedPool) closeIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, g := range p.groups {
		for _, c := range g.conns {
			if c.InFlight() == 0 {
				c.under.hangUp()
				_ = c.Close()
			}
		}
	}
}

// sharedConn gives a connection with room for one more turn, and reports whether it is new.
func (c *Client) sharedConn(ctx context.Context, to route) (shared *sharedConn, isNew bool, err error) {
	var addrs []netip.Addr
	if !to.only.IsValid() && c.dialer.choosesAddress(c.base.Hostname()) {
		addrs, err = c.Addresses(ctx)
		if err != nil {
			return nil, false, err
		}
	}
	g, addr := c.shared.group(to, addrs)
	select {
	case g.dialing <- struct{}{}:
		defer func() { <-g.dialing }()
	case <-ctx.Done():
		return nil, false, c.dialer.waitError(ctx)
	}
	if shared = c.shared.reserve(g); shared != nil {
		return shared, false, nil
	}
	to.first = addr
	shared, err = c.newSharedConn(ctx, to)
	if err != nil {
		return nil, false, err
	}
	_ = shared.Reserve() // if the server has closed it already, the request will say so
	c.shared.add(g, shared)
	return shared, true, nil
}

func (c *Client) newSharedConn(ctx context.Context, to route) (*sharedConn, error) {
	made, err := c.connect(ctx, to)
	if err != nil {
		return nil, err
	}
	// Any TLS is done, so to net/http this is HTTP/2 without TLS.
	transport := &http.Transport{
		Protocols:              new(http.Protocols),
		IdleConnTimeout:        defaultMaxIdle,
		MaxResponseHeaderBytes: maxHead,
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return made, nil },
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	streams, err := transport.NewClientConn(ctx, "http", hostPort(c.base))
	if err != nil {
		made.hangUp()
		return nil, err
	}
	return &sharedConn{ClientConn: streams, under: made}, nil
}
