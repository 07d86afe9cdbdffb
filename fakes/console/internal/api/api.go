// Package api is the fake console's routes. docs/reference/fake-console.md lists them.
package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"fptload/fakes/console/internal/buffer"
	"fptload/fakes/console/internal/driver"
	"fptload/fakes/console/internal/org"
	"fptload/fakes/console/internal/page"
	"fptload/fakes/console/internal/reader"
	"fptload/fakes/console/internal/store"
	"fptload/fakes/console/internal/turn"
	"fptload/internal/wire/client"
)

const (
	maxBody = 1 << 20
	// browserTimeout bounds one write to a browser, and the reading of a request's body.
	browserTimeout = 30 * time.Second
)

// API serves the routes of one instance.
type API struct {
	Runner *driver.Runner
	Reader *reader.Reader
	// Closing ends when the instance hangs up on its readers, who then reconnect elsewhere.
	Closing        context.Context
	CallbackSecret string
	// Reaper is how long after the ceiling the reaper may take.
	Reaper time.Duration
}

// A handler returns an error only if it has written nothing.
type handler func(http.ResponseWriter, *http.Request) error

// Handler returns all routes.
func (a *API) Handler() http.Handler {
	routes := map[string]handler{
		"POST /conversations":            a.createConversation,
		"GET /conversations/{id}":        a.getConversation,
		"PATCH /conversations/{id}":      a.rename,
		"GET /conversations/{id}/audit":  a.conversationAudit,
		"POST /conversations/{id}/turns": a.startTurn,
		"GET /turns/{id}":                a.onTurn(a.getTurn),
		"GET /turns/{id}/events":         a.onTurn(a.events),
		"POST /turns/{id}/answer":        a.onTurn(a.answer),
		"POST /turns/{id}/stop":          a.onTurn(a.stop),
		"GET /turns/{id}/audit":          a.onTurn(a.turnAudit),
		"GET /turns/{id}/trace":          a.onTurn(a.trace),
		"POST /callback/trace":           a.callback,
		"GET /endpoint":                  a.endpoint,
		"POST /endpoint/check":           a.check,
		"GET /clocks":                    a.clocks,
		"GET /ready":                     a.ready,
	}
	mux := http.NewServeMux()
	for pattern, h := range routes {
		requests := a.Runner.Metrics.Requests.MustCurryWith(prometheus.Labels{"route": pattern})
		mux.Handle(pattern, promhttp.InstrumentHandlerCounter(requests, h))
	}
	mux.Handle("GET /metrics", a.Runner.Metrics)
	page.Mount(mux)
	// Without this, any web page could start turns on a console that runs on its visitor's machine.
	return http.NewCrossOriginProtection().Handler(mux)
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		refusal := explain(err)
		_ = reply(w, refusal.Status, refusal) // a Refusal always encodes
	}
}

var statuses = []struct {
	err    error
	status int
	code   string
}{
	{turn.ErrBusy, http.StatusConflict, "CONVERSATION_BUSY"},
	{store.ErrUnavailable, http.StatusServiceUnavailable, "DATABASE_UNAVAILABLE"},
	{buffer.ErrUnavailable, http.StatusServiceUnavailable, "REDIS_UNAVAILABLE"},
	{driver.ErrDraining, http.StatusServiceUnavailable, "SHUTTING_DOWN"},
}

func explain(err error) *org.Refusal {
	if refusal, ok := errors.AsType[*org.Refusal](err); ok {
		return refusal
	}
	for _, s := range statuses {
		if errors.Is(err, s.err) {
			return refuse(s.status, s.code, err.Error())
		}
	}
	return refuse(http.StatusInternalServerError, "INTERNAL", err.Error())
}

func refuse(status int, code, reason string) *org.Refusal {
	return &org.Refusal{Status: status, Code: code, Reason: reason}
}

func badRequest(reason string) error { return refuse(http.StatusBadRequest, "BAD_REQUEST", reason) }

func notFound(what, id string) error {
	return refuse(http.StatusNotFound, "NOT_FOUND", fmt.Sprintf("there is no %s %.60q", what, id))
}

func reply[T any](w http.ResponseWriter, status int, body T) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // a browser that has left needs no answer
	return nil
}

// decode reads a request's body, where an empty one counts as {}.
func decode[T any](w http.ResponseWriter, r *http.Request) (body T, err error) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(browserTimeout)) // not every writer has deadlines
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	_ = control.SetReadDeadline(time.Time{}) // or it would end the stream that follows
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return body, refuse(http.StatusRequestEntityTooLarge, "BODY_TOO_LARGE",
			"the body is too large: the limit is 1 MiB")
	}
	if err != nil {
		return body, badRequest("the body cannot be read: " + err.Error())
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if len(bytes.TrimSpace(data)) == 0 {
		return body, nil
	}
	err = json.Unmarshal(bytes.TrimSpace(data), &body)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := cmp.Or(wrong.Field, "body")
		return body, badRequest(fmt.Sprintf("the JSON %s must not be of type %s", field, wrong.Value))
	}
	if err != nil {
		return body, badRequest("the body is not valid JSON: " + err.Error())
	}
	return body, nil
}

// user returns the id of the caller. The fake console trusts the X-User-Id header.
func (a *API) user(r *http.Request) (string, error) {
	id := cmp.Or(r.Header.Get("X-User-Id"), a.Runner.Client.Config().UserID, client.DefaultUserID)
	if _, err := strconv.ParseUint(id, 10, 63); err != nil && r.Header.Get("X-User-Id") != "" {
		return "", badRequest(fmt.Sprintf("X-User-Id is %.60q; it must be a 63-bit number", id))
	}
	return id, nil
}
