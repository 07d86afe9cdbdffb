package client

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	// lookupEvery is how long a name's addresses are used before they are looked up again.
	// A lookup for each connection would test the DNS server, which may limit its rate.
	lookupEvery   = 30 * time.Second
	lookupTimeout = 30 * time.Second
	// maxNames bounds the cache, since a script may make up host names.
	maxNames = 1000
)

// HostName is a host as DNS and TLS know it: in lower case, and in ASCII (IDNA).
func HostName(host string) (string, error) {
	if utf8.RuneCountInString(host) == len(host) {
		return strings.ToLower(host), nil // IDNA would refuse the underscore in a container's name
	}
	return idna.Lookup.ToASCII(host)
}

// resolver gives a host's addresses. It remembers them, and renews them in the background.
type resolver struct {
	fixed  map[string][]netip.Addr
	lookup func(ctx context.Context, host string) ([]netip.Addr, error)

	mu    sync.Mutex
	names map[string]*name
}

// name is what is known of one host.
type name struct {
	addrs   []netip.Addr
	err     error         // of the latest lookup
	expires time.Time     // of addrs
	pending chan struct{} // closed when the running lookup ends; nil if none runs
}

func systemLookup(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// given returns the addresses that the user gave for host, if any.
func (r *resolver) given(host string) []netip.Addr { return r.fixed[strings.ToLower(host)] }

// addresses returns at least one address, or an error. It waits only for a name's first lookup.
func (r *resolver) addresses(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if addrs := r.given(host); len(addrs) > 0 {
		return addrs, nil
	}
	known, addrs, pending := r.cached(host)
	if len(addrs) > 0 {
		return addrs, nil
	}
	select {
	case <-pending:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(known.addrs) == 0 {
		return nil, known.err
	}
	return known.addrs, nil
}

// cached returns what is known of host, and starts a lookup if that is nothing, or is old.
func (r *resolver) cached(host string) (known *name, addrs []netip.Addr, pending <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known = r.names[host]
	if known == nil {
		if r.names == nil || len(r.names) == maxNames {
			r.names = map[string]*name{}
		}
		known = new(name)
		r.names[host] = known
	}
	if known.pending == nil && !time.Now().Before(known.expires) {
		known.pending = make(chan struct{})
		go r.renew(host, known)
	}
	return known, known.addrs, known.pending
}

// renew looks host up. If that fails, the addresses that are known stay in use.
func (r *resolver) renew(host string, known *name) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	found, err := r.lookup(ctx, host)
	if err == nil && len(found) == 0 {
		err = &net.DNSError{Err: "no such host", Name: host}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	known.err = err
	if err == nil {
		known.addrs = make([]netip.Addr, len(found))
		for i, addr := range found {
			known.addrs[i] = addr.Unmap()
		}
	}
	if len(known.addrs) > 0 {
		known.expires = time.Now().Add(lookupEvery)
	}
	close(known.pending)
	known.pending = nil
}
