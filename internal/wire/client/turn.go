package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"fptload/internal/base/secret"
	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

// Turn is a turn that has its verdict and still holds its connection. Call
// exactly one of Discard and Keep.
type Turn struct {
	Verdict contract.Verdict

	client   *Client
	request  contract.Request
	conn     *conn // nil when none was made
	response response
	traceID  string
	sent     bool          // the whole request was written
	observed bool          // slowReads learns from it
	tries    int           // how often it was handed to a connection
	address  string        // of a connection that failed
	queued   contract.Span // the wait for a place in the dialQueue
	lease    *time.Timer   // gives that place up; nil if the turn has none
}

// Record sends a turn, and keeps the response's bytes on a tape for Keep, within budget.
// With a nil budget it keeps none.
//
// Requests and verdicts are kept off the stack of the functions that a stream waits in.
// Past 8 KiB a stack doubles, and it is then most of a stream's memory.
func (c *Client) Record(ctx context.Context, req *contract.Request, opts Options, budget *recording.Budget) *Turn {
	t := c.newTurn(req, &opts, budget)
	t.awaitDial(ctx, &opts)
	if opts.OnBegin != nil {
		opts.OnBegin()
	}
	began := time.Now()
	for {
		connected := t.connect(ctx, &opts)
		t.endDial()
		if !connected {
			t.unsent(began)
			return t
		}
		t.choosePace(&opts)
		stop := context.AfterFunc(ctx, t.conn.hangUp)
		err := t.response.play()
		hungUp := !stop()
		if hungUp {
			t.sent = false // so that the closed connection is not reused
		}
		if !t.startOver(err) {
			t.conclude(ctx, began, err)
			return t
		}
	}
}

// A busy HTTP/2 connection may turn the same request away again, so the last tries of a request
// that was never run get a connection of their own.
const (
	sharedTries = 2
	maxTries    = 4
)

// startOver prepares to send the request on another connection, if err proves that it was never run.
func (t *Turn) startOver(err error) bool {
	t.tries++
	if _, neverRun := errors.AsType[*neverRunError](err); !neverRun || t.tries == maxTries {
		return false
	}
	t.conn.hangUp()
	t.conn = nil
	t.observed = false
	w := &t.response.wire
	w.err = nil
	w.now = 0
	w.deadline = 0
	w.overdue = 0
	return true
}

func (c *Client) newTurn(req *contract.Request, opts *Options, budget *recording.Budget) *Turn {
	c.learnSecrets(req, opts.Header)
	t := &Turn{client: c, request: *req}
	t.request.ProtocolVersion = cmp.Or(req.ProtocolVersion, contract.ProtocolVersion)
	judge := contract.NewJudge(req, &c.rules)
	judge.OnFrame = opts.OnFrame
	judge.OnText = opts.OnText
	judge.OnComment = opts.OnComment
	judge.OnGap = opts.OnGap
	judge.DropAnswer = opts.DropAnswer
	t.response.judge = judge
	t.response.dialer = c.dialer
	t.response.onHead = opts.OnHead
	t.response.onBody = opts.OnBody
	w := &t.response.wire
	w.judge = judge
	w.stopAt = opts.CancelAfter
	if budget != nil {
		w.tape = budget.NewTape()
	}
	return t
}

// unsent gives a turn that got no connection its verdict.
func (t *Turn) unsent(began time.Time) {
	t.Verdict = t.response.judge.Verdict()
	t.Verdict.Time = began
	t.Verdict.TraceID = t.traceID
	t.Verdict.Address = t.address
	t.Verdict.Timings = contract.Timings{Queued: t.queued, Total: contract.Took(time.Since(began))}
}

// conclude gives the turn its verdict, after err has stopped the reading.
func (t *Turn) conclude(ctx context.Context, began time.Time, err error) {
	t.Verdict = t.verdictAfter(ctx, err)
	t.Verdict.Time = began
	t.Verdict.TraceID = t.traceID
	t.Verdict.Address = t.conn.address
	t.Verdict.Connection = t.conn.number
	t.Verdict.Timings.Queued = t.queued
	t.Verdict.Timings.Connect = t.conn.took
	t.Verdict.Timings.Total += contract.Span(t.response.wire.start.Sub(began))
}

// learnSecrets tells the masker the secrets that one turn adds to the client's.
func (c *Client) learnSecrets(req *contract.Request, header http.Header) {
	c.config.Masker.Learn(secret.InHeader(header)...)
	for _, attachment := range req.Attachments {
		c.config.Masker.Learn(secret.InLink(attachment.URL)...)
	}
}

