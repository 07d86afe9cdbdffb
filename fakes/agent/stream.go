package agent

import (
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"
)

// wire says how a turn's frames reach the socket.
type wire struct {
	beforeHeaders time.Duration
	beforeFrame   time.Duration
	heartbeat     time.Duration // 0 for none
	opens         bool          // whether a frame goes out before the model is called
	buffered      bool
	gzip          bool
	oneNewline    bool
}

// A stream is the body of one response. Its lock orders heartbeats with frames.
// A failed write needs no handling here: the server then cancels the request.
type stream struct {
	wire     wire
	interval time.Duration
	response http.ResponseWriter

	mu      sync.Mutex
	to      io.Writer
	held    *bytes.Buffer
	zip     *gzip.Writer
	beats   *time.Timer
	muted   bool
	stopped bool
}

func (c *call) newStream(w http.ResponseWriter) *stream {
	maps.Copy(w.Header(), c.header)
	s := &stream{wire: c.wire, interval: c.agent.scale(c.wire.heartbeat), response: w, to: w}
	if c.wire.buffered || c.wire.gzip {
		s.held = new(bytes.Buffer)
		s.to = s.held
	}
	if c.wire.gzip {
		w.Header().Set("Content-Encoding", "gzip")
		s.zip = gzip.NewWriter(s.held)
		s.to = s.zip
	}
	return s
}

// open starts the heartbeat.
func (s *stream) open() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.interval > 0 {
		s.beats = time.AfterFunc(s.interval, s.beat)
	}
}

func (s *stream) beat() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return
	}
	if !s.muted {
		_, _ = io.WriteString(s.to, ": ping\n\n")
		s.push()
	}
	s.beats.Reset(s.interval)
}

func (s *stream) mute(muted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.muted = muted
}

func (s *stream) write(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wire.oneNewline {
		text = strings.ReplaceAll(text, "\n\n", "\n")
	}
	_, _ = io.WriteString(s.to, text)
}

func (s *stream) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.push()
}

func (s *stream) push() {
	if !s.wire.buffered {
		_ = http.NewResponseController(s.response).Flush()
	}
}

// end sends the last text, and whatever a defect held back.
func (s *stream) end(text string) error {
	s.stop()
	s.write(text)
	if s.zip != nil {
		if err := s.zip.Close(); err != nil {
			return err
		}
	}
	if s.held == nil {
		return nil
	}
	_, err := s.held.WriteTo(s.response)
	return err
}

// stop ends the heartbeat, which must not write after the handler has returned.
func (s *stream) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	if s.beats != nil {
		s.beats.Stop()
	}
}
