package bench

import (
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"fptload/internal/run/folder"
	"fptload/internal/run/result"
)

// thinking is a paced load whose first frame comes after 200 ms.
func thinking(server string) stream {
	answer := paced(server).Stream
	answer.Delay = 200 * time.Millisecond
	return answer
}

// timingErrors runs cmd, and compares each turn's times with the server's own for the same turn. It returns
// the median errors in ms: of TTFB, the first text, the end and the longest silence.
func timingErrors(b *testing.B, server string, cmd *exec.Cmd) (medians []float64, _ *result.Run) {
	dir := filepath.Join(b.TempDir(), "run")
	cmd.Args = append(cmd.Args, "--out", dir)
	_, run := measureRun(b, cmd)
	turns, err := folder.ReadTurns(dir)
	if err != nil {
		b.Fatal(err)
	}
	theirs := tallyOf(b, server).Times
	var errors [4][]float64
	for _, turn := range turns {
		wrote, found := theirs[turn.RunID]
		if !found {
			b.Fatalf("the server did not see the turn %s", turn.RunID)
		}
		ours := turn.Timings
		for i, off := range []time.Duration{
			ours.TTFB.Duration() - wrote.TTFB, ours.FirstText.Duration() - wrote.FirstText,
			ours.Stream.Duration() - wrote.End, ours.MaxGap.Duration() - wrote.MaxGap,
		} {
			errors[i] = append(errors[i], off.Abs().Seconds()*1000)
		}
	}
	var worst []float64
	for _, of := range errors {
		slices.Sort(of)
		medians = append(medians, of[len(of)/2])
		worst = append(worst, of[len(of)*99/100])
	}
	b.Logf("%d turns, %d of them read slowly, with our CPU at %.0f%%; the errors' 99th percentiles are %.3g ms",
		len(turns), run.Generator.SlowReads, 100*run.Generator.CPU, worst)
	return medians, run
}

func BenchmarkAccuracy(b *testing.B) {
	for _, protocol := range []string{"http", "nagle"} {
		b.Run(protocol, func(b *testing.B) {
			server := startServer(b, protocol)
			answer := stream{
				Text: "plain", Frames: 150, Every: 20 * time.Millisecond,
				Delay: 200 * time.Millisecond, Pause: 600 * time.Millisecond,
			}
			round := func() []float64 {
				medians, _ := timingErrors(b, server, runCommand(b, answer.at(server),
					"--vus", "600", "--think", "1s", "--ramp-up", "2s", "--duration", pick("12s", "25s")))
				return medians
			}
			requireAll(b, round,
				atMost("ms of median error in TTFB", 1, noMargin),
				atMost("ms of median error in the first text", 5, noMargin),
				atMost("ms of median error in the end", 5, noMargin),
				atMost("ms of median error in a silence of 0.6 s", 5, noMargin))
		})
	}
}

// busyScript plays 200 turns a second, beside users who keep the generator's CPU busy.
const busyScript = `
import { Agent, prompt } from 'k6/x/fptagent';
import { sleep } from 'k6';

const seconds = Number(__ENV.SECONDS);
const agent = new Agent();

export const options = {
  scenarios: {
    chat: { executor: 'constant-arrival-rate', rate: 200, duration: seconds + 's', preAllocatedVUs: 500, exec: 'chat' },
    busy: { executor: 'constant-vus', vus: 2, duration: seconds + 2 + 's', exec: 'work' },
  },
};

export function chat() {
  agent.conversation().send(prompt());
}

export function work() {
  for (const until = Date.now() + 15; Date.now() < until; );
  sleep(0.005);
}
`

// BenchmarkTTFBAccuracyWhenBusy gives fptload one core, so that the server has another.
// A round in which fptload used under 80% of its core has measured nothing.
func BenchmarkTTFBAccuracyWhenBusy(b *testing.B) {
	server := startServer(b, "tls")
	answer := thinking(server)
	answer.Frames = 20
	script := scriptFile(b, busyScript)
	require(b, atMost("ms of median error in TTFB, with our CPU at 80% or more", 1, noMargin), func() float64 {
		cmd := runCommand(b, answer.at(server), script, "--env", "SECONDS="+pick("6", "20"))
		cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
		medians, run := timingErrors(b, server, cmd)
		if run.Generator.CPU < 0.8 {
			return math.NaN()
		}
		return medians[0]
	})
}
