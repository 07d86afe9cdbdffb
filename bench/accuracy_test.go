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

// ttfbError runs cmd, and compares each turn's TTFB with the time that the server took for the same
// turn, from reading the request to writing the first frame. It returns the median error in ms.
func ttfbError(b *testing.B, server string, cmd *exec.Cmd) (float64, *result.Run) {
	dir := filepath.Join(b.TempDir(), "run")
	cmd.Args = append(cmd.Args, "--out", dir)
	_, run := measureRun(b, cmd)
	turns, err := folder.ReadTurns(dir)
	if err != nil {
		b.Fatal(err)
	}
	delays := tallyOf(b, server).Delays
	var errors []float64
	for _, turn := range turns {
		delay, found := delays[turn.RunID]
		if !found {
			b.Fatalf("the server did not see the turn %s", turn.RunID)
		}
		errors = append(errors, (turn.Timings.TTFB.Duration()-delay).Abs().Seconds()*1000)
	}
	slices.Sort(errors)
	b.Logf("%d turns with our CPU at %.0f%%; the 99th percentile of the error is %.3g ms",
		len(errors), 100*run.Generator.CPU, errors[len(errors)*99/100])
	return errors[len(errors)/2], run
}

func BenchmarkTTFBAccuracy(b *testing.B) {
	server := startServer(b, "http")
	require(b, atMost("ms of median error in TTFB", 1, noMargin), func() float64 {
		middle, _ := ttfbError(b, server, runCommand(b, thinking(server).at(server),
			"--vus", "2000", "--ramp-up", pick("4s", "10s"), "--duration", pick("5s", "25s")))
		return middle
	})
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
		middle, run := ttfbError(b, server, cmd)
		if run.Generator.CPU < 0.8 {
			return math.NaN()
		}
		return middle
	})
}
