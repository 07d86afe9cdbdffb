package checklist

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/testkit"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

func only(opts Options, ids ...string) Options {
	opts.Only = ids
	return opts
}

func TestTheDefaultAgentPassesEverything(t *testing.T) {
	opts := everything(t)
	synctest.Test(t, func(t *testing.T) {
		a := fake(t, "")
		var sent atomic.Int64
		c := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				sent.Add(1)
			}
			a.ServeHTTP(w, r)
		}))
		expect(t, goThrough(t.Context(), c, opts), "pass", strings.Join(IDs(), " "))
		if said := mostTurns(c.Config(), opts); int(sent.Load()) != said {
			t.Errorf("it said %d turns and sent %d", said, sent.Load())
		}
	})
}

func TestAProbeWithoutWhatItNeedsIsSkipped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, fake(t, "no-auth"), func(c *client.Config) { c.Header = http.Header{"User-Agent": {"test"}} })
		r := goThrough(t.Context(), c, Defaults())
		expect(t, r, "skipped", "auth heartbeat interrupts attachments")
		if said := mostTurns(c.Config(), Defaults()); int(r.Turns.Started) != said {
			t.Errorf("it said %d turns and sent %d", said, r.Turns.Started)
		}
	})
}

func TestNothingPassesWithoutProof(t *testing.T) {
	opts := everything(t)
	opts.SlowPrompt = "not slow"
	opts.InterruptPrompt = "no question"
	synctest.Test(t, func(t *testing.T) {
		r := goThrough(t.Context(), connect(t, fake(t, "off-topic")), opts)
		expect(t, r, "unknown", "context heartbeat idempotency branches big-ids isolation interrupts attachments")
		expect(t, r, "fail", "")
	})
}

func TestTheFirstCauseSkipsTheRest(t *testing.T) {
	firstCauses := map[string]string{"health=page": "endpoints", "status=404": "endpoints", "status=403": "auth"}
	for behavior, first := range firstCauses {
		synctest.Test(t, func(t *testing.T) {
			r := goThrough(t.Context(), connect(t, fake(t, behavior)), Defaults())
			expect(t, r, "fail", first)
			others := slices.DeleteFunc(IDs(), func(id string) bool { return id == first })
			expect(t, r, "skipped", strings.Join(others, " "))
		})
	}
}

func TestAChosenCheckDoesNotPassOnABrokenAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := goThrough(t.Context(), connect(t, fake(t, "crash")), only(Defaults(), "no-user"))
		expect(t, r, "unknown", "no-user")
	})
}

func TestInterruptsAreRejectedUnlessApproved(t *testing.T) {
	for _, tc := range []struct {
		kind     string
		flag     string
		decision string
	}{
		{"approval", "reject", "reject"},
		{"review", "reject", "reject"},
		{"choice", "reject", ""},
		{"input", "reject", ""},
		{"authorization", "reject", ""},
		{"approval", "none", ""},
		{"approval", "approve", "approve"},
		{"review", "approve", "approve"},
		{"choice", "approve", "respond"},
		{"input", "approve", "respond"},
		{"authorization", "approve", "authorized"},
	} {
		synctest.Test(t, func(t *testing.T) {
			opts := only(Defaults(), "interrupts")
			opts.InterruptPrompt = "[fake: interrupt=" + tc.kind + "]"
			opts.OnInterrupt = tc.flag
			a := fake(t, "")
			var decision string
			r := goThrough(t.Context(), connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if req := peek(r); req.Resume != nil {
					decision = req.Resume.Decision
				}
				a.ServeHTTP(w, r)
			})), opts)
			expect(t, r, "pass", "endpoints interrupts")
			warned := with(r, "warn") != ""
			wantWarning := tc.decision == "" || tc.decision == "authorized" // the fake takes it on trust
			if decision != tc.decision || warned != wantWarning {
				t.Errorf("%+v: sent %q, and warned of [%s]", tc, decision, with(r, "warn"))
			}
		})
	}
}

// peek decodes a request, and leaves its body readable.
func peek(r *http.Request) (req contract.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	_ = json.Unmarshal(body, &req)
	return req
}

// scripted is an agent whose answer is a function of the request. It may write to w first.
type scripted func(w http.ResponseWriter, req contract.Request) string

func (s scripted) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		fmt.Fprint(w, `{"status":"ok","protocolVersions":["1"]}`)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	delta, _ := json.Marshal(s(w, peek(r)))
	fmt.Fprintf(w, "data: {\"type\":\"TEXT_MESSAGE_START\",\"messageId\":\"a\"}\n\n"+
		"data: {\"type\":\"TEXT_MESSAGE_CONTENT\",\"messageId\":\"a\",\"delta\":%s}\n\n"+
		"data: {\"type\":\"TEXT_MESSAGE_END\",\"messageId\":\"a\"}\n\n"+
		"data: {\"type\":\"RUN_FINISHED\",\"outcome\":{\"type\":\"success\"}}\n\n", delta)
}

