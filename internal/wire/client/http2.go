package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"sync/atomic"
)

// bridged is a pipe on which net/http's response is written out again as
// HTTP/1.1, so that every protocol gets the same timeouts, judge and recording.
type bridged struct {
	net.Conn
	cancel context.CancelFunc
	err    error // set before the far end closes
}

func (b *bridged) Read(p []byte) (int, error) {
	n, err := b.Conn.Read(p)
	if errors.Is(err, io.EOF) && b.err != nil {
		err = b.err
	}
	return n, err
}

func (b *bridged) Close() error {
	defer b.cancel()
	return b.Conn.Close()
}

// bridge sends req over HTTP/2, and returns once it has a connection (L1). With alone set,
// that is a new connection which no other turn uses.
func (c *Client) bridge(req *http.Request, to route, alone bool) (*conn, error) {
	dialing, stop := context.WithTimeout(req.Context(), c.config.Limits.Connect)
	defer stop()
	var shared *sharedConn
	var err error
	isNew := true
	if alone {
		shared, err = c.newSharedConn(dialing, to)
	} else {
		shared, isNew, err = c.sharedConn(dialing, to)
	}
	if err != nil {
		return nil, err
	}

	near, far := net.Pipe()
	ctx, cancel := context.WithCancel(context.WithoutCancel(req.Context()))
	pipe := &bridged{Conn: near, cancel: cancel}
	go func() {
		pipe.err = relay(shared, req.WithContext(ctx), far)
		_ = far.Close()
		if alone {
			_ = shared.Close()
		}
	}()
	stream := *shared.under
	stream.Conn = pipe
	stream.socket = &socket{Conn: pipe}
	if !isNew {
		stream.took = 0
	}
	return &stream, nil
}

// neverRunError is the failure of a request that the server is sure not to have run.
// Sending such a request on another connection is no retry (E3).
type neverRunError struct{ error }

func (e *neverRunError) Unwrap() error { return e.error }

// streamReset has the fields of net/http's private error for RST_STREAM, so errors.As can fill it.
type streamReset struct {
	StreamID uint32
	Code     uint32
	Cause    error
}

func (e streamReset) Error() string { return fmt.Sprintf("stream reset with code %d", e.Code) }

const (
	refusedStream = 7 // RFC 9113, section 7
	// afterGoAway is net/http's error for a stream above the last id of a GOAWAY. It has no type and
	// is not exported. A test fails if a version of Go changes the text.
	afterGoAway = "http2: Transport received Server's graceful shutdown GOAWAY"
)

// sendOn sends req on one connection. net/http's own resending is not used, because it also
// resends after a PROTOCOL_ERROR, which a server may give when it has run the request.
func sendOn(shared *sharedConn, req *http.Request) (*http.Response, error) {
	var written atomic.Bool
	trace := &httptrace.ClientTrace{WroteHeaderField: func(string, []string) { written.Store(true) }}
	resp, err := shared.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), trace)))
	if err == nil {
		return resp, nil
	}
	reset, _ := errors.AsType[streamReset](err)
	if !written.Load() || reset.Code == refusedStream || err.Error() == afterGoAway {
		return nil, &neverRunError{err}
	}
	return nil, err
}

// relay sends req, and writes the response to the pipe as chunked HTTP/1.1.
func relay(shared *sharedConn, req *http.Request, to io.Writer) error {
	resp, err := sendOn(shared, req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	resp.Header.Del("Content-Length")
	resp.Header.Set("Transfer-Encoding", "chunked")
	var out bytes.Buffer
	fmt.Fprintf(&out, "HTTP/1.1 %s\r\n", resp.Status)
	_ = resp.Header.Write(&out) // a Buffer cannot fail
	out.WriteString("\r\n")
	chunks := httputil.NewChunkedWriter(&out)
	buffer := make([]byte, 4<<10)
	for err == nil {
		if _, err := out.WriteTo(to); err != nil {
			return err
		}
		var n int
		n, err = resp.Body.Read(buffer)
		_, _ = chunks.Write(buffer[:n])
	}
	if errors.Is(err, io.EOF) {
		out.WriteString("0\r\n\r\n")
	}
	_, _ = out.WriteTo(to) // the reader may have its verdict and be gone
	return err
}
