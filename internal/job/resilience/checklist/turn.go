package checklist

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// A prober sends the turns of one probe, and records them in the session.
type prober struct {
	*session
	ctx    context.Context
	client *client.Client
	probe  string

	refusalExpected bool
	// cancelAfter, if set, closes each turn after that time.
	cancelAfter time.Duration
}

// A turn is the record of a turn, with the probe's own notes on it.
type turn struct {
	*record.Turn
	probe string

	text               string
	longestWithoutText contract.Span
	opensWithText      bool
	leakedLink         bool
	closedEarly        bool

	refusalExpected bool
	// explained says that a check has reported the turn's failure. Reviews set it at the same time.
	explained atomic.Bool
}

// newThreadRequest returns the request for the first turn of a new thread.
func (p *prober) newThreadRequest(input string) contract.Request {
	return p.client.NewRequest(client.NewThreadID(), input)
}

// send sends a turn and reads it to its end.
func (p *prober) send(req contract.Request) *turn {
	return p.sendUntil(req, func(contract.Frame) bool { return false })
}

// sendUntil sends a turn, and closes it at the first frame for which stop returns true.
func (p *prober) sendUntil(req contract.Request, stop func(contract.Frame) bool) *turn {
	t := &turn{Turn: &record.Turn{Request: &req}}
	var text, deltas strings.Builder
	var lastTextAt contract.Span
	opened := false
	sending := p.engineTurn(t)
	sending.Options = client.Options{
		CancelAfter: p.cancelAfter,
		OnComment:   func(time.Duration) { opened = true },
		OnFrame: func(f contract.Frame) bool {
			if !opened {
				opened = true
				t.opensWithText = f.Type == contract.TextStart || f.Type == contract.TextContent
			}
			if f.Type == contract.TextContent && !f.Dropped {
				text.WriteString(f.Delta)
			}
			if f.ShowsText() {
				t.noteWait(contract.Span(f.At) - lastTextAt)
				lastTextAt = contract.Span(f.At)
			}
			deltas.WriteString(f.Delta)
			t.lookForLink(string(f.Data))
			t.closedEarly = stop(f)
			return !t.closedEarly
		},
	}
	ended, _ := p.engine.Play(p.ctx, sending)
	p.take(t, ended)
	t.closedEarly = t.closedEarly || p.cancelAfter > 0 && t.Outcome == contract.Cancelled
	t.noteWait(t.Timings.Stream - lastTextAt)
	t.text = text.String()
	t.lookForLink(deltas.String()) // a link may be split over several frames
	return p.record(t)
}

// engineTurn marks t as this probe's turn, and returns it in the form that the engine sends.
func (p *prober) engineTurn(t *turn) *engine.Turn {
	t.probe = p.probe
	t.refusalExpected = p.refusalExpected
	return &engine.Turn{
		Client:     p.client,
		Request:    *t.Request,
		Tags:       record.Tags{"check": p.probe},
		Unmeasured: p.refusalExpected,
		Command:    func() string { return p.resendCommand(t) },
	}
}

// take gives t a copy of the engine's record. A turn that the engine did not send counts as cancelled.
func (p *prober) take(t *turn, ended *record.Turn) {
	if ended == nil {
		t.Verdict = &contract.Verdict{Outcome: contract.Cancelled}
		return
	}
	t.Verdict = new(p.agent.Masked(*ended.Verdict))
	if p.engine.Config().Proof.Holds() { // or else another model may write the answers, and these calls say nothing
		t.Model = ended.Model
	}
}

// noteWait records a time in which no text came.
func (t *turn) noteWait(wait contract.Span) {
	t.longestWithoutText = max(t.longestWithoutText, wait)
}

// unescapeURL undoes the escapes that JSON encoders put into URLs.
var unescapeURL = strings.NewReplacer(`\/`, "/", `\u0026`, "&", `\u003d`, "=")

// lookForLink sets leakedLink if data contains the link of one of the turn's attachments.
func (t *turn) lookForLink(data string) {
	for _, file := range t.Request.Attachments {
		if strings.Contains(unescapeURL.Replace(data), file.URL) {
			t.leakedLink = true
		}
	}
}

// record adds a turn to the session, and returns it.
func (p *prober) record(t *turn) *turn {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.turns = append(p.turns, t)
	return t
}

// inconclusive reports whether our own machine, Ctrl-C or a rate limit ended the turn.
// Such a turn says nothing about any rule.
func (t *turn) inconclusive() bool {
	endedByUs := !t.Counts() && !t.closedEarly
	return endedByUs || t.Status == http.StatusTooManyRequests
}

func (t *turn) failed() bool { return t.Outcome == contract.Failed && !t.inconclusive() }

// refused reports whether the turn failed for a reason other than a timeout. A timeout may come from
// load and not from the request, and other checks report it.
func (t *turn) refused() bool { return t.failed() && !t.Code.Timeout() }

func (t *turn) answered() bool { return t.Outcome == contract.Success }

// describeEnd says in a few words how the turn ended.
func (t *turn) describeEnd() string {
	switch t.Outcome {
	case contract.Failed:
		return fmt.Sprintf("%s (%s)", t.Cause, t.Code)
	case contract.AgentError:
		return t.Cause
	case contract.Interrupted:
		return "it paused with an interrupt of kind " + t.Interrupt.Kind
	case contract.Cancelled:
		return "we closed it"
	}
	return fmt.Sprintf("it ended after %d frames, %d of them dropped", t.Frames, t.Dropped)
}

// quote returns the start of the answer, in quotes.
func (t *turn) quote() string { return plain.Quote(t.Answer, 100) }

// finding returns the turn's finding with this id. Its Fix is often more exact than id.Fix().
func (t *turn) finding(id contract.FindingID) contract.Finding {
	for _, f := range t.Findings {
		if f.ID == id {
			return f
		}
	}
	return contract.Finding{ID: id, Fix: id.Fix()}
}

// describeFinding names a finding and says what was seen, without the fix.
func (t *turn) describeFinding(id contract.FindingID) string {
	return fmt.Sprintf("%s (%s): %s", id, id.Rule(), t.finding(id).Seen)
}

// fail returns a failed outcome with this turn as its evidence, and marks the turn as explained.
func (t *turn) fail(evidence, fix string) outcome {
	t.explained.Store(true)
	o := fail(evidence, fix)
	o.turn = t
	return o
}

// provesNothing returns the unknown outcome of a probe that needed this turn to be answered.
func (t *turn) provesNothing() outcome {
	why := "a turn that the probe needs gave no answer: " + t.describeEnd()
	if t.Status == http.StatusTooManyRequests {
		why += "; try --parallel 1"
	}
	return unknown(why)
}
