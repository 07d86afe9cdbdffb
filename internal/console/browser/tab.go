package browser

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"math"
	mathrand "math/rand/v2"
	"net/http"
	"sync"
	"time"

	"fptload/internal/console/adapter"
	"fptload/internal/console/history"
	"fptload/internal/wire/sse"
)

var (
	errSilent = errors.New("the console was silent for too long")
	errClosed = errors.New("the stream ended with no final event")
	errEnough = errors.New("the browser has read for long enough")
)

// A browser stays this long on a stream that the console leaves open after its final event,
// to see whether more comes.
const (
	afterEnd        = 100 * time.Millisecond
	afterWatchedEnd = time.Second
)

// tab is one view of a turn. Only one goroutine uses it.
type tab struct {
	*visit
	random *mathrand.Rand

	cursor   int   // the last block on the screen
	cursors  []int // earlier ones, in order; block numbers may have gaps, so these are the only valid ones
	drafts   drafts
	paused   bool // the last block is a pause
	answered int  // the last pause that was answered
	over     bool // there is no point in reconnecting
	unknown  bool // the console says that there is no such turn
	errors   int  // streams in a row that broke
}

// reading says when a browser leaves a stream. It always leaves at a pause or the end.
type reading struct {
	events int           // after this many events
	blocks int           // or, if set, this many blocks
	deltas int           // or, if set, this many pieces of text
	after  string        // counted only after a block of this kind, if set
	limit  time.Duration // or, if set, after this long
	delay  time.Duration // spent on each event
}

var untilEnd = reading{events: math.MaxInt}

// message is what a user sends.
type message struct {
	input, key             string
	endless, givesUp, twin bool // as in history.Op
}

func newMessage(input string) message { return message{input: input, key: rand.Text()} }

// live reports whether there is more of this run to follow.
func (t *tab) live(ctx context.Context) bool {
	return t.turn != "" && !t.over && !t.paused && ctx.Err() == nil
}

func (t *tab) start(ctx context.Context, m message, how reading) {
	x := t.begin(history.OpStart)
	x.args.Input = m.input
	x.args.Key = m.key
	x.Watched = how == untilEnd
	x.Endless = m.endless
	x.GivesUp = m.givesUp
	x.Twin = m.twin
	if x.Watched && !t.Faults {
		var stop func()
		x.onTurn, stop = t.readMeanwhile(ctx)
		defer stop()
	}
	streamed := t.stream(ctx, x, how)
	t.unsure = t.turn == "" && x.Outcome == history.Maybe
	if !streamed && t.turn != "" && how.events > 0 {
		t.follow(ctx, how)
	}
}

// readMeanwhile reads the stored turn every second, from begin until stop. Without the agent's own
// times, only such a read shows that a stream is behind what the console has.
func (v *visit) readMeanwhile(ctx context.Context) (begin, stop func()) {
	watching, cancel := context.WithCancel(ctx)
	var reading sync.WaitGroup
	begin = func() {
		reading.Go(func() {
			for other := v.newTab(3); v.end.Load() == nil && sleep(watching, time.Second); {
				other.read(ctx)
			}
		})
	}
	return begin, func() {
		cancel()
		reading.Wait()
	}
}

func (t *tab) follow(ctx context.Context, how reading) {
	x := t.begin(history.OpFollow)
	x.Cursor = t.cursor
	x.args.Cursor = t.cursor
	t.stream(ctx, x, how)
	if x.Outcome == history.OK {
		t.errors = 0
		return
	}
	t.errors++
	// Give up on a turn that is known to have ended, because its stream may never end.
	giveUp := t.errors >= 3 && t.end.Load() != nil && !t.Faults
	if giveUp || !x.Lost() {
		t.over = true
	}
	sleep(ctx, retryPause)
}

// stream plays a start or a follow, and reports whether its answer was a stream.
func (t *tab) stream(parent context.Context, x *exchange, how reading) bool {
	defer t.record(x)
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	// A frozen instance keeps the connection open and says nothing.
	silence := time.AfterFunc(t.Timeout, func() { cancel(errSilent) })
	defer silence.Stop()

	t.drafts = nil // T5: a browser discards open text when it reconnects.
	resp := t.open(ctx, x)
	if resp == nil {
		if parent.Err() != nil && x.Kind == history.OpFollow && x.HTTP == 0 {
			x.Outcome = history.OK
			x.Error = ""
			x.Left = true
		}
		return false
	}
	defer resp.Body.Close()
	opened := t.now()
	reply, streams := t.acceptStream(ctx, x, resp)
	if x.Outcome != history.OK {
		return false
	}
	x.Opened = opened
	if x.Kind == history.OpStart {
		t.turn = reply.Turn
		x.Turn = reply.Turn
	}
	if x.onTurn != nil {
		x.onTurn()
	}
	if !streams {
		x.Left = true
		return false
	}

	timeout := max(t.Timeout, t.Deadlines.Window.Duration())
	silence.Reset(timeout)
	if how.limit > 0 {
		limit := time.AfterFunc(how.limit, func() { cancel(errEnough) })
		defer limit.Stop()
	}
	x.Slow = how.delay > 0
	scanner := sse.NewScanner(notifyingReader{resp.Body, func() { silence.Reset(timeout) }}, maxResponse)
	err := t.consume(ctx, x.Op, scanner, how)
	x.Open = t.drafts.oldest()
	if err == nil && t.over {
		t.readPastEnd(x.Op, scanner, func() { cancel(errEnough) })
		return true
	}
	x.Left = err == nil || parent.Err() != nil || errors.Is(context.Cause(ctx), errEnough)
	if !x.Left {
		t.markLost(ctx, x.Op, err)
		x.Quiet = errors.Is(err, errClosed) || errors.Is(context.Cause(ctx), errSilent)
	}
	return true
}

