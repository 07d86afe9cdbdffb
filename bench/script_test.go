package bench

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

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

// scriptCost runs a load that must pass.
func scriptCost(b *testing.B, args ...string) (*result.Run, bill) {
	cost := spend(b, testkit.Command(b, append([]string{"run", "--json"}, args...)...))
	run, err := result.Parse("stdout", string(cost.stdout))
	if err != nil {
		b.Fatal(err)
	}
	return run, cost
}

// 5,000 scripted users, all streaming at once for several turns, take at most 200 KiB each of the process's peak memory.
func BenchmarkScriptMemory(b *testing.B) {
	const users, target = 5000, 200
	agent := testkit.Fake(b, "agent", "--think", "2s", "--token-rate", "5")
	for b.Loop() {
		run, cost := scriptCost(b, scriptFile(b), "--url", agent, "--vus", strconv.Itoa(users), "--ramp-up", "5s", "--duration", "30s")
		each := cost.peakKiB / users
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
func BenchmarkScriptCPU(b *testing.B) {
	load := []string{"--url", testkit.Fake(b, "agent"), "--vus", "200", "--ramp-up", "1s", "--duration", "10s"}
	perFrame := func(script ...string) func() float64 {
		return func() float64 {
			run, cost := scriptCost(b, append(script, load...)...)
			return float64(cost.cpu.Microseconds()) / float64(run.Frames)
		}
	}
	cpu := reportCPU(b, map[string]func() float64{"flags": perFrame(), "script": perFrame(scriptFile(b))})
	atMost(b, "a script's CPU over that of flags", cpu["script"]/cpu["flags"], 1.2)
}
