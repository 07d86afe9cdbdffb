// Package dependency is the proxy between an agent and one of its services, such as a database.
// It notes when each was used, and never what was said. It speaks HTTP, and no other protocol.
package dependency

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"fptload/chaos/internal/wire"
)

const (
	dialTimeout = 5 * time.Second
	// keptUses is enough for the few turns that anyone looks back on.
	keptUses = 10_000
)

// Config is one service, and where the agent reaches its proxy.
type Config struct {
	// Name is the agent's variable.
	Name    string
	Address Address
	Writes  []Write
	// Listen is our address, and Host is what the agent calls it. The default of both is 127.0.0.1.
	Listen net.IP
	Host   string
}

// Use is one request. On plain TCP, it is from the agent's bytes to the first bytes of the reply.
type Use struct {
	// Step is the variable's name, and on HTTP also the route: "SHOP_URL /carts/:id".
	Step       string
	Start, End time.Time
	// Write says that a route that changes data was carried out. Key is a hash of its key, or empty.
	Write bool
	Key   string
}

// Proxy is a running proxy. It is safe for concurrent use.
type Proxy struct {
	Config
	listener *wire.Listener
	closers  []func()

	mu     sync.Mutex
	fault  *Injected
	conns  map[*conn]bool
	peak   int
	uses   []*Use
	totals map[string]Load
}

// Start checks that the service answers, and then serves until Close.
func Start(ctx context.Context, config Config) (*Proxy, error) {
	probe, err := dial(ctx, config.Address.HostPort)
	if err != nil {
		return nil, fmt.Errorf("it does not answer: %w", err)
	}
	probe.Close()

	if config.Listen == nil {
		config.Listen = net.IPv4(127, 0, 0, 1)
	}
	ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: config.Listen})
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		Config: config, listener: wire.NewListener(ln, nil), conns: map[*conn]bool{}, totals: map[string]Load{},
	}
	if p.HTTP() {
		p.serveHTTP()
	} else {
		go p.serveTCP()
	}
	return p, nil
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
}

// HTTP reports whether the proxy knows the service's routes.
func (p *Proxy) HTTP() bool { return p.Address.web != nil }

// Value is what the agent's variable must hold, to reach the service through us.
func (p *Proxy) Value() string {
	at := p.listener.Addr().(*net.TCPAddr)
	host := p.Host
	if host == "" {
		host = at.IP.String()
	}
	return p.Address.before + net.JoinHostPort(host, strconv.Itoa(at.Port)) + p.Address.after
}

// Close ends every connection.
func (p *Proxy) Close() {
	p.listener.Close()
	for _, c := range p.open() {
		c.Close()
	}
	for _, stop := range p.closers {
		stop()
	}
}

func (p *Proxy) open() []*conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.conns))
}

// begin notes the start of a use. Its fields may then change only in update.
func (p *Proxy) begin(step string) *Use {
	p.mu.Lock()
	defer p.mu.Unlock()
	use := &Use{Step: step, Start: time.Now()}
	p.uses = append(p.uses[max(len(p.uses)-keptUses+1, 0):], use)
	p.totals[step] = Load{p.totals[step].Uses + 1, p.totals[step].Busy}
	return use
}

func (p *Proxy) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *Proxy) end(use *Use) {
	p.update(func() {
		use.End = time.Now()
		p.totals[use.Step] = Load{p.totals[use.Step].Uses, p.totals[use.Step].Busy + use.End.Sub(use.Start)}
	})
}

// Uses lists the latest uses that started since a moment, the earliest first. One that is still open has no End.
func Uses(proxies []*Proxy, since time.Time) (uses []Use) {
	for _, p := range proxies {
		p.update(func() {
			for _, use := range p.uses {
				if !use.Start.Before(since) {
					uses = append(uses, *use)
				}
			}
		})
	}
	slices.SortFunc(uses, func(a, b Use) int { return a.Start.Compare(b.Start) })
	return uses
}
