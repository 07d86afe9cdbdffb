package agent

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestDefaultTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := start(t, Config{})
		req := ask("1", "Xin chào")
		resp := send(a, req)
		want(t, "the first frame's time", resp.firstByte(), 0)
		want(t, "the turn's length", resp.took, 800*time.Millisecond)

		sent := runStats{Requests: 1, Executions: 1, State: "finished", ModelCalls: 2, ToolCalls: 1, Blocks: []block{
			{"reasoning", "Cần tra cứu hồ sơ trước khi trả lời."},
			{"text", "Để tôi kiểm tra giúp bạn."},
			{"tool_call", `{"nguon":"ho_so"}`},
			{"tool_result", "Tìm thấy 1 hồ sơ."},
			{"text", "Bạn vừa nói: “Xin chào”. " + courtesy},
		}}
		sent.Outcome = "success"
		sent.Now = float64(time.Now().UnixMilli())
		for _, ms := range [][2]float64{{580, 520}, {500, 440}, {420, 400}, {400, 400}, {380, 0}} {
			sent.Times = append(sent.Times, blockTimes{First: sent.Now - ms[0], End: sent.Now - ms[1]})
		}
		if diff := cmp.Diff(sent, getJSON[runStats](t, a, "/base/stats/runs/"+req.RunID)); diff != "" {
			t.Error(diff)
		}
		want(t, "an unknown run's status", get(a, "/stats/runs/nobody").Code, http.StatusNotFound)
		wantIn(t, get(a, "/metrics").Body.String(), "\nfptload_fake_agent_runs_executed_total 1\n", true)
	})
}

func TestEveryAgreedHeaderIsChecked(t *testing.T) {
	a := start(t, instant(Config{Header: http.Header{"x-key": {"secret"}, "X-Tenant": {"t1"}}}))
	for _, tc := range []struct {
		key, tenant string
		status      int
	}{{"secret", "t1", 200}, {"secret", "", 401}, {"", "t1", 401}, {"secre", "t1", 401}, {"secret", "T1", 401}} {
		req := ask("1", "chào")
		for _, r := range []*http.Request{
			runRequest(t.Context(), req),
			httptest.NewRequest(http.MethodGet, "/health", nil),
			httptest.NewRequest(http.MethodGet, "/stats/runs/"+req.RunID, nil),
		} {
			r.Header = http.Header{"X-Key": {tc.key}, "X-Tenant": {tc.tenant}}
			want(t, r.URL.Path+" with "+tc.key+" and "+tc.tenant, do(a, r).Code, tc.status)
		}
	}
}

func TestContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := start(t, Config{TTL: time.Hour})
		send(a, ask("9007199254740992", "mật khẩu ALPHA"))
		wantIn(t, send(a, ask("9007199254740992", "gì?")).answer(), "ALPHA", true)
		wantIn(t, send(a, ask("9007199254740993", "gì?")).answer(), "ALPHA", false)
		wantIn(t, send(a, ask("9007199254740992:b", "gì?")).answer(), "ALPHA", false)

		fork := ask("9007199254740992:c", "gì?")
		if err := json.Unmarshal([]byte(`[{"role":"user","content":"BETA"}]`), &fork.History); err != nil {
			t.Fatal(err)
		}
		wantIn(t, send(a, fork).answer(), "BETA", true)

		time.Sleep(time.Hour)
		wantIn(t, send(a, ask("9007199254740992", "gì?")).answer(), "ALPHA", false)
	})
}

func TestSystemLinesAndMarkersAreNotEchoed(t *testing.T) {
	resp := send(start(t, instant(Config{})), ask("1", "Xem giúp [fake: file]\n[System] no link for a.pdf"))
	want(t, "the answer", resp.answer(), "Bạn vừa nói: “Xem giúp”. "+courtesy)
	wantIn(t, resp.Body.String(), fileFrame, true)
}

func TestFinishedRunIsReplayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := start(t, Config{})
		req := ask("1", "một")
		done := make(chan *response)
		go func() { done <- send(a, req) }()
		synctest.Wait()
		want(t, "the status while it runs", send(a, req).Code, http.StatusConflict)
		want(t, "its state", getJSON[runStats](t, a, "/stats/runs/"+req.RunID).State, "running")

		first := <-done
		second := send(a, req)
		want(t, "the replayed body", second.Body.String(), first.Body.String())
		want(t, "the replay's length", second.took, 0)
		run := getJSON[runStats](t, a, "/stats/runs/"+req.RunID)
		want(t, "requests, executions and replays", [3]int{run.Requests, run.Executions, run.Replays}, [3]int{3, 1, 1})
	})
}

