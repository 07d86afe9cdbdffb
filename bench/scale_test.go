package bench

import (
	"fmt"
	"math"
	"net/http"
	"testing"
	"time"

	"fptload/internal/result"
)

// BenchmarkMemory is the peak of resident memory with 10,000 streams open, less that with one.
func BenchmarkMemory(b *testing.B) {
	const streams = 10_000
	for _, protocol := range []string{"http", "tls", "http2"} {
		b.Run(protocol, func(b *testing.B) {
			url := stream{Text: "plain", Frames: 8, Every: time.Second}.at(startServer(b, protocol))
			http2 := fmt.Sprint("--http2=", protocol == "http2")
			idle, _ := fptload(b, url, http2)
			each := func(ramp, duration string) (kib float64, run result.Run) {
				cost, run := fptload(b, url, http2, "--vus", fmt.Sprint(streams), "--ramp-up", ramp, "--duration", duration)
				if run.Generator.PeakOpen < streams*99/100 {
					b.Fatalf("only %d streams were open at once", run.Generator.PeakOpen)
				}
				return (cost.peakKiB - idle.peakKiB) / float64(run.Generator.PeakOpen), run
			}
			b.ReportMetric(idle.peakKiB/1024, "MiB-idle")
			if protocol != "http" { // handshakes need a slower ramp, and there is no target
				kib, _ := each("20s", "25s")
				b.ReportMetric(kib, "KiB/stream")
				return
			}
			first, _ := each("6s", "6500ms")
			tenth, run := each("6s", "72s")
			atMost(b, "KiB a stream", first, 20)
			atMost(b, fmt.Sprintf("KiB a stream after %d turns", run.Turns.Started), tenth, 20)
		})
	}
}

// BenchmarkTTFBAccuracy compares our median with the server's own, from reading a request to writing its first frame.
func BenchmarkTTFBAccuracy(b *testing.B) {
	l := paced(startServer(b, "http"))
	l.Stream.Delay = 200 * time.Millisecond
	_, run := fptload(b, l.Stream.at(l.Server), "--vus", "2000", "--ramp-up", "10s", "--duration", "25s")
	req, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, l.Server+"/median-delay", nil)
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		b.Fatal(err)
	}
	defer reply.Body.Close()
	var truth time.Duration
	if _, err := fmt.Fscanf(reply.Body, "%d", &truth); err != nil {
		b.Fatal(err)
	}
	atMost(b, "ms between our median TTFB and the server's", math.Abs(run.Metrics[result.TTFB].Percentile(50)-truth.Seconds()*1000), 2)
}

func BenchmarkTenTimes(b *testing.B) {
	url := stream{Text: "plain", Frames: 50}.at(startServer(b, "http"))
	for name, sizes := range map[string][2][]string{
		"turns":    {{"--vus", "50", "--iterations", "20000"}, {"--vus", "50", "--iterations", "200000"}},
		"duration": {{"--rate", "1000", "--duration", "4s"}, {"--rate", "1000", "--duration", "40s"}},
	} {
		b.Run(name, func(b *testing.B) {
			var cpu, memory []float64
			for range 3 {
				short, _ := fptload(b, url, sizes[0]...)
				long, _ := fptload(b, url, sizes[1]...)
				cpu, memory = append(cpu, float64(long.cpu)/float64(short.cpu)), append(memory, long.peakKiB/short.peakKiB)
			}
			atMost(b, "times the CPU", median(cpu), 10)
			atMost(b, "times the memory", median(memory), 1.15)
		})
	}
}
