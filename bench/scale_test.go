package bench

import (
	"fmt"
	"math"
	"testing"
	"time"

	"fptload/internal/run/result"
)

// kibPerStream divides memory by the number of streams. If fewer than 99% of them were open at
// once, the round measured nothing, and the result is NaN.
func kibPerStream(kib float64, run *result.Run, streams int64) float64 {
	if run.Generator.PeakOpen < streams*99/100 {
		return math.NaN()
	}
	return kib / float64(run.Generator.PeakOpen)
}

// streamMemory returns the KiB that each of 8,000 open streams adds to a run of one turn.
// All users start at once. A turn must last for longer than it takes to connect them all.
func streamMemory(b *testing.B, server, protocol string, turn time.Duration, turns int) float64 {
	const streams = 8000
	http2 := http2Flag(protocol)
	idle, _ := fptload(b, stream{Text: "plain", Frames: 8, Every: 100 * time.Millisecond}.at(server), http2)
	url := stream{Text: "plain", Frames: int(turn / time.Second), Every: time.Second}.at(server)
	busy, run := fptload(b, url, http2, "--vus", fmt.Sprint(streams), "--iterations", fmt.Sprint(streams*turns))
	b.ReportMetric(idle.peakKiB/1024, "MiB-idle")
	return kibPerStream(busy.peakKiB-idle.peakKiB, run, streams)
}

func BenchmarkMemory(b *testing.B) {
	b.Run("http", func(b *testing.B) {
		server := startServer(b, "http")
		require(b, atMost("KiB a stream", 20, memoryMargin), func() float64 {
			return streamMemory(b, server, "http", 8*time.Second, 1)
		})
	})
	b.Run("tls", func(b *testing.B) {
		server := startServer(b, "tls")
		require(b, atMost("KiB a stream", 26, memoryMargin), func() float64 {
			return streamMemory(b, server, "tls", 25*time.Second, 1)
		})
	})
}

func BenchmarkMemoryAfterTenTurns(b *testing.B) {
	onlyWhenFull(b)
	server := startServer(b, "http")
	require(b, atMost("KiB a stream after ten turns", 20, memoryMargin), func() float64 {
		return streamMemory(b, server, "http", 8*time.Second, 10)
	})
}

// BenchmarkMemoryWithHTTP2 has no target.
func BenchmarkMemoryWithHTTP2(b *testing.B) {
	onlyWhenFull(b)
	b.Logf("%.3g KiB a stream", streamMemory(b, startServer(b, "http2"), "http2", 25*time.Second, 1))
}

// BenchmarkTenTimes checks that a run ten times as long costs no more for each turn, and no more memory.
func BenchmarkTenTimes(b *testing.B) {
	url := stream{Text: "plain", Frames: 50}.at(startServer(b, "http"))
	for name, load := range map[string]func(times int) []string{
		"turns": func(times int) []string {
			return []string{"--vus", "50", "--iterations", fmt.Sprint(times * pick(10_000, 20_000))}
		},
		"duration": func(times int) []string {
			return []string{"--rate", "1000", "--duration", fmt.Sprint(times*pick(2, 4), "s")}
		},
	} {
		b.Run(name, func(b *testing.B) {
			round := func() []float64 {
				short, _ := fptload(b, url, load(1)...)
				long, _ := fptload(b, url, load(10)...)
				return []float64{float64(long.cpu) / float64(short.cpu), long.peakKiB / short.peakKiB}
			}
			requireAll(b, round,
				atMost("times the CPU", 10, cpuMargin), atMost("times the memory", 1.15, memoryMargin))
		})
	}
}
