package model

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"fptload/fakes/model/internal/fault"
	"fptload/fakes/model/internal/wire"
)

// errCut ends a response early, with a clean end of its body. wire.ErrAborted ends it with a reset.
var errCut = errors.New("the response is cut here")

func (m *Model) serveCall(w http.ResponseWriter, r *http.Request, e *exchange, body []byte) {
	if m.upstream != nil {
		out := wire.NewPlain(w, r)
		e.out = out
		m.admit(e)
		e.finish(e.relay(r.WithContext(out.Context), body))
		return
	}
	out, detached := wire.Detach(w, r)
	if !detached {
		out = wire.NewPlain(w, r)
	}
	e.out = out
	m.admit(e)
	if detached {
		// Returning frees the request, the server's buffers, and a stack that parsing has grown.
		go func() { e.finish(e.play()) }()
		return
	}
	e.finish(e.play())
}

// play sends the planned response.
func (e *exchange) play() error {
	if e.failure.Status != 0 {
		return e.sendFailure()
	}
	// Each token is due at a time counted from the start, so that late timers do not add up.
	due := e.call.StartedAt.Add(e.firstToken)
	if e.answer.Stream {
		return e.stream(due)
	}
	return e.sendWhole(due)
}

func (e *exchange) stream(due time.Time) error {
	if err := e.out.Wait(due); err != nil {
		return err
	}
	e.sendHead(http.StatusOK, e.answer.ContentType())
	pending := e.api.Open(&e.answer)
	faultAt := e.fault.After(len(e.answer.Tokens))
	for i := range e.answer.Tokens {
		if i == faultAt && e.fault.Kind.Interrupts() {
			if err := e.send(pending, 0); err != nil {
				return err
			}
			pending = ""
			if e.fault.Kind == fault.StreamError {
				return cmp.Or(e.send(e.api.Fail(&e.answer, i), 0), errCut)
			}
			if err := e.interrupt(due); err != nil {
				return err
			}
			if e.fault.Kind == fault.Stall {
				due = due.Add(e.fault.Time)
			}
		}
		if err := e.out.Wait(due); err != nil {
			return err
		}
		if err := e.send(pending+e.api.Token(&e.answer, i), 1); err != nil {
			return err
		}
		pending = ""
		due = due.Add(e.gap)
	}
	e.keepConversation()
	return e.send(pending+e.api.Close(&e.answer), 0)
}

// interrupt acts out a fault in the middle of an answer, from the given time on.
func (e *exchange) interrupt(at time.Time) error {
	// A reset discards what the caller has not read yet, so give it time to read.
	const timeToRead = 20 * time.Millisecond
	switch e.fault.Kind {
	case fault.Stall:
		return e.out.Wait(at.Add(e.fault.Time))
	case fault.Hold:
		const lookEvery = 10 * time.Millisecond
		for e.model.isActive(e.call.FaultID) {
			if err := e.out.Wait(time.Now().Add(lookEvery)); err != nil {
				return err
			}
		}
	case fault.Cut, fault.StreamError:
		return errCut
	case fault.Reset:
		if err := e.out.Wait(time.Now().Add(timeToRead)); err != nil {
			return err
		}
		return wire.ErrAborted
	}
	return nil
}

// sendWhole sends an answer that is not streamed, at the time of its last token.
func (e *exchange) sendWhole(firstToken time.Time) error {
	tokens := len(e.answer.Tokens)
	if err := e.out.Wait(firstToken.Add(time.Duration(max(tokens-1, 0)) * e.gap)); err != nil {
		return err
	}
	e.sendHead(http.StatusOK, e.answer.ContentType())
	if e.fault.Kind != fault.Cut && e.fault.Kind != fault.Reset {
		e.keepConversation()
	}
	return e.sendBody(e.api.Whole(&e.answer), tokens)
}

// keepConversation lets a later request continue an answer that is sent to its end.
func (e *exchange) keepConversation() {
	if e.keep != nil {
		e.keep()
	}
}

// sendBody sends a body that is not a stream. A fault on the answer acts halfway through it,
// and before the end marker.
func (e *exchange) sendBody(body string, tokens int) error {
	if !e.fault.Kind.Interrupts() {
		return e.send(body, tokens)
	}
	middle := len(body) / 2
	if end := strings.Index(body, e.call.EndMarker); end > 0 {
		middle = min(middle, end)
	}
	if err := e.send(body[:middle], 0); err != nil {
		return err
	}
	if err := e.interrupt(time.Now()); err != nil {
		return err
	}
	return e.send(body[middle:], tokens)
}

func (e *exchange) sendFailure() error {
	e.sendHead(e.failure.Status, "application/json")
	return e.send(e.api.Provider.Error(e.failure), 0)
}

func (e *exchange) sendHead(status int, contentType string) {
	header := e.api.Provider.Header(e.answer.ID, e.quota)
	header.Set("Content-Type", contentType)
	if e.call.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(e.call.RetryAfter))
	}
	e.record(func(c *Call) { c.Status = status })
	e.out.Head(status, header)
}

// send writes text, which holds so many tokens. It records them first, so that the log never
// lacks what the caller has already seen.
func (e *exchange) send(text string, tokens int) error {
	if tokens > 0 {
		now := time.Now()
		e.record(func(c *Call) {
			if c.FirstTokenAt.IsZero() {
				c.FirstTokenAt = now
			}
			c.TokensOut += tokens
		})
	}
	if e.fault.Kind == fault.Split && text != "" {
		at := splitPoint(text)
		if err := cmp.Or(e.out.Write(text[:at]), e.out.Wait(time.Now().Add(e.fault.Time))); err != nil {
			return err
		}
		text = text[at:]
	}
	return e.out.Write(text)
}

// splitPoint is inside the first letter of several bytes, or else in the middle.
func splitPoint(text string) int {
	if at := strings.IndexFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }); at >= 0 {
		return at + 1
	}
	return len(text) / 2
}

func (e *exchange) record(change func(*Call)) {
	e.model.mu.Lock()
	defer e.model.mu.Unlock()
	change(&e.call)
}

// finish logs how the call ended, and then ends its response. err is why it ended early, if it did.
func (e *exchange) finish(err error) {
	if e.awaited {
		defer e.model.playing.Done()
	}
	end := HungUp
	switch {
	case err == nil:
		end = Finished
	case errors.Is(err, errCut), errors.Is(err, wire.ErrAborted):
		end = Cut
	}
	e.record(func(c *Call) {
		c.End = end
		c.EndedAt = time.Now()
		e.model.log.end(*c)
	})
	if err == nil || errors.Is(err, errCut) {
		e.out.End()
	} else {
		e.out.Reset()
	}
}
