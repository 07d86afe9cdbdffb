package bench

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"fptload/fakes/model"
	"fptload/internal/testkit"
)

// modelUnderLoad is a `fake model` process, and the streams that are open to it.
type modelUnderLoad struct {
	b       *testing.B
	process *process.Process
	address string
	streams []net.Conn
}

func startModel(b *testing.B, args ...string) *modelUnderLoad {
	cmd := testkit.Command(b, append([]string{"fake", "model"}, args...)...)
	address := strings.TrimPrefix(testkit.Serve(b, cmd), "http://")
	return &modelUnderLoad{b: b, process: &process.Process{Pid: int32(cmd.Process.Pid)}, address: address}
}

// open makes one streamed call with a prompt of 2 KB, and returns when its request was sent.
func (m *modelUnderLoad) open() (net.Conn, time.Time) {
	conn, err := net.Dial("tcp", m.address)
	if err != nil {
		m.b.Fatal(err)
	}
	m.streams = append(m.streams, conn)
	prompt := strings.Repeat("Xin chào. ", 180) + model.NewTurnMarker()
	body := `{"model":"m","stream":true,"messages":[{"role":"user","content":"` + prompt + `"}]}`
	request := fmt.Sprintf("POST /v1/chat/completions HTTP/1.1\r\nHost: m\r\nContent-Length: %d\r\n\r\n%s",
		len(body), body)
	sent := time.Now()
	if _, err := io.WriteString(conn, request); err != nil {
		m.b.Fatal(err)
	}
	return conn, sent
}

// awaitToken reads the start of a response, which the model sends together with the first token.
func (m *modelUnderLoad) awaitToken(conn net.Conn) {
	const want = "HTTP/1.1 200"
	start := make([]byte, len(want))
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadFull(conn, start); err != nil || string(start) != want {
		m.b.Fatalf("got %q, %v", start, err)
	}
}

// hold opens so many streams, 2,000 a second at most, and waits until each has its first token.
// The kernel's buffers take the rest of their tokens.
func (m *modelUnderLoad) hold(streams int) {
	for i := range streams {
		m.open()
		if i%20 == 0 {
			time.Sleep(10 * time.Millisecond)
		}
	}
	for _, conn := range m.streams {
		m.awaitToken(conn)
	}
}

func (m *modelUnderLoad) residentKiB() float64 {
	memory, err := m.process.MemoryInfo()
	if err != nil {
		m.b.Fatal(err)
	}
	return float64(memory.RSS) / 1024
}

func (m *modelUnderLoad) stop() {
	_ = m.process.Terminate()
	for _, conn := range m.streams {
		_ = conn.Close()
	}
}

func BenchmarkModelMemory(b *testing.B) {
	const streams = 10_000
	require(b, atMost("KiB for each of 10,000 streams of the fake model", 20, memoryMargin), func() float64 {
		// An answer then takes 100 s, so none ends during the measurement.
		m := startModel(b, "--token-rate", "1")
		defer m.stop()
		idle := m.residentKiB()
		m.hold(streams)
		peak := 0.0
		for range 50 {
			time.Sleep(100 * time.Millisecond)
			peak = max(peak, m.residentKiB())
		}
		return (peak - idle) / streams
	})
}

func BenchmarkModelFirstToken(b *testing.B) {
	const planned = 20 * time.Millisecond
	require(b, atMost("ms added to a first token, beside 1,000 streams", 2, noMargin), func() float64 {
		// Reading the prompt is a planned wait too. At this rate it takes no time, so the rest is our overhead.
		m := startModel(b, "--first-token", planned.String(), "--prefill-rate", "1000000000",
			"--token-rate", "20", "--tokens", "600")
		defer m.stop()
		m.hold(1000)
		added := make([]float64, 101)
		for i := range added {
			conn, sent := m.open()
			m.awaitToken(conn)
			added[i] = float64(time.Since(sent)-planned) / float64(time.Millisecond)
			_ = conn.Close()
		}
		slices.Sort(added)
		return added[len(added)/2]
	})
}
