package bench

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// workload is the load that each client plays: Streams users, started a millisecond apart, send Turns turns each.
type workload struct {
	Server         string
	Stream         stream
	Streams, Turns int
}

func (l workload) frames() int { return l.Streams * l.Turns * l.Stream.Frames }

// perFrame is the CPU a frame, in µs.
func (l workload) perFrame(used usage) float64 {
	return float64(used.cpu.Microseconds()) / float64(l.frames())
}

const requestBody = `{"protocolVersion":"1","runId":"r","threadId":"1",` +
	`"agentId":"2","workspaceId":"3","input":"Xin chào"}`

// A baseline is a client to compare fptload with. It plays one user, and fails unless every turn is whole.
type baseline func(workload) error

var baselines = map[string]baseline{
	"raw-socket": rawSocket,
	"discarding": viaHTTP(discard),
	"plain-go":   viaHTTP(decode),
}

func (l workload) playWith(user baseline) error {
	var users errgroup.Group
	start := time.Now()
	for i := range l.Streams {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Millisecond)))
		users.Go(func() error { return user(l) })
	}
	return users.Wait()
}

// rawSocket is the cheapest possible client. It only looks for the end of the body.
func rawSocket(l workload) error {
	scheme, address, _ := strings.Cut(l.Server, "://")
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		return err
	}
	if scheme == "https" {
		conn = tls.Client(conn, trustAll)
	}
	defer conn.Close()
	end := []byte("\r\n0\r\n\r\n")
	buffer := make([]byte, 512)
	if l.Stream.Every == 0 {
		buffer = make([]byte, 32<<10)
	}
	for range l.Turns {
		fmt.Fprintf(conn, "POST %s/runs HTTP/1.1\r\nHost: agent\r\nContent-Length: %d\r\n\r\n%s",
			l.Stream.at(""), len(requestBody), requestBody)
		var last []byte // the last bytes read, since the end may span two reads
		for !bytes.HasSuffix(last, end) {
			n, err := conn.Read(buffer)
			if err != nil {
				return err
			}
			last = append(last[max(len(last)-len(end), 0):], buffer[max(n-len(end), 0):n]...)
		}
	}
	return nil
}

// trustAll is what --insecure gives fptload. The server's certificate is self-signed.
var trustAll = &tls.Config{InsecureSkipVerify: true}

var baselineClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 10_000, TLSClientConfig: trustAll}}

func viaHTTP(consume func(workload, io.Reader) error) baseline {
	return func(l workload) error {
		for range l.Turns {
			url := l.Stream.at(l.Server) + "/runs"
			req, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(requestBody))
			reply, err := baselineClient.Do(req)
			if err != nil {
				return err
			}
			err = consume(l, reply.Body)
			reply.Body.Close()
			if err != nil {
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
	frames := 0
	lines := bufio.NewScanner(body)
	for lines.Scan() {
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !ok {
			continue
		}
		var frame struct{ Type, MessageID, Delta string }
		if err := json.Unmarshal(data, &frame); err == nil && frame.Type != "" {
			frames++
		}
	}
	if frames != l.Stream.Frames {
		return fmt.Errorf("%d frames of %d: %w", frames, l.Stream.Frames, lines.Err())
	}
	return nil
}

// baseline returns a function that measures the named baseline's CPU a frame, in µs.
func (l workload) baseline(b *testing.B, name string) func() float64 {
	arg, _ := json.Marshal(l)
	return func() float64 { return l.perFrame(measureProcess(b, roleCommand(b, name, string(arg)))) }
}
