package result

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"fptload/internal/wire/contract"
)

// agent is a long-tailed latency about a median in ms, and a share of turns that are not good.
type agent struct{ median, bad float64 }

func (a agent) run(random *rand.Rand, turns int) *Run {
	r, wait, good := NewRun("run", "here"), &Metric{Kind: Trend, Time: true}, &Metric{Kind: Rate}
	for range turns {
		wait.Add(a.median * math.Exp(0.8*random.NormFloat64()))
		good.Add(math.Floor(random.Float64() + 1 - a.bad))
	}
	goal, _ := ParseThreshold(DefaultThreshold)
	r.Metrics[Wait] = wait
	r.Metrics[Good] = good
	r.Turns.Started = int64(turns)
	r.Settings.Thresholds = []Threshold{goal}
	r.Judge()
	return r
}

// alarms counts the pairs of runs whose comparison is not a pass.
func alarms(base, next agent, turns, pairs int, tolerance Tolerance) (n int) {
	random := rand.New(rand.NewPCG(uint64(turns), 1))
	for range pairs {
		if Compare(base.run(random, turns), next.run(random, turns), tolerance).Result != Pass {
			n++
		}
	}
	return n
}

func TestEqualRunsRaiseNoAlarmEvenWithNoTolerance(t *testing.T) {
	onTheEdge := agent{1000, 0.01} // of its threshold, which it misses about every other time
	for _, turns := range []int{10, 50, 300, 2000} {
		if n := alarms(onTheEdge, onTheEdge, turns, 250, Tolerance{}); n > 1 {
			t.Errorf("%d of 250 pairs of %d turns", n, turns)
		}
	}
}

func TestARealRegressionIsFound(t *testing.T) {
	for next, want := range map[agent]int{{1400, 0.005}: 20, {1000, 0.06}: 20, {1020, 0.005}: 0, {300, 0}: 0} {
		if n := alarms(agent{1000, 0.005}, next, 1000, 20, DefaultTolerance); n != want {
			t.Errorf("%+v: %d of 20 pairs, want %d", next, n, want)
		}
	}
}

func slowBy(extra int) *Turn {
	turn := good()
	turn.Verdict.Timings.TTFB += ms(extra)
	return turn
}

func TestComparedTurns(t *testing.T) {
	late := good()
	late.Planned = epoch.Add(-time.Second)
	for name, c := range map[string]struct {
		base, next []*Turn
		want       Status
	}{
		"under the floor":          {repeat(50, good()), repeat(50, slowBy(24)), Pass},
		"over the floor":           {repeat(50, good()), repeat(50, slowBy(26)), Fail},
		"too few to tell":          {repeat(3, good()), repeat(3, slowBy(200)), Unknown},
		"one failure more":         {repeat(50, good()), repeat(49, good(), failed(contract.UpstreamRejected)), Pass},
		"quick errors":             {repeat(50, good()), repeat(50, failed(contract.UpstreamRejected)), Fail},
		"no new turns":             {repeat(50, good()), nil, Unknown},
		"no turns in the base":     {nil, repeat(50, good()), Unknown},
		"no turns in either":       {nil, nil, Unknown},
		"a generator that is late": {repeat(50, good()), repeat(50, late), Unknown},
		"turns cut by the end":     {repeat(50, good()), repeat(50, good(), cancelled(true)), Unknown},
	} {
		base, next := shard(t, 0, 0, DefaultThreshold, c.base...), shard(t, 0, 0, DefaultThreshold, c.next...)
		if got := Compare(base, next, DefaultTolerance); got.Result != c.want {
			t.Errorf("%s: want %v: %+v", name, c.want, got.Checks)
		}
	}
}

func TestAMissedThresholdOnAScriptsMetric(t *testing.T) {
	for _, c := range []struct {
		kind       Kind
		goal       string
		base, next int // of 200 samples, those that are 1
		want       Status
	}{
		{Rate, "rate==1", 200, 100, Fail}, {Rate, "rate==1", 200, 199, Pass}, {Rate, "rate==1", 190, 100, Fail},
		{Rate, "rate==1", 100, 190, Pass},
		{Rate, "rate<0.01", 0, 50, Fail}, {Rate, "rate<0.01", 1, 3, Pass},
		{Counter, "count==0", 0, 30, Fail}, {Counter, "count==0", 0, 2, Pass},
		{Trend, "avg<0.5", 50, 150, Fail}, {Trend, "avg<0.5", 99, 101, Pass},
	} {
		run := func(ones int) *Run {
			r, m := shard(t, 0, 0, DefaultThreshold, repeat(20, good())...), &Metric{Kind: c.kind}
			for i := range 200 {
				m.Add(float64(min(max(ones-i, 0), 1)))
			}
			goal, _ := ParseThreshold("own: " + c.goal)
			r.Metrics["own"], r.Settings.Thresholds = m, append(r.Settings.Thresholds, goal)
			r.Judge()
			return r
		}
		if got := Compare(run(c.base), run(c.next), DefaultTolerance); got.Result != c.want {
			t.Errorf("%+v: %+v", c, checkOf(got, "own: "+c.goal))
		}
	}
}

func TestComparedCapacities(t *testing.T) {
	search := func(c Capacity) *Run {
		r := NewRun("capacity", "here")
		r.Capacity = &c
		return r
	}
	for _, c := range []struct {
		next Capacity
		want Status
	}{
		{Capacity{Pass: 37, Fail: 39}, Pass}, {Capacity{Pass: 30, Fail: 33}, Fail},
		{Capacity{Pass: 30, Fail: 45}, Pass},
		{Capacity{Fail: 1}, Fail}, {Capacity{Pass: 20, AtLeast: "--max-turns"}, Unknown},
	} {
		got := Compare(search(Capacity{Pass: 40, Fail: 43}), search(c.next), DefaultTolerance)
		if got.Result != c.want {
			t.Errorf("%+v: %+v", c, got.Checks)
		}
	}
}

func TestPartsAreComparedByName(t *testing.T) {
	night := func(parts map[string]Status) *Run {
		whole := NewRun("chaos", "here")
		for name, status := range parts {
			part := NewRun("chaos", "here")
			part.Name = name
			whole.Parts = append(whole.Parts, part)
			part.Conclude([]Check{{ID: "recovery", Status: status}})
		}
		return whole
	}
	base := night(map[string]Status{"reset": Pass, "stall": Fail})
	earlier := Compare(base, base, DefaultTolerance) // as nightly --baseline leaves it
	earlier.Name = "baseline"
	base.Parts = append(base.Parts, earlier)
	for want, parts := range map[Status]map[string]Status{
		Pass: {"reset": Pass, "stall": Fail, "new": Pass}, Fail: {"reset": Fail, "stall": Pass},
		Unknown: {"stall": Pass},
	} {
		if got := Compare(base, night(parts), DefaultTolerance); got.Result != want {
			t.Errorf("%v: want %v: %+v", parts, want, got.Checks)
		}
	}
}

func TestCompareWarnsOfSettingsButNotOfSeedsOrTheFakesPort(t *testing.T) {
	base, next := shard(t, 0, 0, DefaultThreshold, good()), shard(t, 0, 0, DefaultThreshold, good())
	base.Target = "the built-in fake agent (http://127.0.0.1:1)"
	next.Target = "the built-in fake agent (http://127.0.0.1:2)"
	next.Settings.Seed = 2
	next.Settings.Plan = "5 users"
	if got := Compare(base, next, DefaultTolerance).Warnings; len(got) != 1 || !strings.Contains(got[0], "plan") {
		t.Errorf("%q", got)
	}
}
