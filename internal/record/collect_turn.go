package record

import (
	"time"

	"fptload/internal/wire/contract"
)

// KeptFailures is how many turns of each reason failures.jsonl holds.
const KeptFailures = 100

// Turn records a turn that has ended.
func (c *Collector) Turn(t *Turn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, v := c.facts, t.Verdict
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
	if v.SlowRead {
		r.Generator.SlowReads++
		r.Generator.SlowReadMaxGap = max(r.Generator.SlowReadMaxGap, v.Timings.MaxGap)
	}
	if len(c.inputs) <= fewPrompts && t.Input != "" {
		c.inputs[t.Input] = true
	}
	if v.Counts() || t.Cut {
		r.keepIfSlow(t)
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
			point.TTFB = point.TTFB.With(value)
		case Wait:
			point.Wait = point.Wait.With(value)
		case TurnDuration:
			point.Duration = point.Duration.With(value)
		}
	})
}

func (c *Collector) countTurn(t *Turn, point *Point) {
	r, v := c.facts, t.Verdict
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
		c.addToRest(float64(good), about)
	}
}

func (c *Collector) keepFailure(t *Turn) {
	v := t.Verdict
	c.kept[v.Reason()]++
	if c.kept[v.Reason()] > KeptFailures {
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
	c.facts.Failures = append(c.facts.Failures, failure)
}

// Gaps records silences of a turn that is still open.
func (c *Collector) Gaps(gaps []time.Duration, tags Tags) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all, parts := c.facts.Metrics[Gap], c.subsets[Gap]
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
	c.facts.Turns.Planned += n
	c.facts.Turns.Dropped += n
	c.facts.Timeline.At(at).Dropped += n
}
