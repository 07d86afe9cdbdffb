package bench

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"fptload/internal/record"
)

// BenchmarkNewConnections has no target. It shows what --no-reuse adds to a turn, on both sides.
func BenchmarkNewConnections(b *testing.B) {
	onlyWhenFull(b)
	const turns, rounds = 5000, 3
	for _, protocol := range []string{"http", "tls"} {
		server := startServer(b, protocol)
		// measure returns our CPU a turn, the server's, and the median time to connect, all in ms.
		measure := func(noReuse bool) (ours, theirs, connect float64) {
			tallyOf(b, server)
			used, run := fptload(b, stream{Text: "plain", Frames: 50}.at(server),
				"--rate", "400", "--iterations", fmt.Sprint(turns), fmt.Sprint("--no-reuse=", noReuse))
			perTurn := func(cpu time.Duration) float64 { return 1000 * cpu.Seconds() / turns }
			return perTurn(used.cpu), perTurn(tallyOf(b, server).CPU), run.Metrics[record.Connect].Percentile(50)
		}
		var ours, theirs, connect []float64
		for range rounds {
			ourReused, theirReused, _ := measure(false)
			ourNew, theirNew, took := measure(true)
			ours = append(ours, ourNew-ourReused)
			theirs = append(theirs, theirNew-theirReused)
			connect = append(connect, took)
		}
		b.Logf("%s: a new connection adds %.2g ms to our CPU and %.2g ms to the server's, and takes %.2g ms",
			protocol, median(ours), median(theirs), median(connect))
	}
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// BenchmarkMostStreams holds 50,000 https streams of one frame a second open at once. On HTTP/1.1 each
// needs an open file, so it holds as many as the limit on those allows.
func BenchmarkMostStreams(b *testing.B) {
	onlyWhenFull(b)
	if runtime.GOOS != "linux" {
		b.Skip("only Linux has several loopback addresses by default")
	}
	const wanted, otherFiles = 50_000, 100
	// On HTTP/1.1 each start is a handshake. More of those would fill two cores, with the server's share.
	for protocol, startsPerSecond := range map[string]int64{"tls": 300, "http2": 500} {
		b.Run(protocol, func(b *testing.B) {
			server := startServer(b, protocol)
			streams := int64(wanted)
			_, probe := fptload(b, stream{Text: "plain", Frames: 4}.at(server), http2Flag(protocol))
			if limit := probe.Generator.FileLimit; protocol == "tls" && limit-otherFiles < streams {
				streams = limit - otherFiles
				b.Logf("MISSED %d streams: a process may open only %d files here", wanted, limit)
			}
			// The first stream is still open 15 s after the last has started.
			answer := stream{Text: "plain", Frames: int(streams/startsPerSecond) + 15, Every: time.Second}
			tallyOf(b, server)
			used, run := fptload(b, answer.at(server), http2Flag(protocol), "--rate", fmt.Sprint(startsPerSecond),
				"--iterations", fmt.Sprint(streams), "--max-open", fmt.Sprint(streams),
				"--source-addr", "127.0.0.2,127.0.0.3,127.0.0.4,127.0.0.5")
			got := tally{Turns: run.Turns.Good, Frames: run.Frames, PeakOpen: run.Generator.PeakOpen}
			sent := tallyOf(b, server)
			if got.Turns != sent.Turns || got.Frames != sent.Frames || min(got.PeakOpen, sent.PeakOpen) != streams {
				b.Fatalf("of %d streams, we counted %+v, and the server %+v", streams, got, sent)
			}
			b.Logf("%d streams at once and %d frames, as the server counts too; %.0f MiB, %.0f%% of %d cores",
				streams, got.Frames, used.peakKiB/1024, 100*run.Generator.CPU, run.Generator.Cores)
		})
	}
}
