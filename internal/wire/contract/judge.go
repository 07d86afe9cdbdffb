package contract

import (
	"bytes"
	"fmt"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/wire/sse"
)

// Judge reads one response as the Console does. Call Head, and then Body until Done is true. If the
// response stops before that, call End, Fail or Cancel. Each call takes the time since the request
// was written. Calls after the turn has ended are ignored (S7).
type Judge struct {
	// OnFrame sees every frame, dropped ones too. Returning false cancels the turn.
	OnFrame func(Frame) bool
	// OnText sees the delta of every text frame that is not dropped. The bytes are valid only during the call.
	// Unlike OnFrame, it leaves the fast path on.
	OnText func(messageID string, delta []byte)
	// OnComment sees every comment line.
	OnComment func(at time.Duration)
	// OnGap sees every silence after the first frame, unless the stream is read slowly.
	OnGap func(time.Duration)
	// DropAnswer leaves Verdict.Answer empty, so that a long answer takes no memory.
	DropAnswer bool

	rules      *Rules
	verdict    Verdict
	parser     sse.Parser
	now        time.Duration
	lastByte   time.Duration
	current    []byte // the data of the frame being judged
	scratch    []byte
	template   template
	eventIDs   *eventIDs // nil before the first id
	transcript transcript
	files      files
}

// NewJudge starts judging the response to req.
func NewJudge(req *Request, rules *Rules) *Judge {
	return &Judge{
		rules:   rules,
		verdict: Verdict{RunID: req.RunID, ThreadID: req.ThreadID, Findings: []Finding{}},
		parser:  sse.Parser{MaxData: rules.Limits.FrameBytes},

		transcript: transcript{resumed: req.Resume != nil},
	}
}

// Done reports whether the turn has ended.
func (j *Judge) Done() bool { return j.verdict.Outcome != "" }

// Verdict is the judgement of a turn that is Done.
func (j *Judge) Verdict() Verdict {
	v := j.verdict
	j.describeAnswer(&v)
	return v
}

// Body takes the next decoded bytes of the body.
func (j *Judge) Body(at time.Duration, body []byte) {
	if j.Done() || len(body) == 0 {
		return
	}
	j.now = at
	j.recordGap(true)
	v := &j.verdict
	limit := j.rules.Limits.StreamBytes
	allowed := body[:min(len(body), limit-v.Bytes)]
	j.parser.NoCR = bytes.IndexByte(allowed, '\r') < 0
	for rest := allowed; len(rest) > 0; {
		token, n := j.parser.Next(rest)
		rest = rest[n:]
		v.Bytes += n
		j.handleToken(token)
		if j.Done() {
			j.releaseEventIDs() // not in finish, which Expired calls on a copy that shares the table
			return
		}
	}
	if len(allowed) < len(body) {
		v.Bytes++ // the byte that passed the limit
		const format = "the stream passed %d bytes, the limit for a turn (L6), after frame %d"
		j.fail(LimitExceeded, fmt.Sprintf(format, limit, v.Frames))
	}
}

func (j *Judge) handleToken(token sse.Token) {
	v := &j.verdict
	switch token {
	case sse.Frame, sse.Skipped:
		j.frame(j.parser.Data(), token == sse.Skipped)
	case sse.Comment:
		j.firstFrame()
		v.Comments++
		if j.OnComment != nil {
			j.OnComment(j.now)
		}
	case sse.Overflow:
		limit := j.rules.Limits.FrameBytes
		v.MaxFrameBytes = limit + 1
		if j.rules.Profile != Portal { // Portal only drops the frame, when it ends
			data, _ := j.parser.Pending()
			const format = "frame %d passed %d bytes, the limit for a frame (L5): %s"
			j.fail(LimitExceeded, fmt.Sprintf(format, v.Frames+1, limit, j.rules.excerpt(data)))
		}
	}
}

// Fail ends the turn for a reason that only the transport can see.
func (j *Judge) Fail(at time.Duration, code Code, cause string) {
	if j.Done() {
		return
	}
	j.advance(at)
	j.fail(code, plain.Excerpt(j.rules.redact(cause), 400))
}

// Cancel ends the turn because we closed the connection (E6).
func (j *Judge) Cancel(at time.Duration) {
	if j.Done() {
		return
	}
	j.advance(at)
	j.finish(Cancelled)
}

// advance moves the clock to an event that brought no bytes of the body.
func (j *Judge) advance(at time.Duration) {
	j.now = at
	j.recordGap(false)
}

func (j *Judge) fail(code Code, cause string) {
	j.verdict.Code = code
	j.verdict.Cause = cause
	j.finish(Failed)
}

func (j *Judge) finish(outcome Outcome) {
	j.verdict.Outcome = outcome
	j.verdict.Timings.Stream = Took(j.now)
	j.verdict.Timings.Total = Took(j.now)
}

// Note adds a finding from outside the stream, such as Egress.
func (j *Judge) Note(id FindingID, seen string) {
	j.note(id, func() problem { return problem{seen: seen} })
}

// note adds a finding, unless the turn has it already. A stream may break a rule in every frame,
// so the description is a function, which runs only the first time.
func (j *Judge) note(id FindingID, describe func() problem) {
	if j.verdict.Has(id) {
		return
	}
	j.verdict.add(id, describe())
}

// noteFrame adds a finding about the current frame, with the frame's number and an excerpt.
func (j *Judge) noteFrame(id FindingID, describe func() problem) {
	j.note(id, func() problem {
		p := describe()
		p.seen = fmt.Sprintf("frame %d %s: %s", j.verdict.Frames, p.seen, j.rules.excerpt(j.current))
		return p
	})
}

// constantProblem describes a problem that needs no formatting.
func constantProblem(seen string) func() problem {
	return func() problem { return problem{seen: seen} }
}

func (r *Rules) redact(s string) string {
	if r.Redact == nil {
		return s
	}
	return r.Redact(s)
}

// excerpt returns the start of what an agent sent, for a message. It hides secrets first,
// because a secret that is cut in half would no longer be recognized.
func (r *Rules) excerpt(data []byte) string {
	return plain.Quote(r.redact(string(data[:min(len(data), 8<<10)])), 120)
}