// acceptStream has the adapter read the answer to a start or a follow, and reports whether events come next.
// An answer to a follow that is no refusal is read as events, whatever it is called.
func (s *session) acceptStream(ctx context.Context, x *exchange, resp *http.Response) (adapter.Reply, bool) {
	if isEventStream(resp) || !s.Adapter.Parses(x.key) {
		return s.parse(x, resp, nil)
	}
	reply, ok := s.parseBody(ctx, x, resp)
	return reply, ok && x.key == adapter.Follow
}

// notifyingReader calls a function whenever bytes arrive, even those of a heartbeat.
type notifyingReader struct {
	io.Reader
	onBytes func()
}

func (r notifyingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.onBytes()
	}
	return n, err
}

// nextEvent reads one server-sent event, and gives what it means and when it came.
func (s *session) nextEvent(scanner *sse.Scanner) (mapped []adapter.Mapped, at history.Millis, err error) {
	raw, err := scanner.Next()
	at = s.now()
	if errors.Is(err, io.EOF) {
		return nil, at, errClosed
	}
	if err == nil {
		err = checkDensity(raw.Data)
	}
	if err != nil {
		return nil, at, err
	}
	mapped, err = s.Adapter.Events(raw)
	if err != nil {
		s.stopForMistake(err)
		return nil, at, errUnmapped
	}
	s.eventsRead.Add(1)
	s.eventsMapped.Add(int64(len(mapped)))
	return mapped, at, nil
}

// consume reads events until it is time to leave the stream, and then returns nil.
func (t *tab) consume(ctx context.Context, op *history.Op, scanner *sse.Scanner, how reading) error {
	for ; how.events > 0; how.events-- {
		mapped, at, err := t.nextEvent(scanner)
		if err != nil {
			return err
		}
		if len(mapped) == 0 {
			op.Transient++
		}
		leave := false
		for i, m := range mapped {
			m.At = at
			leave = t.show(op, m, &how) || leave
			if m.Final() {
				op.AfterEnd = firstOf(mapped[i+1:], at)
				break
			}
		}
		if leave {
			return nil
		}
		if len(op.Events) > maxBlocks {
			t.abort(errTooManyBlocks)
			return errTooManyBlocks
		}
		if how.delay > 0 {
			sleep(ctx, how.delay)
		}
	}
	return nil
}

// readPastEnd notes the first event after the final one. Most consoles close the stream at once.
func (t *tab) readPastEnd(op *history.Op, scanner *sse.Scanner, hangUp func()) {
	wait := afterEnd
	if op.Watched {
		wait = afterWatchedEnd
	}
	limit := time.AfterFunc(wait, hangUp)
	defer limit.Stop()
	for op.AfterEnd == nil {
		mapped, at, err := t.nextEvent(scanner)
		if err != nil {
			return
		}
		op.AfterEnd = firstOf(mapped, at)
	}
}

// firstOf is the first of some events as a history holds it, or nil.
func firstOf(mapped []adapter.Mapped, at history.Millis) *history.Event {
	if len(mapped) == 0 {
		return nil
	}
	e := mapped[0].Event
	e.At = at
	if mapped[0].Delta != nil {
		e.Type = "delta"
	}
	return &e
}

// show puts an event on the screen and in the record, and reports whether to leave.
func (t *tab) show(op *history.Op, m adapter.Mapped, how *reading) (leave bool) {
	e := m.Event
	switch {
	case e.Final():
		t.over = true
		t.paused = false
		op.Events = append(op.Events, e)
		return true
	case e.Numbered():
		e.Deltas = t.drafts.close(e.Block)
		op.Events = append(op.Events, e)
		t.advance(e.Seq)
		// A replayed pause that was answered long ago is no reason to wait.
		t.paused = e.Type == "pause" && e.Seq > t.answered
		if e.Kind == how.after {
			how.after = ""
		}
		how.blocks--
		return t.paused || how.blocks == 0
	}
	op.Transient++
	if m.Delta.Text == "" {
		return false
	}
	t.drafts.add(m.Delta, m.At)
	if how.after != "" {
		return false
	}
	how.deltas--
	return how.deltas == 0
}

// advance moves the cursor to a block, if that is further on.
func (t *tab) advance(seq int) {
	if seq > t.cursor {
		t.cursors = append(t.cursors, t.cursor)
		t.cursor = seq
	}
}

// rewind moves the cursor back to a random one that it has had, or leaves it.
func (t *tab) rewind() {
	if i := t.random.IntN(len(t.cursors) + 1); i < len(t.cursors) {
		t.cursor = t.cursors[i]
		t.cursors = t.cursors[:i]
	}
}
