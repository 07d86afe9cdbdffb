package agent

import (
	"bufio"
	"bytes"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"fptload/fakes/agent/internal/chat"
)

// leakyWorkers is the pool of slot-leak, on an agent that has none.
const leakyWorkers = 20

const forever = 1000 * time.Hour

var modelBehaviors = []behavior{
	{"apology", argument{}, "turns a failure of the model into a polite success", func(c *call, _ value) {
		c.modelUse.forgive = func(error) (string, bool) { return "Xin lỗi, tôi chưa trả lời được.", true }
	}},
	{"cut-is-success", argument{}, "finishes an answer that was cut as a success", func(c *call, _ value) {
		c.modelUse.forgive = func(err error) (string, bool) { return "", errors.Is(err, chat.ErrCut) }
	}},
	{"no-timeout", argument{}, "waits for the model for ever, with heartbeats", func(c *call, _ value) {
		c.modelUse.patience = forever
		c.modelUse.deadline = forever
	}},
	{"retry-storm", argument{}, "repeats a refused call at once, ten times", func(c *call, _ value) {
		c.modelUse.tries = 11
		c.modelUse.backoff = 0
		c.modelUse.ignoresRetryAfter = true
	}},
	{"shared-memory", argument{}, "collects the tokens of all turns in one buffer", func(c *call, _ value) {
		c.modelUse.batch = c.agent.flaws.shared.batch
	}},
	{"slot-leak", argument{}, "loses a worker (of 20, by default) at each hang-up", func(c *call, _ value) {
		c.pool = c.agent.flaws.leaky
		c.leaksWorker = true
	}},
	{"error-is-end", argument{}, "takes an error event for the end of the answer", func(c *call, _ value) {
		c.modelUse.forgive = func(err error) (string, bool) { return "", errors.Is(err, chat.ErrEvent) }
	}},
	{"split-reads", argument{}, "parses each read of the model's stream by itself", func(c *call, _ value) {
		c.modelUse.split = func(data []byte, _ bool) (int, []byte, error) {
			// A read that fills the buffer is spared, so that only a split write shows the defect, and never luck.
			return bufio.ScanLines(data, len(data) < cap(data))
		}
	}},
	{"whole-history", argument{}, "sends the model all of a thread, however long", func(c *call, _ value) {
		c.history = func([]string) []string {
			kept, _ := c.agent.flaws.histories.Load(c.thread)
			inputs, _ := kept.([]string)
			c.agent.flaws.histories.Store(c.thread, append(slices.Clip(inputs), c.input))
			return inputs
		}
	}},
	{"leak", argument{}, "keeps 512 KiB for each turn", func(c *call, _ value) {
		c.agent.flaws.leaked.Store(c.req.RunID, bytes.Repeat([]byte{1}, 512<<10))
	}},
}

var stepBehaviors = []behavior{
	{"arguments-crash", argument{}, "breaks the stream on broken arguments", func(c *call, _ value) {
		c.stepUse.onBadArguments = errCrash
	}},
	{"endless-tools", argument{}, "runs tools for as long as the model asks", func(c *call, _ value) {
		c.stepUse.rounds = math.MaxInt
	}},
	{"service-first", argument{}, "calls its service before the first frame", func(c *call, _ value) {
		c.stepUse.beforeHead = true
	}},
	{"service-no-timeout", argument{}, "waits for its service for ever", func(c *call, _ value) {
		c.stepUse.patience = forever
		c.modelUse.deadline = forever
	}},
	{"service-crash", argument{}, "breaks the stream when its service fails", func(c *call, _ value) {
		c.stepUse.onServiceError = errCrash
	}},
	{"no-write-key", argument{}, "retries a write with no Idempotency-Key", func(c *call, _ value) {
		c.stepUse.withKey = false
	}},
}

// A tokenBuffer joins tokens, so that a frame carries a few of them.
type tokenBuffer struct {
	mu     sync.Mutex
	text   string
	tokens int
}

func (b *tokenBuffer) batch(token string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text += token
	b.tokens++
	if token != "" && b.tokens < 3 {
		return ""
	}
	text := b.text
	b.text = ""
	b.tokens = 0
	return text
}
