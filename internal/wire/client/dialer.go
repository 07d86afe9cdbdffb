package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"fptload/internal/wire/contract"
)

// How long an address has to answer, before the next one is tried beside it.
const (
	sameFamilyWait  = 2 * time.Second
	otherFamilyWait = 300 * time.Millisecond // IPv6 is often set up, and yet goes nowhere
)

// dialer makes every connection that a Config describes: to which address, from which one,
// and through which proxy.
type dialer struct {
	config   Config
	resolver resolver
	targets  atomic.Uint64 // counts the choices of a remote address
	sources  atomic.Uint64 // counts the choices of a local address
	lastTLS  atomic.Pointer[tls.Config]
}

func newDialer(config Config) *dialer {
	d := &dialer{config: config}
	d.resolver.fixed = config.Hosts
	d.resolver.lookup = config.Resolve
	if config.Resolve == nil {
		d.resolver.lookup = systemLookup
	}
	return d
}

// NewTransport is a transport that reaches servers as a Client with this config would: with its
// addresses, proxy and TLS settings. If config has a URL, the transport is for that server alone.
// It sends none of config's headers.
func NewTransport(config Config) *http.Transport {
	config.Limits = cmp.Or(config.Limits, contract.DefaultLimits())
	config.StrictEgress = false
	return newDialer(config).transport()
}

func (d *dialer) transport() *http.Transport {
	// A dial outlives a request that gives up, so it needs a time limit of its own.
	dialTimeout := d.config.Limits.Connect + time.Second
	secure := d.tlsConfig("")
	if base, err := ParseBase(d.config.URL); err == nil {
		secure = d.tlsConfig(serverName(base, d.config.Header.Get("Host")))
	}
	return &http.Transport{
		TLSClientConfig:     secure,
		TLSHandshakeTimeout: dialTimeout,
		DisableKeepAlives:   d.config.NoReuse,
		IdleConnTimeout:     defaultMaxIdle,
		Proxy: func(req *http.Request) (*url.URL, error) {
			if !d.forwards(req.URL) {
				return nil, nil
			}
			// The scheme is always http, because dialProxy does any TLS.
			return &url.URL{Scheme: "http", User: d.config.Proxy.User, Host: hostPort(d.config.Proxy)}, nil
		},
		DialContext: func(ctx context.Context, _, addr string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, dialTimeout)
			defer cancel()
			var made *conn
			var err error
			if d.config.Proxy != nil && addr == hostPort(d.config.Proxy) {
				made, err = d.dialProxy(ctx)
			} else {
				made, err = d.dial(ctx, addr, route{})
			}
			if err != nil {
				return nil, err
			}
			return made.Conn, nil
		},
	}
}

func (d *dialer) tlsConfig(serverName string) *tls.Config {
	config := cmp.Or(d.config.TLS, &tls.Config{}).Clone()
	config.ServerName = cmp.Or(config.ServerName, serverName)
	return config
}

// tlsOffering is a config that offers one protocol. A connection keeps its config, so those that are
// made one after the other share theirs.
func (d *dialer) tlsOffering(serverName, protocol string) *tls.Config {
	if last := d.lastTLS.Load(); last != nil && last.ServerName == serverName && last.NextProtos[0] == protocol {
		return last
	}
	config := d.tlsConfig(serverName)
	config.NextProtos = []string{protocol}
	d.lastTLS.Store(config)
	return config
}

