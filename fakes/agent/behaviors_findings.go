package agent

import (
	"slices"
	"strings"
)

// Each of these has the name of the finding that it causes.
var findingBehaviors = []behavior{
	{"missing-terminal", argument{}, "ends the body cleanly in mid-answer", edits(func(s script, _ value) script {
		return append(s[:s.midAnswer()], step{})
	})},
	{"unterminated-frame", argument{}, "leaves the blank line off its last frame",
		edits(func(s script, _ value) script {
			return s.endingWith(step{text: strings.TrimSuffix(s[len(s)-1].text, "\n")})
		})},
	{"malformed-frame", argument{}, "prints a Python dict in place of JSON",
		adds(`{'type': 'CUSTOM', 'name': 'note'}`)},
	{"missing-field", argument{}, "sends content with no delta",
		adds(`{"type":"TEXT_MESSAGE_CONTENT","messageId":"m2"}`)},
	{"foreign-frame", argument{}, "sends a frame of another run",
		adds(`{"type":"CUSTOM","name":"note","run_id":"another-run"}`)},
	{"event-id-reused", argument{}, "gives two different frames one event_id", adds(
		`{"type":"CUSTOM","name":"first","event_id":"e2"}`, `{"type":"CUSTOM","name":"second","event_id":"e2"}`,
	)},
	{"empty-answer", argument{}, "succeeds with no text", edits(func(s script, _ value) script {
		return s.without(textContent)
	})},
	{"duplicate-file", argument{}, "sends one file by both channels", adds(
		fileFrame, `{"type":"STATE_SNAPSHOT","snapshot":{"artifacts":[`+fileJSON+`]}}`,
	)},
	{"wrong-content-type", argument{}, "calls its stream text/plain", func(c *call, _ value) {
		c.header.Set("Content-Type", "text/plain; charset=utf-8")
	}},
	{"unknown-frame", argument{}, "sends AG-UI's TEXT_MESSAGE_CHUNK",
		adds(`{"type":"TEXT_MESSAGE_CHUNK","messageId":"m3","delta":"Chào"}`)},
	{"console-owned-frame", argument{}, "sends RUN_STARTED", edits(func(s script, _ value) script {
		return slices.Insert(s, 0, data(`{"type":"RUN_STARTED"}`))
	})},
	{"multiline-data", argument{}, "spreads a frame over two data lines",
		adds("{\"type\":\"CUSTOM\",\ndata: \"name\":\"note\"}")},
	{"duplicate-id", argument{}, "uses a messageId twice", edits(func(s script, _ value) script {
		return slices.Insert(s, s.last(textStart), message("m1", 0, "Sắp xong rồi.")...)
	})},
	{"out-of-order", argument{}, "calls a tool after the answer", edits(func(s script, _ value) script {
		return s.beforeEnd(toolCall("t2", 0)...)
	})},
	{"unclosed", argument{}, "finishes with its answer still open", edits(func(s script, _ value) script {
		s[s.last(textEnd)] = step{}
		return s
	})},
	{"state-key", argument{}, "sends state under a key that the Console drops",
		adds(`{"type":"STATE_SNAPSHOT","snapshot":{"cart":[]}}`)},
	{"extra-interrupts", argument{}, "pauses with two interrupts", func(c *call, _ value) {
		pause(c, value{Text: "approval"})
		if c.reply.ask != "" {
			c.edit(func(s script) script {
				return s.endingWith(paused(interrupts["approval"].json, interrupts["input"].json))
			})
		}
	}},
	{"ttfb-at-risk", duration("6s"), "waits this long before the headers, and again before the first frame",
		func(c *call, v value) {
			c.wire.beforeHeaders = v.Duration()
			c.wire.beforeFrame = v.Duration()
			c.lasts(v.Duration() / 2)
		}},
	{"buffered", duration("2s"), "a turn this long, sent whole at its end", buffer},
	{"slow-heartbeat", duration("20s"), "silent for this long in mid-answer", stall},
	{"oversize-frame", argument{}, "one frame over the size limit, which portal drops", func(c *call, _ value) {
		lengthen(105)(c, value{Text: "frame"})
	}},
	{"stream-headers", argument{}, "leaves out Cache-Control and X-Accel-Buffering", func(c *call, _ value) {
		c.header.Del("Cache-Control")
		c.header.Del("X-Accel-Buffering")
	}},
}
