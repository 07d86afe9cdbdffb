package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"fptload/internal/contract"
	"fptload/internal/report"
	"fptload/internal/result"
	"fptload/internal/testkit"
)

// simulate saves a run of one turn every so often, with long-tailed timings and every kind of failure.
func simulate(b *testing.B, shard result.Shard, length, every time.Duration) (dir string) {
	run := result.NewRun("run", "a simulated agent")
	goal, _ := result.ParseThreshold(result.DefaultThreshold)
	run.Started, run.Duration = time.Unix(1_800_000_000, 0), contract.Span(length)
	run.Settings = result.Settings{Shard: shard, Limits: contract.DefaultLimits(), Thresholds: []result.Threshold{goal}}
	collector, random, codes := result.NewCollector(run), rand.New(rand.NewPCG(uint64(shard.Index), 1)), contract.Codes()
	about := func(median time.Duration) contract.Span {
		return contract.Span(float64(median) * math.Exp(random.NormFloat64()))
	}
	for at := time.Duration(0); at < length; at += every {
		first, text, rest := about(200*time.Millisecond), about(time.Second), about(10*time.Second)
		v := &contract.Verdict{
			Outcome: contract.Success, Time: run.Started.Add(at), Status: 200, Frames: random.IntN(2000), Bytes: random.IntN(200_000), MaxFrameBytes: random.IntN(4000),
			Timings: contract.Timings{Connect: first / 10, TTFB: first, FirstText: first + text, MaxGap: text, Stream: first + text + rest, Total: first + text + rest},
		}
		if random.IntN(200) == 0 {
			v.Outcome, v.Code = contract.Failed, codes[random.IntN(len(codes))]
		}
		collector.Turn(&result.Turn{Verdict: v})
		collector.Gaps([]time.Duration{about(30 * time.Millisecond).Duration()}, nil)
	}
	run.Generator.PeakOpen, run.Generator.Cores = 1, 1
	run.Judge()
	dir, err := run.Save(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	return dir
}

// seconds is the median time of a whole command, from its start to its exit.
func seconds(b *testing.B, args ...string) float64 {
	return medians(map[string]func() float64{"": func() float64 {
		cmd, start := testkit.Command(b, args...), time.Now()
		spend(b, cmd)
		return time.Since(start).Seconds()
	}})[""]
}

func BenchmarkReportOfADay(b *testing.B) {
	dir := simulate(b, result.Shard{}, 24*time.Hour, 20*time.Millisecond)
	atMost(b, "seconds to draw 24 hours of 50 turns a second", seconds(b, "report", dir), 2)
	for _, name := range []string{result.SummaryFile, report.HTMLFile} {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			b.Fatal(err)
		}
		atMost(b, "MB of "+name, float64(info.Size())/1e6, 5)
	}
}

func BenchmarkMerge(b *testing.B) {
	const shards = 100
	args := []string{"merge"}
	for i := range shards {
		args = append(args, simulate(b, result.Shard{Index: i + 1, Count: shards}, 24*time.Hour, 2*time.Second))
	}
	atMost(b, fmt.Sprintf("seconds to merge %d shards of 24 hours", shards), seconds(b, args...), 5)
}
