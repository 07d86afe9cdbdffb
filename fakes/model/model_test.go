package model_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"fptload/fakes/model"
)

func TestALinkedAnswerCarriesItsCallsMarkers(t *testing.T) {
	s := start(t, model.Config{Tokens: 20})
	old, turn := model.NewTurnMarker(), model.NewTurnMarker()
	a := s.post(chatPath, `{"stream":true,"messages":[
		{"role":"user","content":"Mã là\nBADEKOLIMU. `+old+`"},{"role":"assistant","content":"Vâng."},
		{"role":"user","content":[{"type":"text","text":"Mã nào? `+turn+`"}]},
		{"role":"user","content":"Answer briefly."}]}`)
	c := s.lastCall()
	if !slices.Equal(c.Turns, []string{turn}) || !slices.Equal(c.AllTurns, []string{old, turn}) {
		t.Errorf("turns %v of %v", c.Turns, c.AllTurns)
	}
	if got := model.CallMarkers(a.body); !slices.Equal(got, []string{c.Marker, c.EndMarker}) {
		t.Errorf("the answer has the markers %v, and the call is %+v", got, c)
	}
	if !strings.Contains(a.body, "BADEKOLIMU") || model.TurnMarkers(a.body) != nil {
		t.Errorf("the answer must repeat the code word, and no turn marker: %s", a.body)
	}
	if c.End != model.Finished || c.Status != 200 || c.TokensOut != 20 || c.TokensIn == 0 || !c.Streamed {
		t.Errorf("%+v", c)
	}

	a = s.post("/chat/completions", chat("xin chào", false))
	if c := s.lastCall(); a.status != 200 || c.Marker != "" || model.CallMarkers(a.body) != nil {
		t.Errorf("a call with no turn marker got %+v: %s", c, a.body)
	}
}

func TestFaults(t *testing.T) {
	for _, want := range []struct {
		spec   string
		status int
		end    model.End
		broken bool // the read ends with an error
		whole  bool
		lasts  time.Duration
	}{
		{"slow=30ms", 200, model.Finished, false, true, 30 * time.Millisecond},
		{"stall=30ms", 200, model.Finished, false, true, 30 * time.Millisecond},
		{"drip=30ms", 200, model.Finished, false, true, 29 * time.Millisecond},
		{"error=500", 500, model.Finished, false, false, 0},
		{"rate-limit=1500ms", 429, model.Finished, false, false, 0},
		{"cut", 200, model.Cut, false, false, 0},
		{"cut=500", 200, model.Cut, false, false, 0},
		{"reset", 200, model.Cut, true, false, 0},
		{"empty", 200, model.Finished, false, false, 0},
	} {
		for _, mode := range []string{"stream", "whole", "stream, HTTP/2", "stream, upstream", "whole, upstream"} {
			t.Run(want.spec+" "+mode, func(t *testing.T) {
				t.Parallel()
				cfg := model.Config{Faults: []string{want.spec}}
				if strings.HasSuffix(mode, "upstream") {
					cfg.Upstream = start(t, model.Config{}).URL
				}
				s := startOn(t, cfg, strings.HasSuffix(mode, "HTTP/2"))
				a := s.post(chatPath, chat(model.NewTurnMarker(), strings.HasPrefix(mode, "stream")))
				c := s.lastCall()
				if (a.err != nil) != want.broken || strings.Contains(a.body, "fptz") != want.whole {
					t.Errorf("got %+v", a)
				}
				if c.Status != want.status || c.End != want.end || c.FaultID != 1 ||
					c.EndedAt.Sub(c.StartedAt) < want.lasts {
					t.Errorf("logged %+v", c)
				}
				if want.status == 429 && (c.RetryAfter != 2 || a.header.Get("Retry-After") != "2") {
					t.Errorf("Retry-After is %q, logged as %d", a.header.Get("Retry-After"), c.RetryAfter)
				}
			})
		}
	}
}

