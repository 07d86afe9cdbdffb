package script_test

import (
	"encoding/json"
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

func TestATokenFromSetupReachesTheAgentAndNoLog(t *testing.T) {
	t.Parallel()
	issuer := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("client") == "tải & thử" && r.Header.Get("X-Key") == "" {
			fmt.Fprint(w, `{"data": [{"token": "hush-hush"}]}`)
		}
	})
	flags := client.Config{Header: http.Header{"X-Key": {"for-the-agent"}}}
	o := trial{agent: flags, Config: script.Config{Text: imports + `
export const setup = () => http.post('` + issuer + `', { client: 'tải & thử' }).json('data.0.token');
export default function (token) {
  new Agent({ headers: { Authorization: 'Bearer ' + token } }).conversation().send('a');
  console.log(token, 'for-the-agent'.toString());
  throw new Error('no luck with ' + token);
}`}}.run(t.Context(), t)
	saved, _ := json.Marshal(o.Run)
	all := o.log.String() + string(saved)
	leaked := strings.Contains(all, "hush") || strings.Contains(all, "for-the-agent")
	if leaked || o.fake.seen()[0].header.Get("Authorization") != "Bearer hush-hush" {
		t.Errorf("%+v\n%s", o.fake.seen(), &o.log)
	}
}

func TestATokenThatOnlySetupSentIsHiddenForEveryUser(t *testing.T) {
	t.Parallel()
	url := serve(t, http.NotFound)
	run(t, imports+`
export function setup() {
  http.get('`+url+`', { headers: { Authorization: 'Bearer hush-hush' } });
  return 'hush-hush';
}
export default (token) => console.log('token', token);`).printed("token *********")
}

func TestHTTPRequestsAndTheirMetrics(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/", http.StatusFound)
		case "/slow":
			<-r.Context().Done()
		case "/":
			w.Header().Set("X-Seen", r.Header.Get("X-Sent"))
			fmt.Fprintf(w, "%s:%s", r.Method, body)
		default:
			http.NotFound(w, r)
		}
	})
	o := run(t, iteration(`const url = '`+url+`';
const put = http.request('put', url, 'chữ', { headers: { 'x-sent': 'a' } });
console.log(put.status, put.body, put.headers['X-Seen'], put.timings.duration > 0);
console.log(http.get(url + '/moved').body, http.get(url + '/moved', { redirects: 0 }).status);
const slow = http.get(url + '/slow?key=hush', { timeout: '20ms' });
console.log(slow.status, slow.error !== '', slow.error.includes('hush'));
try { http.get(url + '/none').json(); } catch (e) { console.log(e.message); }`))
	o.printed("200 PUT:chữ a true", "GET: 302", "0 true false", "json(): the response is not JSON (status 404)")
	if m := o.Metrics; m["http_reqs"].Sum != 5 || m["http_req_duration"].Samples != 5 || m["http_req_failed"].Sum != 2 {
		t.Errorf("%+v, %+v", m["http_reqs"], m["http_req_failed"])
	}
}

func TestSSEGivesEventsUntilItIsClosed(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Accept") != "text/event-stream" || r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, ": hi\n\nid: 7\nevent: giá\ndata: một\ndata: hai\n\n")
		fmt.Fprint(w, "id: 8\nevent: end\ndata: {}\n\ndata: unseen\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	o := run(t, iteration(`for (const path of ['/', '/none']) console.log(sse.open('`+url+`' + path, {}, (client) => {
  client.on('open', () => console.log('open'));
  client.on('event', (e) => { console.log(e); if (e.name === 'end') client.close(); });
  client.on('error', (e) => console.log(e.error()));
}).status);`))
	o.printed(
		"open", `{"id":"7","name":"giá","data":"một\nhai"}`, `{"id":"8","name":"end","data":"{}"}`, "200",
		"the server answered 404 Not Found", "404",
	)
	if o.Metrics["sse_event"].Sum != 2 || o.Turns.Started != 0 {
		t.Errorf("%+v, %+v", o.Metrics["sse_event"], o.Turns)
	}
}

func TestAnSSEStreamFromRunsIsJudgedAsATurn(t *testing.T) {
	t.Parallel()
	agent := startFake(t)
	for behavior, want := range map[string]contract.Code{
		"all-frames":          "",
		"crash":               contract.StreamTruncated,
		"status=400":          contract.UpstreamRejected,
		"late-first-frame=1m": contract.TTFBTimeout,
	} {
		limits := contract.DefaultLimits()
		if want == contract.TTFBTimeout {
			limits.TTFB = 50 * time.Millisecond
		}
		o := trial{agent: client.Config{URL: agent.url, Limits: limits}, Config: script.Config{Text: iteration(`
const body = JSON.stringify({
  protocolVersion: '1', runId: '` + behavior + `', threadId: '1', agentId: '2', workspaceId: '3',
  input: '[fake: ` + behavior + `]',
});
const params = { method: 'POST', body, headers: { 'Content-Type': 'application/json' } };
let events = 0;
sse.open('` + agent.url + `/runs', params, (client) => {
  client.on('event', () => events++);
  client.on('error', (e) => console.log(e.error()));
});
console.log(events);`)}}.run(t.Context(), t)
		if want == "" {
			o.is(record.Pass).printed(fmt.Sprint(o.Frames))
			continue
		}
		o.is(record.Fail).logged(string(want))
		if o.Turns.Codes[want] != 1 {
			t.Errorf("%s: %+v", behavior, o.Turns)
		}
	}
}
