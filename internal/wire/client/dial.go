package client

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"fptload/internal/wire/contract"
)

// connections numbers the connections of all clients, so that no two in a run share a number.
var connections atomic.Int64

// conn is a connection that carries one turn at a time.
type conn struct {
	net.Conn
	socket  *socket       // under any TLS
	route   route         // the turns that it can carry
	number  int64         // from connections
	address string        // the agent's IP address and port, or the proxy's if only the proxy knows those
	remote  netip.Addr    // the agent's; invalid behind a proxy
	began   time.Time     // when its dial began
	took    contract.Span // the time to connect; zero once the connection is reused
	expires time.Time     // when it has been idle for too long
}

// route holds what makes two turns of one client need different connections.
type route struct {
	only       netip.Addr // Options.Address
	serverName string     // for TLS
	first      netip.Addr // the address to try before the others; set only for a dial of HTTP/2
}

func newConn(dialled net.Conn, began time.Time) *conn {
	under := &socket{Conn: dialled}
	made := &conn{Conn: under, socket: under, began: began}
	if tcp, ok := dialled.RemoteAddr().(*net.TCPAddr); ok {
		made.remote = tcp.AddrPort().Addr().Unmap()
		made.address = tcp.String()
	}
	return made
}

// hangUp closes the socket at once. It sends no TLS close alert, which could block.
func (c *conn) hangUp() { _ = c.socket.Close() }

// startTLS reports whether the server chose a protocol that config offers. On an error it hangs up.
func (c *conn) startTLS(ctx context.Context, config *tls.Config) (chosen bool, err error) {
	secure := tls.Client(c.Conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		c.hangUp()
		return false, &handshakeError{err}
	}
	freeHandshakeBuffers(secure)
	c.Conn = secure
	return secure.ConnectionState().NegotiatedProtocol != "", nil
}

func (c *Client) routeOf(req *http.Request, opts *Options) route {
	to := route{only: opts.Address}
	if c.base.Scheme == "https" {
		to.serverName = serverName(c.base, req.Host)
	}
	return to
}

// forwards reports whether turns on this route are handed to the proxy as they are.
func (c *Client) forwards(to route) bool { return !to.only.IsValid() && c.dialer.forwards(c.base) }

// conn gives an idle HTTP/1.1 connection, or a new one if there is none or fresh is set.
func (c *Client) conn(ctx context.Context, to route, fresh bool) (*conn, error) {
	if !fresh {
		if idle := c.idle.get(to); idle != nil {
			return idle, nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.Limits.Connect) // L1
	defer cancel()
	made, err := c.connect(ctx, to)
	if err != nil {
		return nil, err
	}
	// Not before now: our poller may wait for its tick, which would add to the time of a handshake.
	made.socket.startPolling()
	return made, nil
}

// connect makes a new connection to the agent, with any TLS.
func (c *Client) connect(ctx context.Context, to route) (made *conn, err error) {
	if err := c.checkEgress(ctx); err != nil {
		return nil, err
	}
	if c.forwards(to) {
		made, err = c.dialer.dialProxy(ctx)
	} else {
		made, err = c.dialer.dial(ctx, hostPort(c.base), to)
	}
	if err != nil {
		return nil, err
	}
	if c.base.Scheme == "https" {
		if err := c.secure(ctx, made, to.serverName); err != nil {
			return nil, err
		}
	}
	made.route = to
	made.number = connections.Add(1)
	made.took = contract.Took(time.Since(made.began))
	return made, nil
}

func (c *Client) secure(ctx context.Context, made *conn, serverName string) error {
	if !c.config.HTTP2 {
		_, err := made.startTLS(ctx, c.dialer.tlsOffering(serverName, "http/1.1"))
		return err
	}
	chosen, err := made.startTLS(ctx, c.dialer.tlsOffering(serverName, "h2"))
	if err == nil && !chosen {
		made.hangUp()
		return &handshakeError{errors.New("the server does not offer HTTP/2; leave out --http2")}
	}
	return err
}

// Addresses lists the IP addresses of the agent's host, for Options.Address. Behind a proxy they
// are what this machine finds, which may not be what the proxy finds.
func (c *Client) Addresses(ctx context.Context) ([]netip.Addr, error) {
	addrs, err := c.dialer.resolver.addresses(ctx, c.base.Hostname())
	return slices.Clone(addrs), err
}

// checkEgress refuses the agent as the Console would (E2), if StrictEgress is set.
func (c *Client) checkEgress(ctx context.Context) error {
	if !c.config.StrictEgress {
		return nil
	}
	if fault := contract.URLFault(c.base); fault != "" {
		return egressError(fault)
	}
	addrs, err := c.Addresses(ctx)
	if err != nil {
		return err
	}
	return refuseAddrs(addrs)
}

func refuseAddrs(addrs []netip.Addr) error {
	for _, addr := range addrs {
		if fault := contract.AddressFault(addr); fault != "" {
			return egressError(fault)
		}
	}
	return nil
}

// egressFault says why the Console would not have made this connection (E2), or "".
func (c *Client) egressFault(made *conn, err error) string {
	if fault := contract.URLFault(c.base); fault != "" {
		return fault
	}
	if refusal, ok := errors.AsType[egressError](err); ok {
		return string(refusal)
	}
	if made != nil && made.remote.IsValid() {
		return contract.AddressFault(made.remote)
	}
	if addr, err := netip.ParseAddr(c.base.Hostname()); err == nil {
		return contract.AddressFault(addr)
	}
	if c.Loopback() {
		return c.base.Hostname() + " is a loopback name"
	}
	return ""
}