func TestAHungCallEndsWithItsCallerOrItsFault(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		s := startOn(t, model.Config{}, http2)
		hang := control[model.Fault](s, "POST", "faults", `{"spec":"hang"}`)
		ctx, hangUp := context.WithCancel(t.Context())
		turn := model.NewTurnMarker()
		go s.do(s.request("POST", chatPath, chat(turn, true)).WithContext(ctx))
		other := make(chan answer)
		go func() { other <- s.post(chatPath, chat("b", false)) }()
		s.await(func(l model.Log) bool { return len(l.Open) == 2 })
		if open := control[model.Log](s, "GET", "calls?turns=x,"+turn, "").Open; len(open) != 1 || !open[0].Streamed {
			t.Errorf("the turn's open calls are %+v", open)
		}

		hangUp()
		log := s.await(func(l model.Log) bool { return len(l.Ended) == 1 })
		if log.Ended[0].End != model.HungUp || log.Stats.PeakOpen != 2 || log.Stats.Open != 1 {
			t.Errorf("%+v", log)
		}
		if gone := control[model.Fault](s, "DELETE", fmt.Sprint("faults/", hang.ID), ""); gone.Hits != 2 {
			t.Errorf("%+v", gone)
		}
		if a := <-other; a.err == nil || s.lastCall().End != model.Cut {
			t.Errorf("the other call got %+v", a)
		}
		control[model.Stats](s, "DELETE", "peak", "")
		if stats := control[model.Stats](s, "GET", "stats", ""); stats.PeakOpen != 0 || stats.HungUp != 1 {
			t.Errorf("%+v", stats)
		}
	}
}

func TestSelectorsChooseTheCalls(t *testing.T) {
	a, b := model.NewTurnMarker(), model.NewTurnMarker()
	for fault, want := range map[string]int{
		`{"spec":"error,share=25%"}`:             5,
		`{"spec":"error,first=3"}`:               3,
		`{"spec":"error,per-turn=2"}`:            4,
		`{"spec":"error","turns":["` + a + `"]}`: 10,
	} {
		s := start(t, model.Config{Tokens: 1})
		control[model.Fault](s, "POST", "faults", fault)
		failed := 0
		for _, turn := range slices.Repeat([]string{a, b}, 10) {
			if s.post(chatPath, chat(turn, false)).status == 503 {
				failed++
			}
		}
		if failed != want {
			t.Errorf("%s hit %d calls, want %d", fault, failed, want)
		}
	}
}

func TestAToolLoopEndsAndItsAnswerTakesTheFault(t *testing.T) {
	s := start(t, model.Config{Tools: []string{"find"}, Faults: []string{"cut,first=1"}})
	turn := model.NewTurnMarker()
	const tools = `"tools":[{"type":"function","function":{"name":"find"}}]`
	question := `{"role":"user","content":"` + turn + `"}`
	s.post(chatPath, `{"messages":[`+question+`],`+tools+`}`)
	first := s.lastCall()
	s.post(chatPath, `{"messages":[`+question+`,{"role":"assistant","content":null,"tool_calls":[
		{"function":{"name":"find"}}]},{"role":"tool","content":"found"}],`+tools+`}`)
	second := s.lastCall()
	if first.Tool != "find" || first.End != model.Finished || first.Digest == second.Digest {
		t.Errorf("first: %+v", first)
	}
	if second.Tool != "" || second.End != model.Cut || !slices.Equal(second.Turns, []string{turn}) {
		t.Errorf("second: %+v", second)
	}
}

func TestAConnectionServesManyCalls(t *testing.T) {
	s := start(t, model.Config{Tokens: 3})
	connections := 0
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if !info.Reused {
			connections++
		}
	}}
	for range 5 {
		request := s.request("POST", chatPath, chat("a", true))
		if a := s.do(request.WithContext(httptrace.WithClientTrace(t.Context(), trace))); a.err != nil {
			t.Fatal(a.err)
		}
	}
	if connections != 1 {
		t.Errorf("5 calls took %d connections", connections)
	}
}

// call serves one request with no socket, so that it can run on a fake clock.
func call(m *model.Model, method, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.RemoteAddr = "127.0.0.1:1"
	recorder := httptest.NewRecorder()
	m.ServeHTTP(recorder, request)
	return recorder
}

func TestSpeedScalesThePaceButNotAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := model.New(model.Config{FirstToken: "2s", TokenRate: "10", Tokens: 11, PrefillRate: 5})
		takes := func(want time.Duration) {
			t.Helper()
			for _, stream := range []bool{true, false} {
				began := time.Now()
				call(m, "POST", chatPath, chat("a", stream))
				if took := time.Since(began); took != want {
					t.Errorf("with stream %t it took %v, want %v", stream, took, want)
				}
			}
		}
		takes(4 * time.Second) // the request has five tokens
		call(m, "PUT", "/control/settings", `{"speed":10}`)
		takes(400 * time.Millisecond)
		call(m, "POST", "/control/faults", `{"spec":"stall=5s"}`)
		takes(5400 * time.Millisecond)
	})
}

func TestASlowdownLeavesTheQuotasMinuteAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := model.New(model.Config{FirstToken: "2s", Tokens: 1, RPM: 1})
		call(m, "PUT", "/control/settings", `{"speed":1,"slowdown":3}`)
		began := time.Now()
		call(m, "POST", chatPath, chat("a", false))
		took := time.Since(began).Round(time.Second)
		wait := call(m, "POST", chatPath, chat("a", false)).Header().Get("Retry-After")
		if took != 6*time.Second || wait != "54" {
			t.Errorf("the call took %v, and the next must wait %s s", took, wait)
		}
	})
}

