package result

import (
	"time"

	"fptload/internal/target/link"
	"fptload/internal/wire/contract"
)

// keptFailures is how many turns of each reason failures.jsonl holds.
const keptFailures = 100

// Turn is a turn that has ended.
type Turn struct {
	Verdict *contract.Verdict
	// Planned is when it should have started; zero means when it did.
	Planned time.Time
	Tags    Tags
	// Warmup keeps it out of the statistics.
	Warmup bool
	// Cut says that the end of the run cancelled it.
	Cut bool
	// Command words the command that sends it again. It may be nil.
	Command   func() string
	Recording string

	// Endpoint is the agent's base URL. Each agent has a breaker of its own.
	Endpoint string
	// Request is what was sent, and Input its text with no secret in it.
	Request *contract.Request
	Input   string
	// Source is the file and the line of Input, if it came from a file of prompts.
	Source string
	// Number is the turn's place in its thread, from 1, or 0 if that is not known.
	Number int
	// Paused is how long fptload itself stood still while the turn was open.
	Paused time.Duration
	// Model holds the turn's calls to the fake model. It is nil if there is none, or they cannot be known.
	Model *link.Turn
}

// End is when the turn ended.
func (t *Turn) End() time.Time { return t.Verdict.Time.Add(t.Verdict.Timings.Total.Duration()) }

// late is how long after its planned start the turn began.
func (t *Turn) late() contract.Span {
	if t.Planned.IsZero() {
		return 0
	}
	return contract.Span(max(t.Verdict.Time.Sub(t.Planned), 0))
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
	if at.MaxGap != 0 {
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
	if at := &t.Verdict.Timings; at.Stream != 0 {
		return t.late() + max(at.Total-at.Stream-at.Connect, 0)
	}
	return t.late()
}

// Turn records a turn that has ended.
func (c *Collector) Turn(t *Turn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, v := c.run, t.Verdict
	c.ended++
	c.followAvailability(t)
	if v.Timings.Connect != 0 {
		r.Generator.Connections++
	}
	if t.Warmup {
		r.Turns.Warmup++
		return
	}
	r.Generator.Lag.Add(t.Lag().Millis())
	if t.Paused > 0 {
		r.Generator.Pause = max(r.Generator.Pause, contract.Span(t.Paused))
		r.Generator.PausedTurns++
	}
	if len(c.inputs) <= fewPrompts && t.Input != "" {
		c.inputs[t.Input] = true
	}
	if v.Counts() || t.Cut {
		r.keepIfSlow(slowTurnOf(t))
	}
	r.groupTurn(t)
	r.Timeline.At(v.Time).Started++
	point := r.Timeline.At(t.End())
	c.countTurn(t, point)
	c.addModelSamples(t)
	t.Samples(func(metric string, value float64, timedOut bool) {
		if timedOut && v.Outcome == contract.Cancelled && value < r.Metrics[metric].Avg() {
			return // a user who left early says nothing of the wait, and would flatter it
		}
		c.add(metric, value, sample{t.Tags, v.Outcome, v.Code, timedOut})
		switch metric {
		case TTFB:
			point.TTFB = point.TTFB.with(value)
		case Wait:
			point.Wait = point.Wait.with(value)
		case TurnDuration:
			point.Duration = point.Duration.with(value)
		}
	})
}

func (c *Collector) countTurn(t *Turn, point *Point) {
	r, v := c.run, t.Verdict
	turns, about := &r.Turns, sample{tags: t.Tags, outcome: v.Outcome, code: v.Code}
	turns.Planned++
	turns.Started++
	turns.Outcomes[v.Outcome]++
	r.Frames += int64(v.Frames)
	r.Bytes += int64(v.Bytes)
	if v.Code != "" {
		turns.Codes[v.Code]++
	}
	if v.Code.Timeout() {
		turns.TimedOut++
	}
	if t.Cut {
		turns.Cut++
	}
	for _, f := range v.Findings {
		turns.Findings[f.ID]++
		if r.Examples[f.ID] == "" {
			r.Examples[f.ID] = f.Detail
		}
	}
	var good int64
	if v.Good() {
		good = 1
	} else if v.Outcome != contract.Cancelled {
		point.Bad = count(point.Bad, v.Reason(), 1)
		c.keepFailure(t)
	}
	turns.Good += good
	point.Good += good
	c.tally(t.Tags, Tally{1, good})
	c.add(TurnCount, 1, about)
	if v.Counts() {
		c.add(Good, float64(good), about)
	}
}

func (c *Collector) keepFailure(t *Turn) {
	v := t.Verdict
	c.kept[v.Reason()]++
	if c.kept[v.Reason()] > keptFailures {
		return
	}
	failure := Failure{
		RunID: v.RunID, ThreadID: v.ThreadID, TraceID: v.TraceID,
		Time: v.Time.UTC(), Code: v.Code, Outcome: v.Outcome,
		Reason: v.Reason(), Cause: v.Why(), Source: t.Source, Recording: t.Recording,
	}
	if t.Command != nil {
		failure.Command = t.Command()
	}
	c.run.Failures = append(c.run.Failures, failure)
}

// Gaps records silences of a turn that is still open.
func (c *Collector) Gaps(gaps []time.Duration, tags Tags) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all, parts := c.run.Metrics[Gap], c.subsets[Gap]
	for _, gap := range gaps {
		if millis := contract.Span(gap).Millis(); len(parts) == 0 && c.OnSample == nil {
			all.Add(millis)
		} else {
			c.add(Gap, millis, sample{tags: tags})
		}
	}
}

// Dropped counts arrivals that found no free user.
func (c *Collector) Dropped(at time.Time, n int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.run.Turns.Planned += n
	c.run.Turns.Dropped += n
	c.run.Timeline.At(at).Dropped += n
}
