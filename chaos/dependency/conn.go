package dependency

import (
	"net"
	"sync/atomic"

	"fptload/chaos/internal/wire"
)

// conn is a connection from the agent.
type conn struct {
	*wire.Conn
	proxy *Proxy
	// dead is the fault that has made it swallow all that is written, in both directions.
	dead atomic.Pointer[Injected]
}

// acceptor is the proxy's listener, which keeps track of its connections.
type acceptor struct {
	net.Listener
	proxy *Proxy
}

func (a acceptor) Accept() (net.Conn, error) {
	accepted, err := a.Listener.Accept()
	if err != nil {
		return nil, err
	}
	p := a.proxy
	c := &conn{Conn: accepted.(*wire.Conn), proxy: p}
	p.update(func() {
		p.conns[c] = true
		p.peak = max(p.peak, len(p.conns))
	})
	return c, nil
}

func (c *conn) Read(b []byte) (int, error) {
	for {
		n, err := c.Conn.Read(b)
		fault := c.dead.Load()
		if fault == nil || n == 0 {
			return n, err
		}
		fault.hits.Add(1)
	}
}

func (c *conn) Write(b []byte) (int, error) {
	if c.dead.Load() != nil {
		return len(b), nil
	}
	return c.Conn.Write(b)
}

func (c *conn) Close() error {
	c.proxy.update(func() { delete(c.proxy.conns, c) })
	return c.Conn.Close()
}

func (c *conn) reset() {
	c.Reset()
	c.Close()
}
