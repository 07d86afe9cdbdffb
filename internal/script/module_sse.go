package script

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"

	"github.com/dop251/goja"

	"fptload/internal/base/input"
	"fptload/internal/base/input/js"
	"fptload/internal/wire/contract"
	"fptload/internal/wire/sse"
)

var sseEventNames = []string{"open", "event", "error"}

var sseParams = slices.Concat(requestParams, []string{"method", "body"})

// stream is one call of sse.open.
type stream struct {
	*request
	user     *user
	guard    *js.Guard
	handlers map[string][]func(...goja.Value) goja.Value
	closed   bool
}

func (u *user) sseOpen(call goja.FunctionCall) goja.Value {
	u.requireJudged("sse.open()")
	given := call.Argument(1)
	setUp := call.Argument(2)
	if goja.IsUndefined(setUp) { // the params are left out
		setUp = given
		given = goja.Undefined()
	}
	params := u.named("params", given)
	u.warnOfUnknown(params, sseParams)
	method := params.Get("method").TextOr(http.MethodGet)
	r := u.newRequest(method, u.named("url", call.Argument(0)), params.Get("body"), params)
	r.responseType = noBody
	if r.Header.Get("Accept") == "" {
		r.Header.Set("Accept", "text/event-stream")
	}
	s := &stream{
		user:     u,
		request:  r,
		guard:    js.NewGuard(u.rt, u.Callback),
		handlers: map[string][]func(...goja.Value) goja.Value{},
	}
	handle := js.NewObject(u.rt).With("on", s.on).With("close", func() { s.closed = true })
	u.named("sse.open", setUp).Func()(handle.Object)

	switch {
	case r.turn != nil:
		u.Wait(s.readTurn)
	case r.reply.err != nil:
		u.Wait(r.count)
	default:
		u.admit(r)
		u.Wait(s.readOther)
	}
	if r.reply.err != nil {
		s.emitError(r.cause())
	}
	s.guard.Rethrow()
	return u.finish(r)
}

// admit draws a turn from the budget for a stream that is not to /runs, since such a stream
// may cost tokens too. It does not return if the budget is spent.
func (u *user) admit(r *request) {
	server, err := u.session.originClient(r.URL)
	if err != nil {
		js.Throw(u.rt, "url: "+err.Error())
	}
	u.session.reach(server.Target())
	admitted := u.engine.Admit(server)
	if !admitted {
		u.halt()
	}
}

func (s *stream) on(call goja.FunctionCall) goja.Value {
	given := s.user.named("client.on", call.Argument(0))
	name := given.Text()
	if !slices.Contains(sseEventNames, name) {
		unknown := input.Unknown("event", name, sseEventNames)
		s.user.warn("client.on: " + unknown.Error() + " Its handler is never called.")
	}
	handler := s.user.named("client.on", call.Argument(1)).Func()
	s.handlers[name] = append(s.handlers[name], handler)
	return goja.Undefined()
}

// emit calls the script's handlers. One that throws closes the stream.
func (s *stream) emit(name string, args ...goja.Value) {
	for _, handler := range s.handlers[name] {
		returned := s.guard.Run(func() { handler(args...) })
		if !returned {
			s.closed = true
		}
	}
}

func (s *stream) emitEvent(event sse.Event) {
	s.user.measure(sseEvents, 1, s.tags)
	object := js.NewObject(s.user.rt).With("id", event.ID).With("name", event.Name).With("data", string(event.Data))
	s.emit("event", object.Object)
}

// emitError gives an object that scripts can read as e.error(), and can print as any other error.
func (s *stream) emitError(cause string) {
	text := func() string { return cause }
	object := js.NewObject(s.user.rt).With("error", text).With("toString", text).With("message", cause)
	s.emit("error", object.Object)
}

// onHead takes the response's head, and reports whether the script wants to read on.
func (s *stream) onHead(status int, header http.Header) bool {
	s.setHead(status, header)
	if status/100 == 2 {
		s.emit("open")
	}
	return !s.closed
}

// readTurn reads a stream from POST /runs. The script gets each event when the judge has seen
// its frame, so client.close() cancels the turn at that frame, as Agent's onFrame does.
func (s *stream) readTurn(ctx context.Context) {
	// The judge skips the id and event fields, so the script's events come from a copy of the body.
	var body bytes.Buffer
	events := sse.NewScanner(&body, math.MaxInt32) // the judge enforces the size limits
	options := &s.turn.Options
	options.OnHead = s.onHead
	options.OnBody = func(data []byte) { body.Write(data) }
	options.OnFrame = func(contract.Frame) bool {
		if event, err := events.Next(); err == nil {
			s.emitEvent(event)
		}
		return !s.closed
	}
	verdict := s.playTurn(ctx)
	switch {
	case verdict == nil:
	case verdict.Outcome == contract.Failed:
		s.reply.err = turnError(verdict)
	case verdict.Outcome == contract.Cancelled && !s.closed:
		s.reply.err = errTimeout
	}
}

// readOther reads a stream that is not a turn.
func (s *stream) readOther(ctx context.Context) {
	s.session.pace(ctx, s.engine.Config().Shard.Count)
	if ctx.Err() != nil {
		return
	}
	defer s.count(ctx)
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	watch := startStopwatch()
	s.reply.err = s.readEvents(watch.follow(ctx))
	watch.stop(&s.reply)
}

// readEvents sends the request once, and follows no redirect.
func (s *stream) readEvents(ctx context.Context) error {
	s.addCookies()
	req := s.WithContext(ctx)
	req.GetBody = nil // so that net/http cannot send it twice
	resp, err := s.transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	s.reply.proto = resp.Proto
	s.onHead(resp.StatusCode, resp.Header)
	if resp.StatusCode/100 != 2 {
		return errors.New("the server answered " + resp.Status)
	}
	body, err := s.reply.decodedBody(resp)
	if err != nil {
		return err
	}
	events := sse.NewScanner(body, maxResponse)
	for !s.closed {
		event, err := events.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		s.reply.held = s.Method == http.MethodGet // the answer to a POST is meant to end
		s.emitEvent(event)
	}
	return nil
}
