package agent

import "strings"

const (
	fileURL   = "https://files.example.com/bao-cao.pdf"
	fileJSON  = `{"name":"bao-cao.pdf","mime":"application/pdf","url":"` + fileURL + `"}`
	fileFrame = `{"type":"CUSTOM","name":"file","value":` + fileJSON + `}`

	// The Console's default limits on a frame's size (L5), a stream's size (L6) and its frames (L7).
	limitFrameBytes  = 256 << 10
	limitStreamBytes = 8 << 20
	limitFrames      = 20_000
)

var validBehaviors = []behavior{
	{"interrupt", oneOf("approval", "choice", "input", "review", "authorization"),
		"pauses for the user, and goes on at resume", pause},
	{"slow", duration("40s"), "thinks this long, with heartbeats", edits(func(s script, v value) script {
		s[0].wait = v.Duration()
		return s
	})},
	{"long", oneOf("frames", "frame", "bytes"), "an answer at 95% of a size limit", lengthen(95)},
	{"all-frames", argument{}, "sends every frame type that a successful turn can", adds(
		`{"type":"ACTIVITY_SNAPSHOT","messageId":"a1","activityType":"progress","content":{"percent":50}}`,
		`{"type":"ACTIVITY_DELTA","messageId":"a1","patch":[{"op":"replace","path":"/percent","value":100}]}`,
		`{"type":"STATE_SNAPSHOT","snapshot":{"todos":[{"title":"Tra cứu","done":false}],`+
			`"artifacts":[{"name":"bang.csv","url":"https://files.example.com/bang.csv"}]}}`,
		`{"type":"STATE_DELTA","delta":[{"op":"replace","path":"/todos/0/done","value":true}]}`,
		`{"type":"CUSTOM","name":"compaction_start","value":{}}`,
		`{"type":"CUSTOM","name":"guardrail",`+
			`"value":{"checkpoint":"output","kind":"pii","subject":"phone","action":"mask"}}`,
	)},
	{"file", argument{}, "sends a file, by one channel", adds(fileFrame)},
	{"resent-frame", argument{}, "sends a frame twice with one event_id", adds(
		`{"type":"CUSTOM","name":"note","event_id":"e1"}`, `{"type":"CUSTOM","name":"note","event_id":"e1"}`,
	)},
	{"run-error", argument{}, "gives up with RUN_ERROR", edits(func(s script, _ value) script {
		return s.endingWith(runError("Hệ thống tra cứu đang bận."))
	})},
	{"off-topic", argument{}, "has a narrow job, and gives one answer to everything",
		func(c *call, _ value) { c.reply.offTopic = true }},
}

func pause(c *call, v value) {
	if c.reply.resume == nil {
		c.reply.ask = v.Text
	}
}

// lengthen grows the answer to a percentage of one limit. If it is asked for several
// times, only the last one counts, so that one request cannot use unbounded memory.
func lengthen(percent int) func(*call, value) {
	return func(c *call, v value) {
		const words = "xin chao "
		size := len(words)
		count := limitFrames * percent / 100
		switch v.Text {
		case "frame":
			size = limitFrameBytes * percent / 100
			count = 1
		case "bytes":
			size = 16 << 10
			count = limitStreamBytes / size * percent / 100
		}
		c.reply.filler = strings.Repeat(words, size/len(words))
		c.reply.fillers = count
	}
}
