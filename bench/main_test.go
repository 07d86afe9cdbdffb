// Package bench measures fptload against its speed targets. `make bench` runs it, and
// docs/performance.md has the method and the figures.
package bench

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

var full = flag.Bool("full", false, "use longer loads, and also run what has no target or needs other programs")

// pick chooses between the setting for `make bench` and that for `make bench-full`.
func pick[T any](gate, whenFull T) T {
	if *full {
		return whenFull
	}
	return gate
}

func onlyWhenFull(b *testing.B) {
	b.Helper()
	if !*full {
		b.Skip("`make bench-full` runs this")
	}
}

const roleVariable = "BENCH_ROLE"

// TestMain lets this binary also act as the server or as a baseline client.
// Each then runs in a process of its own, whose CPU time can be measured.
func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	if err := playRole(role, os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func playRole(role, arg string) error {
	if role == "server" {
		return serveStreams(arg)
	}
	var l workload
	if err := json.Unmarshal([]byte(arg), &l); err != nil {
		return err
	}
	return l.playWith(baselines[role])
}

// roleCommand prepares this binary to run as the server or as a baseline client.
func roleCommand(b *testing.B, role, arg string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		b.Fatal(err)
	}
	cmd := exec.CommandContext(b.Context(), self, arg)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	return cmd
}

// usage is what a whole process used, from its start to its exit.
type usage struct {
	cpu     time.Duration // user and system
	peakKiB float64       // resident memory
	stdout  []byte
}

// measureProcess runs a command, which must succeed.
func measureProcess(b *testing.B, cmd *exec.Cmd) (used usage) {
	b.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	// Sample the memory. Linux's own peak for a child starts at the peak of its parent.
	child := &process.Process{Pid: int32(cmd.Process.Pid)}
	for {
		select {
		case err := <-done:
			if err != nil {
				b.Fatalf("%v: %v\n%.2000s\n%.2000s", cmd.Args, err, &stderr, &stdout)
			}
			used.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			used.stdout = stdout.Bytes()
			return used
		case <-time.After(50 * time.Millisecond):
			if memory, err := child.MemoryInfo(); err == nil {
				used.peakKiB = max(used.peakKiB, float64(memory.RSS)/1024)
			}
		}
	}
}

// fptload measures `fptload run`, in which every turn must be good. It does not go by the exit
// status, because one pause of a busy machine can make a run's result unknown.
func fptload(b *testing.B, url string, args ...string) (usage, *result.Run) {
	b.Helper()
	return measureRun(b, runCommand(b, url, args...))
}

func runCommand(b *testing.B, url string, args ...string) *exec.Cmd {
	return testkit.Command(b, append([]string{"run", "--json", "--exit-zero", "--insecure", "--url", url}, args...)...)
}

func measureRun(b *testing.B, cmd *exec.Cmd) (usage, *result.Run) {
	b.Helper()
	used := measureProcess(b, cmd)
	run, err := result.Parse("stdout", string(used.stdout))
	if err != nil {
		b.Fatal(err)
	}
	if bad := run.BadTurns(); len(bad) > 0 || run.Turns.Good == 0 {
		b.Fatalf("%v: %d turns were good, and these were not: %v", cmd.Args, run.Turns.Good, bad)
	}
	return used, run
}
