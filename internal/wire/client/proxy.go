package client

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/proxy"
)

// ProxyTroubleHeader marks a response that our fault proxy gives because of its own trouble.
// Its value is the cause.
const ProxyTroubleHeader = "Fptload-Proxy-Trouble"

// proxyError is a failure that a proxy on our side explains. It is never charged to the agent.
type proxyError struct {
	proxy string
	err   error
}

func (e *proxyError) Error() string {
	return fmt.Sprintf("%s did not pass the request on: %v", e.proxy, e.err)
}

func (e *proxyError) Unwrap() error { return e.err }

func (d *dialer) proxyError(err error) error {
	return &proxyError{proxy: "the proxy " + d.config.Proxy.Host, err: err}
}

// waitError is the error of a turn whose time ran out while another turn was connecting.
func (d *dialer) waitError(ctx context.Context) error {
	if d.config.Proxy != nil {
		return d.proxyError(errSlowTunnel)
	}
	return ctx.Err()
}

var errSlowTunnel = errors.New("it made no connection to the agent in time")

func (d *dialer) socks() bool { return strings.HasPrefix(d.config.Proxy.Scheme, "socks") }

// forwards reports whether a request for u is handed to the proxy as it is. Any other request
// needs a tunnel, as does one whose address we choose.
func (d *dialer) forwards(u *url.URL) bool {
	if d.config.Proxy == nil || d.socks() {
		return false
	}
	return u.Scheme == "http" && !d.config.HTTP2 && len(d.resolver.given(u.Hostname())) == 0
}

// proxyTrouble returns an error if a response comes from a proxy on our side, and not from the agent.
func (d *dialer) proxyTrouble(head *http.Response) error {
	if cause := head.Header.Get(ProxyTroubleHeader); cause != "" && head.StatusCode == http.StatusBadGateway {
		return &proxyError{proxy: "the fault proxy", err: errors.New(cause)}
	}
	if d.config.Proxy == nil {
		return nil
	}
	squidFailed := head.StatusCode >= http.StatusBadRequest && head.Header.Get("X-Squid-Error") != ""
	if squidFailed || head.StatusCode == http.StatusProxyAuthRequired {
		return d.proxyError(proxyRefusal(head.StatusCode))
	}
	return nil
}

func proxyRefusal(status int) error {
	advice := "check that it allows the agent's host and port"
	switch {
	case status == http.StatusProxyAuthRequired:
		advice = "give the right user and password, as in --proxy http://user:password@host:port"
	case status >= http.StatusInternalServerError:
		advice = "either it has a problem, or the agent is down"
	}
	return fmt.Errorf("it answered HTTP %d; %s", status, advice)
}

// dialProxy connects to the proxy itself.
func (d *dialer) dialProxy(ctx context.Context) (*conn, error) {
	made, err := d.dialDirect(ctx, hostPort(d.config.Proxy), route{})
	if err != nil {
		return nil, d.proxyError(err)
	}
	made.remote = netip.Addr{} // the Console's rule on addresses (E2) is not about our proxy
	if d.config.Proxy.Scheme == "https" {
		if _, err := made.startTLS(ctx, d.tlsOffering(d.config.Proxy.Hostname(), "http/1.1")); err != nil {
			return nil, d.proxyError(err)
		}
	}
	return made, nil
}

// tunnel connects to server through the proxy.
func (d *dialer) tunnel(ctx context.Context, server string) (*conn, error) {
	made, err := d.dialProxy(ctx)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, made.hangUp)
	if d.socks() {
		err = d.askSOCKS(made, server)
	} else {
		err = d.askCONNECT(made, server)
	}
	timedOut := !stop()
	if timedOut {
		err = errSlowTunnel
	}
	if err != nil {
		made.hangUp()
		return nil, d.proxyError(err)
	}
	return made, nil
}

func (d *dialer) askCONNECT(to net.Conn, server string) error {
	req := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: server},
		Host:   server,
		Header: http.Header{"User-Agent": {"fptload"}},
	}
	d.authorize(req.Header)
	if err := req.Write(to); err != nil {
		return err
	}
	// It reads a byte at a time, since what follows the head belongs to the tunnel.
	head := bufio.NewReader(io.LimitReader(byteReader{to}, maxHead))
	resp, err := http.ReadResponse(head, req) //nolint:bodyclose // closing the body would read the tunnel
	switch {
	case err != nil:
		return errors.New("it gave no HTTP answer to CONNECT; check the scheme and the port of --proxy")
	case resp.StatusCode/100 != 2:
		return proxyRefusal(resp.StatusCode)
	}
	return nil
}

// authorize adds the proxy's credentials to a request that the proxy reads.
func (d *dialer) authorize(header http.Header) {
	user := d.config.Proxy.User
	if user == nil {
		return
	}
	password, _ := user.Password()
	header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
}

func (d *dialer) askSOCKS(to net.Conn, server string) error {
	socks, err := proxy.FromURL(d.config.Proxy, connected{to})
	if err == nil {
		_, err = socks.Dial("tcp", server)
	}
	return err
}

// connected is a proxy.Dialer whose connection is already made.
type connected struct{ conn net.Conn }

func (c connected) Dial(_, _ string) (net.Conn, error) { return c.conn, nil }

// byteReader reads one byte at a time.
type byteReader struct{ from io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.from.Read(p[:min(len(p), 1)]) }
