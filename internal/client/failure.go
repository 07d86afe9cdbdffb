package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"

	"fptload/internal/contract"
)

// egressError is a refusal under StrictEgress.
type egressError string

func (e egressError) Error() string { return string(e) + ", and the Console refuses that (E2)" }

type handshakeError struct{ error }

func (e *handshakeError) Unwrap() error { return e.error }

// ownError is a request that we could not put together.
type ownError struct{ error }

const (
	moreFiles = "raise the limit of open files (ulimit -n), or lower the load"
	morePorts = "reuse connections, spread them over more addresses with --source-addr, or lower the load"
)

// shortages are what our own machine can run out of.
var shortages = []struct {
	errno  syscall.Errno
	remedy string
}{
	{syscall.EMFILE, moreFiles}, {syscall.ENFILE, moreFiles},
	{syscall.EADDRNOTAVAIL, morePorts}, {syscall.EADDRINUSE, morePorts},
	{syscall.ENOBUFS, "lower the load"}, {syscall.ENOMEM, "lower the load"},
}

func (c *Client) connectFailure(err error) (contract.Code, string) {
	for _, s := range shortages {
		// A DNSError keeps only the words of its cause.
		if errors.Is(err, s.errno) || strings.Contains(err.Error(), s.errno.Error()) {
			return contract.GeneratorError, fmt.Sprintf("this machine could not open a connection (%v); %s", s.errno, s.remedy)
		}
	}
	if _, own := errors.AsType[*ownError](err); own {
		return contract.GeneratorError, "the request could not be made: " + err.Error()
	}
	what := "connection"
	if _, ok := errors.AsType[*handshakeError](err); ok {
		what = "TLS handshake"
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) || os.IsTimeout(err) {
		return contract.ConnectTimeout, fmt.Sprintf("no %s within %v", what, c.config.Limits.Connect)
	}
	cause := fmt.Sprintf("no %s: %v", what, err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		cause += "; for a private CA, give --cacert"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		cause += "; is this port plain http://?"
	}
	return contract.EgressRefused, cause
}

// readFailure explains a response that ended in any way but cleanly (S8).
func (t *Turn) readFailure(err error) (contract.Code, string) {
	how := "was lost (" + err.Error() + ")"
	op, _ := errors.AsType[*net.OpError](err)
	switch _, unreadable := errors.AsType[*protocolError](err); {
	case unreadable:
		return contract.StreamTruncated, err.Error()
	case op != nil && op.Op == "remote error" && !t.response.gotHead:
		// In TLS 1.3 the server's refusal of our certificate comes after the handshake seems done.
		return contract.EgressRefused, fmt.Sprintf("no TLS handshake: %v; a client certificate goes in --cert and --key", err)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		how = "was closed"
	case errors.Is(err, syscall.ECONNRESET):
		how = "was reset"
	}
	switch {
	case t.response.gotHead:
		return contract.StreamTruncated, fmt.Sprintf("the connection %s in mid-body, after frame %d", how, t.response.judge.Verdict().Frames)
	case t.conn.took == 0:
		return contract.StreamTruncated, "a kept-alive connection " + how + " before the response headers; --no-reuse shows whether reuse is to blame"
	}
	return contract.StreamTruncated, "the connection " + how + " before the response headers"
}
