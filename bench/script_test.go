package bench

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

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

func scriptFile(b *testing.B, source string) string {
	path := filepath.Join(b.TempDir(), "script.js")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}

// BenchmarkScriptMemory divides the whole process's peak memory among 5,000 scripted users,
// who all stream at once.
func BenchmarkScriptMemory(b *testing.B) {
	const users = 5000
	agent := testkit.Fake(b, "agent", "--think", "2s", "--token-rate", "5")
	require(b, atMost("KiB a scripted user", 200, memoryMargin), func() float64 {
		used, run := fptload(b, agent, scriptFile(b, scriptSource),
			"--vus", strconv.Itoa(users), "--ramp-up", "5s", "--duration", pick("10s", "30s"))
		return kibPerStream(used.peakKiB, run, users)
	})
}

// BenchmarkScriptCPU compares a script that has no onFrame with the same load from flags.
func BenchmarkScriptCPU(b *testing.B) {
	agent := testkit.Fake(b, "agent")
	perFrame := func(args ...string) func() float64 {
		args = append(args, "--vus", "200", "--ramp-up", "1s", "--duration", pick("6s", "10s"))
		return func() float64 {
			used, run := fptload(b, agent, args...)
			return float64(used.cpu.Microseconds()) / float64(run.Frames)
		}
	}
	goal := atMost("a script's CPU over that of flags", 1.2, cpuMargin)
	requireRatio(b, goal, perFrame(scriptFile(b, scriptSource)), perFrame())
}
