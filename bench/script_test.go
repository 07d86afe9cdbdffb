//go:build linux

package bench

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"fptload/internal/result"
	"fptload/internal/testkit"
)

const scriptSource = `
import { Agent, prompt } from 'k6/x/fptagent';
import { check } from 'k6';

const agent = new Agent();

export default function () {
  const turn = agent.conversation().send(prompt());
  check(turn, { answered: (t) => t.good && t.answer.includes('Bạn') });
}
`

func scriptFile(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "script.js")
	if err := os.WriteFile(path, []byte(scriptSource), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}

// scriptCost runs a load that must pass, and gives what its process used.
func scriptCost(b *testing.B, args ...string) (run *result.Run, cpu time.Duration, peakKiB int64) {
	cmd := testkit.Command(b, append([]string{"run", "--json"}, args...)...)
	out := testkit.Wait(b, cmd)
	run, err := result.Parse("stdout", out.Stdout)
	if err != nil || out.Status != 0 {
		b.Fatalf("exit %d: %v\n%s%.2000s", out.Status, err, out.Stderr, out.Stdout)
	}
	state := cmd.ProcessState
	return run, state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss
}

// 5,000 scripted users, all streaming at once for several turns, take at most 200 KiB each of the process's peak memory.
func BenchmarkScriptMemory(b *testing.B) {
	const users, target = 5000, 200
	agent := testkit.Fake(b, "agent", "--think", "2s", "--token-rate", "5")
	for b.Loop() {
		run, _, peak := scriptCost(b, scriptFile(b), "--url", agent, "--vus", strconv.Itoa(users), "--ramp-up", "5s", "--duration", "30s")
		each := float64(peak) / users
		b.ReportMetric(each, "KiB/user")
		if open := run.Generator.PeakOpen; open < users*99/100 {
			b.Fatalf("only %d streams were open at once", open)
		}
		if each > target {
			b.Errorf("%.0f KiB a user, over the target of %d", each, target)
		}
	}
}

// A script with no onFrame costs at most 1.2 times the CPU a frame of the same load from flags.
// The two take turns, so that a busy moment of the machine falls on both.
func BenchmarkScriptCPU(b *testing.B) {
	const rounds, target = 3, 1.2
	load := []string{"--url", testkit.Fake(b, "agent"), "--vus", "200", "--ramp-up", "1s", "--duration", "10s"}
	for b.Loop() {
		var micros, frames [2]float64
		for range rounds {
			for i, args := range [][]string{load, append([]string{scriptFile(b)}, load...)} {
				run, cpu, _ := scriptCost(b, args...)
				micros[i], frames[i] = micros[i]+float64(cpu.Microseconds()), frames[i]+float64(run.Frames)
			}
		}
		flags, script := micros[0]/frames[0], micros[1]/frames[1]
		b.ReportMetric(flags, "flags-µs/frame")
		b.ReportMetric(script, "script-µs/frame")
		b.ReportMetric(script/flags, "ratio")
		if script/flags > target {
			b.Errorf("a script costs %.2f times the CPU a frame of flags, over the target of %.1f", script/flags, target)
		}
	}
}
