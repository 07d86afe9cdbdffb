package bench

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"fptload/internal/testkit"
)

// stream is what the server answers with. It travels in the URL's path.
type stream struct {
	Text   string // "plain", "escaped" as Python sends it, or "ids" with an event_id on each frame
	Frames int
	Every  time.Duration // between frames; 0 is as fast as they are read
	Delay  time.Duration // before the first
	Pause  time.Duration // one more silence, in the middle
}

// at returns the base URL at which server answers with this stream.
func (s stream) at(server string) string {
	return fmt.Sprintf("%s/%s/%d/%d/%d/%d", server, s.Text, s.Frames, s.Every, s.Delay, s.Pause)
}

// parseStream reads the path that at wrote. A wrong path gives a wrong number of frames, which the client notices.
func parseStream(path string) (s stream) {
	_, _ = fmt.Sscan(strings.ReplaceAll(path, "/", " "), &s.Text, &s.Frames, &s.Every, &s.Delay, &s.Pause)
	return s
}

func startServer(b *testing.B, protocol string) string {
	return testkit.Serve(b, roleCommand(b, "server", protocol))
}

var words = strings.Fields("Đơn hàng của bạn đã được giao cho đối tác vận chuyển và sẽ đến trước thứ Sáu tuần này")

// frames have two words of text each, which makes them about 100 bytes.
func (s stream) frames() (frames []string) {
	const id = `"messageId":"01JF3K8Q2M5X7Z9B4C6D8E0G1H"`
	frames = append(frames, `{"type":"TEXT_MESSAGE_START",`+id+`}`)
	for i := range s.Frames - 3 {
		text := words[i%len(words)] + " " + words[i*7%len(words)]
		delta := strconv.Quote(text)
		extra := ""
		switch s.Text {
		case "escaped":
			delta = strconv.QuoteToASCII(text)
		case "ids":
			extra = fmt.Sprintf(`,"event_id":"e%d"`, i)
		}
		frames = append(frames, `{"type":"TEXT_MESSAGE_CONTENT",`+id+`,"delta":`+delta+extra+`}`)
	}
	return append(frames, `{"type":"TEXT_MESSAGE_END",`+id+`}`, `{"type":"RUN_FINISHED","outcome":{"type":"success"}}`)
}

// script is a stream, prepared as the writes that send it.
type script struct {
	stream
	writes [][]byte
}

type streamServer struct {
	chunked bool // each frame is an HTTP chunk of its own, as from an agent that flushes after each
	scripts sync.Map
	counter *counter
}

func (s *streamServer) script(path string) *script {
	if made, ok := s.scripts.Load(path); ok {
		return made.(*script)
	}
	made := &script{stream: parseStream(path)}
	for _, frame := range made.frames() {
		frame = "data: " + frame + "\n\n"
		if s.chunked {
			frame = fmt.Sprintf("%x\r\n%s\r\n", len(frame), frame)
		}
		made.writes = append(made.writes, []byte(frame))
	}
	if s.chunked {
		last := len(made.writes) - 1
		made.writes[last] = append(made.writes[last], "0\r\n\r\n"...)
	}
	if made.Every == 0 {
		made.writes = [][]byte{slices.Concat(made.writes...)}
	}
	s.scripts.Store(path, made)
	return made
}

func (s *streamServer) play(r *http.Request, write func([]byte) error) error {
	body, _ := io.ReadAll(r.Body) // a broken connection fails the write too
	read := time.Now()
	script := s.script(r.URL.Path)
	s.counter.begin()
	defer s.counter.end()
	var wrote times
	next := read.Add(script.Delay)
	for i, data := range script.writes {
		if i == len(script.writes)/2 {
			next = next.Add(script.Pause)
		}
		time.Sleep(time.Until(next))
		next = next.Add(script.Every)
		wrote.add(i, time.Since(read))
		if err := write(data); err != nil {
			return err
		}
	}
	if script.Delay > 0 {
		s.counter.timed(body, wrote)
	}
	s.counter.sent(script.Frames)
	return nil
}

const streamHead = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nCache-Control: no-cache\r\n" +
	"X-Accel-Buffering: no\r\nTransfer-Encoding: chunked\r\n\r\n"

// serveConn writes HTTP/1.1 by hand. That uses less CPU than net/http, and leaves more for the client.
func (s *streamServer) serveConn(conn net.Conn) {
	defer conn.Close()
	in := bufio.NewReaderSize(conn, 1024)
	for {
		r, err := http.ReadRequest(in)
		if err != nil {
			return
		}
		if r.URL.Path == tallyPath {
			fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\n%s", s.counter.encode())
			return
		}
		unsent := net.Buffers{[]byte(streamHead)} // the head goes out with the first frame
		err = s.play(r, func(data []byte) error {
			unsent = append(unsent, data)
			_, err := unsent.WriteTo(conn)
			return err
		})
		if err != nil || r.Close {
			return
		}
	}
}

func (s *streamServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == tallyPath {
		_, _ = w.Write(s.counter.encode())
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_ = s.play(r, func(data []byte) error { // the client sees a failure
		_, _ = w.Write(data)
		return http.NewResponseController(w).Flush()
	})
}

// serveStreams prints its URL, and serves "http", "tls" or "http2" until it is killed.
// "nagle" is "http" with Nagle's algorithm left on, as some servers have it.
func serveStreams(protocol string) error {
	secure := httptest.NewUnstartedServer(&streamServer{counter: new(counter)})
	secure.EnableHTTP2 = true
	secure.StartTLS()
	ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	urls := map[string]string{
		"http":  "http://" + ln.Addr().String(),
		"nagle": "http://" + ln.Addr().String(),
		"tls":   "https://" + ln.Addr().String(),
		"http2": secure.URL,
	}
	fmt.Println(urls[protocol])
	s := &streamServer{chunked: true, counter: new(counter)}
	for {
		conn, err := ln.Accept()
		if err != nil {
			return err
		}
		if protocol == "nagle" {
			_ = conn.(*net.TCPConn).SetNoDelay(false)
		}
		if protocol == "tls" {
			conn = tls.Server(conn, &tls.Config{Certificates: secure.TLS.Certificates})
		}
		go s.serveConn(conn)
	}
}
