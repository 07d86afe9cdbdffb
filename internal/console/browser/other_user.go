package browser

import (
	"context"
	"slices"
	"time"

	"fptload/internal/console/adapter"
	"fptload/internal/console/history"
	"fptload/internal/wire/sse"
)

// otherUserWait is how long another user stays on a stream that shows nothing.
const otherUserWait = 2 * time.Second

// letOtherUserTry has user 1 try every way of reading a turn. A console may guard a turn
// in one place while it runs, and in another once it is stored.
func (t *tab) letOtherUserTry(ctx context.Context) {
	t.start(ctx, t.prompt(), reading{})
	if t.turn == "" {
		return
	}
	t.tryAsOtherUser(ctx)
	t.toEnd(ctx)
	t.tryAsOtherUser(ctx)
}

// tryAsOtherUser keeps only whether an answer showed anything. Some consoles answer a stranger with an empty list.
func (t *tab) tryAsOtherUser(ctx context.Context) {
	reads := []history.Kind{history.OpFollow, history.OpRead, history.OpTitle, history.OpAudit, history.OpTrace}
	for _, kind := range reads {
		if !t.serves(kind) {
			continue
		}
		x := t.begin(kind)
		x.Kind = history.OpOther
		x.Asked = kind
		x.user = otherUser
		if kind == history.OpFollow {
			x.Leaked = t.streamShows(ctx, x)
		} else if reply, ok := t.call(ctx, x); ok {
			titled := reply.Title != nil && *reply.Title != ""
			x.Leaked = reply.Stored != nil || len(reply.Rows) > 0 || titled || slices.Contains(reply.Turns, t.turn)
		}
		t.record(x)
	}
}

// streamShows reports whether a stream brings any of the turn. An error event does not count: it may be the refusal.
func (t *tab) streamShows(ctx context.Context, x *exchange) bool {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := time.AfterFunc(t.Timeout, func() { cancel(errNoAnswer) })
	defer limit.Stop()
	resp := t.open(ctx, x)
	if resp == nil {
		return false
	}
	defer resp.Body.Close()
	if _, streams := t.acceptStream(ctx, x, resp); !streams {
		return false
	}
	limit.Reset(otherUserWait)
	shows := func(m adapter.Mapped) bool { return m.Delta != nil || m.Numbered() || m.Status == history.Succeeded }
	for scanner := sse.NewScanner(resp.Body, maxResponse); ; {
		mapped, _, err := t.nextEvent(scanner)
		if err != nil {
			return false
		}
		if slices.ContainsFunc(mapped, shows) {
			return true
		}
	}
}
