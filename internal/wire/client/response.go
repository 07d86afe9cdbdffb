package client

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"fptload/internal/wire/contract"
)

const (
	maxHead = 256 << 10
	// errorBodyWait is how long we wait for a refusal's body, which often says why.
	errorBodyWait = 50 * time.Millisecond
	// maxDrain is the most bytes that are read after a turn has its verdict.
	maxDrain = 256 << 10
)

// response takes an HTTP/1.1 response off the wire and gives it to the judge.
type response struct {
	wire      wire
	judge     *contract.Judge
	body      body
	gzip      *gunzip
	gotHead   bool
	refused   bool // the status is not 2xx
	keepAlive bool
	maxIdle   time.Duration               // of the connection, after this response
	dialer    *dialer                     // knows a proxy's own responses; may be nil
	onHead    func(int, http.Header) bool // may be nil
	onBody    func([]byte)                // may be nil
	slowReads *slowReads                  // nil if the stream is read promptly
	slowed    bool                        // the socket has been told to read slowly
}

// play reads the response. It returns nil once the judge is done, or else what stopped it.
func (r *response) play() error {
	if err := r.readHead(); err != nil {
		return err
	}
	if r.refused {
		r.quoteRefusal()
		return nil
	}
	defer r.readPromptly()
	for !r.judge.Done() {
		r.slowDownAfterText()
		data, err := r.next()
		r.judge.Body(r.wire.now, data)
		switch {
		case r.judge.Done():
		case errors.Is(err, errBodyEnd):
			r.judge.End(r.wire.now)
		case err != nil:
			return err
		}
	}
	return nil
}

// next returns decoded bytes that are valid until it is called again.
func (r *response) next() (data []byte, err error) {
	if r.gzip != nil {
		data, err = r.gzip.next()
	} else {
		data, err = r.body.next()
	}
	if r.onBody != nil {
		r.onBody(data)
	}
	return data, err
}

func (r *response) readHead() error {
	head, _, err := r.finalHead() //nolint:bodyclose // finalHead closes it
	if err != nil {
		return err
	}
	if r.dialer != nil {
		if err := r.dialer.proxyTrouble(head); err != nil {
			return err
		}
	}
	return r.useHead(head)
}

// finalHead skips the interim responses (1xx). It also returns the bytes of the final head.
func (r *response) finalHead() (*http.Response, []byte, error) {
	for {
		raw, err := r.collectHead()
		if err != nil {
			return nil, nil, err
		}
		head, err := http.ReadResponse(bufio.NewReaderSize(bytes.NewReader(raw), smallBuffer), nil)
		if err != nil {
			// err is left out because it quotes headers, which may be cookies.
			return nil, nil, &protocolError{"the reply is not valid HTTP/1.1"}
		}
		// This Body reads from raw, which holds only the head.
		_ = head.Body.Close()
		if head.StatusCode >= http.StatusOK || head.StatusCode == http.StatusSwitchingProtocols {
			return head, raw, nil
		}
	}
}

// collectHead reads the status line and the headers, up to the blank line.
func (r *response) collectHead() ([]byte, error) {
	const magic = "HTTP/"
	w := &r.wire
	var head []byte
	for {
		if err := w.fill(); err != nil {
			return nil, err
		}
		n := len(w.unread)
		if lf := bytes.IndexByte(w.unread, '\n'); lf >= 0 {
			n = lf + 1
		}
		head = append(head, w.unread[:n]...)
		w.unread = w.unread[n:]
		switch {
		case !strings.HasPrefix(magic, string(head[:min(len(head), len(magic))])):
			return nil, &protocolError{"the reply is not HTTP/1.1; check the scheme and the port"}
		case len(head) > maxHead:
			return nil, &protocolError{fmt.Sprintf("the response headers passed %d bytes", maxHead)}
		case bytes.HasSuffix(head, []byte("\n\r\n")) || bytes.HasSuffix(head, []byte("\n\n")):
			return head, nil
		}
	}
}

func (r *response) useHead(head *http.Response) error {
	r.gotHead = true
	r.keepAlive = !head.Close && head.StatusCode != http.StatusSwitchingProtocols
	r.maxIdle = maxIdle(head.Header)
	r.judge.Head(r.wire.now, head.StatusCode, head.Header)
	r.refused = r.judge.Done()
	if r.onHead != nil && !r.onHead(head.StatusCode, head.Header) {
		r.judge.Cancel(r.wire.now)
	}
	if err := r.startBody(head); err != nil && !r.judge.Done() {
		return err
	}
	return nil
}

// startBody prepares to decode the body. Its error is about an encoding that cannot be decoded.
func (r *response) startBody(head *http.Response) error {
	r.body = newBody(&r.wire, head)
	encoding := strings.ToLower(strings.Join(head.Header["Content-Encoding"], ", "))
	switch encoding {
	case "", "identity":
	case "gzip", "x-gzip": // E5
		r.gzip = &gunzip{source: byteSource{body: &r.body}}
	default:
		cause := fmt.Sprintf("the body has Content-Encoding %.40q, and only gzip can be decoded", encoding)
		return &protocolError{cause}
	}
	return nil
}

// quoteRefusal adds the start of a refusal's body to the verdict's cause.
func (r *response) quoteRefusal() {
	enough, wait := 1<<10, errorBodyWait
	if r.onBody != nil { // the caller wants all of the body
		enough = maxDrain
		wait = longDrain
	}
	r.waitOnly(wait)
	var start []byte
	for len(start) < enough {
		data, err := r.next()
		start = append(start, data...)
		if err != nil {
			break
		}
	}
	r.judge.ErrorBody(start)
}

// waitOnly lets reads wait for d from now, in place of the contract's timeouts.
func (r *response) waitOnly(d time.Duration) {
	r.wire.judge = nil
	r.wire.stopAt = time.Since(r.wire.start) + d
}

// drain reads to the end of the body, since closing at the terminal frame would lose the connection.
func (r *response) drain(wait time.Duration) error {
	r.waitOnly(wait)
	for size := 0; size < maxDrain; {
		data, err := r.body.next()
		if errors.Is(err, errBodyEnd) {
			return r.body.skipTrailer()
		}
		size += len(data)
		if err != nil {
			return err
		}
	}
	return io.ErrShortBuffer
}

func (r *response) release() {
	r.wire.unread = nil
	r.wire.buffers.giveBack()
	if r.gzip != nil {
		r.gzip.release()
	}
}