func TestQuotasRefuseUntilTheMinuteHasRoom(t *testing.T) {
	body := chat("a", false)
	const cost = 5 + 1 // tokens in and out
	for kind, cfg := range map[string]model.Config{"requests": {RPM: 2}, "tokens": {TPM: 2 * cost}} {
		synctest.Test(t, func(t *testing.T) {
			cfg.FirstToken = "0s"
			cfg.Tokens = 1
			m, _ := model.New(cfg)
			call(m, "POST", chatPath, body)
			time.Sleep(20 * time.Second)
			last := call(m, "POST", chatPath, body)
			if last.Code != 200 || last.Header().Get("X-Ratelimit-Remaining-"+kind) != "0" {
				t.Errorf("the last call that fits got %d, %v", last.Code, last.Header())
			}
			refused := call(m, "POST", chatPath, body)
			if refused.Code != 429 || refused.Header().Get("Retry-After") != "40" ||
				!strings.Contains(refused.Body.String(), `"type":"`+kind) {
				t.Errorf("got %d, %v, %s", refused.Code, refused.Header(), refused.Body)
			}
			time.Sleep(40 * time.Second)
			if again := call(m, "POST", chatPath, body); again.Code != 200 {
				t.Errorf("after Retry-After, got %d", again.Code)
			}
		})
	}
}

func TestControlNeedsLoopbackOrTheToken(t *testing.T) {
	for _, c := range []struct {
		token, peer, given string
		want               int
	}{
		{"", "127.0.0.1:1", "", 200},
		{"", "[::1]:1", "", 200},
		{"", "192.0.2.1:1", "", 403},
		{"secret", "192.0.2.1:1", "Bearer secret", 200},
		{"secret", "127.0.0.1:1", "Bearer other", 401},
	} {
		m, _ := model.New(model.Config{Token: c.token})
		request := httptest.NewRequest(http.MethodGet, "/control/stats", nil)
		request.RemoteAddr = c.peer
		request.Header.Set("Authorization", c.given)
		recorder := httptest.NewRecorder()
		m.ServeHTTP(recorder, request)
		if recorder.Code != c.want {
			t.Errorf("%+v got %d", c, recorder.Code)
		}
	}
}

func TestUpstreamGetsTheKeyAndGivesTheUsage(t *testing.T) {
	seen := make(chan string, 1)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.URL.String() + " " + r.Header.Get("Authorization")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Hi"}}]}`+"\n\n"+
			`data: {"usage":{"prompt_tokens":7,"completion_tokens":3}}`+"\n\n")
	}))
	defer provider.Close()
	for _, c := range [][3]string{
		{"", chatPath, chatPath},
		{"/v1/", chatPath, chatPath},
		{"/v1beta/openai", chatPath, "/v1beta/openai/chat/completions"},
		{"/anthropic", "/v1/messages", "/anthropic/v1/messages"},
		{"/v1", "/v1/messages?key=sk-secret", "/v1/messages?key=sk-secret"},
	} {
		s := start(t, model.Config{Upstream: provider.URL + c[0], Faults: []string{"cut"}})
		request := s.request("POST", c[1], chat("a", true))
		request.Header.Set("Authorization", "Bearer sk-secret")
		s.do(request)
		if got := <-seen; got != c[2]+" Bearer sk-secret" {
			t.Errorf("%v: the upstream got %s", c, got)
		}
		// The answer was too short for the cut, so the log must not claim it.
		if got := s.lastCall(); got.TokensIn != 7 || got.TokensOut != 3 || got.Fault != "" {
			t.Errorf("%+v", got)
		}
		if log := s.do(s.request("GET", "/control/calls", "")); strings.Contains(log.body, "secret") {
			t.Errorf("the log holds the key: %s", log.body)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, cfg := range map[string]model.Config{
		`first token "2"`:          {FirstToken: "2"},
		`did you mean "slow"?`:     {Faults: []string{"slwo"}},
		`did you mean "share"?`:    {Faults: []string{"hang,shar=1%"}},
		"give 400 to 599":          {Faults: []string{"error=200"}},
		"takes no value":           {Faults: []string{"empty=1"}},
		"not a base URL":           {Upstream: "api.example.com"},
		"may not hold a password":  {Upstream: "http://127.0.0.1:1/?key=x"},
		"give a number from 0.001": {Speed: -1},
	} {
		if _, err := model.New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %s", cfg, err, want)
		}
	}
}
