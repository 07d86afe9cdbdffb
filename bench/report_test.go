package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/run/view"
	"fptload/internal/testkit"
	"fptload/internal/wire/contract"
)

// simulate saves a made-up run with one turn in each interval every. Its timings have a long tail,
// and it has every kind of failure.
func simulate(b *testing.B, shard record.Shard, length, every time.Duration) (dir string) {
	run := result.New("run", "a simulated agent")
	goal, _ := record.ParseThreshold(record.DefaultThreshold)
	run.Started = time.Unix(1_800_000_000, 0)
	run.Duration = contract.Span(length)
	run.Settings = record.Settings{Shard: shard, Limits: contract.DefaultLimits(), Thresholds: []record.Threshold{goal}}
	collector := record.NewCollector(&run.Facts)
	random := rand.New(rand.NewPCG(uint64(shard.Index), 1))
	codes := contract.Codes()
	about := func(median time.Duration) contract.Span {
		return contract.Span(float64(median) * math.Exp(random.NormFloat64()))
	}
	for at := time.Duration(0); at < length; at += every {
		ttfb := about(200 * time.Millisecond)
		gap := about(time.Second)
		total := ttfb + gap + about(10*time.Second)
		v := &contract.Verdict{
			Outcome:       contract.Success,
			Time:          run.Started.Add(at),
			Status:        200,
			Frames:        random.IntN(2000),
			Bytes:         random.IntN(200_000),
			MaxFrameBytes: random.IntN(4000),
			Timings: contract.Timings{
				Connect: ttfb / 10, TTFB: ttfb, FirstText: ttfb + gap, MaxGap: gap, Stream: total, Total: total,
			},
		}
		if random.IntN(200) == 0 {
			v.Outcome = contract.Failed
			v.Code = codes[random.IntN(len(codes))]
		}
		collector.Turn(&record.Turn{Verdict: v})
		collector.Gaps([]time.Duration{about(30 * time.Millisecond).Duration()}, nil)
	}
	run.Generator.PeakOpen = 1
	run.Generator.Cores = 1
	verdict.Decide(run)
	dir = b.TempDir()
	if err := folder.Save(dir, run); err != nil {
		b.Fatal(err)
	}
	return dir
}

// seconds returns a function that times a whole command, from its start to its exit.
func seconds(b *testing.B, args ...string) func() float64 {
	return func() float64 {
		cmd := testkit.Command(b, args...)
		start := time.Now()
		measureProcess(b, cmd)
		return time.Since(start).Seconds()
	}
}

func BenchmarkReportOfADay(b *testing.B) {
	dir := simulate(b, record.Shard{}, 24*time.Hour, 20*time.Millisecond)
	require(b, atMost("seconds to draw 24 hours of 50 turns a second", 2, noMargin), seconds(b, "report", dir))
	for _, name := range []string{folder.SummaryFile, view.HTMLFile} {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			b.Fatal(err)
		}
		require(b, atMost("MB of "+name, 5, noMargin), func() float64 { return float64(info.Size()) / 1e6 })
	}
}

func BenchmarkMerge(b *testing.B) {
	const shards = 100
	every := pick(6*time.Second, 2*time.Second)
	args := []string{"merge"}
	for i := range shards {
		args = append(args, simulate(b, record.Shard{Index: i + 1, Count: shards}, 24*time.Hour, every))
	}
	require(b, atMost(fmt.Sprintf("seconds to merge %d shards of 24 hours", shards), 5, noMargin), seconds(b, args...))
}
