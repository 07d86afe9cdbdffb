package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"fptload/internal/console/adapter"
	"fptload/internal/console/history"
)

// This file has the operations that bring no stream.

// logIn asks the adapter for the headers of both users.
func (s *session) logIn(ctx context.Context) {
	for user := range s.logins {
		header, err := s.Adapter.Login(ctx, s.Consoles[0], user)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			s.stopForMistake(err)
			return
		}
		s.logins[user] = header
	}
}

// hasOtherUser reports whether the login gave a second user, whom the console can tell from the first.
func (s *session) hasOtherUser() bool {
	return s.logins[otherUser] != nil && !maps.EqualFunc(s.logins[owner], s.logins[otherUser], slices.Equal)
}

// learnDeadlines fills in the timeouts that were not given, from the first console that tells its clocks.
func (s *session) learnDeadlines(ctx context.Context) {
	var told history.Deadlines
	// One request that fails must not turn the checks of the deadlines off.
	const tries = 3
	for try := 0; s.Adapter.Has(adapter.Clocks) && try < tries*len(s.Consoles); try++ {
		x := &exchange{Op: &history.Op{Console: try % len(s.Consoles)}, key: adapter.Clocks}
		reply, ok := s.call(ctx, x)
		told = reply.Clocks
		if ok || x.HTTP < http.StatusInternalServerError && try+1 >= len(s.Consoles) {
			break
		}
	}
	d := &s.Deadlines
	d.Window = cmp.Or(d.Window, told.Window)
	d.Ceiling = cmp.Or(d.Ceiling, told.Ceiling)
	slack := 3 * time.Second
	if s.Faults {
		slack *= 2 // a frozen instance may keep a turn's row locked, which delays the reaper
	}
	d.Reaper = cmp.Or(d.Reaper, told.Reaper)
	d.Slack = cmp.Or(d.Slack, history.MillisOf(slack))
}

func (t *tab) create(ctx context.Context) bool {
	x := t.begin(history.OpCreate)
	defer t.record(x)
	reply, ok := t.call(ctx, x)
	t.conversation = reply.Conversation
	x.Conversation = reply.Conversation
	return ok
}

func (t *tab) read(ctx context.Context) *history.Stored { return t.readOp(ctx).Stored }

// mustRead retries a read through an outage. It returns nil only if the read is refused or ctx ends.
func (t *tab) mustRead(ctx context.Context) *history.Stored {
	return retryLost(ctx, func() history.Op { return t.readOp(ctx) }).Stored
}

// retryLost repeats an operation until it gets a definite answer, or ctx ends.
func retryLost(ctx context.Context, ask func() history.Op) history.Op {
	for {
		op := ask()
		if !op.Lost() {
			return op
		}
		if !sleep(ctx, pollPause) {
			return op
		}
	}
}

func (t *tab) readOp(ctx context.Context) history.Op {
	x := t.begin(history.OpRead)
	if reply, ok := t.call(ctx, x); ok {
		x.Stored = reply.Stored
		if reply.Stored.Ended() {
			t.end.CompareAndSwap(nil, reply.Stored)
		}
		if reply.PauseID != "" {
			t.pauseID.Store(&reply.PauseID)
		}
	}
	t.unknown = x.HTTP == http.StatusNotFound
	t.record(x)
	return *x.Op
}

// answer rejects, so that a real agent that asked for approval does nothing.
func (t *tab) answer(ctx context.Context) history.Op {
	x := t.begin(history.OpAnswer)
	if id := t.pauseID.Load(); id != nil {
		x.args.PauseID = *id
	}
	t.call(ctx, x)
	if !x.unsent {
		t.answerSent.Store(true)
	}
	t.record(x)
	return *x.Op
}

func (t *tab) stop(ctx context.Context) history.Op {
	if !t.Adapter.Has(adapter.Stop) {
		return history.Op{}
	}
	x := t.begin(history.OpStop)
	x.Cursor = t.cursor
	x.Text = t.drafts.latest()
	t.call(ctx, x)
	t.drafts = nil // if this Stop was lost, the driver may crash with that text before the next
	t.record(x)
	return *x.Op
}

func (t *tab) rename(ctx context.Context) {
	x := t.begin(history.OpRename)
	defer t.record(x)
	x.Text = fmt.Sprintf("Tên của tôi %d.%d", t.browser, t.round)
	x.args.Title = x.Text
	t.call(ctx, x)
}

// ask plays an optional read, unless the adapter leaves it out or the console has shown that it does not serve it.
func (t *tab) ask(ctx context.Context, kind history.Kind) history.Op {
	if !t.serves(kind) {
		return history.Op{}
	}
	x := t.begin(kind)
	if reply, ok := t.call(ctx, x); ok {
		t.served.Store(kind, true)
		x.Rows = reply.Rows
		x.Turns = reply.Turns
		x.Untitled = kind == history.OpTitle && reply.Title == nil
		x.Text = *cmp.Or(reply.Title, new(""))
	}
	if slices.Contains(history.NoSuchRoute, x.HTTP) {
		t.notFound(kind)
	}
	t.record(x)
	return *x.Op
}

func (s *session) serves(kind history.Kind) bool {
	served, known := s.served.Load(kind)
	return s.Adapter.Has(adapter.Key(kind.Operation())) && (!known || served == true)
}

// notFound notes that the console does not serve an operation, unless it already has.
func (s *session) notFound(kind history.Kind) { s.served.LoadOrStore(kind, false) }

// findTurn looks for a turn whose id never arrived. It reports whether the console gave a definite answer.
func (t *tab) findTurn(ctx context.Context) bool {
	op := t.ask(ctx, history.OpTitle)
	if i := slices.IndexFunc(op.Turns, func(id string) bool { return id != t.sibling }); i >= 0 {
		t.turn = op.Turns[i]
	}
	return !op.Lost()
}

func (t *tab) askAgent(ctx context.Context, run string) history.Op {
	ctx, cancel := context.WithTimeoutCause(ctx, t.Timeout, errNoAnswer)
	defer cancel()
	x := t.begin(history.OpAgent)
	r := adapter.Request{Method: http.MethodGet, Path: "/stats/runs/" + url.PathEscape(run), Header: t.AgentHeader}
	if resp := t.send(ctx, x.Op, t.Agent, r); resp != nil {
		x.Run = t.readAccount(ctx, x.Op, resp)
		_ = resp.Body.Close() // it has been read
	}
	if x.Run != nil {
		x.Run.ID = run
	}
	t.record(x)
	return *x.Op
}

func (s *session) readAccount(ctx context.Context, op *history.Op, resp *http.Response) *history.AgentRun {
	body, ok := s.readBody(ctx, op, resp)
	if !ok {
		return nil
	}
	account := new(history.AgentRun)
	if err := json.Unmarshal(body, account); err != nil {
		s.markLost(ctx, op, err)
		return nil
	}
	return account
}
