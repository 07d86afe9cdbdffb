package browser

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"fptload/internal/base/input"
	"fptload/internal/base/plain"
	"fptload/internal/base/secret"
	"fptload/internal/console/adapter"
	"fptload/internal/console/history"
)

// This file sends what the adapter asks for, and says how each request ended.

// The users of a run.
const (
	owner = iota
	otherUser
)

var errNoAnswer = errors.New("no whole answer came in time")

// exchange is one operation of the adapter, and its record.
type exchange struct {
	*history.Op
	key  adapter.Key
	args adapter.Args
	user int
	// onTurn, if set, is called once the answer to a start has named the turn.
	onTurn func()
	// unsent says that the adapter could not give the request.
	unsent bool
}

// begin starts an operation on a random console. It avoids the last one that gave this visit no answer.
func (t *tab) begin(kind history.Kind) *exchange {
	op := &history.Op{
		Browser: t.browser, Kind: kind, Start: t.now(), Console: t.random.IntN(len(t.Consoles)),
		Conversation: t.conversation, Turn: t.turn,
	}
	if lost := t.lost.Load(); lost != nil && lost.Console == op.Console {
		op.Console = (op.Console + 1) % len(t.Consoles)
	}
	return &exchange{
		Op:   op,
		key:  adapter.Key(kind.Operation()),
		args: adapter.Args{Conversation: t.conversation, Turn: t.turn},
	}
}

func (t *tab) record(x *exchange) {
	if x.unsent {
		return
	}
	t.session.record(x.Op)
	if x.Lost() && x.Kind != history.OpAgent {
		t.lost.Store(x.Op)
	}
}

// open sends an exchange's request. It returns the response if that is a 2xx.
func (s *session) open(ctx context.Context, x *exchange) *http.Response {
	r, err := s.Adapter.Request(x.key, x.args)
	if err != nil {
		x.unsent = true
		x.Outcome = history.Failed
		x.HTTP = http.StatusBadRequest // so that it is not tried again
		if errors.Is(err, adapter.ErrNoPauseID) {
			s.noPauseID.Store(true)
		} else {
			s.stopForMistake(err)
		}
		return nil
	}
	header := http.Header{}
	if x.key == adapter.Follow {
		header.Set("Accept", "text/event-stream")
	}
	maps.Copy(header, s.Header)
	maps.Copy(header, s.logins[x.user])
	maps.Copy(header, r.Header)
	r.Header = header
	return s.send(ctx, x.Op, s.Consoles[x.Console], r)
}

// send sets the operation's outcome, and returns the response if it is a 2xx.
func (s *session) send(ctx context.Context, op *history.Op, base string, r adapter.Request) *http.Response {
	req, err := http.NewRequestWithContext(ctx, r.Method, strings.TrimRight(base, "/")+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		s.markLost(ctx, op, err)
		return nil
	}
	maps.Copy(req.Header, r.Header)
	req.Host = cmp.Or(r.Header.Get("Host"), req.Host)
	resp, err := s.http.Do(req)
	if err != nil {
		s.markLost(ctx, op, err)
		return nil
	}
	setStatus(op, resp.StatusCode)
	if op.Outcome == history.OK {
		resp.Body = &meteredBody{ReadCloser: resp.Body, session: s}
		return resp
	}
	defer resp.Body.Close()
	// A refusal of our credentials may quote them.
	if op.HTTP != http.StatusUnauthorized && op.HTTP != http.StatusForbidden {
		said, _ := io.ReadAll(io.LimitReader(resp.Body, 4096))
		masker := secret.Masker{MinLength: 4} // hiding too much of an error page costs little
		masker.Add(secret.InHeader(r.Header)...)
		op.Error += " " + plain.Excerpt(masker.Mask(s.mask(strings.TrimSpace(string(said)))), 200)
	}
	return nil
}

func setStatus(op *history.Op, status int) {
	op.HTTP = status
	switch {
	case status/100 == 2:
		op.Outcome = history.OK
		return
	case status >= 500 && status != http.StatusNotImplemented:
		op.Outcome = history.Maybe
	default:
		op.Outcome = history.Failed
	}
	op.Error = fmt.Sprintf("HTTP %d", status)
}

// markLost records a request that got no whole answer. Only a failed dial proves that nothing happened.
func (s *session) markLost(ctx context.Context, op *history.Op, err error) {
	op.Outcome = history.Maybe
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		op.Outcome = history.Failed
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.EADDRNOTAVAIL) {
		op.Left = true
		s.abort(fmt.Errorf("this machine ran out of files or ports, so use fewer --browsers: %w", err))
	}
	cause := context.Cause(ctx)
	if cause != nil && !errors.Is(cause, errNoAnswer) && !errors.Is(cause, errSilent) {
		op.Left = true // the run ended
	}
	op.Error = plain.Excerpt(s.mask(cmp.Or(cause, err).Error()), 200)
}

// call plays an exchange whose answer is no stream, and reports whether it succeeded.
func (s *session) call(ctx context.Context, x *exchange) (adapter.Reply, bool) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, errNoAnswer)
	defer cancel()
	resp := s.open(ctx, x)
	if resp == nil {
		return adapter.Reply{}, false
	}
	defer resp.Body.Close()
	return s.parseBody(ctx, x, resp)
}

// readBody reads a whole answer, and reports whether it could.
func (s *session) readBody(ctx context.Context, op *history.Op, resp *http.Response) ([]byte, bool) {
	body, err := io.ReadAll(resp.Body)
	if err == nil {
		err = checkDensity(body)
	}
	if err != nil {
		s.markLost(ctx, op, err)
	}
	return body, err == nil
}

// checkDensity refuses JSON that would take many times its size in memory.
func checkDensity(data []byte) error {
	const harmless = 4 << 10
	if len(data) <= harmless {
		return nil
	}
	return new(input.Density).Add(string(data))
}

func (s *session) parseBody(ctx context.Context, x *exchange, resp *http.Response) (adapter.Reply, bool) {
	body, ok := s.readBody(ctx, x.Op, resp)
	if !ok {
		return adapter.Reply{}, false
	}
	return s.parse(x, resp, body)
}

// parse asks the adapter what a 2xx means, and reports whether it is a success.
func (s *session) parse(x *exchange, resp *http.Response, body []byte) (adapter.Reply, bool) {
	response := adapter.Response{Status: resp.StatusCode, Header: resp.Header, Body: body}
	reply, err := s.Adapter.Parse(x.key, x.args, response)
	switch {
	case err != nil:
		x.Outcome = history.Maybe
		x.Error = errUnmapped.Error()
		s.stopForMistake(err)
	case reply.Refused != 0:
		setStatus(x.Op, reply.Refused)
	}
	return reply, x.Outcome == history.OK
}

var errUnmapped = errors.New("the adapter could not map the answer")

// stopForMistake ends the run at the first thing that the adapter could not map, since nothing after it is judged.
func (s *session) stopForMistake(err error) {
	s.mistake.CompareAndSwap(nil, new(s.mask(err.Error())))
	s.cancel()
}

// adapterMistake says what the adapter could not map, or is empty.
func (s *session) adapterMistake() string {
	if first := s.mistake.Load(); first != nil {
		return *first
	}
	if read := s.eventsRead.Load(); read > 0 && s.eventsMapped.Load() == 0 {
		return fmt.Sprintf("%s: event() gave nothing for any of %d events", s.Adapter.Name, read)
	}
	return ""
}

func isEventStream(resp *http.Response) bool {
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")) // a bad parameter leaves the type
	return mediaType == "text/event-stream"
}
