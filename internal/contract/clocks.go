package contract

import (
	"fmt"
	"time"
)

// Deadline is when, counted from the request's write, the next clock runs out.
func (j *Judge) Deadline() time.Duration {
	at, _ := j.nextClock()
	return at
}

func (j *Judge) nextClock() (time.Duration, Code) {
	limits, t := &j.rules.Limits, &j.verdict.Timings
	at, code := j.lastByte+limits.Idle, IdleTimeout
	if t.TTFB == 0 { // L2: the headers get one allowance, and the first frame another
		at, code = t.Headers.Duration()+limits.TTFB, TTFBTimeout
	}
	if limits.Turn < at {
		return limits.Turn, TurnTimeout
	}
	return at, code
}

// Expired is the verdict of a turn whose Deadline has passed. The judge itself
// is left as it was, for a caller that listens on.
func (j *Judge) Expired(at time.Duration) Verdict {
	ended := *j
	if _, code := j.nextClock(); ended.stopAt(at) {
		if code == IdleTimeout && j.OnGap != nil {
			j.OnGap(at - j.lastByte)
		}
		ended.fail(code, j.timeoutCause(code))
	}
	return ended.Verdict()
}

func (j *Judge) timeoutCause(code Code) string {
	limits, v := &j.rules.Limits, &j.verdict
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
	return fmt.Sprintf("%d bytes but no whole frame or comment within %v; a frame ends with a blank line", v.Bytes, limits.TTFB)
}

// firstFrame stops L2 and starts L3.
func (j *Judge) firstFrame() {
	t := &j.verdict.Timings
	if t.TTFB != 0 {
		return
	}
	t.TTFB, t.MaxGap, j.lastByte = Took(j.now), Took(0), j.now
	if limit := j.rules.Limits.TTFB; j.now > limit {
		j.Note(TTFBAtRisk, fmt.Sprintf("the headers took %v and the first frame %v in all, which is over %v", t.Headers, t.TTFB, limit))
	}
}

// endSilence measures the time since the last byte, once L3 runs.
func (j *Judge) endSilence(byBytes bool) {
	t, gap := &j.verdict.Timings, j.now-j.lastByte
	if t.TTFB == 0 || gap <= 0 {
		return
	}
	j.lastByte, t.MaxGap = j.now, max(t.MaxGap, Span(gap))
	if byBytes && j.OnGap != nil {
		j.OnGap(gap)
	}
	if idle := j.rules.Limits.Idle; gap > idle/2 {
		j.note(SlowHeartbeat, func() problem {
			return problem{seen: fmt.Sprintf("silent for %v after frame %d, and the turn fails at %v", Span(gap), j.verdict.Frames, idle)}
		})
	}
}

// noteBurst looks at a turn that has arrived whole.
func (j *Judge) noteBurst() {
	ttfb := j.verdict.Timings.TTFB.Duration()
	if ttfb > time.Second && j.now-ttfb <= ttfb/10 {
		j.Note(Buffered, fmt.Sprintf("nothing for %v, then all %d frames within %v", Span(ttfb), j.verdict.Frames, Span(j.now-ttfb)))
	}
}
