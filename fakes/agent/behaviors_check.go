package agent

import (
	"net/http"
	"strconv"
	"strings"
)

var checkBehaviors = []behavior{
	{"answer-first", argument{}, "sends no frame until the model has answered", func(c *call, _ value) {
		c.wire.opens = false
		c.edit(func(s script) script {
			think := s[0].wait
			s = s.without(reasoningStart, reasoningContent, reasoningEnd)
			if len(s) > 1 {
				s[0].wait = think
				s[1].wait = 0
			}
			return s
		})
	}},
	{"no-context", argument{}, "forgets each turn, as one that relies on history does", func(c *call, _ value) {
		c.thread = ""
	}},
	{"no-heartbeat", argument{}, "sends no heartbeats", func(c *call, _ value) { c.wire.heartbeat = 0 }},
	{"rerun", argument{}, "executes a finished runId again", func(c *call, _ value) { c.rerun = true }},
	{"reject-validation", argument{}, "answers 400 to a validate- thread", refuses(func(r request) bool {
		return strings.HasPrefix(r.ThreadID, "validate-")
	})},
	{"reject-empty-input", argument{}, "answers 400 to an empty input",
		refuses(func(r request) bool { return *r.Input == "" })},
	{"require-user", argument{}, "answers 400 when userId is absent",
		refuses(func(r request) bool { return r.UserID == "" })},
	{"shared-branches", argument{}, "gives all branches of a thread one context", func(c *call, _ value) {
		c.thread, _, _ = strings.Cut(c.thread, ":")
	}},
	{"float-ids", argument{}, "reads threadId as a float, as JSON.parse would", func(c *call, _ value) {
		if id, err := strconv.ParseFloat(c.thread, 64); err == nil {
			c.thread = strconv.FormatFloat(id, 'f', -1, 64)
		}
	}},
	{"shared-context", argument{}, "gives all threads one context",
		func(c *call, _ value) { c.thread = "everyone" }},
	{"wedge-on-cancel", argument{}, "answers 503 for ever once a caller has hung up on a real turn", wedge},
	{"ignore-cancel", argument{}, "works on after the caller hangs up; only /stats shows it",
		func(c *call, _ value) { c.ignoresCancel = true }},
	{"ignore-resume", argument{}, "asks again whatever the user decided", func(c *call, _ value) {
		if c.reply.resume != nil {
			c.reply.resume = nil
			c.reply.ask = c.agent.store.Thread(c.thread).Pause.Kind
		}
	}},
	{"reject-attachments", argument{}, "answers 400 to a turn with attachments",
		refuses(func(r request) bool { return len(r.Attachments) > 0 })},
	{"ignore-attachments", argument{}, "takes no notice of attachments",
		func(c *call, _ value) { c.reply.ignoresFiles = true }},
	{"leak-link", argument{}, "puts an attachment's link in its answer",
		func(c *call, _ value) { c.reply.quotesLinks = true }},
}

var authBehaviors = []behavior{
	{
		"health", oneOf("down", "degraded", "protocol", "page", "shape", "redirect", "missing"),
		"what /health answers",
		func(c *call, v value) { c.health = healths[v.Text] },
	},
	{"no-auth", argument{}, "checks no header", func(c *call, _ value) { c.agreed = nil }},
	{"auth-one-header", argument{}, "checks only the first agreed header, by name", func(c *call, _ value) {
		c.agreed = c.agreed[:min(len(c.agreed), 1)]
	}},
	{"auth-any-value", argument{}, "checks that the headers are there, but not their values",
		func(c *call, _ value) {
			c.accepts = func(cred credential, h http.Header) bool { return h.Get(cred.name) != "" }
		}},
	{"auth-status", status("500"), "answers this status in place of 401",
		func(c *call, v value) { c.denial = v.Int() }},
	{"open-health", argument{}, "checks no header on /health", func(c *call, _ value) {
		if c.http.Method == http.MethodGet {
			c.agreed = nil
		}
	}},
}

var healths = map[string]http.HandlerFunc{
	"down":     healthBody("down", "1"),
	"degraded": healthBody("degraded", "1"),
	"protocol": healthBody("ok", "2"),
	"page":     fixedBody("text/html; charset=utf-8", "<!doctype html><title>Trang chủ</title><h1>Xin chào</h1>"),
	"shape":    fixedBody("application/json", `{"healthy":true}`),
	"redirect": func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusFound, "moved") },
	"missing":  http.NotFound,
}

func refuses(when func(request) bool) func(*call, value) {
	return func(c *call, _ value) {
		if when(c.req) {
			c.refusal = http.StatusBadRequest
		}
	}
}

// wedge acts like an agent that leaks its only worker on a disconnect.
func wedge(c *call, _ value) {
	wedged := &c.agent.flaws.wedged
	if wedged.Load() {
		c.refusal = http.StatusServiceUnavailable
	}
	if !strings.HasPrefix(c.req.ThreadID, "validate-") {
		c.onCancel = func() { wedged.Store(true) }
	}
}
