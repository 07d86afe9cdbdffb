package result

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"fptload/internal/wire/contract"
)

func TestPercentilesAreWithinATenthOfAPercentAfterAMergeAndASave(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	whole, values := &Metric{Kind: Trend}, []float64{}
	for part := range 4 {
		m := &Metric{Kind: Trend}
		for range 250 {
			value := math.Round(math.Exp(random.Float64()*16)) * float64(min(part, 1)*2-1)
			values = append(values, value)
			m.Add(value)
		}
		var read Metric
		if data, err := json.Marshal(m); err != nil || json.Unmarshal(data, &read) != nil {
			t.Fatal(err)
		}
		whole.Merge(&read)
	}
	slices.Sort(values)
	for _, p := range []float64{0.1, 10, 25, 50, 94.01, 99, 99.9, 100} {
		got, want := whole.Percentile(p), values[int(math.Ceil(p*10-1e-9))-1]
		if math.Abs(got-want) > math.Abs(want)/1000 {
			t.Errorf("p(%v) is %v, want %v", p, got, want)
		}
	}
}

func TestAPercentileOfWholeNumbersIsWhole(t *testing.T) {
	m := &Metric{Kind: Trend}
	for _, value := range []float64{3, 52, 52, 900, 1e30} {
		m.Add(value)
	}
	if m.Percentile(50) != 52 || m.Percentile(100) != 1e30 {
		t.Errorf("p50 is %v, and the maximum %v", m.Percentile(50), m.Percentile(100))
	}
}

var epoch = time.Unix(1_800_000_000, 0)

func ms(n int) contract.Span { return contract.Span(n) * contract.Span(time.Millisecond) }

func good() *Turn {
	return &Turn{Verdict: &contract.Verdict{
		Outcome: contract.Success, Time: epoch, Status: 200, Frames: 5, Bytes: 100,
		Timings: contract.Timings{Connect: ms(10), TTFB: ms(100), FirstText: ms(400), Stream: ms(900), Total: ms(910)},
	}}
}

func failed(code contract.Code) *Turn {
	return &Turn{Verdict: &contract.Verdict{Outcome: contract.Failed, Code: code, Time: epoch,
		Timings: contract.Timings{Stream: ms(10_000), Total: ms(10_000)}}}
}

func cancelled(cut bool) *Turn {
	t := good()
	t.Verdict.Outcome = contract.Cancelled
	t.Cut = cut
	return t
}

