package contract

import (
	"fmt"
	"time"
)

// ExactGap is the length past which a silence is timed exactly, also in a stream that is read slowly.
const ExactGap = 500 * time.Millisecond

// ExpectSlowReads says that bytes may be read up to ExactGap after they came. Call it before Head.
func (j *Judge) ExpectSlowReads() {
	j.verdict.SlowRead = true
	j.OnGap = nil // its short gaps are not known, and the long ones alone would bend the metric
}

// HasText reports whether the user has seen any text yet.
func (j *Judge) HasText() bool { return j.transcript.lastText != 0 }

// Deadline is when the next time limit runs out, counted from when the request was written.
func (j *Judge) Deadline() time.Duration {
	at, _ := j.nextTimeout()
	return at
}

// nextTimeout returns the earliest deadline, and the code of a turn that misses it.
func (j *Judge) nextTimeout() (time.Duration, Code) {
	limits := &j.rules.Limits
	timings := &j.verdict.Timings
	at, code := j.lastByte+limits.Idle, IdleTimeout
	if timings.TTFB == 0 {
		// L2: the limit applies twice, first to the headers and then to the first frame.
		at, code = timings.Headers.Duration()+limits.TTFB, TTFBTimeout
	}
	if limits.Turn < at {
		return limits.Turn, TurnTimeout
	}
	return at, code
}

// Expired returns the verdict of a turn whose Deadline has passed. It does not change the judge,
// so the caller can keep reading to see when the answer does come.
func (j *Judge) Expired(at time.Duration) Verdict {
	if j.Done() {
		return j.Verdict()
	}
	_, code := j.nextTimeout()
	if code == IdleTimeout && j.OnGap != nil {
		j.OnGap(at - j.lastByte)
	}
	ended := *j
	ended.advance(at)
	ended.fail(code, j.timeoutCause(code))
	return ended.Verdict()
}

func (j *Judge) timeoutCause(code Code) string {
	limits := &j.rules.Limits
	v := &j.verdict
	switch {
	case code == TurnTimeout:
		return fmt.Sprintf("no end within %v, after %d frames", limits.Turn, v.Frames)
	case code == IdleTimeout:
		return fmt.Sprintf("no bytes for %v after frame %d", limits.Idle, v.Frames)
	case v.Timings.Headers == 0:
		return fmt.Sprintf("no response headers within %v", limits.TTFB)
	case v.Bytes == 0:
		return fmt.Sprintf("headers after %v, then no frame or comment within %v", v.Timings.Headers, limits.TTFB)
	}
	return fmt.Sprintf("%d bytes but no whole frame or comment within %v; a frame ends with a blank line",
		v.Bytes, limits.TTFB)
}

// firstFrame records the first frame or comment. From then on the idle limit (L3) applies,
// in place of the first-frame limit (L2).
func (j *Judge) firstFrame() {
	timings := &j.verdict.Timings
	if timings.TTFB != 0 {
		return
	}
	timings.TTFB = Took(j.now)
	if !j.verdict.SlowRead {
		timings.MaxGap = Took(0)
	}
	j.lastByte = j.now
	if limit := j.rules.Limits.TTFB; j.now > limit {
		j.Note(TTFBAtRisk, fmt.Sprintf("the headers took %v and the first frame %v in all, which is over %v",
			timings.Headers, timings.TTFB, limit))
	}
}

// recordGap measures the silence since the last byte. Gaps count only after the first frame.
// OnGap hears of a gap only if new bytes ended it.
func (j *Judge) recordGap(endedByBytes bool) {
	timings := &j.verdict.Timings
	gap := j.now - j.lastByte
	if timings.TTFB == 0 || gap <= 0 {
		return
	}
	j.lastByte = j.now
	if j.verdict.SlowRead && gap <= ExactGap {
		return // it may be only the time between two of our reads
	}
	timings.MaxGap = max(timings.MaxGap, Span(gap))
	if endedByBytes && j.OnGap != nil {
		j.OnGap(gap)
	}
	if limits := &j.rules.Limits; gap > limits.Heartbeat() {
		j.note(SlowHeartbeat, func() problem {
			const format = "silent for %v after frame %d; a heartbeat is due every %v, and the turn fails at %v"
			return problem{seen: fmt.Sprintf(format, Span(gap), j.verdict.Frames, limits.Heartbeat(), limits.Idle)}
		})
	}
}

// checkBuffering adds a finding if a finished turn came all at once after a long wait.
func (j *Judge) checkBuffering() {
	ttfb := j.verdict.Timings.TTFB.Duration()
	rest := j.now - ttfb
	if ttfb > time.Second && rest <= ttfb/10 {
		j.Note(Buffered, fmt.Sprintf("nothing for %v, then all %d frames within %v",
			Span(ttfb), j.verdict.Frames, Span(rest)))
	}
}
