package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fptload/internal/base/secret"
	"fptload/internal/wire/contract"
)

// Config says how to reach an agent and how to judge it. Only URL is required.
type Config struct {
	URL string
	// Header holds the agreed headers (E4).
	Header http.Header
	// Masker is told every secret that the client sends. If it is nil, New makes one.
	// A client made from another's Config shares its Masker.
	Masker *secret.Masker
	// Limits default to contract.DefaultLimits when all zero.
	Limits  contract.Limits
	Profile contract.Profile
	// BadAnswer, when set, matches the answers that are not good.
	BadAnswer *regexp.Regexp
	// The ids that NewRequest fills in. An empty AgentID or WorkspaceID gets a default.
	// An empty UserID is left out.
	AgentID, WorkspaceID, UserID string

	StrictEgress bool
	TLS          *tls.Config
	HTTP2        bool
	Proxy        *url.URL
	NoReuse      bool
	// Hosts gives names their addresses, in place of DNS. Its keys come from HostName.
	Hosts map[string][]netip.Addr
	// Trace sends a traceparent header with each turn.
	Trace bool
	// Sources are local addresses that new connections take in turn.
	Sources []netip.Addr

	// Resolve and Dial stand in for the network in tests.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, addr string) (net.Conn, error)
}

// The ids of a test's agent, workspace and user, unless the user names real ones.
// They lie past 2^53, as real ones do (Q2).
const (
	DefaultAgentID     = "900000000000000101"
	DefaultWorkspaceID = "900000000000000201"
	DefaultUserID      = "900000000000000301"
)

// ParseBase checks a base URL. Its errors never quote it, since it may hold a password.
func ParseBase(raw string) (*url.URL, error) {
	const form = "a base URL looks like https://agent.example.com/fpt"
	base, err := url.Parse(strings.TrimSpace(raw))
	switch {
	case err != nil:
		return nil, errors.New("not a URL; " + form)
	case base.Scheme != "http" && base.Scheme != "https":
		return nil, errors.New("it does not start with http:// or https://; " + form)
	case base.Hostname() == "":
		return nil, errors.New("it has no host; " + form)
	}
	port, err := strconv.ParseUint(base.Port(), 10, 16)
	if base.Port() != "" && (err != nil || port == 0) {
		return nil, errors.New("its port is not from 1 to 65535; " + form)
	}
	for _, route := range []string{"/runs", "/health"} {
		if path, ok := strings.CutSuffix(strings.TrimRight(base.Path, "/"), route); ok {
			meant := public(&url.URL{Scheme: base.Scheme, Host: base.Host, Path: path})
			return nil, fmt.Errorf("it ends in %s, which is added for you; give the base URL, %s "+
				`(if the base itself ends so, add "/.")`, route, meant)
		}
	}
	host, err := HostName(base.Hostname())
	if err != nil {
		return nil, errors.New("its host is not a valid name; " + form)
	}
	if !strings.EqualFold(host, base.Hostname()) {
		base.Host = strings.Replace(base.Host, base.Hostname(), host, 1)
	}
	base.Fragment = ""
	return base, nil
}

// endpoint is the URL of a route under base. Escapes in base's path stay as they were given (E1).
func endpoint(base *url.URL, route string) *url.URL {
	rooted := *base
	rooted.Path = cmp.Or(base.Path, "/")
	return rooted.JoinPath(route)
}

// SameOrigin reports whether two URLs have the same scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(hostPort(a), hostPort(b))
}

// public is a URL without the parts that may hold secrets.
func public(u *url.URL) string {
	origin := url.URL{Scheme: u.Scheme, Host: u.Host}
	return origin.String() + strings.TrimRight(u.EscapedPath(), "/")
}

// Secrets lists the secrets in the headers, the URL and the proxy's URL.
func (c Config) Secrets() []string {
	base, err := ParseBase(c.URL)
	if err != nil {
		return append(secret.InHeader(c.Header), secret.InURL(c.Proxy)...)
	}
	return slices.Concat(secret.InHeader(agreedHeader(base, c.Header)), secret.InURL(base), secret.InURL(c.Proxy))
}
