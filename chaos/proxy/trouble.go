package proxy

import (
	"errors"
	"net/http"
	"net/http/httptrace"
)

// Trouble is the first failure that was the proxy's own, and neither a fault's nor the upstream's.
// It is nil if there was none.
func (p *Proxy) Trouble() error {
	if first := p.trouble.Load(); first != nil {
		return *first
	}
	return nil
}

func (p *Proxy) noteTrouble(err error) { p.trouble.CompareAndSwap(nil, &err) }

var errViaRefused = errors.New("the forward proxy wants a user and a password (HTTP 407)")

// callUpstream is the round trip that no fault touches.
func (p *Proxy) callUpstream(r *http.Request) (*http.Response, error) {
	if !p.reached.Load() {
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { p.reached.Store(true) }}
		r = r.WithContext(httptrace.WithClientTrace(r.Context(), trace))
	}
	reply, err := p.transport.RoundTrip(r)
	if err == nil && p.config.Via != nil && reply.StatusCode == http.StatusProxyAuthRequired {
		reply.Body.Close()
		return nil, errViaRefused
	}
	return reply, err
}
