package client

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

// RecordingBytes is a budget that holds one turn at the default limits, with its HTTP framing.
const RecordingBytes = 32 << 20

// ListenOn is how long a recording keeps reading after a timeout, unless the user says otherwise.
func ListenOn(limits contract.Limits) time.Duration {
	return min(max(3*limits.TTFB, 5*time.Second), time.Minute)
}

// Keep makes a recording of a turn that Record has taped. After a timeout it first keeps
// reading for up to listenOn, to learn when the frames would have come.
func (t *Turn) Keep(ctx context.Context, listenOn time.Duration) *recording.Recording {
	w := &t.response.wire
	defer t.release()
	defer w.tape.Release()
	rec := &recording.Recording{
		Format:  recording.Format,
		URL:     t.client.Target(),
		Request: t.request,
		Limits:  t.client.rules.Limits,
		Profile: t.client.rules.Profile,
		Verdict: t.Verdict,
	}
	switch {
	case t.conn == nil: // nothing was sent
	case t.endedByAgent():
		_ = t.response.drain(longDrain) // the tape shows how far it got
	case t.Verdict.Code.Timeout() && listenOn > 0 && !w.tape.Cut():
		rec.Late = t.listenOn(ctx, listenOn)
	}
	rec.Writes = w.tape.Writes()
	rec.Cut = w.tape.Cut()
	rec.EndAt = contract.Took(w.now)
	rec.End = recording.Open
	if !rec.Cut {
		rec.End = connectionEnd(w.err)
	}
	t.client.hideSecrets(rec)
	return rec
}

// connectionEnd tells from the last read's error how the server ended the connection.
func connectionEnd(err error) recording.End {
	switch {
	case err == nil, errors.Is(err, net.ErrClosed), errors.Is(err, io.ErrClosedPipe):
		return recording.Open // it is still open, or we closed it
	case errors.Is(err, io.EOF):
		return recording.Closed
	}
	return recording.Reset
}

// listenOn judges the response again, with no timeout but bound. It starts over from the tape,
// since a gzip reader does not survive a timeout, and then goes on with the connection.
func (t *Turn) listenOn(ctx context.Context, bound time.Duration) *contract.Verdict {
	rules := t.client.rules
	first := &t.response.wire
	rules.Limits.TTFB = first.now + 2*bound
	late := response{
		judge: contract.NewJudge(&t.request, &rules),
		wire: wire{
			conn:   t.conn,
			start:  first.start,
			stopAt: first.now + bound,
			tape:   first.tape,
			replay: first.tape.Writes(),
		},
	}
	defer late.release()
	defer context.AfterFunc(ctx, t.conn.hangUp)()
	err := late.play()
	switch {
	case err == nil:
		_ = late.drain(briefDrain)
	case errors.Is(err, errDue) || ctx.Err() != nil:
		late.judge.Cancel(late.wire.now)
	default:
		late.judge.Fail(late.wire.now, contract.StreamTruncated, err.Error())
	}
	first.now = late.wire.now
	first.err = late.wire.err
	verdict := late.judge.Verdict()
	return &verdict
}