// serverName is the name that TLS asks for and verifies. It is the URL's host, unless that is an
// IP address and a Host header gives the name, which is how people reach one replica.
func serverName(u *url.URL, hostHeader string) string {
	if _, err := netip.ParseAddr(u.Hostname()); err != nil || hostHeader == "" {
		return u.Hostname()
	}
	name, _ := HostName((&url.URL{Host: hostHeader}).Hostname()) // a bad name fails the handshake
	return name
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

func hostPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// choosesAddress reports whether we pick host's address. If not, a proxy or a test's stand-in does.
func (d *dialer) choosesAddress(host string) bool {
	return len(d.resolver.given(host)) > 0 || (d.config.Proxy == nil && !d.standIn())
}

// standIn reports whether a test has replaced the network with one that takes names.
func (d *dialer) standIn() bool { return d.config.Dial != nil && d.config.Resolve == nil }

// dial connects to a server, directly or in a tunnel through the proxy.
func (d *dialer) dial(ctx context.Context, server string, to route) (*conn, error) {
	if d.config.Proxy == nil {
		return d.dialDirect(ctx, server, to)
	}
	host, port, _ := net.SplitHostPort(server)
	if !to.only.IsValid() && !d.choosesAddress(host) {
		return d.tunnel(ctx, server)
	}
	addrs, err := d.candidates(ctx, host, to)
	if err != nil {
		return nil, err
	}
	server = net.JoinHostPort(addrs[0].String(), port)
	made, err := d.tunnel(ctx, server)
	if err == nil {
		made.address = server
	}
	return made, err
}

func (d *dialer) dialDirect(ctx context.Context, server string, to route) (*conn, error) {
	host, port, _ := net.SplitHostPort(server)
	if d.standIn() && !to.only.IsValid() && len(d.resolver.given(host)) == 0 {
		began := time.Now()
		socket, err := d.config.Dial(ctx, server)
		if err != nil {
			return nil, err
		}
		return newConn(socket, began), nil
	}
	addrs, err := d.candidates(ctx, host, to)
	if err != nil {
		return nil, err
	}
	if d.config.StrictEgress && d.config.Proxy == nil {
		// These are the very addresses that are dialled: a second lookup could give a forbidden one.
		if err := refuseAddrs(addrs); err != nil {
			return nil, err
		}
	}
	began := time.Now() // the lookup is no part of the time to connect
	socket, err := d.dialAny(ctx, addrs, port)
	if err != nil {
		return nil, err
	}
	return newConn(socket, began), nil
}

// candidates lists host's addresses in the order to try them. The list starts at another address
// each time, which spreads connections over all of them.
func (d *dialer) candidates(ctx context.Context, host string, to route) ([]netip.Addr, error) {
	if to.only.IsValid() {
		return []netip.Addr{to.only}, nil
	}
	addrs, err := d.resolver.addresses(ctx, host)
	if len(addrs) < 2 {
		return addrs, err
	}
	first := slices.Index(addrs, to.first)
	if first < 0 {
		first = int((d.targets.Add(1) - 1) % uint64(len(addrs)))
	}
	return slices.Concat(addrs[first:], addrs[:first]), nil
}

// attempt is the result of dialling one address.
type attempt struct {
	addr   netip.Addr
	socket net.Conn
	err    error
}

// dialAny connects to the first of addrs that answers. As curl and browsers do, it tries the next
// one when an address fails or is slow.
func (d *dialer) dialAny(ctx context.Context, addrs []netip.Addr, port string) (net.Conn, error) {
	if len(addrs) == 1 {
		return d.dialAddr(ctx, addrs[0], port)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	attempts := make(chan attempt)
	decided := make(chan struct{})
	defer close(decided)
	try := func(addr netip.Addr) {
		socket, err := d.dialAddr(ctx, addr, port)
		select {
		case attempts <- attempt{addr, socket, err}:
		case <-decided:
			if err == nil {
				_ = socket.Close()
			}
		}
	}

	var failure attempt
	for started, failed := 0, 0; failed < len(addrs); {
		var tooSlow <-chan time.Time
		if started < len(addrs) {
			go try(addrs[started])
			started++
		}
		if started < len(addrs) {
			tooSlow = time.After(fallbackWait(addrs[started-1], addrs[started]))
		}
		select {
		case <-tooSlow:
		case ended := <-attempts:
			if ended.err == nil {
				return ended.socket, nil
			}
			failed++
			// On a machine without IPv6, the error of an IPv6 address says nothing of the server.
			if !failure.addr.Is4() {
				failure = ended
			}
		}
	}
	return nil, failure.err
}

func fallbackWait(current, next netip.Addr) time.Duration {
	if current.Is4() == next.Is4() {
		return sameFamilyWait
	}
	return otherFamilyWait
}

func (d *dialer) dialAddr(ctx context.Context, addr netip.Addr, port string) (net.Conn, error) {
	server := net.JoinHostPort(addr.String(), port)
	if d.config.Dial != nil {
		return d.config.Dial(ctx, server)
	}
	dialer := net.Dialer{KeepAlive: -1} // L3 finds a dead peer
	if sources := d.config.Sources; len(sources) > 0 {
		source := sources[d.sources.Add(1)%uint64(len(sources))]
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(source, 0))
	}
	return dialer.DialContext(ctx, "tcp", server)
}
