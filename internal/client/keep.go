package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"regexp"
	"slices"
	"time"

	"fptload/internal/contract"
	"fptload/internal/recording"
)

// RecordingBytes is a budget that holds one turn at the default limits, with its HTTP framing.
const RecordingBytes = 32 << 20

// ListenOn is how long to listen past a timeout, unless the user says otherwise.
func ListenOn(limits contract.Limits) time.Duration {
	return min(max(3*limits.TTFB, 5*time.Second), time.Minute)
}

// Keep turns a taped turn into a recording. After a timeout it first listens on
// for up to listenOn, to learn when the frames would have come.
func (t *Turn) Keep(ctx context.Context, listenOn time.Duration) *recording.Recording {
	w := &t.response.wire
	defer t.release()
	defer w.tape.Release()
	rec := &recording.Recording{
		Format: recording.Format, URL: t.client.Target(), Request: t.request,
		Limits: t.rules.Limits, Profile: t.rules.Profile, Verdict: t.Verdict,
	}
	switch {
	case t.conn == nil:
	case t.endedByAgent():
		_ = t.response.drain(longDrain) // the tape shows how far it got
	case t.Verdict.Code.Timeout() && listenOn > 0 && !w.tape.Cut():
		rec.Late = t.listenOn(ctx, listenOn)
	}
	rec.Writes, rec.Cut, rec.End, rec.EndAt = w.tape.Writes(), w.tape.Cut(), recording.Open, contract.Took(w.now)
	switch {
	case rec.Cut || w.err == nil || errors.Is(w.err, net.ErrClosed) || errors.Is(w.err, io.ErrClosedPipe):
	case errors.Is(w.err, io.EOF):
		rec.End = recording.Closed
	default:
		rec.End = recording.Reset
	}
	t.hideSecrets(rec)
	return rec
}

// listenOn judges the response again with no clocks: first from the tape, since
// a gzip reader does not survive a timeout, and then from the connection.
func (t *Turn) listenOn(ctx context.Context, bound time.Duration) *contract.Verdict {
	rules, first := *t.rules, &t.response.wire
	rules.Limits.TTFB = first.now + 2*bound
	late := response{
		judge: contract.NewJudge(&t.request, &rules),
		wire:  wire{conn: t.conn, start: first.start, stopAt: first.now + bound, tape: first.tape, replay: first.tape.Writes()},
	}
	defer late.release()
	defer context.AfterFunc(ctx, t.conn.hangUp)()
	switch err := late.play(); {
	case err == nil:
		_ = late.drain(briefDrain)
	case errors.Is(err, errDue) || ctx.Err() != nil:
		late.judge.Cancel(late.wire.now)
	default:
		late.judge.Fail(late.wire.now, contract.StreamTruncated, err.Error())
	}
	first.now, first.err = late.wire.now, late.wire.err
	verdict := late.judge.Verdict()
	return &verdict
}

var cookieLine = regexp.MustCompile(`(?im)^set-cookie2?:([^\r\n]*)`)

func (t *Turn) hideSecrets(rec *recording.Recording) {
	redact := t.rules.Redact
	all := []byte(redact(string(rec.Bytes())))
	for _, at := range cookieLine.FindAllSubmatchIndex(all, -1) {
		copy(all[at[2]:at[3]], bytes.Repeat([]byte("*"), at[3]-at[2]))
	}
	for _, w := range rec.Writes {
		all = all[copy(w.Data, all):]
	}
	for _, v := range []*contract.Verdict{&rec.Verdict, rec.Late} {
		if v != nil {
			v.Answer, v.Interrupt = redact(v.Answer), nil
		}
	}
	rec.Request.Input = redact(rec.Request.Input)
	rec.Request.Attachments = slices.Clone(rec.Request.Attachments)
	for i := range rec.Request.Attachments {
		rec.Request.Attachments[i].URL = ""
	}
}
