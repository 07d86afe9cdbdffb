package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/wire/contract"
)

const maxHealthBody = 1 << 20

// healthTransport serves /health, for which the timing of single bytes does not matter.
func (c *Client) healthTransport() *http.Transport {
	transport := c.dialer.transport()
	transport.MaxResponseHeaderBytes = maxHead
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(!c.config.HTTP2)
	transport.Protocols.SetHTTP2(c.config.HTTP2)
	transport.Protocols.SetUnencryptedHTTP2(c.config.HTTP2)
	return transport
}

// Health asks GET /health (H1, H2). The whole answer must come within the connect timeout
// plus the first-frame timeout.
func (c *Client) Health(ctx context.Context) contract.Health {
	began := time.Now()
	health := c.health(ctx)
	health.Took = contract.Took(time.Since(began))
	return health
}

func (c *Client) health(ctx context.Context) contract.Health {
	limits := c.config.Limits
	ctx, cancel := context.WithTimeout(ctx, limits.Connect+limits.TTFB)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	failed := func(err error) contract.Health {
		code := contract.EndpointUnavailable
		cause := "/health gave no whole answer: " + err.Error()
		if !connected.Load() || OwnTrouble(err) {
			code, cause = c.connectFailure(err)
		} else if ctx.Err() != nil {
			cause = fmt.Sprintf("/health gave no whole answer within %v", limits.Connect+limits.TTFB)
		}
		return contract.Health{State: contract.Unavailable, Code: code, Cause: plain.Excerpt(c.Redact(cause), 400)}
	}

	if err := c.checkEgress(ctx); err != nil {
		return failed(err)
	}
	accept := http.Header{"Accept": {"application/json"}}
	// With no Accept-Encoding of ours, the transport asks for gzip and decodes it.
	noEncoding := http.Header{"Accept-Encoding": nil}
	req := c.httpRequest(ctx, http.MethodGet, endpoint(c.base, "health"), accept, noEncoding)
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return failed(err)
	}
	defer resp.Body.Close()
	if err := c.dialer.proxyTrouble(resp); err != nil {
		return failed(err)
	}
	var body []byte
	if resp.StatusCode/100 == 2 {
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxHealthBody))
		if err != nil {
			return failed(err)
		}
	}
	return contract.JudgeHealth(resp.StatusCode, body, &c.rules)
}