func echo(_ http.ResponseWriter, req contract.Request) string { return "You said: " + req.Input }

// remembering is an agent that keeps the first input for each key, and always answers with it.
func remembering(key func(contract.Request) string, format func(string) string) scripted {
	var kept sync.Map
	return func(_ http.ResponseWriter, req contract.Request) string {
		first, _ := kept.LoadOrStore(key(req), req.Input)
		return format(first.(string))
	}
}

// beating is an agent that sends three heartbeats at this interval, and then answers.
func beating(every time.Duration) scripted {
	return func(w http.ResponseWriter, _ contract.Request) string {
		for range 3 {
			fmt.Fprint(w, ": ping\n\n")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(every)
		}
		return "done"
	}
}

func TestAgentsThatTheFakeDoesNotPlay(t *testing.T) {
	byThread := func(req contract.Request) string { return req.ThreadID }
	spelt := func(s string) string {
		characters := strings.Split(strings.ToLower(s), "")
		return "**" + strings.Join(characters, " ") + "**"
	}
	var seen sync.Map
	for name, tc := range map[string]struct {
		agent      scripted
		id, status string
	}{
		"spells the word out":           {remembering(byThread, spelt), "context", "pass"},
		"repeats but forgets":           {echo, "context", "fail"},
		"leaks nothing, as it forgets":  {echo, "isolation", "unknown"},
		"runs again to the same words":  {echo, "idempotency", "fail"},
		"always gives its first answer": {remembering(byThread, spelt), "idempotency", "unknown"},
		"answers in its first frame":    {echo, "first-frame", "warn"},
		"beats every 15 s and a bit":    {beating(15010 * time.Millisecond), "heartbeat", "warn"},
		"beats every 20 s":              {beating(20 * time.Second), "heartbeat", "fail"},
		"answers 409 to a finished run": {func(w http.ResponseWriter, req contract.Request) string {
			if _, again := seen.LoadOrStore(req.RunID, true); again {
				w.WriteHeader(http.StatusConflict)
			}
			return req.Input
		}, "idempotency", "fail"},
		"refuses history": {func(w http.ResponseWriter, req contract.Request) string {
			if req.History != nil {
				w.WriteHeader(http.StatusUnprocessableEntity)
			}
			return "hello"
		}, "branches", "fail"},
		"ends a fork with history in an error": {func(w http.ResponseWriter, req contract.Request) string {
			if req.History != nil {
				fmt.Fprint(w, `data: {"type":"RUN_ERROR","message":"KeyError"}`+"\n\n")
			}
			return "hello"
		}, "branches", "fail"},
		"ignores history": {remembering(byThread, spelt), "branches", "pass"},
		"is rate limited": {func(w http.ResponseWriter, req contract.Request) string {
			if req.UserID == "" {
				w.WriteHeader(http.StatusTooManyRequests)
			}
			return "hello"
		}, "no-user", "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				opts := only(Defaults(), tc.id)
				opts.SlowPrompt = "slow"
				r := goThrough(t.Context(), connect(t, tc.agent), opts)
				r.Checks = r.Checks[1:]
				expect(t, r, tc.status, tc.id)
			})
		})
	}
}

func TestAFaultyForkFailsWithinTheTurnsAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int64
		c := connect(t, scripted(func(w http.ResponseWriter, req contract.Request) string {
			sent.Add(1)
			if strings.Contains(req.ThreadID, ":") {
				fmt.Fprint(w, "data: {not json\n\n")
			}
			return "hello"
		}))
		opts := only(Defaults(), "branches")
		r := goThrough(t.Context(), c, opts)
		r.Checks = r.Checks[1:]
		expect(t, r, "fail", "branches")
		if said := mostTurns(c.Config(), opts); int(sent.Load()) > said {
			t.Errorf("it said %d turns and sent %d", said, sent.Load())
		}
	})
}

// sending is an agent that sends these frames before its answer.
func sending(frames ...string) scripted {
	return func(w http.ResponseWriter, _ contract.Request) string {
		for _, frame := range frames {
			fmt.Fprintf(w, "data: %s\n\n", frame)
		}
		return "hello"
	}
}

func pausing(interrupt string) scripted {
	return sending(`{"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[` + interrupt + `]}}`)
}

