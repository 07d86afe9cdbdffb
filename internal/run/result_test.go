package run

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/wire/contract"
)

var epoch = time.Unix(1_800_000_000, 0)

func ms(n int) contract.Span { return contract.Span(n) * contract.Span(time.Millisecond) }

func good() *record.Turn {
	return &record.Turn{Verdict: &contract.Verdict{
		Outcome: contract.Success, Time: epoch, Status: 200, Frames: 5, Bytes: 100,
		Timings: contract.Timings{Connect: ms(10), TTFB: ms(100), FirstText: ms(400), Stream: ms(900), Total: ms(910)},
	}}
}

func failed(code contract.Code) *record.Turn {
	return &record.Turn{Verdict: &contract.Verdict{Outcome: contract.Failed, Code: code, Time: epoch,
		Timings: contract.Timings{Stream: ms(10_000), Total: ms(10_000)}}}
}

func cancelled(cut bool) *record.Turn {
	t := good()
	t.Verdict.Outcome = contract.Cancelled
	t.Cut = cut
	return t
}

func collect(t *testing.T, thresholds []string, turns ...*record.Turn) (*record.Collector, *result.Run) {
	t.Helper()
	run := result.New("run", "here")
	c := record.NewCollector(&run.Facts)
	for _, text := range thresholds {
		threshold, err := record.ParseThreshold(text)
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
	verdict.Decide(run)
	return c, run
}

func repeat(n int, turn *record.Turn, more ...*record.Turn) []*record.Turn {
	return append(slices.Repeat([]*record.Turn{turn}, n), more...)
}

func TestResults(t *testing.T) {
	late, slow := good(), good()
	late.Planned = epoch.Add(-2 * time.Second)
	slow.Tags = record.Tags{"scenario": "b"}
	for _, c := range []struct {
		threshold string
		turns     []*record.Turn
		want      record.Status
	}{
		{record.DefaultThreshold, nil, record.Unknown},
		{record.DefaultThreshold, repeat(99, good(), failed(contract.UpstreamRejected)), record.Pass},
		{record.DefaultThreshold, repeat(98, good(), failed(contract.UpstreamRejected)), record.Fail},
		{record.DefaultThreshold, repeat(50, cancelled(false), good()), record.Pass},
		{record.DefaultThreshold, repeat(99, good(), cancelled(true)), record.Pass},
		{record.DefaultThreshold, repeat(98, good(), cancelled(true)), record.Unknown},
		{record.DefaultThreshold, repeat(98, good(), failed(contract.GeneratorError)), record.Unknown},
		{
			record.DefaultThreshold, repeat(2, failed(contract.GeneratorError), failed(contract.IdleTimeout)),
			record.Fail,
		},
		{"agent_ttfb: p(95)<500", repeat(9, good(), failed(contract.TTFBTimeout)), record.Fail},
		{"agent_first_text: max<500", repeat(9, good(), failed(contract.TTFBTimeout)), record.Fail},
		{"agent_ttfb: p(95)<500", repeat(9, failed(contract.UpstreamRejected)), record.Unknown},
		{"agent_wait: max==410", repeat(1, good()), record.Pass},
		{"agent_wait: max==2410", repeat(1, late), record.Pass},
		{"agent_wait: p(95)<1000", repeat(9, late), record.Unknown},
		{"agent_wait: p(95)<400", repeat(9, late), record.Fail},
		{"agent_frames: max<5", repeat(9, late), record.Fail},
		{"agent_turns{code:TTFB_TIMEOUT}: count<1", repeat(9, good()), record.Pass},
		{"agent_turns{code:TTFB_TIMEOUT}: count<1", nil, record.Unknown},
		{"agent_turns{ outcome: failed, code: TTFB_TIMEOUT }: count<1",
			repeat(9, good(), failed(contract.TTFBTimeout)), record.Fail},
		{"agent_turns: rate==4.5", repeat(9, good()), record.Pass},
		{"agent_ttfb{scenario:b}: count==1", repeat(9, good(), slow), record.Pass},
		{"agent_ttfb{scenario:c}: max<500", repeat(9, good(), slow), record.Unknown},
	} {
		if _, run := collect(t, []string{c.threshold}, c.turns...); run.Result != c.want {
			t.Errorf("%s on %d turns: got %v, want %v: %+v", c.threshold, len(c.turns), run.Result, c.want, run.Checks)
		}
	}
}

func TestDroppedArrivalsMakeAPassUnknown(t *testing.T) {
	c, run := collect(t, []string{record.DefaultThreshold}, repeat(99, good())...)
	for _, want := range []record.Status{record.Pass, record.Unknown} {
		c.Dropped(epoch, 1)
		if verdict.Decide(run); run.Result != want || run.Turns.Planned != run.Turns.Started+run.Turns.Dropped {
			t.Errorf("%+v: %v", run.Turns, run.Result)
		}
	}
}

func TestTheBreakerIsSimulatedThroughTheWarmup(t *testing.T) {
	early := failed(contract.TTFBTimeout)
	early.Warmup = true
	_, run := collect(t, nil, good(), early, early, cancelled(false), failed(contract.IdleTimeout), good())
	want := (record.Breaker{Tripped: true, At: epoch.Add(10 * time.Second), Turn: 5})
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
		turn.Tags = record.Tags{"id": fmt.Sprint(i)}
		c.Turn(turn)
	}
	if len(run.Timeline.Points) > record.MaxPoints || len(run.Failures) != record.KeptFailures ||
		len(run.Tags["id"]) != record.MaxTagValues+1 || len(run.Warnings) != 1 {
		t.Errorf("%d points, %d failures, %d tags, %v", len(run.Timeline.Points), len(run.Failures),
			len(run.Tags["id"]), run.Warnings)
	}
	var all record.Point
	for _, p := range run.Timeline.Points {
		all.Add(p)
	}
	if all.Started != turns || all.Bad["TTFB_TIMEOUT"] != turns || math.Abs(all.TTFB.Percentile(50)-10_000) > 250 {
		t.Errorf("%+v", all)
	}
}

func TestTheRunFolder(t *testing.T) {
	_, run := collect(t, []string{"agent_ttfb{a:b c,d:e}: max<1"}, good(), failed(contract.TTFBTimeout))
	dir := t.TempDir()
	if err := folder.Save(dir, run); err != nil {
		t.Fatal(err)
	}
	read, err := folder.Load(dir)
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
	if err != nil || h.Tag() != record.Bytes || h.TotalCount() != 1 {
		t.Errorf("the library reads %v, %v", h, err)
	}
}
