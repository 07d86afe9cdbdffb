package run

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/compare"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/wire/contract"
)

// agent is a long-tailed latency about a median in ms, and a share of turns that are not good.
type agent struct{ median, bad float64 }

func (a agent) run(random *rand.Rand, turns int) *result.Run {
	r, wait, good := result.New(
		"run",
		"here",
	), &record.Metric{
		Kind: record.Trend,
		Time: true,
	}, &record.Metric{
		Kind: record.Rate,
	}
	for range turns {
		wait.Add(a.median * math.Exp(0.8*random.NormFloat64()))
		good.Add(math.Floor(random.Float64() + 1 - a.bad))
	}
	goal, _ := record.ParseThreshold(record.DefaultThreshold)
	r.Metrics[record.Wait] = wait
	r.Metrics[record.Good] = good
	r.Turns.Started = int64(turns)
	r.Settings.Thresholds = []record.Threshold{goal}
	verdict.Decide(r)
	return r
}

// alarms counts the pairs of runs whose comparison is not a pass.
func alarms(base, next agent, turns, pairs int, tolerance compare.Tolerance) (n int) {
	random := rand.New(rand.NewPCG(uint64(turns), 1))
	for range pairs {
		if compared(base.run(random, turns), next.run(random, turns), tolerance).Result != record.Pass {
			n++
		}
	}
	return n
}

func TestEqualRunsRaiseNoAlarmEvenWithNoTolerance(t *testing.T) {
	onTheEdge := agent{1000, 0.01} // of its threshold, which it misses about every other time
	for _, turns := range []int{10, 50, 300, 2000} {
		if n := alarms(onTheEdge, onTheEdge, turns, 250, compare.Tolerance{}); n > 1 {
			t.Errorf("%d of 250 pairs of %d turns", n, turns)
		}
	}
}

func TestARealRegressionIsFound(t *testing.T) {
	for next, want := range map[agent]int{{1400, 0.005}: 20, {1000, 0.06}: 20, {1020, 0.005}: 0, {300, 0}: 0} {
		if n := alarms(agent{1000, 0.005}, next, 1000, 20, compare.DefaultTolerance); n != want {
			t.Errorf("%+v: %d of 20 pairs, want %d", next, n, want)
		}
	}
}

func slowBy(extra int) *record.Turn {
	turn := good()
	turn.Verdict.Timings.TTFB += ms(extra)
	return turn
}

func TestComparedTurns(t *testing.T) {
	late := good()
	late.Planned = epoch.Add(-time.Second)
	for name, c := range map[string]struct {
		base, next []*record.Turn
		want       record.Status
	}{
		"under the floor": {repeat(50, good()), repeat(50, slowBy(24)), record.Pass},
		"over the floor":  {repeat(50, good()), repeat(50, slowBy(26)), record.Fail},
		"too few to tell": {repeat(3, good()), repeat(3, slowBy(200)), record.Unknown},
		"one failure more": {
			repeat(50, good()), repeat(49, good(), failed(contract.UpstreamRejected)), record.Pass,
		},
		"quick errors":             {repeat(50, good()), repeat(50, failed(contract.UpstreamRejected)), record.Fail},
		"no new turns":             {repeat(50, good()), nil, record.Unknown},
		"no turns in the base":     {nil, repeat(50, good()), record.Unknown},
		"no turns in either":       {nil, nil, record.Unknown},
		"a generator that is late": {repeat(50, good()), repeat(50, late), record.Unknown},
		"turns cut by the end":     {repeat(50, good()), repeat(50, good(), cancelled(true)), record.Unknown},
	} {
		base, next := shard(
			t,
			0,
			0,
			record.DefaultThreshold,
			c.base...), shard(
			t,
			0,
			0,
			record.DefaultThreshold,
			c.next...)
		if got := compared(base, next, compare.DefaultTolerance); got.Result != c.want {
			t.Errorf("%s: want %v: %+v", name, c.want, got.Checks)
		}
	}
}

