package run

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"fptload/internal/record"
	"fptload/internal/run/merge"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/wire/contract"
)

func summaryOf(t testing.TB, r *result.Run) string {
	t.Helper()
	data, err := r.Summary()
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// reread is r as another command gets it.
func reread(t *testing.T, r *result.Run) *result.Run {
	t.Helper()
	read, err := result.Parse("summary", summaryOf(t, r))
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func merged(t *testing.T, runs ...*result.Run) *result.Run {
	t.Helper()
	var m merge.Merger
	for i, r := range runs {
		if err := m.Add(fmt.Sprint("run", i+1), reread(t, r)); err != nil {
			t.Fatal(err)
		}
	}
	whole := m.Finish()
	verdict.Decide(whole)
	return whole
}

func shard(t *testing.T, index, count int, threshold string, turns ...*record.Turn) *result.Run {
	t.Helper()
	_, r := collect(t, []string{threshold}, turns...)
	r.Started = epoch
	r.Settings.Shard = record.Shard{Index: index, Count: count}
	return r
}

func checkOf(r *result.Run, id string) record.Check {
	if i := slices.IndexFunc(r.Checks, func(c record.Check) bool { return c.ID == id }); i >= 0 {
		return r.Checks[i]
	}
	return record.Check{Status: record.Skipped, Detail: "there is no such check"}
}

func randomTurn(random *rand.Rand, within time.Duration) *record.Turn {
	turn := good()
	if random.IntN(10) == 0 {
		turn = failed([]contract.Code{contract.TTFBTimeout, contract.UpstreamRejected}[random.IntN(2)])
	} else {
		at := &turn.Verdict.Timings
		at.TTFB = contract.Span(1e6 + random.ExpFloat64()*1e8)
		turn.Verdict.Frames = 1 + random.IntN(5000)
		at.FirstText = 2 * at.TTFB
		at.Stream = 3 * at.TTFB
		at.Total = 3*at.TTFB + at.Connect
	}
	turn.Verdict.Time = epoch.Add(time.Duration(random.Int64N(int64(within))))
	turn.Tags = record.Tags{"kind": fmt.Sprint(random.IntN(3))}
	return turn
}

func TestMergedPartsEqualTheWhole(t *testing.T) {
	thresholds := []string{
		record.DefaultThreshold,
		"agent_ttfb: p(50)<80",
		"agent_wait{kind:1}: p(90)<900",
		"agent_turns{code:TTFB_TIMEOUT}: count<20",
	}
	metric := cmp.Transformer("figures", func(m *record.Metric) []float64 {
		if m == nil {
			return nil
		}
		figures := []float64{float64(m.Samples), float64(m.TimedOut), m.Sum}
		for p := 0.0; p <= 100 && m.Kind == record.Trend; p += 5 {
			figures = append(figures, m.Percentile(p))
		}
		return figures
	})
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		within, parts := time.Second<<random.IntN(18), make([][]*record.Turn, 2+random.IntN(4))
		for range random.IntN(900) {
			i := random.IntN(1 + random.IntN(len(parts))) // uneven, so that the timelines' steps differ
			parts[i] = append(parts[i], randomTurn(random, within))
		}
		var runs []*result.Run
		for _, turns := range parts {
			_, r := collect(t, thresholds, turns...)
			runs = append(runs, r)
		}
		_, whole := collect(t, thresholds, slices.Concat(parts...)...)
		measured := func(r *result.Run) result.Run {
			// The checks after those of the goals depend on the order of turns, which no merge can know.
			return result.Run{Verdict: record.Verdict{Checks: r.Checks[:len(thresholds)]}, Facts: record.Facts{
				Turns: r.Turns, Frames: r.Frames, Bytes: r.Bytes, Metrics: r.Metrics, Tags: r.Tags,
				Timeline: r.Timeline,
			}}
		}
		for name, merged := range map[string]*result.Run{
			"at once":      merged(t, runs...),
			"in two steps": merged(t, merged(t, runs[1:]...), runs[0]),
		} {
			diff := cmp.Diff(measured(whole), measured(merged), metric, cmpopts.EquateApprox(1e-12, 0),
				cmpopts.EquateEmpty(), cmp.AllowUnexported(record.Threshold{}))
			if diff != "" {
				t.Fatalf("seed %d, %s (-whole +merged):\n%s", seed, name, diff)
			}
		}
	}
}

func TestThresholdsAreJudgedOnTheWhole(t *testing.T) {
	unlucky := shard(t, 1, 2, record.DefaultThreshold, repeat(49, good(), failed(contract.TTFBTimeout))...)
	whole := merged(t, unlucky, shard(t, 2, 2, record.DefaultThreshold, repeat(50, good())...))
	if unlucky.Result != record.Fail || whole.Result != record.Pass {
		t.Errorf("a shard is %v, and the whole has %+v", unlucky.Result, whole.Checks)
	}
}

func TestAMissingShardIsUnknown(t *testing.T) {
	for threshold, want := range map[string]record.Status{
		record.DefaultThreshold: record.Unknown, "agent_turns: count>=3": record.Unknown,
		"agent_turns: count==3": record.Unknown,
		"agent_turns: count<2":  record.Fail, "agent_ttfb: max<1": record.Fail,
	} {
		some := merged(t, shard(t, 3, 3, threshold, good()), shard(t, 1, 3, threshold, good()))
		c := checkOf(some, verdict.ShardsCheck)
		if some.Result != want || c.Status != record.Unknown || !strings.Contains(c.Detail, "2/3") {
			t.Errorf("%s: want %v: %+v", threshold, want, some.Checks)
		}
		if all := merged(
			t,
			some,
			shard(t, 2, 3, threshold, good()),
		); want == record.Unknown &&
			all.Result != record.Pass {
			t.Errorf("%s, once the shard has come: %+v", threshold, all.Checks)
		}
	}
}

func TestWhatWouldCountTwiceIsRefused(t *testing.T) {
	first, whole := shard(t, 1, 2, record.DefaultThreshold, good()), shard(t, 0, 0, record.DefaultThreshold, good())
	for want, pair := range map[string][2]*result.Run{
		"b: shard 1/2 is repeated: it is also in a": {first, shard(t, 1, 2, record.DefaultThreshold, good())},
		"b: run " + whole.ID + " is repeated":       {merged(t, whole, first), whole},
	} {
		var m merge.Merger
		if err := m.Add("a", pair[0]); err != nil {
			t.Fatal(err)
		}
		if err := m.Add("b", pair[1]); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestDifferentSettingsWarn(t *testing.T) {
	a, b := shard(t, 1, 2, record.DefaultThreshold, good()), shard(t, 2, 2, record.DefaultThreshold, good())
	if whole := merged(t, a, b); len(whole.Warnings) > 0 {
		t.Errorf("like shards warn: %v", whole.Warnings)
	}
	b.Settings.Plan = "9 users"
	b.Settings.Seed = 7
	whole := merged(t, a, b)
	if whole.Result != record.Pass || len(whole.Warnings) != 2 || !strings.Contains(whole.Warnings[0], `"9 users"`) {
		t.Errorf("%v: %q", whole.Result, whole.Warnings)
	}
}

func TestShardsThatRanApartDoNotProveTheWholeLoad(t *testing.T) {
	for apart, want := range map[time.Duration]record.Status{
		time.Second / 2: record.Skipped,
		5 * time.Second: record.Unknown,
		time.Minute:     record.Unknown,
	} {
		late := shard(t, 2, 2, record.DefaultThreshold, good())
		late.Started = epoch.Add(apart)
		got := checkOf(merged(t, late, shard(t, 1, 2, record.DefaultThreshold, good())), verdict.TogetherCheck)
		if got.Status != want || got.Warning != (want == record.Pass) {
			t.Errorf("%v apart: %+v", apart, got)
		}
	}
}

func TestThePauseBetweenRunsLowersNoRate(t *testing.T) {
	const goal = "agent_turns: rate==2"
	monday, tuesday := shard(t, 0, 0, goal, repeat(4, good())...), shard(t, 0, 0, goal, repeat(4, good())...)
	tuesday.Started = epoch.AddDate(0, 0, 1)
	if whole := merged(t, monday, tuesday); whole.Result != record.Pass {
		t.Errorf("%+v", whole.Checks)
	}
}

func TestTagsThatOneRunDidNotKeepApartAreUnknownForGood(t *testing.T) {
	const goal = "agent_turns{code:TTFB_TIMEOUT}: count==0"
	whole := merged(
		t,
		shard(t, 0, 0, goal, good()),
		shard(t, 0, 0, "agent_ttfb: count>0", failed(contract.TTFBTimeout)),
	)
	first, again := checkOf(whole, goal), checkOf(merged(t, whole), goal)
	if first.Status != record.Unknown || again.Status != record.Unknown {
		t.Errorf("%+v, and merged again %+v", first, again)
	}
}

func TestOtherChecksKeepTheirWorstStatus(t *testing.T) {
	night := func(status record.Status) *result.Run {
		part, whole := result.New("chaos", "here"), result.New("chaos", "here")
		part.Name = "reset"
		whole.Parts = []*result.Run{part}
		part.Own = []record.Check{{ID: "recovery", Status: status}}
		verdict.Decide(part)
		whole.Own = []record.Check{{ID: "reset", Status: status}}
		verdict.Decide(whole)
		return whole
	}
	whole := merged(t, night(record.Pass), night(record.Fail), night(record.Unknown))
	if whole.Result != record.Fail || len(whole.Parts) != 1 || whole.Parts[0].Result != record.Fail {
		t.Errorf("%+v", whole)
	}
}

func TestASearchIsNotFailedForItsOverloadedSteps(t *testing.T) {
	search := shard(t, 0, 0, record.DefaultThreshold, good(), failed(contract.TTFBTimeout))
	search.Capacity = &result.Capacity{Pass: 1, Fail: 2}
	search.Own = []record.Check{{ID: record.DefaultThreshold, Status: record.Pass}}
	verdict.Decide(search)
	if whole := merged(t, search); whole.Result != record.Pass || whole.Turns.Started != 2 || len(whole.Warnings) != 1 {
		t.Errorf("%+v, %q", whole.Checks, whole.Warnings)
	}
}