// connect gets a connection and sends the request. If it cannot, it ends the turn.
// TLS and JSON need a deep stack, so they run on a goroutine that ends before the long wait.
func (t *Turn) connect(ctx context.Context, opts *Options) bool {
	failed := make(chan error, 1)
	go func() { failed <- t.open(ctx, opts) }()
	err := <-failed

	judge := t.response.judge
	if fault := t.client.egressFault(t.conn, err); fault != "" {
		judge.Note(contract.Egress, fault+", so the Console would refuse to connect")
	}
	switch {
	case err == nil:
		return true
	case ctx.Err() != nil:
		judge.Cancel(0)
	default:
		code, cause := t.client.connectFailure(err)
		judge.Fail(0, code, cause)
		if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Addr != nil {
			t.address = dial.Addr.String()
		}
	}
	return false
}

var requestBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// open writes the request to a connection, and starts the turn's clock.
func (t *Turn) open(ctx context.Context, opts *Options) error {
	c, w := t.client, &t.response.wire
	req, err := c.runRequest(ctx, &t.request, opts)
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return &requestError{err}
	}
	t.startTrace(req.Header, opts.Header)
	to := c.routeOf(req, opts)
	if c.config.HTTP2 {
		alone := opts.NewConnection || c.config.NoReuse || t.tries >= sharedTries
		t.conn, err = c.bridge(req, to, alone)
		if err == nil {
			w.conn = t.conn
			w.start = time.Now()
		}
		return err
	}
	write := req.Write
	if c.forwards(to) {
		c.dialer.authorize(req.Header)
		write = req.WriteProxy
	}
	raw := requestBuffers.Get().(*bytes.Buffer)
	defer requestBuffers.Put(raw)
	raw.Reset()
	if err := write(raw); err != nil {
		return &requestError{err}
	}
	t.conn, err = c.conn(ctx, to, opts.NewConnection)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, t.conn.hangUp)()
	// The clocks start here, so they also run while a server does not read. A failed write
	// is left for the read to explain: the server may have answered early, with a 413, say.
	w.conn = t.conn
	w.start = time.Now()
	_ = t.conn.SetWriteDeadline(w.start.Add(w.due()))
	_, err = t.conn.Write(raw.Bytes())
	t.sent = err == nil
	return nil
}

// verdictAfter tells the judge about err, which stopped the reading, and returns its verdict.
func (t *Turn) verdictAfter(ctx context.Context, err error) contract.Verdict {
	r := &t.response
	now := r.wire.now
	switch {
	case err == nil:
	case ctx.Err() != nil, errors.Is(err, errDue) && r.wire.due() == r.wire.stopAt: // Options.CancelAfter
		r.judge.Cancel(now)
	case errors.Is(err, errDue):
		return r.judge.Expired(now)
	default:
		code, cause := t.readFailure(err)
		r.judge.Fail(now, code, cause)
	}
	return r.judge.Verdict()
}

const (
	// The end of the body usually follows the terminal frame at once. Waiting a moment
	// for it lets the same user's next turn find the connection idle.
	briefDrain = 20 * time.Millisecond
	longDrain  = time.Second
)

// Discard lets go of the turn, keeping its connection for another if it can.
func (t *Turn) Discard() {
	w := &t.response.wire
	if w.tape != nil {
		w.tape.Release()
		w.tape = nil
	}
	if t.endedByAgent() {
		err := t.response.drain(briefDrain)
		if errors.Is(err, errDue) {
			go t.drainAndRelease()
			return
		}
	}
	t.release()
}

func (t *Turn) drainAndRelease() {
	_ = t.response.drain(longDrain) // release checks whether the body has ended
	t.release()
}

// endedByAgent reports whether the agent ended the turn, so that its body is about to end.
// Otherwise we must close the connection to stop the agent (E6).
func (t *Turn) endedByAgent() bool {
	switch t.Verdict.Code {
	case contract.UpstreamRejected, contract.UpstreamUnavailable, contract.InterruptRejected:
		return true
	}
	return t.Verdict.Code == "" && t.Verdict.Outcome != contract.Cancelled
}

// release frees the turn's buffers, and closes its connection unless another turn can use it.
func (t *Turn) release() {
	r := &t.response
	reusable := t.sent && r.keepAlive && r.body.whole() && len(r.wire.unread) == 0 && !t.client.config.NoReuse
	t.checkPace()
	r.release()
	switch {
	case reusable:
		lastByte := r.wire.start.Add(r.wire.now)
		t.client.idle.put(t.conn, lastByte.Add(r.maxIdle))
	case t.conn != nil:
		t.conn.hangUp()
	}
}