func TestAMissedThresholdOnAScriptsMetric(t *testing.T) {
	for _, c := range []struct {
		kind       record.Kind
		goal       string
		base, next int // of 200 samples, those that are 1
		want       record.Status
	}{
		{record.Rate, "rate==1", 200, 100, record.Fail}, {record.Rate, "rate==1", 200, 199, record.Pass},
		{record.Rate, "rate==1", 190, 100, record.Fail},
		{record.Rate, "rate==1", 100, 190, record.Pass},
		{record.Rate, "rate<0.01", 0, 50, record.Fail}, {record.Rate, "rate<0.01", 1, 3, record.Pass},
		{record.Counter, "count==0", 0, 30, record.Fail}, {record.Counter, "count==0", 0, 2, record.Pass},
		{record.Trend, "avg<0.5", 50, 150, record.Fail}, {record.Trend, "avg<0.5", 99, 101, record.Pass},
	} {
		run := func(ones int) *result.Run {
			r, m := shard(t, 0, 0, record.DefaultThreshold, repeat(20, good())...), &record.Metric{Kind: c.kind}
			for i := range 200 {
				m.Add(float64(min(max(ones-i, 0), 1)))
			}
			goal, _ := record.ParseThreshold("own: " + c.goal)
			r.Metrics["own"], r.Settings.Thresholds = m, append(r.Settings.Thresholds, goal)
			verdict.Decide(r)
			return r
		}
		if got := compared(run(c.base), run(c.next), compare.DefaultTolerance); got.Result != c.want {
			t.Errorf("%+v: %+v", c, checkOf(got, "own: "+c.goal))
		}
	}
}

func TestComparedCapacities(t *testing.T) {
	search := func(c result.Capacity) *result.Run {
		r := result.New("capacity", "here")
		r.Capacity = &c
		return r
	}
	for _, c := range []struct {
		next result.Capacity
		want record.Status
	}{
		{result.Capacity{Pass: 37, Fail: 39}, record.Pass}, {result.Capacity{Pass: 30, Fail: 33}, record.Fail},
		{result.Capacity{Pass: 30, Fail: 45}, record.Pass},
		{result.Capacity{Fail: 1}, record.Fail}, {result.Capacity{Pass: 20, AtLeast: "--max-turns"}, record.Unknown},
	} {
		got := compared(search(result.Capacity{Pass: 40, Fail: 43}), search(c.next), compare.DefaultTolerance)
		if got.Result != c.want {
			t.Errorf("%+v: %+v", c, got.Checks)
		}
	}
}

func TestPartsAreComparedByName(t *testing.T) {
	night := func(parts map[string]record.Status) *result.Run {
		whole := result.New("chaos", "here")
		for name, status := range parts {
			part := result.New("chaos", "here")
			part.Name = name
			whole.Parts = append(whole.Parts, part)
			part.Own = []record.Check{{ID: "recovery", Status: status}}
			verdict.Decide(part)
		}
		return whole
	}
	base := night(map[string]record.Status{"reset": record.Pass, "stall": record.Fail})
	earlier := compared(base, base, compare.DefaultTolerance) // as nightly --baseline leaves it
	earlier.Name = "baseline"
	base.Parts = append(base.Parts, earlier)
	for want, parts := range map[record.Status]map[string]record.Status{
		record.Pass:    {"reset": record.Pass, "stall": record.Fail, "new": record.Pass},
		record.Fail:    {"reset": record.Fail, "stall": record.Pass},
		record.Unknown: {"stall": record.Pass},
	} {
		if got := compared(base, night(parts), compare.DefaultTolerance); got.Result != want {
			t.Errorf("%v: want %v: %+v", parts, want, got.Checks)
		}
	}
}

func TestCompareWarnsOfSettingsButNotOfSeedsOrTheFakesPort(t *testing.T) {
	base, next := shard(t, 0, 0, record.DefaultThreshold, good()), shard(t, 0, 0, record.DefaultThreshold, good())
	base.Target = "the built-in fake agent (http://127.0.0.1:1)"
	next.Target = "the built-in fake agent (http://127.0.0.1:2)"
	next.Settings.Seed = 2
	next.Settings.Plan = "5 users"
	if got := compared(
		base,
		next,
		compare.DefaultTolerance,
	).Warnings; len(got) != 1 ||
		!strings.Contains(got[0], "plan") {
		t.Errorf("%q", got)
	}
}

func compared(base, next *result.Run, tolerance compare.Tolerance) *result.Run {
	run := compare.Runs(base, next, tolerance)
	verdict.Decide(run)
	return run
}

func TestASearchWithNoAnswerIsNoRegression(t *testing.T) {
	base, next := result.New("capacity", "a"), result.New("capacity", "a")
	base.Capacity = &result.Capacity{Pass: 10}
	next.Capacity = new(result.Capacity)
	if got := compared(base, next, compare.DefaultTolerance); got.Result != record.Unknown {
		t.Errorf("%+v", got.Checks)
	}

	next.Capacity.Fail = 2
	if got := compared(base, next, compare.DefaultTolerance); got.Result != record.Fail {
		t.Errorf("after a lower rate failed: %+v", got.Checks)
	}
}
