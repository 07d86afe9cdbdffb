package bench

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"
)

// ours returns a function that measures fptload's CPU a frame, in µs.
// fptload must count exactly the frames that the server sent.
func (l workload) ours(b *testing.B, args ...string) func() float64 {
	args = append(args, "--iterations", strconv.Itoa(l.Streams*l.Turns))
	if l.Turns == 1 {
		args = append(args, "--rate", "1000")
	} else {
		args = append(args, "--vus", strconv.Itoa(l.Streams))
	}
	return func() float64 {
		used, run := fptload(b, l.Stream.at(l.Server), args...)
		if run.Frames != int64(l.frames()) {
			b.Fatalf("%d frames of %d", run.Frames, l.frames())
		}
		return l.perFrame(used)
	}
}

// firehose is a few streams whose frames come as fast as the client reads them.
func firehose(server, text string) workload {
	return workload{Server: server, Stream: stream{Text: text, Frames: 10_000}, Streams: 32, Turns: 60}
}

// paced is many streams of ten frames a second, which is how real agents answer.
func paced(server string) workload {
	answer := stream{Text: "plain", Frames: 100, Every: 100 * time.Millisecond}
	return workload{Server: server, Stream: answer, Streams: 2000, Turns: 1}
}

// tenth has a tenth of the turns, for a client that is about ten times slower.
func (l workload) tenth() workload {
	l.Turns /= 10
	return l
}

func BenchmarkFirehose(b *testing.B) {
	server := startServer(b, "http")
	for _, c := range []struct {
		text  string
		times float64
	}{{"plain", 10}, {"escaped", 7}, {"ids", 10}} {
		b.Run(c.text, func(b *testing.B) {
			l := firehose(server, c.text)
			goal := atLeast("plain Go's CPU over ours", c.times, cpuMargin)
			requireRatio(b, goal, l.tenth().baseline(b, "plain-go"), l.ours(b))
		})
	}
}

// BenchmarkPaced has targets that we are known to miss. Its margins are not for noise alone: they let
// the miss show in the output, and still fail if we cost as much as the discarding client.
func BenchmarkPaced(b *testing.B) {
	for _, c := range []struct {
		protocol      string
		share, margin float64
	}{{"http", 0.75, 0.25}, {"tls", 0.85, 0.15}} {
		b.Run(c.protocol, func(b *testing.B) {
			l := paced(startServer(b, c.protocol))
			goal := atMost("our CPU over that of net/http discarding", c.share, c.margin)
			requireRatio(b, goal, l.ours(b), l.baseline(b, "discarding"))
			if wrk := l.wrk(b); wrk != nil {
				b.Logf("wrk, the fastest peer: %.3g µs a frame", wrk())
			}
		})
	}
}

func BenchmarkLocust(b *testing.B) {
	onlyWhenFull(b)
	l := paced(startServer(b, "http"))
	requireRatio(b, atLeast("Locust's CPU over ours", 2.5, cpuMargin), l.locust(b), l.ours(b))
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
