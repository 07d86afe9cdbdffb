package bench

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// workload is the same load for every contender: Streams users, started a millisecond apart, play Turns each.
type workload struct {
	Server         string
	Stream         stream
	Streams, Turns int
}

func (l workload) frames() int { return l.Streams * l.Turns * l.Stream.Frames }

func (l workload) perFrame(cost bill) float64 { return float64(cost.cpu) / 1000 / float64(l.frames()) }

const requestBody = `{"protocolVersion":"1","runId":"r","threadId":"1","agentId":"2","workspaceId":"3","input":"Xin chào"}`

// A baseline is one user of a client that people would otherwise write. It returns an error unless it got whole turns.
type baseline func(workload) error

var baselines = map[string]baseline{"raw-socket": rawSocket, "discarding": viaHTTP(discard), "plain-go": viaHTTP(decode)}

func (l workload) playWith(user baseline) error {
	var users errgroup.Group
	for i, start := 0, time.Now(); i < l.Streams; i++ {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Millisecond)))
		users.Go(func() error { return user(l) })
	}
	return users.Wait()
}

// rawSocket is the floor: it looks at nothing but the end of each read.
func rawSocket(l workload) error {
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", strings.TrimPrefix(l.Server, "http://"))
	if err != nil {
		return err
	}
	defer conn.Close()
	buffer, end := make([]byte, 512), []byte("\r\n0\r\n\r\n")
	if l.Stream.Every == 0 {
		buffer = make([]byte, 32<<10)
	}
	for range l.Turns {
		fmt.Fprintf(conn, "POST %s/runs HTTP/1.1\r\nHost: agent\r\nContent-Length: %d\r\n\r\n%s", l.Stream.at(""), len(requestBody), requestBody)
		for last := []byte(nil); !bytes.HasSuffix(last, end); {
			n, err := conn.Read(buffer)
			if err != nil {
				return err
			}
			last = append(last[max(len(last)-len(end), 0):], buffer[max(n-len(end), 0):n]...)
		}
	}
	return nil
}

var baselineClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 10_000}}

func viaHTTP(consume func(workload, io.Reader) error) baseline {
	return func(l workload) error {
		for range l.Turns {
			req, _ := http.NewRequestWithContext(context.Background(), http.MethodPost, l.Stream.at(l.Server)+"/runs", strings.NewReader(requestBody))
			reply, err := baselineClient.Do(req)
			if err != nil {
				return err
			}
			err = consume(l, reply.Body)
			if reply.Body.Close(); err != nil {
				return err
			}
		}
		return nil
	}
}

func discard(_ workload, body io.Reader) error {
	_, err := io.Copy(io.Discard, body)
	return err
}

func decode(l workload, body io.Reader) error {
	frames, lines := 0, bufio.NewScanner(body)
	for lines.Scan() {
		var frame struct{ Type, MessageID, Delta string }
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok && json.Unmarshal(data, &frame) == nil && frame.Type != "" {
			frames++
		}
	}
	if frames != l.Stream.Frames {
		return fmt.Errorf("%d frames of %d: %w", frames, l.Stream.Frames, lines.Err())
	}
	return nil
}

// baseline gives the CPU a frame, in µs, of the baseline of that name.
func (l workload) baseline(b *testing.B, name string) func() float64 {
	arg, _ := json.Marshal(l)
	return func() float64 { return l.perFrame(spend(b, role(b, name, string(arg)))) }
}

// addVegeta and addLocust take a workload of one turn a user, and add nothing where the tool is not installed.
func (l workload) addVegeta(b *testing.B, contenders map[string]func() float64) {
	program, err := exec.LookPath("vegeta")
	if err != nil {
		b.Log("vegeta is not installed")
		return
	}
	contenders["vegeta"] = func() float64 {
		results := filepath.Join(b.TempDir(), "results")
		cmd := exec.CommandContext(b.Context(), program, "attack", "-rate=1000", fmt.Sprintf("-duration=%dms", l.Streams), "-max-body=0", "-output="+results)
		cmd.Stdin = strings.NewReader("POST " + l.Stream.at(l.Server) + "/runs\n")
		cost := spend(b, cmd)
		var report struct{ Requests, Success float64 }
		err := json.Unmarshal(spend(b, exec.CommandContext(b.Context(), program, "report", "-type=json", results)).stdout, &report)
		if err != nil || report.Success != 1 {
			b.Fatalf("vegeta: %+v, %v", report, err)
		}
		return l.perFrame(cost) * float64(l.Streams) / report.Requests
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
        frames = [json.loads(line[6:])["type"] for line in reply.iter_lines(chunk_size=None) if line.startswith(b"data: ")]
        ended += len(frames) == %d
        if ended == %d:
            print("whole", flush=True)
            gevent.spawn(self.environment.runner.quit)
        gevent.sleep(3600)
`

func (l workload) addLocust(b *testing.B, contenders map[string]func() float64) {
	program, err := exec.LookPath("locust")
	if err != nil {
		b.Log("locust is not installed")
		return
	}
	file := filepath.Join(b.TempDir(), "chat.py")
	if err := os.WriteFile(file, fmt.Appendf(nil, locustFile, requestBody, l.Stream.Frames, l.Streams), 0o600); err != nil {
		b.Fatal(err)
	}
	contenders["locust"] = func() float64 {
		cost := spend(b, exec.CommandContext(b.Context(), program, "-f", file, "--headless", "--only-summary", "--run-time=3m",
			"--host="+l.Stream.at(l.Server), fmt.Sprint("--users=", l.Streams), "--spawn-rate=1000"))
		if !bytes.Contains(cost.stdout, []byte("whole")) {
			b.Fatal("locust did not get every turn whole")
		}
		return l.perFrame(cost)
	}
}
