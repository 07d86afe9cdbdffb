package client

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"

	"fptload/internal/wire/contract"
)

// agreedHeader is what goes to both endpoints (E4).
func agreedHeader(base *url.URL, given http.Header) http.Header {
	req := http.Request{Header: http.Header{"User-Agent": {"fptload"}}}
	if base.User != nil {
		password, _ := base.User.Password()
		req.SetBasicAuth(base.User.Username(), password)
	}
	overlay(req.Header, given)
	return req.Header
}

// overlay replaces the values in header name by name. A name with no values is removed.
func overlay(header, over http.Header) {
	for name, values := range over {
		name = http.CanonicalHeaderKey(name)
		if len(values) == 0 {
			delete(header, name)
		} else {
			header[name] = values
		}
	}
}

func (c *Client) httpRequest(ctx context.Context, method string, to *url.URL, header, extra http.Header) *http.Request {
	overlay(header, c.header)
	overlay(header, extra)
	req := &http.Request{Method: method, URL: to, Header: header, Host: header.Get("Host"), Close: c.config.NoReuse}
	return req.WithContext(ctx)
}

// runRequest is POST /runs. It has no GetBody, so that net/http cannot send it twice (E3).
func (c *Client) runRequest(ctx context.Context, turn *contract.Request, opts *Options) (*http.Request, error) {
	body := bytes.NewBuffer(opts.Body)
	if opts.Body == nil {
		encoder := json.NewEncoder(body)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(turn); err != nil {
			return nil, err
		}
	}
	defaults := http.Header{
		"Content-Type":    {"application/json"},
		"Accept":          {"text/event-stream"},
		"Accept-Encoding": {"gzip"}, // E5
	}
	req := c.httpRequest(ctx, http.MethodPost, c.runs, defaults, opts.Header)
	if body.Len() > 0 {
		req.Body = io.NopCloser(body)
		req.ContentLength = int64(body.Len())
	}
	return req, nil
}
