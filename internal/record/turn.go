package record

import (
	"fmt"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/wire/contract"
)

// Turn is a turn that has ended. As JSON it is a line of turns.jsonl.
type Turn struct {
	*contract.Verdict

	// What was sent. Request is nil in a turn that was read from a file.
	Request     *contract.Request
	Input       string
	UserID      string
	Attachments int
	// InputCut says that a file kept only the start of Input.
	InputCut bool
	// Source is the file and the line of Input, if it came from a file of prompts.
	Source string
	// Number is the turn's place in its thread, from 1, or 0 if that is not known.
	Number int
	// Endpoint is the agent's base URL. Each agent has a breaker of its own.
	Endpoint string

	// Planned is when it should have started; zero means when it did.
	Planned time.Time
	Tags    Tags
	// Warmup keeps it out of the statistics.
	Warmup bool
	// Cut says that the end of the run cancelled it.
	Cut bool
	// Paused is how long fptload itself stood still while the turn was open.
	Paused time.Duration

	// Model holds the turn's calls to the fake model. It is nil if there is none, or they cannot be known.
	Model *Linked
	// ModelUnused says that no turn had yet called that model, so this one may have used another.
	ModelUnused bool

	// Command words the command that sends it again. It may be nil.
	Command func() string
	// Recording is a path in the run folder.
	Recording string
}

// Bad reports whether the turn was not good.
func (t *Turn) Bad() bool { return !t.Good() }

// Took is how long the whole turn lasted.
func (t *Turn) Took() time.Duration { return t.Timings.Total.Duration() }

// Wait is the time from the turn's start to its first text, or 0 if it had none.
func (t *Turn) Wait() time.Duration {
	if at := &t.Timings; at.FirstText != 0 {
		return (at.Total - at.Stream + at.FirstText).Duration()
	}
	return 0
}

// Asked reports whether the turn is known to have asked the fake model for an answer.
func (t *Turn) Asked() bool { return t.Model != nil && t.Model.Asked() }

// Brief is a copy with no words in it, and only the finding that decides it. Many of those can be kept.
func (t *Turn) Brief() *Turn {
	v := *t.Verdict
	v.Answer = ""
	v.AnswerExcerpt = ""
	v.Cause = ""
	v.Interrupt = nil
	v.Findings = nil
	if found := t.FirstError(); found != nil {
		v.Findings = []contract.Finding{{ID: found.ID, Severity: found.Severity}}
	}
	return &Turn{Verdict: &v, Model: t.Model, ModelUnused: t.ModelUnused}
}

// String says in a few words how the turn ended.
func (t *Turn) String() string {
	switch {
	case t.Bad():
		return fmt.Sprintf("run %s got %s (%s)", t.RunID, t.Reason(), plain.Excerpt(t.Why(), 200))
	case t.Timings.TTFB == 0:
		return fmt.Sprintf("run %s was good", t.RunID)
	}
	return fmt.Sprintf("run %s was good, with its first frame after %v", t.RunID, t.Timings.TTFB)
}

// End is when the turn ended.
func (t *Turn) End() time.Time { return t.Verdict.Time.Add(t.Verdict.Timings.Total.Duration()) }

// late is how long after its planned start the turn began, not counting Timings.Queued.
func (t *Turn) late() contract.Span {
	if t.Planned.IsZero() {
		return 0
	}
	return contract.Span(max(t.Verdict.Time.Sub(t.Planned)-t.Timings.Queued.Duration(), 0))
}

// Samples calls each for every value that the turn adds to a built-in trend, but agent_gap.
//
// A turn that timed out, or was cancelled, enters at the time that it had waited: leaving it out
// would improve p99 as the agent got worse.
func (t *Turn) Samples(each func(metric string, value float64, timedOut bool)) {
	v := t.Verdict
	at := &v.Timings
	unfinished := v.Code.Timeout() || t.Cut
	waited := func(metric string, happened, offset contract.Span) {
		if happened != 0 {
			each(metric, (offset + happened).Millis(), false)
		} else if (unfinished || v.Outcome == contract.Cancelled) && at.Stream != 0 {
			each(metric, (offset + at.Stream).Millis(), true)
		}
	}
	if v.Code == contract.ConnectTimeout {
		each(Connect, at.Total.Millis(), true)
		each(Wait, (t.late() + at.Total).Millis(), true)
	} else if at.Connect != 0 {
		each(Connect, at.Connect.Millis(), false)
	}
	waited(TTFB, at.TTFB, 0)
	waited(FirstText, at.FirstText, 0)
	waited(Wait, at.FirstText, t.late()+at.Total-at.Stream)
	if at.MaxGap != 0 && !v.SlowRead {
		each(MaxGap, at.MaxGap.Millis(), v.Code == contract.IdleTimeout)
	}
	if !v.Counts() && !t.Cut || at.Total == 0 {
		return
	}
	each(TurnDuration, at.Total.Millis(), unfinished)
	if v.OutputRate > 0 {
		each(OutputRate, v.OutputRate, false)
	}
	if v.Status/100 == 2 {
		each(Frames, float64(v.Frames), false)
		each(Bytes, float64(v.Bytes), false)
		each(MaxFrameBytes, float64(v.MaxFrameBytes), false)
	}
}

// Lag is our own delay, from the planned start to the write, less the time to connect.
func (t *Turn) Lag() contract.Span {
	at := &t.Verdict.Timings
	lag := t.late() + at.Queued
	if at.Stream != 0 {
		lag += max(at.Total-at.Stream-at.Connect, 0)
	}
	return lag
}
