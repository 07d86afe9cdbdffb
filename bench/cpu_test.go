package bench

import (
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"
)

// ours gives fptload's CPU a frame, in µs, and holds its count of frames to the server's.
func (l workload) ours(b *testing.B, args ...string) func() float64 {
	if args = append(args, "--iterations", strconv.Itoa(l.Streams*l.Turns)); l.Turns == 1 {
		args = append(args, "--rate", "1000")
	} else {
		args = append(args, "--vus", strconv.Itoa(l.Streams))
	}
	return func() float64 {
		cost, run := fptload(b, l.Stream.at(l.Server), args...)
		if run.Frames != int64(l.frames()) {
			b.Fatalf("%d frames of %d", run.Frames, l.frames())
		}
		return l.perFrame(cost)
	}
}

func reportCPU(b *testing.B, contenders map[string]func() float64) map[string]float64 {
	cpu := medians(contenders)
	for _, name := range slices.Sorted(maps.Keys(cpu)) {
		b.Logf("%s: %.3g µs a frame", name, cpu[name]) // a metric would not be shown beside a missed target
	}
	return cpu
}

func firehose(server, text string) workload {
	return workload{Server: server, Stream: stream{Text: text, Frames: 10_000}, Streams: 32, Turns: 60}
}

func paced(server string) workload {
	return workload{Server: server, Stream: stream{Text: "plain", Frames: 100, Every: 100 * time.Millisecond}, Streams: 2000, Turns: 1}
}

func BenchmarkFirehose(b *testing.B) {
	server := startServer(b, "http")
	for _, c := range []struct {
		text   string
		target float64
	}{{"plain", 10}, {"escaped", 7}, {"ids", 5}} {
		b.Run(c.text, func(b *testing.B) {
			l := firehose(server, c.text)
			fewer := l
			fewer.Turns /= 10 // which takes it as long
			cpu := reportCPU(b, map[string]func() float64{
				"fptload": l.ours(b), "raw-socket": l.baseline(b, "raw-socket"), "discarding": l.baseline(b, "discarding"), "plain-go": fewer.baseline(b, "plain-go"),
			})
			atLeast(b, "plain Go's CPU over ours", cpu["plain-go"]/cpu["fptload"], c.target)
		})
	}
}

func BenchmarkPaced(b *testing.B) {
	l := paced(startServer(b, "http"))
	contenders := map[string]func() float64{"fptload": l.ours(b)}
	for name := range baselines {
		contenders[name] = l.baseline(b, name)
	}
	l.addVegeta(b, contenders)
	l.addLocust(b, contenders)
	cpu := reportCPU(b, contenders)
	atMost(b, "our CPU over that of net/http discarding", cpu["fptload"]/cpu["discarding"], 1.1)
	if locust, ran := cpu["locust"]; ran {
		atLeast(b, "Locust's CPU over ours", locust/cpu["fptload"], 2.5)
	}
}

// BenchmarkProtocols has no target: it says what TLS and HTTP/2 add.
func BenchmarkProtocols(b *testing.B) {
	contenders := map[string]func() float64{}
	for protocol, flag := range map[string]string{"http": "--http2=false", "tls": "--http2=false", "http2": "--http2"} {
		server := startServer(b, protocol)
		contenders["firehose-"+protocol], contenders["paced-"+protocol] = firehose(server, "plain").ours(b, flag), paced(server).ours(b, flag)
	}
	reportCPU(b, contenders)
}
