package script_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/script"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

const (
	textFrames = `data: {"type":"TEXT_MESSAGE_START","messageId":"m"}` + "\n\n" +
		`data: {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"chào"}` + "\n\n" +
		`data: {"type":"TEXT_MESSAGE_END","messageId":"m"}` + "\n\n"
	lastFrame = `data: {"type":"RUN_FINISHED","outcome":{"type":"success"}}` + "\n\n"

	// postParams are the params of a turn that a script writes itself.
	postParams = `const params = { headers: { 'Content-Type': 'application/json' } };
const body = JSON.stringify({ protocolVersion: '1', runId: 'r', threadId: '1', input: 'a' });`
)

// runAgainst runs one iteration, in which url is the /runs of an agent that answers with handler.
func runAgainst(t *testing.T, handler http.HandlerFunc, limits contract.Limits, code string) *outcome {
	t.Helper()
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		handler(w, r)
	})
	text := iteration("const url = '" + base + "/runs';" + postParams + code)
	agent := client.Config{URL: base, Limits: limits, Header: http.Header{"X-Key": {"from-the-flags"}}}
	return trial{agent: agent, Config: script.Config{Text: text}}.run(t.Context(), t)
}

func writes(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

// writesThenWaits keeps the stream open until the client closes it.
func writesThenWaits(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, text)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

func TestEveryWayToSendATurnIsJudgedAlike(t *testing.T) {
	t.Parallel()
	senders := map[string]string{
		"Agent.send": `chat.send('a');`,
		"sse.open":   `sse.open(url, { ...params, method: 'POST', body }, () => {});`,
		"http.post":  `http.post(url, body, params);`,
	}
	redirect := http.RedirectHandler("/", http.StatusTemporaryRedirect)
	streams := []struct {
		name    string
		handler http.HandlerFunc
		good    int64
		code    contract.Code
		frames  int64
	}{
		{name: "whole", handler: writes(textFrames + lastFrame), good: 1, frames: 4},
		{name: "left open", handler: writesThenWaits(textFrames + lastFrame), good: 1, frames: 4},
		{name: "no terminal frame", handler: writes(textFrames), frames: 3},
		{name: "agent error", handler: writes(`data: {"type":"RUN_ERROR","message":"no"}` + "\n\n"), frames: 1},
		{name: "malformed frame", handler: writes("data: {\n\n" + textFrames + lastFrame), frames: 5},
		{name: "silent", handler: writesThenWaits(""), code: contract.TTFBTimeout},
		{name: "refused", handler: http.NotFound, code: contract.UpstreamRejected},
		{name: "redirect", handler: redirect.ServeHTTP, code: contract.UpstreamRejected},
		{name: "gzip", good: 1, frames: 4, handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			fmt.Fprint(zipped, textFrames+lastFrame)
			_ = zipped.Close()
		}},
		{name: "brotli", code: contract.StreamTruncated, handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "br")
			fmt.Fprint(w, textFrames+lastFrame)
		}},
		{name: "cut", code: contract.StreamTruncated, frames: 3, handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "9999")
			fmt.Fprint(w, textFrames)
		}},
	}
	for _, stream := range streams {
		t.Run(stream.name, func(t *testing.T) {
			limits := contract.DefaultLimits()
			if stream.code == contract.TTFBTimeout {
				limits.TTFB = 50 * time.Millisecond
			}
			counts := map[string]string{}
			for sender, code := range senders {
				o := runAgainst(t, stream.handler, limits, code)
				if o.Turns.Started != 1 || o.Turns.Good != stream.good || o.Frames != stream.frames {
					t.Errorf("%s: %d frames, %+v\n%s", sender, o.Frames, o.Turns, &o.log)
				}
				if stream.code != "" && o.Turns.Codes[stream.code] != 1 {
					t.Errorf("%s: the codes are %v, want %s", sender, o.Turns.Codes, stream.code)
				}
				counts[sender] = fmt.Sprintf("%v, %d bytes, %+v", o.Result, o.Bytes, o.Turns)
			}
			for sender, got := range counts {
				if want := counts["Agent.send"]; got != want {
					t.Errorf("%s counts\n%s\nand Agent.send\n%s", sender, got, want)
				}
			}
		})
	}
}

func TestAPostedTurnIsSentAsWritten(t *testing.T) {
	t.Parallel()
	padding := strings.Repeat(" ", 5000)
	echo := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusUnprocessableEntity)
		headers := r.Header.Get("X-Own") + r.Header.Get("X-Key") + r.Header.Get("Content-Type")
		fmt.Fprintf(w, `%s{"got": "%s|%s|%s"}`, padding, r.URL, headers, body)
	}
	o := runAgainst(t, echo, contract.Limits{}, `
for (const sent of ['not JSON', '']) {
  const r = http.post(url + '/?v=2', sent, { headers: { 'X-Own': 'own' } });
  console.log(r.status, r.error === '', r.json('got'));
}`)
	o.printed("422 true /runs/?v=2|own|not JSON", "422 true /runs/?v=2|own|").is(record.Fail)
}

func TestAPostedTurnGivesItsBodyOrItsTimeout(t *testing.T) {
	t.Parallel()
	o := runAgainst(t, writes(textFrames+lastFrame), contract.Limits{}, `
console.log(http.post(url, body, params).body.length);`)
	o.printed(fmt.Sprint(len([]rune(textFrames + lastFrame)))).is(record.Pass)

	o = runAgainst(t, writesThenWaits(textFrames), contract.Limits{}, `
console.log(http.post(url, body, { timeout: '20ms' }).error);`)
	o.printed("the request's timeout ran out")
}

func TestClosingAStreamCancelsItsTurnUnlessItHasEnded(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		closeAt string
		want    contract.Outcome
		events  []string
	}{
		{"START", contract.Cancelled, []string{"7 first"}},
		{"RUN_FINISHED", contract.Success, []string{"7 first", " ", " ", " "}},
	} {
		stream := writes("id: 7\nevent: first\n" + textFrames + lastFrame)
		o := runAgainst(t, stream, contract.Limits{}, `
sse.open(url, { method: 'POST', body }, (client) => {
  client.on('error', (e) => console.log(e.error()));
  client.on('event', (e) => {
    console.log(e.id, e.name);
    if (e.data.includes('`+c.closeAt+`')) client.close();
  });
});`)
		o.printed(c.events...)
		if o.Turns.Outcomes[c.want] != 1 {
			t.Errorf("closed at %s: %+v", c.closeAt, o.Turns)
		}
	}
}
