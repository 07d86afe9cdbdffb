// Package bench measures fptload against its speed targets, as ratios within one
// run; docs/performance.md has the figures. `make bench` runs it, and a missed target fails.
package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"fptload/internal/result"
	"fptload/internal/testkit"
)

const roleVariable = "BENCH_ROLE"

// TestMain lets this binary be the server or a baseline client, so that each has a process and a CPU bill of its own.
func TestMain(m *testing.M) {
	var err error
	switch role := os.Getenv(roleVariable); role {
	case "":
		os.Exit(m.Run())
	case "server":
		err = serveStreams(os.Args[1])
	default:
		var l workload
		if err = json.Unmarshal([]byte(os.Args[1]), &l); err == nil {
			err = l.playWith(baselines[role])
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func role(b *testing.B, name, arg string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		b.Fatal(err)
	}
	cmd := exec.CommandContext(b.Context(), self, arg)
	cmd.Env = append(os.Environ(), roleVariable+"="+name)
	return cmd
}

// bill is what a whole process cost, from its start to its exit.
type bill struct {
	cpu     time.Duration // user and system
	peakKiB float64       // resident
	stdout  []byte
}

func spend(b *testing.B, cmd *exec.Cmd) (cost bill) {
	b.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	// Sampled, because on Linux a child's own peak starts at that of its parent.
	for child := (&process.Process{Pid: int32(cmd.Process.Pid)}); ; {
		select {
		case err := <-done:
			if err != nil {
				b.Fatalf("%v: %v\n%.2000s\n%.2000s", cmd.Args, err, &stderr, &stdout)
			}
			cost.cpu, cost.stdout = cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), stdout.Bytes()
			return cost
		case <-time.After(50 * time.Millisecond):
			if memory, err := child.MemoryInfo(); err == nil {
				cost.peakKiB = max(cost.peakKiB, float64(memory.RSS)/1024)
			}
		}
	}
}

// fptload is `fptload run` with the whole judge on, in which every turn must be good.
func fptload(b *testing.B, url string, args ...string) (cost bill, run result.Run) {
	b.Helper()
	cost = spend(b, testkit.Command(b, slices.Concat([]string{"run", "--json", "--insecure", "--url", url, "--threshold", "agent_good: rate==1"}, args)...))
	if err := json.Unmarshal(cost.stdout, &run); err != nil {
		b.Fatal(err)
	}
	return cost, run
}

const rounds = 5

// medians measures each contender once a round, so that a noisy minute falls on them all.
func medians(contenders map[string]func() float64) map[string]float64 {
	samples, middle := map[string][]float64{}, map[string]float64{}
	for range rounds {
		for name, measure := range contenders {
			samples[name] = append(samples[name], measure())
		}
	}
	for name, values := range samples {
		middle[name] = median(values)
	}
	return middle
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func atMost(b *testing.B, what string, got, limit float64) {
	b.Helper()
	if b.Logf("%s: %.3g (target: at most %g)", what, got, limit); !(got <= limit) {
		b.Fail()
	}
}

func atLeast(b *testing.B, what string, got, limit float64) {
	b.Helper()
	if b.Logf("%s: %.3g (target: at least %g)", what, got, limit); !(got >= limit) {
		b.Fail()
	}
}
