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

	"fptload/internal/wire/contract"
)

// egressError is a refusal under StrictEgress.
type egressError string

func (e egressError) Error() string {
	return string(e) + ", and the Console refuses to connect to such a URL"
}

type handshakeError struct{ error }

func (e *handshakeError) Unwrap() error { return e.error }

// requestError says that we could not build the request, so the agent is not to blame.
type requestError struct{ error }

const (
	moreFiles = "raise the limit of open files (ulimit -n), or lower the load"
	morePorts = "reuse connections, spread them over more addresses with --source-addr, or lower the load"
)

// shortages are what our own machine can run out of.
var shortages = []struct {
	errno  syscall.Errno
	remedy string
}{
	{syscall.EMFILE, moreFiles},
	{syscall.ENFILE, moreFiles},
	{syscall.EADDRNOTAVAIL, morePorts},
	{syscall.EADDRINUSE, morePorts},
	{syscall.ENOBUFS, "lower the load"},
	{syscall.ENOMEM, "lower the load"},
	{winsockEMFILE, "lower the load"},
	{winsockEADDRINUSE, morePorts},
	{winsockEADDRNOTAVAIL, morePorts},
	{winsockENOBUFS, morePorts},
}

// Windows' sockets have error numbers of their own, which those of package syscall do not match.
const (
	winsockEMFILE        syscall.Errno = 10024
	winsockEADDRINUSE    syscall.Errno = 10048
	winsockEADDRNOTAVAIL syscall.Errno = 10049
	winsockECONNRESET    syscall.Errno = 10054
	winsockENOBUFS       syscall.Errno = 10055
)

// shortage says what our own machine has run out of, or "" if err has another cause.
func shortage(err error) string {
	for _, s := range shortages {
		// A DNSError does not wrap its cause. It keeps only the system's text for the errno.
		if errors.Is(err, s.errno) || strings.Contains(err.Error(), s.errno.Error()) {
			return fmt.Sprintf("this machine could not open a connection (%v); %s", s.errno, s.remedy)
		}
	}
	return ""
}

// OwnTrouble reports whether this machine, or a proxy on our side, explains a failure to connect.
func OwnTrouble(err error) bool {
	_, ofProxy := errors.AsType[*proxyError](err)
	return ofProxy || shortage(err) != ""
}

// connectFailure gives the code and the cause of a turn that got no connection.
func (c *Client) connectFailure(err error) (contract.Code, string) {
	if cause := shortage(err); cause != "" {
		return contract.GeneratorError, cause
	}
	if trouble, ok := errors.AsType[*proxyError](err); ok {
		return contract.GeneratorError, trouble.Error()
	}
	if _, own := errors.AsType[*requestError](err); own {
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
	_, unreadable := errors.AsType[*protocolError](err)
	_, ofProxy := errors.AsType[*proxyError](err)
	switch {
	case ofProxy:
		return contract.GeneratorError, err.Error()
	case unreadable:
		return contract.StreamTruncated, err.Error()
	case op != nil && op.Op == "remote error" && !t.response.gotHead:
		// In TLS 1.3 the server's refusal of our certificate comes after the handshake seems done.
		cause := fmt.Sprintf("no TLS handshake: %v; a client certificate goes in --cert and --key", err)
		return contract.EgressRefused, cause
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		how = "was closed"
	case errors.Is(err, syscall.ECONNRESET) || errors.Is(err, winsockECONNRESET):
		how = "was reset"
	}
	switch {
	case t.response.gotHead:
		frames := t.response.judge.Verdict().Frames
		return contract.StreamTruncated, fmt.Sprintf("the connection %s in mid-body, after frame %d", how, frames)
	case t.conn.took == 0:
		return contract.StreamTruncated, "a kept-alive connection " + how + " before the response headers; " +
			"--no-reuse shows whether reuse is to blame"
	}
	return contract.StreamTruncated, "the connection " + how + " before the response headers"
}
