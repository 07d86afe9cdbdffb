package run

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/compare"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// queue is an agent with one worker, which gets 40 turns a second. Slow turns come in streaks.
type queue struct {
	busy    float64 // the share of the time in which the worker works
	seconds int     // the length of a run
	extra   float64 // milliseconds added to every turn
}

func (q queue) run(random *rand.Rand) *result.Run {
	const interval = 25.0 // milliseconds between arrivals
	r := result.New("run", "here")
	waits := &record.Metric{Kind: record.Trend, Time: true}
	var backlog float64
	for i := range q.seconds * 40 {
		backlog = max(backlog-interval, 0) + random.ExpFloat64()*q.busy*interval
		wait := backlog + q.extra
		waits.Add(wait)
		point := r.Timeline.At(epoch.Add(time.Duration(float64(i)*interval+wait) * time.Millisecond))
		point.Wait = point.Wait.With(wait)
		r.Turns.Started++
	}
	r.Metrics[record.Wait] = waits
	return r
}

// compareAll compares so many runs of base with as many of next, in all pairs. It gives each result's share.
func compareAll(base, next queue, runs int) map[record.Status]float64 {
	random := rand.New(rand.NewPCG(1, uint64(base.seconds)))
	var bases []*result.Run
	for range runs {
		bases = append(bases, base.run(random))
	}
	results := map[record.Status]float64{}
	for range runs {
		later := next.run(random)
		for _, earlier := range bases {
			results[compared(earlier, later, compare.DefaultTolerance).Result] += 1 / float64(runs*runs)
		}
	}
	return results
}

func TestAnAgentWithAQueueRaisesUnderOneFalseAlarmIn50(t *testing.T) {
	for _, q := range []queue{
		{busy: 0.8, seconds: 3}, {busy: 0.8, seconds: 6}, {busy: 0.8, seconds: 10}, {busy: 0.8, seconds: 60},
		{busy: 0.5, seconds: 10}, {busy: 0.9, seconds: 10}, {busy: 0.9, seconds: 60},
	} {
		results := compareAll(q, q, 20)
		t.Logf("%+v: %.1f%% fail, %.1f%% unknown", q, 100*results[record.Fail], 100*results[record.Unknown])
		alarms := results[record.Fail]
		if q.seconds >= compare.FewestWindows { // a shorter run may rightly say that it cannot tell
			alarms += results[record.Unknown]
		}
		if alarms >= 0.02 {
			t.Errorf("%+v: %.1f%% of the pairs raise an alarm", q, 100*alarms)
		}
	}
}

func TestASlowdownShowsThroughAQueue(t *testing.T) {
	for _, next := range []queue{
		{busy: 0.8, seconds: 3, extra: 1000}, {busy: 0.8, seconds: 10, extra: 1000},
		{busy: 0.8, seconds: 10, extra: 200}, {busy: 0.8, seconds: 60, extra: 50},
	} {
		results := compareAll(queue{busy: next.busy, seconds: next.seconds}, next, 10)
		t.Logf("%+v: %.1f%% fail, %.1f%% unknown", next, 100*results[record.Fail], 100*results[record.Unknown])
		if results[record.Fail] < 0.9 {
			t.Errorf("%+v: only %.1f%% of the pairs are called a regression", next, 100*results[record.Fail])
		}
	}
}

// everyNth gives 500 turns over so many seconds, of which every nth is changed.
func everyNth(t *testing.T, seconds, n int, changed func() *record.Turn) *result.Run {
	var turns []*record.Turn
	for i := range 500 {
		turn := good()
		if i%n == n-1 {
			turn = changed()
		}
		turn.Verdict.Time = epoch.Add(time.Duration(i*seconds) * time.Second / 500)
		turns = append(turns, turn)
	}
	return shard(t, 0, 0, record.DefaultThreshold, turns...)
}

func TestWhatAFewUsersLoseIsNotCalledNoWorse(t *testing.T) {
	slow := func() *record.Turn { return slowBy(3000) }
	refused := func() *record.Turn { return failed(contract.UpstreamRejected) }
	mute := func() *record.Turn {
		turn := good()
		turn.Verdict.Timings.FirstText = 0
		return turn
	}
	for _, c := range []struct {
		seconds, every int
		changed        func() *record.Turn
		id             string
		want           record.Status
	}{
		{60, 25, slow, "agent_ttfb p99", record.Fail},
		{1, 25, slow, "agent_ttfb p99", record.Unknown},
		{60, 100, slow, "agent_ttfb p99.9", record.Unknown},
		{60, 25, refused, record.Good, record.Fail},
		{60, 1, mute, "turns with text", record.Fail},
		{60, 10, mute, "turns with text", record.Fail},
	} {
		base, next := everyNth(t, c.seconds, 1, good), everyNth(t, c.seconds, c.every, c.changed)
		if got := checkOf(compared(base, next, compare.DefaultTolerance), c.id); got.Status != c.want {
			t.Errorf("every %d turns in %d s: want %v, got %+v", c.every, c.seconds, c.want, got)
		}
		if same := compared(next, next, compare.DefaultTolerance); same.Result != record.Pass {
			t.Errorf("%s: a run differs from itself: %+v", c.id, same.Checks)
		}
	}
}

func TestAShortRunSaysWhatItCannotShow(t *testing.T) {
	base := shard(t, 0, 0, record.DefaultThreshold, repeat(60, good())...)
	failures := repeat(6, failed(contract.UpstreamRejected))
	next := shard(t, 0, 0, record.DefaultThreshold, append(repeat(54, good()), failures...)...)
	got := compared(base, next, compare.DefaultTolerance)
	if checkOf(got, record.Good).Status != record.Unknown ||
		!strings.Contains(checkOf(got, "not compared").Detail, "p99, which") {
		t.Errorf("%+v", got.Checks)
	}
}
