package bench

import (
	"encoding/json"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const tallyPath = "/tally"

// tally is the server's own account of what it has done since it was last asked.
type tally struct {
	Turns, Frames int64 // of the turns that were written to their end
	PeakOpen      int64
	CPU           time.Duration
	// Times has each turn's times, by runId. Only a stream with a Delay has them.
	Times map[string]times
}

// times are the server's own, from reading a request to writing a frame.
type times struct{ TTFB, FirstText, End, MaxGap time.Duration }

// add takes the time of a turn's next write. The second one has the first text.
func (t *times) add(write int, at time.Duration) {
	if write == 0 {
		t.TTFB = at
	} else {
		t.MaxGap = max(t.MaxGap, at-t.End)
	}
	if write == 1 {
		t.FirstText = at
	}
	t.End = at
}

// counter keeps the tally in the server's process.
type counter struct {
	mu        sync.Mutex
	tally     tally
	open      int64
	cpuBefore time.Duration
}

func (c *counter) begin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open++
	c.tally.PeakOpen = max(c.tally.PeakOpen, c.open)
}

func (c *counter) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open--
}

func (c *counter) sent(frames int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tally.Turns++
	c.tally.Frames += int64(frames)
}

func (c *counter) timed(body []byte, wrote times) {
	var request struct{ RunID string }
	_ = json.Unmarshal(body, &request) // a turn with no id is missed by whoever looks for it
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tally.Times == nil {
		c.tally.Times = map[string]times{}
	}
	c.tally.Times[request.RunID] = wrote
}

// encode returns the tally as JSON, and starts a new one.
func (c *counter) encode() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	self := process.Process{Pid: int32(os.Getpid())}
	if times, err := self.Times(); err == nil {
		cpu := time.Duration((times.User + times.System) * float64(time.Second))
		c.tally.CPU = cpu - c.cpuBefore
		c.cpuBefore = cpu
	}
	data, _ := json.Marshal(c.tally)
	c.tally = tally{}
	return data
}

func tallyOf(b *testing.B, server string) (t tally) {
	b.Helper()
	reply, err := baselineClient.Get(server + tallyPath)
	if err != nil {
		b.Fatal(err)
	}
	defer reply.Body.Close()
	if err := json.NewDecoder(reply.Body).Decode(&t); err != nil {
		b.Fatal(err)
	}
	return t
}