func collect(t *testing.T, thresholds []string, turns ...*Turn) (*Collector, *Run) {
	t.Helper()
	run := NewRun("run", "here")
	c := NewCollector(run)
	for _, text := range thresholds {
		threshold, err := ParseThreshold(text)
		if err == nil {
			err = c.Watch(threshold)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, turn := range turns {
		c.Turn(turn)
	}
	run.Iterations.Started = int64(len(turns))
	run.Duration = ms(2000)
	run.Judge()
	return c, run
}

func repeat(n int, turn *Turn, more ...*Turn) []*Turn {
	return append(slices.Repeat([]*Turn{turn}, n), more...)
}

func TestResults(t *testing.T) {
	late, slow := good(), good()
	late.Planned = epoch.Add(-2 * time.Second)
	slow.Tags = Tags{"scenario": "b"}
	for _, c := range []struct {
		threshold string
		turns     []*Turn
		want      Status
	}{
		{DefaultThreshold, nil, Unknown},
		{DefaultThreshold, repeat(99, good(), failed(contract.UpstreamRejected)), Pass},
		{DefaultThreshold, repeat(98, good(), failed(contract.UpstreamRejected)), Fail},
		{DefaultThreshold, repeat(50, cancelled(false), good()), Pass},
		{DefaultThreshold, repeat(99, good(), cancelled(true)), Pass},
		{DefaultThreshold, repeat(98, good(), cancelled(true)), Unknown},
		{DefaultThreshold, repeat(98, good(), failed(contract.GeneratorError)), Unknown},
		{DefaultThreshold, repeat(2, failed(contract.GeneratorError), failed(contract.IdleTimeout)), Fail},
		{"agent_ttfb: p(95)<500", repeat(9, good(), failed(contract.TTFBTimeout)), Fail},
		{"agent_first_text: max<500", repeat(9, good(), failed(contract.TTFBTimeout)), Fail},
		{"agent_ttfb: p(95)<500", repeat(9, failed(contract.UpstreamRejected)), Unknown},
		{"agent_wait: max==410", repeat(1, good()), Pass},
		{"agent_wait: max==2410", repeat(1, late), Pass},
		{"agent_wait: p(95)<1000", repeat(9, late), Unknown},
		{"agent_wait: p(95)<400", repeat(9, late), Fail},
		{"agent_frames: max<5", repeat(9, late), Fail},
		{"agent_turns{code:TTFB_TIMEOUT}: count<1", repeat(9, good()), Pass},
		{"agent_turns{code:TTFB_TIMEOUT}: count<1", nil, Unknown},
		{"agent_turns{ outcome: failed, code: TTFB_TIMEOUT }: count<1",
			repeat(9, good(), failed(contract.TTFBTimeout)), Fail},
		{"agent_turns: rate==4.5", repeat(9, good()), Pass},
		{"agent_ttfb{scenario:b}: count==1", repeat(9, good(), slow), Pass},
		{"agent_ttfb{scenario:c}: max<500", repeat(9, good(), slow), Unknown},
	} {
		if _, run := collect(t, []string{c.threshold}, c.turns...); run.Result != c.want {
			t.Errorf("%s on %d turns: got %v, want %v: %+v", c.threshold, len(c.turns), run.Result, c.want, run.Checks)
		}
	}
}

func TestDroppedArrivalsMakeAPassUnknown(t *testing.T) {
	c, run := collect(t, []string{DefaultThreshold}, repeat(99, good())...)
	for _, want := range []Status{Pass, Unknown} {
		c.Dropped(epoch, 1)
		if run.Judge(); run.Result != want || run.Turns.Planned != run.Turns.Started+run.Turns.Dropped {
			t.Errorf("%+v: %v", run.Turns, run.Result)
		}
	}
}

func TestOverall(t *testing.T) {
	for want, all := range map[Status][][]Status{
		Pass:    {{Pass, Skipped}},
		Fail:    {{Unknown, Fail, Pass}},
		Unknown: {{}, {Skipped}, {Pass, Unknown}},
	} {
		for _, statuses := range all {
			var checks []Check
			for _, status := range statuses {
				checks = append(checks, Check{Status: status})
			}
			if Overall(checks) != want {
				t.Errorf("%v is %v", statuses, Overall(checks))
			}
		}
	}
}

func TestBadThresholds(t *testing.T) {
	for text, want := range map[string]string{
		"p(95)<500": "looks like", "agent_ttfb: p95<500": "looks like", "agent_ttfb: p(95)<2s": "in ms",
		"agent_ttfb: p(101)<1": "over 100",
		"agent_ttfb{a}: max<1": "name:value", "agent_tfb: max<1": `did you mean "agent_ttfb"`,
		"agent_good: p(95)<1": "has rate",
		"agent_good: rate>99": "from 0 to 1", "agent_turns{code:TTFB_TIMOUT}: count<1": `"TTFB_TIMEOUT"`,
	} {
		threshold, err := ParseThreshold(text)
		if err == nil {
			err = NewCollector(NewRun("", "")).Watch(threshold)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestADetailIsNeverRoundedAcrossItsLimit(t *testing.T) {
	threshold, _ := ParseThreshold(DefaultThreshold)
	if got := threshold.show(0.989996); got != "0.989996" {
		t.Error(got)
	}
}

func FuzzThreshold(f *testing.F) {
	f.Add("agent_ttfb{a:b, c:d}: p(99.9) <= 5e2")
	f.Fuzz(func(t *testing.T, text string) {
		first, err := ParseThreshold(text)
		if err != nil {
			return
		}
		again, err := ParseThreshold(first.Series() + ":" + first.Goal())
		if err != nil || again.limit != first.limit || again.Metric() != first.Metric() {
			t.Errorf("%+v reads back as %+v, %v", first, again, err)
		}
	})
}

func TestTheBreakerIsSimulatedThroughTheWarmup(t *testing.T) {
	early := failed(contract.TTFBTimeout)
	early.Warmup = true
	_, run := collect(t, nil, good(), early, early, cancelled(false), failed(contract.IdleTimeout), good())
	want := (Breaker{Tripped: true, At: epoch.Add(10 * time.Second), Turn: 5})
	if run.Breaker != want || run.Turns.Warmup != 2 || run.Turns.Started != 4 {
		t.Errorf("%+v, %+v", run.Breaker, run.Turns)
	}
}

func TestALongRunStaysSmall(t *testing.T) {
	const turns = 20_000
	c, run := collect(t, nil)
	for i := range turns {
		turn := failed(contract.TTFBTimeout)
		turn.Verdict.Time = epoch.Add(time.Duration(i) * 5 * time.Second)
		turn.Tags = Tags{"id": fmt.Sprint(i)}
		c.Turn(turn)
	}
	if len(run.Timeline.Points) > maxPoints || len(run.Failures) != keptFailures ||
		len(run.Tags["id"]) != maxTagValues+1 || len(run.Warnings) != 1 {
		t.Errorf("%d points, %d failures, %d tags, %v", len(run.Timeline.Points), len(run.Failures),
			len(run.Tags["id"]), run.Warnings)
	}
	var all Point
	for _, p := range run.Timeline.Points {
		all.add(p)
	}
	if all.Started != turns || all.Bad["TTFB_TIMEOUT"] != turns || math.Abs(all.TTFB.Percentile(50)-10_000) > 250 {
		t.Errorf("%+v", all)
	}
}

func TestTheRunFolder(t *testing.T) {
	_, run := collect(t, []string{"agent_ttfb{a:b c,d:e}: max<1"}, good(), failed(contract.TTFBTimeout))
	dir := t.TempDir()
	if err := run.Save(dir); err != nil {
		t.Fatal(err)
	}
	read, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	before, _ := run.Summary()
	if after, _ := read.Summary(); string(after) != string(before) {
		t.Errorf("saved %s\nread  %s", before, after)
	}
	log, err := os.Open(filepath.Join(dir, "histograms.hlog"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	h, err := hdrhistogram.NewHistogramLogReader(log).NextIntervalHistogram()
	if err != nil || h.Tag() != Bytes || h.TotalCount() != 1 {
		t.Errorf("the library reads %v, %v", h, err)
	}
}
