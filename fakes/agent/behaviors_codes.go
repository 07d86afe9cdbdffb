package agent

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"fptload/fakes/agent/internal/model"
)

// flaws is the state that defective behaviors keep between turns.
type flaws struct {
	boot      sync.Once
	booted    time.Time   // when the first turn of cold-start arrived
	narrow    *model.Pool // the workers of queueing
	leaky     *model.Pool // the workers of slot-leak
	shared    tokenBuffer // the buffer of shared-memory
	histories sync.Map    // of whole-history, by thread
	leaked    sync.Map    // of leak, by run
	wedged    atomic.Bool // set once wedge-on-cancel has seen a caller hang up
}

var lateBehaviors = []behavior{
	{"cold-start", duration("12s"), "answers nothing for this long after its first turn arrives", coldStart},
	{"compression", duration("12s"), "a turn this long, in unflushed gzip if the caller accepts gzip", compress},
	{"buffered-response", duration("12s"), "a turn this long, sent whole at its end, headers too", buffer},
	{"late-first-frame", duration("12s"), "headers, silence for this long, then a paced answer",
		func(c *call, v value) {
			c.wire.beforeFrame = v.Duration()
			c.lasts(v.Duration() / 4) // any quicker, and the answer would look like one burst
		}},
	{
		"queueing", duration("12s"),
		"turns this long, which send nothing until they have a worker (one, by default)",
		queueSilently,
	},
	{"unterminated-frames", duration("12s"), "a turn this long, with no blank line after any frame",
		func(c *call, v value) {
			c.wire.oneNewline = true
			c.wire.heartbeat = 0
			c.lasts(v.Duration())
		}},
}

var failingBehaviors = []behavior{
	{
		"status", status("500"),
		"answers this status: UPSTREAM_REJECTED below 500, else UPSTREAM_UNAVAILABLE",
		func(c *call, v value) { c.refusal = v.Int() },
	},
	{"stall", duration("10m"), "silent for this long in mid-answer: IDLE_TIMEOUT", stall},
	{"endless", argument{}, "heartbeats from mid-answer on, and never ends: TURN_TIMEOUT",
		insertMidAnswer(step{wait: 30 * 24 * time.Hour})},
	{"crash", argument{}, "breaks the connection in mid-answer: STREAM_TRUNCATED",
		insertMidAnswer(step{kind: crash})},
	{"over-limit", oneOf("frames", "frame", "bytes"),
		"an answer at 105% of a size limit: LIMIT_EXCEEDED", lengthen(105)},
	{"bad-interrupt", oneOf("kind", "review", "url", "none"), "an invalid interrupt: INTERRUPT_REJECTED",
		edits(func(s script, v value) script { return s.endingWith(paused(badInterrupts[v.Text])) })},
}

var badInterrupts = map[string]string{
	"kind":   `{"kind":"confirm","prompt":"Bạn chắc chứ?"}`,
	"review": `{"kind":"review","items":[{"args":{"soGhe":1}}]}`,
	"url":    `{"kind":"authorization","provider":"Lịch","authorizeUrl":"http://login.example.com/authorize"}`,
	"none":   "",
}

var stall = edits(func(s script, v value) script {
	return slices.Insert(s, s.midAnswer(), step{wait: v.Duration(), silent: true})
})

// insertMidAnswer is a behavior that inserts a step halfway through the answer.
func insertMidAnswer(inserted step) func(*call, value) {
	return edits(func(s script, _ value) script { return slices.Insert(s, s.midAnswer(), inserted) })
}

// lasts slows the turn down until it takes at least total.
func (c *call) lasts(total time.Duration) {
	c.edit(func(s script) script { return s.stretched(total) })
}

func compress(c *call, v value) {
	c.wire.gzip = strings.Contains(c.http.Header.Get("Accept-Encoding"), "gzip")
	c.lasts(v.Duration())
}

func queueSilently(c *call, v value) {
	c.pool = c.agent.flaws.narrow
	c.queueFirst = true
	c.lasts(v.Duration())
}

func buffer(c *call, v value) {
	c.wire.buffered = true
	c.lasts(v.Duration())
}

func coldStart(c *call, v value) {
	f := c.agent.flaws
	f.boot.Do(func() { f.booted = time.Now() })
	elapsed := time.Duration(float64(time.Since(f.booted)) * c.agent.speed)
	c.wire.beforeHeaders = v.Duration() - elapsed
}