// scriptedFindings has an agent for each finding that no behavior of the fake agent causes.
var scriptedFindings = map[contract.FindingID]scripted{
	contract.BlankCard: pausing(`{"kind":"approval"}`),
	contract.FileURL:   sending(`{"type":"CUSTOM","name":"file","value":{"url":"/tmp/a.pdf"}}`),
	contract.NoToolResult: sending(
		`{"type":"TOOL_CALL_START","toolCallId":"t","toolCallName":"n"}`, `{"type":"TOOL_CALL_END","toolCallId":"t"}`),
}

func TestFramesWarnsOfScriptedFindings(t *testing.T) {
	for id, agent := range scriptedFindings {
		synctest.Test(t, func(t *testing.T) {
			frames := goThrough(t.Context(), connect(t, agent), only(Defaults(), "frames")).Checks[1]
			if !frames.Warning || !strings.Contains(frames.Detail, string(id)) {
				t.Errorf("%s: %+v", id, frames)
			}
		})
	}
}

func TestAskingAgainAfterAuthorizedPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := only(Defaults(), "interrupts")
		opts.InterruptPrompt = "Xem lịch"
		opts.OnInterrupt = "approve"
		agent := pausing(`{"kind":"authorization","provider":"Lịch","authorizeUrl":"https://login.example.com"}`)
		r := goThrough(t.Context(), connect(t, agent), opts)
		expect(t, r, "pass", "endpoints interrupts")
		expect(t, r, "warn", "")
	})
}

func TestEgressHasNoAdviceForHTTPS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The name is only matched with httptest's certificate; the connection is a pipe.
		listener := testkit.NewPipes()
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: scripted(echo)}}
		server.StartTLS()
		defer server.Close()
		roots := server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
		config := client.Config{URL: "https://example.com", Dial: listener.Dial, TLS: &tls.Config{RootCAs: roots}}
		c, err := client.New(config)
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		r := goThrough(t.Context(), c, only(Defaults(), "egress"))
		expect(t, r, "pass", "endpoints egress")
		expect(t, r, "warn", "")
	})
}

func TestOurOwnInterruptFailsNothing(t *testing.T) {
	for _, after := range []time.Duration{0, time.Second, 4 * time.Second, 8500 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), after)
			defer cancel()
			r := goThrough(ctx, connect(t, fake(t, "")), Defaults())
			expect(t, r, "fail", "")
			if !strings.HasSuffix(with(r, "unknown"), "egress interrupted") {
				t.Errorf("after %v, only [%s] are unknown", after, with(r, "unknown"))
			}
		})
	}
}

func TestANearMissKeepsTheShapeOfAValue(t *testing.T) {
	misses := map[string]string{"Bearer abcd": "Bearer ab1d", "k1x": "k2x", "dXNlcg==": "dXNl1g==", "x": "x1", "": "1"}
	for value, miss := range misses {
		if got := nearMiss(value); got != miss {
			t.Errorf("%q became %q, want %q", value, got, miss)
		}
	}
}

func TestOptionsThatCouldPassWithNoProofAreRefused(t *testing.T) {
	for cause, change := range map[string]func(*Options){
		`did you mean "context"`: func(o *Options) { o.Only = []string{"contxt"} },
		"--prompt is empty":      func(o *Options) { o.Prompt = " " },
		"must hold {word}":       func(o *Options) { o.RememberPrompt = "Remember this" },
		"without holding {word}": func(o *Options) { o.RecallPrompt = "Was it {word}?" },
		"needs --attachment-url": func(o *Options) { o.AttachmentText = fileText },
		"is not a link":          func(o *Options) { o.AttachmentURL = "note.txt" },
		"only the file holds": func(o *Options) {
			o.AttachmentURL = "https://files.example.com/a"
			o.AttachmentText = "tệp đính kèm"
		},
	} {
		opts := Defaults()
		change(&opts)
		if err := opts.Validate(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestNoSecretIsReported(t *testing.T) {
	opts := everything(t)
	synctest.Test(t, func(t *testing.T) {
		r := goThrough(t.Context(), connect(t, scripted(func(w http.ResponseWriter, req contract.Request) string {
			leak := "\x1b[2J" + agreed.Get("Authorization") + " " + opts.AttachmentURL
			if req.Attachments != nil || req.UserID == "" {
				fmt.Fprintf(w, "data: %s\n\n", leak)
			}
			return leak
		})), opts)
		expect(t, r, "fail", "auth no-user attachments frames")
		summary, err := r.Summary()
		if err != nil {
			t.Fatal(err)
		}
		for _, secret := range []string{"s3cret", "l1nk", `\u001b`} {
			if bytes.Contains(summary, []byte(secret)) {
				t.Errorf("the summary holds %s: %s", secret, summary)
			}
		}
	})
}