func TestInterruptsResume(t *testing.T) {
	a := start(t, instant(Config{}))
	for name, kind := range interrupts {
		for _, decision := range kind.decisions {
			wantIn(t, send(a, ask(name, "Đi SGN [fake: interrupt="+name+"]")).Body.String(), `"kind":"`+name+`"`, true)
			next := ask(name, "")
			next.Resume = &resume{Decision: "maybe"}
			wantIn(t, send(a, next).Body.String(), "RUN_ERROR", true)

			next = ask(name, "")
			next.Resume = &resume{Decision: decision}
			resp := send(a, next)
			wantIn(t, resp.answer(), decided[decision]+" yêu cầu “Đi SGN”", true)
			wantIn(t, resp.Body.String(), success.text, true)
		}
	}
	wantIn(t, send(a, ask("1", "Đặt vé HAN đi SGN")).Body.String(), `"kind":"approval"`, true)
}

func TestHangingUpStopsTheTurn(t *testing.T) {
	for behavior, lasts := range map[string]time.Duration{
		"":              290 * time.Millisecond,
		"ignore-cancel": 800 * time.Millisecond,
	} {
		synctest.Test(t, func(t *testing.T) {
			a := start(t, Config{Behaviors: []string{behavior}})
			ctx, cancel := context.WithTimeout(t.Context(), 290*time.Millisecond)
			defer cancel()
			req := ask("1", "chào")
			want(t, "the turn's length", do(a, runRequest(ctx, req)).took, lasts)
			want(t, "cancelled", count(t, a, "cancelled") == 1, behavior == "")
			want(t, "open", count(t, a, "open"), 0)
			send(a, req)
			want(t, "executed again", count(t, a, "executed") == 2, behavior == "")
		})
	}
}

func TestCloseCutsStreamsUncleanly(t *testing.T) {
	a := start(t, Config{Behaviors: []string{"endless"}})
	server := httptest.NewServer(a)
	defer server.Close()
	resp, err := server.Client().Post(server.URL+"/runs", "application/json",
		strings.NewReader(encode(ask("1", "chào"))))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	_ = a.Close()
	if _, err := io.ReadAll(resp.Body); err == nil {
		t.Error("the body ended cleanly, which the Console takes for a whole answer")
	}
}

func TestStateSurvivesWithoutClose(t *testing.T) {
	cfg := instant(Config{State: filepath.Join(t.TempDir(), "state.jsonl")})
	req := ask("1", "Đặt vé đi SGN")
	first := send(start(t, cfg), req)

	a := start(t, cfg)
	want(t, "the replayed body", send(a, req).Body.String(), first.Body.String())
	next := ask("1", "")
	next.Resume = &resume{Decision: "approve"}
	wantIn(t, send(a, next).answer(), "SGN", true)
	want(t, "executed", count(t, a, "executed"), 1)
}

func TestBadRequests(t *testing.T) {
	a := start(t, instant(Config{}))
	for body, cause := range map[string]string{
		`{`:                        "not a run request",
		`{"protocolVersion":"2"}`:  "protocolVersion",
		`{"protocolVersion":"1"}`:  "input is missing",
		`{"threadId":12}`:          "threadId",
		encode(ask("", "")):        "threadId must be",
		strings.Repeat(" ", 5<<20): "4 MiB",

		encode(ask("1", "[fake: stal]")):    `did you mean \"stall\"?`,
		encode(ask("1", "[fake: no-auth]")): "cannot be asked for",
	} {
		resp := do(a, httptest.NewRequest(http.MethodPost, "/runs", strings.NewReader(body)))
		want(t, "the status", resp.Code, http.StatusBadRequest)
		wantIn(t, resp.Body.String(), cause, true)
	}
	want(t, "GET /runs", get(a, "/runs").Code, http.StatusMethodNotAllowed)
	want(t, "GET /", get(a, "/").Code, http.StatusNotFound)
}

func TestBadConfig(t *testing.T) {
	for cause, cfg := range map[string]Config{
		"speed is -1":              {Speed: -1},
		"workers is -1":            {Workers: -1},
		"needs workers":            {Queue: 5},
		"ttl is":                   {TTL: -1},
		`think time "200"`:         {Think: "200"},
		"runs backwards":           {Think: "2s..1s"},
		`token rate "0"`:           {TokenRate: "0"},
		"slow: time: cannot read":  {Behaviors: []string{"slow=5"}},
		"one of approval, choice":  {Behaviors: []string{"interrupt=confirm"}},
		"crash: it takes no value": {Behaviors: []string{"crash=1"}},
		"give 0 to 100%":           {Behaviors: []string{"crash@10"}},
		"more than 16":             {Behaviors: []string{strings.Repeat("long,", 17)}},
		"not a regular file":       {State: t.TempDir()},
	} {
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("New(%+v) gave %v, want %q", cfg, err, cause)
		}
	}
}
