package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"fptload/fakes/console/internal/turn"
	"fptload/internal/wire/contract"
)

// onTurn loads the turn named in the path and passes it to h. Another user's is reported as not found.
func (a *API) onTurn(h func(http.ResponseWriter, *http.Request, turn.Turn) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		user, err := a.user(r)
		if err != nil {
			return err
		}
		t, err := a.Runner.Ledger.Turn(r.Context(), r.PathValue("id"))
		if errors.Is(err, turn.ErrNotFound) || err == nil && t.User != user {
			return notFound("turn", r.PathValue("id"))
		}
		if err != nil {
			return err
		}
		return h(w, r, t)
	}
}

type turnView struct {
	turn.Turn
	turn.Panel
	Blocks     []turn.Block     `json:"blocks"`
	Guardrails []turn.Guardrail `json:"guardrails,omitempty"`
}

// view loads a turn's blocks only up to t.LastSeq, so that they match the status that was read.
func (a *API) view(ctx context.Context, t turn.Turn) (v turnView, err error) {
	v.Turn = t
	v.Blocks, err = a.Runner.Ledger.Blocks(ctx, t.ID, 0, t.LastSeq)
	if err == nil {
		v.Guardrails, err = a.Runner.DB.Guardrails(ctx, t.ID)
	}
	if err == nil {
		v.Panel, err = a.Runner.DB.Panel(ctx, t.ID)
	}
	return v, err
}

func (a *API) getTurn(w http.ResponseWriter, r *http.Request, t turn.Turn) error {
	v, err := a.view(r.Context(), t)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, v)
}

func (a *API) answer(w http.ResponseWriter, r *http.Request, t turn.Turn) error {
	body, err := decode[struct {
		contract.Resume
		RequestID string `json:"requestId"`
	}](w, r)
	if err != nil {
		return err
	}
	err = a.Runner.Answer(r.Context(), t, body.RequestID, body.Resume)
	if errors.Is(err, turn.ErrFenced) {
		return refuse(http.StatusConflict, "NOT_AWAITING",
			"the turn is not waiting for this answer: it has had one, or it has not paused, or it has ended")
	}
	if err != nil {
		return err
	}
	return reply(w, http.StatusAccepted, map[string]turn.Status{"status": turn.Running})
}

func (a *API) stop(w http.ResponseWriter, r *http.Request, t turn.Turn) error {
	t, err := a.Runner.Stop(r.Context(), t)
	if err != nil {
		return err
	}
	if t.Status != turn.Cancelled {
		return refuse(http.StatusConflict, "ALREADY_ENDED", "the turn has already ended as "+string(t.Status))
	}
	return reply(w, http.StatusOK, map[string]turn.Status{"status": t.Status})
}

func (a *API) events(w http.ResponseWriter, r *http.Request, t turn.Turn) error {
	cursor := 0
	if id := r.Header.Get("Last-Event-ID"); id != "" {
		n, err := strconv.ParseUint(id, 10, 31)
		if err != nil {
			return refuse(http.StatusBadRequest, "BAD_CURSOR",
				fmt.Sprintf("the cursor in Last-Event-ID is %.40q; it must be the number of a block", id))
		}
		cursor = int(n)
	}
	if cursor > t.LastSeq { // T9: a cursor is never guessed.
		return refuse(http.StatusBadRequest, "BAD_CURSOR",
			fmt.Sprintf("the cursor in Last-Event-ID is %d, past the turn's last block, %d", cursor, t.LastSeq))
	}
	a.stream(w, r, t, cursor)
	return nil
}

// stream sends a turn's events. If it cannot go on it ends with no final event, and the browser reconnects.
func (a *API) stream(w http.ResponseWriter, r *http.Request, t turn.Turn, cursor int) {
	a.Runner.Metrics.Readers.Inc()
	defer a.Runner.Metrics.Readers.Dec()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stop := context.AfterFunc(a.Closing, cancel)
	defer stop()

	w.Header().Set("X-Turn-Id", t.ID)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no")
	w.WriteHeader(http.StatusOK)
	out := sink{w, http.NewResponseController(w)}
	defer func() { _ = out.SetWriteDeadline(time.Time{}) }() // the connection may serve another request
	if err := out.Flush(); err != nil {
		return
	}
	if err := a.Reader.Follow(ctx, t, cursor, out); err != nil && ctx.Err() == nil {
		fmt.Fprintf(w, ": reconnect: %s\n\n", explain(err).Code)
	}
}

// sink writes server-sent events.
type sink struct {
	w http.ResponseWriter
	*http.ResponseController
}

func (s sink) Send(e turn.Event) (err error) {
	_ = s.SetWriteDeadline(time.Now().Add(browserTimeout)) // not every writer has deadlines
	switch {
	case len(e.Data) == 0:
		_, err = fmt.Fprint(s.w, ": alive\n\n")
	case e.Seq > 0:
		_, err = fmt.Fprintf(s.w, "id: %d\ndata: %s\n\n", e.Seq, e.Data)
	default:
		_, err = fmt.Fprintf(s.w, "data: %s\n\n", e.Data)
	}
	return err
}
