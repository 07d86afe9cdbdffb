package bench

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"fptload/internal/testkit"
)

// ours returns a function that measures fptload's CPU a frame, in µs.
// fptload must count exactly the frames that the server sent.
func (l workload) ours(b *testing.B, args ...string) func() float64 {
	args = append(args, "--vus", strconv.Itoa(l.Streams), "--iterations", strconv.Itoa(l.Streams*l.Turns))
	if l.Stream.Every > 0 {
		// The users start a millisecond apart, as those of the other clients do.
		args = append(args, "--think", "1s", "--ramp-up", fmt.Sprint(l.Streams, "ms"))
	}
	return func() float64 {
		used, run := fptload(b, l.Stream.at(l.Server), args...)
		if run.Frames != int64(l.frames()) {
			b.Fatalf("%d frames of %d", run.Frames, l.frames())
		}
		return l.perFrame(used)
	}
}

// firehose is a few streams whose frames come as fast as the client reads them. It has 4 million frames.
func firehose(server, text string) workload {
	return workload{Server: server, Stream: stream{Text: text, Frames: 10_000}, Streams: 40, Turns: 10}
}

// paced is many streams of ten frames a second, which is how real agents answer.
func paced(server string) workload {
	answer := stream{Text: "plain", Frames: 100, Every: 100 * time.Millisecond}
	return workload{Server: server, Stream: answer, Streams: 2000, Turns: 1}
}

// quick is fewer streams of fifty frames a second, as from a fast model.
func quick(server string) workload {
	answer := stream{Text: "plain", Frames: 500, Every: 20 * time.Millisecond}
	return workload{Server: server, Stream: answer, Streams: 600, Turns: 1}
}

func BenchmarkFirehose(b *testing.B) {
	server := startServer(b, "http")
	for _, c := range []struct {
		text  string
		times float64
	}{{"plain", 10}, {"escaped", 7}} {
		b.Run(c.text, func(b *testing.B) {
			l := firehose(server, c.text)
			goal := atLeast("plain Go's CPU over ours", c.times)
			requireRatio(b, goal, l.baseline(b, "plain-go"), l.ours(b))
		})
	}
	// Each stream first grows a table of its ids, so this target is for a run that is five times as long.
	b.Run("ids", func(b *testing.B) {
		long := firehose(server, "ids")
		long.Streams, long.Turns = 32, 60
		goal := atLeast("plain Go's CPU over ours", 10)
		requireRatio(b, goal, firehose(server, "ids").baseline(b, "plain-go"), long.ours(b))
	})
}

func BenchmarkPaced(b *testing.B) {
	for _, c := range []struct {
		protocol string
		share    float64
	}{{"http", 0.75}, {"tls", 0.85}} {
		b.Run(c.protocol, func(b *testing.B) {
			l := paced(startServer(b, c.protocol))
			goal := atMost("our CPU over that of net/http discarding", c.share, cpuMargin)
			requireRatio(b, goal, l.ours(b), l.baseline(b, "discarding"))
		})
	}
}

func BenchmarkWrk(b *testing.B) {
	testkit.Need(b, "wrk")
	for _, protocol := range []string{"http", "tls"} {
		b.Run(protocol, func(b *testing.B) {
			l := quick(startServer(b, protocol))
			requireRatio(b, atMost("our CPU over wrk's", 0.5, cpuMargin), l.ours(b), l.wrk(b))
		})
	}
}

// BenchmarkCostToServer has no target. It shows whether slow reads move work to the server.
func BenchmarkCostToServer(b *testing.B) {
	onlyWhenFull(b)
	l := quick(startServer(b, "http"))
	serverCPU := func(args ...string) func() float64 {
		return func() float64 {
			tallyOf(b, l.Server)
			l.ours(b, args...)()
			return l.perFrame(usage{cpu: tallyOf(b, l.Server).CPU})
		}
	}
	logMedians(b, map[string]func() float64{
		"the server, read slowly":   serverCPU(),
		"the server, read promptly": serverCPU("--threshold", "agent_gap: max<60000"),
	})
}

func BenchmarkLocust(b *testing.B) {
	onlyWhenFull(b)
	l := paced(startServer(b, "http"))
	requireRatio(b, atLeast("Locust's CPU over ours", 2.5), l.locust(b), l.ours(b))
}

// BenchmarkOtherClients has no target. It shows where we stand among the baselines.
func BenchmarkOtherClients(b *testing.B) {
	onlyWhenFull(b)
	clients := map[string]func() float64{}
	for _, protocol := range []string{"http", "tls"} {
		l := paced(startServer(b, protocol))
		peers := map[string]func() float64{"fptload": l.ours(b), "wrk": l.wrk(b), "vegeta": l.vegeta(b)}
		for name := range baselines {
			peers[name] = l.baseline(b, name)
		}
		for name, measure := range peers {
			if measure != nil {
				clients["paced "+protocol+", "+name] = measure
			}
		}
	}
	server := startServer(b, "http")
	for _, text := range []string{"plain", "escaped", "ids"} {
		for _, name := range []string{"raw-socket", "discarding"} {
			clients["firehose of "+text+", "+name] = firehose(server, text).baseline(b, name)
		}
	}
	logMedians(b, clients)
}

// BenchmarkProtocols has no target. It shows what TLS and HTTP/2 add.
func BenchmarkProtocols(b *testing.B) {
	onlyWhenFull(b)
	clients := map[string]func() float64{}
	for _, protocol := range []string{"http", "tls", "http2"} {
		server := startServer(b, protocol)
		clients["firehose, "+protocol] = firehose(server, "plain").ours(b, http2Flag(protocol))
		clients["paced, "+protocol] = paced(server).ours(b, http2Flag(protocol))
	}
	logMedians(b, clients)
}

func http2Flag(protocol string) string { return fmt.Sprint("--http2=", protocol == "http2") }

// logMedians measures each client once in every round, so that a noisy minute affects them all.
func logMedians(b *testing.B, clients map[string]func() float64) {
	const rounds = 3
	samples := map[string][]float64{}
	for range rounds {
		for name, measure := range clients {
			samples[name] = append(samples[name], measure())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		b.Logf("%s: %.3g µs a frame", name, median(samples[name]))
	}
}
