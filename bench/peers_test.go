package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fptload/internal/testkit"
)

// This file runs other load testers on a workload.

// wrkScript makes each connection play one turn. They start a millisecond apart, as the other clients' users do.
const wrkScript = `wrk.method = "POST"
wrk.body = [[%s]]
local started = 0
function delay()
  started = started + 1
  if started > %d then return 3600000 end
  return started
end
`

// wrk returns a function that measures wrk's CPU a frame, or nil if wrk is not installed.
// The workload must have one turn a user.
func (l workload) wrk(b *testing.B) func() float64 {
	program, err := exec.LookPath("wrk")
	if err != nil {
		b.Log("wrk is not installed")
		return nil
	}
	script := filepath.Join(b.TempDir(), "chat.lua")
	if err := os.WriteFile(script, fmt.Appendf(nil, wrkScript, requestBody, l.Streams), 0o600); err != nil {
		b.Fatal(err)
	}
	// wrk stops only by the clock. It needs some seconds to connect, and uses no CPU while it waits.
	toConnect := time.Duration(l.Streams) * 10 * time.Millisecond
	turns := time.Duration(l.Streams)*time.Millisecond + time.Duration(l.Stream.Frames)*l.Stream.Every
	seconds := fmt.Sprintf("%.0fs", (toConnect + turns).Seconds())
	return func() float64 {
		used := measureProcess(b, exec.CommandContext(b.Context(), program, "--threads=1", "--script="+script,
			fmt.Sprint("--connections=", l.Streams), "--duration="+seconds, "--timeout="+seconds,
			l.Stream.at(l.Server)+"/runs"))
		if !bytes.Contains(used.stdout, fmt.Appendf(nil, " %d requests in ", l.Streams)) {
			b.Fatalf("wrk did not get every turn whole:\n%s", used.stdout)
		}
		return l.perFrame(used)
	}
}

// vegeta returns a function that measures Vegeta's CPU a frame, or nil if Vegeta is not installed.
// The workload must have one turn a user.
func (l workload) vegeta(b *testing.B) func() float64 {
	program, err := exec.LookPath("vegeta")
	if err != nil {
		b.Log("vegeta is not installed")
		return nil
	}
	return func() float64 {
		results := filepath.Join(b.TempDir(), "results")
		attack := exec.CommandContext(b.Context(), program, "attack", "-insecure", "-http2=false",
			"-rate=1000", fmt.Sprintf("-duration=%dms", l.Streams), "-max-body=0", "-output="+results)
		attack.Stdin = strings.NewReader("POST " + l.Stream.at(l.Server) + "/runs\n")
		used := measureProcess(b, attack)

		printed := measureProcess(b, exec.CommandContext(b.Context(), program, "report", "-type=json", results))
		var report struct{ Requests, Success float64 }
		if err := json.Unmarshal(printed.stdout, &report); err != nil || report.Success != 1 {
			b.Fatalf("vegeta: %+v, %v", report, err)
		}
		return l.perFrame(used) * float64(l.Streams) / report.Requests
	}
}

const locustFile = `import json
import gevent
from locust import HttpUser, task

ended = 0

class Chat(HttpUser):
    @task
    def turn(self):
        global ended
        reply = self.client.post("/runs", data=%q.encode(), stream=True)
        lines = reply.iter_lines(chunk_size=None)
        frames = [json.loads(line[6:])["type"] for line in lines if line.startswith(b"data: ")]
        ended += len(frames) == %d
        if ended == %d:
            print("whole", flush=True)
            gevent.spawn(self.environment.runner.quit)
        gevent.sleep(3600)
`

// locust returns a function that measures Locust's CPU a frame. The workload must have one turn a user.
func (l workload) locust(b *testing.B) func() float64 {
	program := testkit.Need(b, "locust")
	file := filepath.Join(b.TempDir(), "chat.py")
	source := fmt.Appendf(nil, locustFile, requestBody, l.Stream.Frames, l.Streams)
	if err := os.WriteFile(file, source, 0o600); err != nil {
		b.Fatal(err)
	}
	return func() float64 {
		cmd := exec.CommandContext(b.Context(), program, "-f", file, "--headless", "--only-summary", "--run-time=3m",
			"--host="+l.Stream.at(l.Server), fmt.Sprint("--users=", l.Streams), "--spawn-rate=1000")
		used := measureProcess(b, cmd)
		if !bytes.Contains(used.stdout, []byte("whole")) {
			b.Fatal("locust did not get every turn whole")
		}
		return l.perFrame(used)
	}
}
