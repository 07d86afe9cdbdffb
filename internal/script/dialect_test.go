package script_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"fptload/internal/base/secret"
	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/script"
)

// site answers with what it was asked, and has a few routes of its own.
func site(t *testing.T) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/login":
			http.SetCookie(w, &http.Cookie{Name: "id", Value: "abc", Path: "/"})
			http.Redirect(w, r, "/me", http.StatusFound)
		case "/me":
			fmt.Fprint(w, r.Header.Get("Cookie"))
		case "/broken":
			w.WriteHeader(http.StatusInternalServerError)
		case "/from":
			fmt.Fprint(w, r.RemoteAddr)
		case "/items":
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			fmt.Fprint(packed, `{"items": [{"id": 1}, {"id": 2}]}`)
			packed.Close()
		case "/upload":
			file, head, err := r.FormFile("file")
			if err != nil {
				t.Error(err)
				return
			}
			data, _ := io.ReadAll(file)
			fmt.Fprintf(w, "%s %s %s", r.FormValue("note"), head.Filename, data)
		default:
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s %s", r.Method, r.URL.RequestURI(), body)
		}
	})
}

// onSite is a script with those options, whose default function is body. Its url is a site.
func onSite(t *testing.T, options, body string) string {
	return fmt.Sprintf("%sconst url = '%s'; export const options = { %s }; export default async function () { %s\n}\n",
		imports, site(t), options, body)
}

func TestAScriptWithNoTurnIsJudgedOnItsRequests(t *testing.T) {
	t.Parallel()
	const fast = `thresholds: { http_req_duration: ['max<60000'] }`
	for _, c := range []struct {
		options, body, more string
		want                record.Status
	}{
		{fast, `http.get(url)`, "", record.Pass},
		{"", `http.get(url)`, "", record.Pass},
		{"", `http.get(url); http.get(url + '/broken')`, "", record.Fail},
		{fast, `http.get(url + '/broken')`, "", record.Unknown},
		{fast, `http.get(url + '/broken')`, `export function setup() { http.get(url) }`, record.Unknown},
		{fast, `http.get(url + '/broken')`, `http.setResponseCallback(http.expectedStatuses(500))`, record.Pass},
		{fast, "", `export function setup() { http.get(url) }`, record.Unknown},
		{`thresholds: { iterations: ['count==1'] }`, "", "", record.Unknown},
		{`thresholds: { agent_ttfb: ['max<60000'] }`, `http.get(url)`, "", record.Unknown},
		{fast, `http.get(url); new Agent().conversation().send('[fake: crash]')`, "", record.Fail},
		{fast, `exec.test.fail('no'); http.get(url)`, "", record.Fail},
	} {
		if o := run(t, onSite(t, c.options, c.body)+c.more); o.Result != c.want {
			t.Errorf("%+v: %v, %+v", c, o.Result, o.Checks)
		}
	}
}

func TestRequestsThatNeverEndAreNoPass(t *testing.T) {
	t.Parallel()
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	options := `scenarios: { a: { executor: 'constant-vus', duration: '300ms', gracefulStop: '1ms' } }`
	run(t, onSite(t, options, `http.get('`+silent+`')`)).has("cut-requests", record.Unknown, "1 of 1")
}

func TestThresholdsPickRequestsByTheirSystemTags(t *testing.T) {
	t.Parallel()
	o := run(t, onSite(t, `thresholds: {
  'http_reqs{expected_response:false,status:500,error_code:1500}': ['count==1'],
  'http_reqs{method:PUT,name:mine}': ['count==1'],
  'http_reqs{name:${}/item/${}}': ['count==2'],
  'http_reqs{stage:late}': ['count==1'],
  http_req_waiting: ['count==4'],
}`, "for (const id of [1, 2]) http.get(http.url`"+`${url}/item/${id}`+"`);"+`
http.put(url + '?key=hush', null, { tags: { name: 'mine' } });
group('g', () => { exec.vu.metrics.tags.stage = 'late'; });
http.get(url + '/broken');`))
	// A value in the template is ${} in the name, the base URL too.
	o.has("http_reqs{expected_response:false,status:500,error_code:1500}: count==1", record.Pass, "").
		has("http_reqs{method:PUT,name:mine}: count==1", record.Pass, "").
		has("http_reqs{name:${}/item/${}}: count==2", record.Pass, "").is(record.Pass)
	saved, _ := json.Marshal((&folder.Journal{Masker: o.session.Masker()}).Masked(o.Run))
	if strings.Contains(string(saved), "hush") {
		t.Errorf("a query is in %s", saved)
	}
}

func TestBodiesAndResponses(t *testing.T) {
	t.Parallel()
	const formData = `import { FormData } from 'https://jslib.k6.io/formdata/0.0.2/index.js';`
	run(t, formData+onSite(t, "discardResponseBodies: true", `
const text = { responseType: 'text' };
console.log(http.get(url).body, http.get(url, { responseType: 'binary' }).body.byteLength);
console.log(http.patch(url, { a: [1, 2], b: 'đ' }, text).body, http.del(url, new Uint8Array([104, 105]), text).body);
console.log(http.post(url, new URLSearchParams({ q: 'a b' }), text).body);
console.log(http.post(url + '/upload', { note: 'n', file: http.file('chữ', 'a.txt') }, text).body);
const form = new FormData();
form.append('note', 'm');
form.append('file', http.file('số', 'b.txt'));
const headers = { 'Content-Type': 'multipart/form-data; boundary=' + form.boundary };
console.log(http.post(url + '/upload', form.body(), { ...text, headers }).body);
const res = http.get(url + '/items', { ...text, timeot: 1 });
console.log(res.json('items.#.id'), res.json('items.length'), res.json('none'), res.status_text, res.request.method);
`)).
		printed("null 6", "PATCH / a=1&a=2&b=%C4%91 DELETE / hi", "POST / q=a+b", "n a.txt chữ", "m b.txt số",
			"[1,2] 2 undefined 200 OK GET").
		warned(`unknown key "timeot"; did you mean "timeout"?`)
}

func TestCookiesLastForAnIteration(t *testing.T) {
	t.Parallel()
	const body = `console.log(http.get(url + '/me').body, '|', http.get(url + '/login').body);`
	run(t, onSite(t, "iterations: 2", body)).printed(" | id=abc", " | id=abc")
	run(t, onSite(t, "iterations: 2, noCookiesReset: true", body)).printed(" | id=abc", "id=abc | id=abc")
	run(t, onSite(t, "", `
console.log(http.get(url + '/login', { redirects: 0 }).cookies.id[0].value, http.cookieJar().cookiesForURL(url));
console.log(http.get(url + '/me', { cookies: { id: { value: 'x', replace: true }, b: 1 } }).body);
const jar = new http.CookieJar();
jar.set(url, 'c', '2');
http.cookieJar().clear(url);
console.log(http.get(url + '/me', { jar }).body, '|', http.get(url + '/me').body);`)).
		printed(`abc {"id":["abc"]}`, "id=x; b=1", "c=2 | ")
}

func TestBatchedAndAsyncRequestsAreOpenTogether(t *testing.T) {
	t.Parallel()
	for _, send := range []string{
		`Object.values(http.batch({ a: url + '/a', b: ['POST', url + '/b'] }))`,
		`await Promise.all(['/a', '/b'].map((path) => http.asyncRequest('GET', url + path)))`,
	} {
		var arrived sync.WaitGroup
		arrived.Add(2)
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			arrived.Done()
			arrived.Wait()
			fmt.Fprint(w, r.URL.Path)
		})
		run(t, imports+`const url = '`+url+`';
export default async () => console.log((`+send+`).map((res) => res.body));`).printed(`["/a","/b"]`).is(record.Pass)
	}
}

func TestATurnIsJudgedInABatchAndInTheBackground(t *testing.T) {
	t.Parallel()
	agent := startFake(t)
	o := run(t, imports+`const post = (runId) => ['POST', '`+agent.url+`/runs', JSON.stringify({
  protocolVersion: '1', runId, threadId: runId, agentId: '2', workspaceId: '3', input: '[fake: crash]',
}), { headers: { 'Content-Type': 'application/json' } }];
export default function () {
  http.batch([post('1'), post('2')]);
  http.asyncRequest(...post('3'));
  throw 'before the last has ended';
}`).is(record.Fail)
	if o.Turns.Started != 3 || o.Turns.Good != 0 {
		t.Errorf("%+v", o.Turns)
	}
}

func TestOptionsOfConnections(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s %x", r.UserAgent(), r.TLS.Version)
	}))
	defer server.Close()
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	run(t, onSite(t,
		`insecureSkipTLSVerify: true, hosts: { localhost: '127.0.0.1' }, userAgent: 'qa', tlsVersion: http.TLS_1_2`,
		`const { body, timings } = http.get('https://localhost:`+port+`');
console.log(body, timings.connecting > 0, timings.tls_handshaking > 0, timings.blocked >= timings.tls_handshaking);`)).
		printed("qa 303 true true true")

	lines := run(t, onSite(t, "iterations: 2, noVUConnectionReuse: true",
		`console.log(http.get(url + '/from').body); console.log(http.get(url + '/from').body);`)).lines()
	if len(lines) != 4 || lines[0] != lines[1] || lines[1] == lines[2] {
		t.Errorf("the requests came from %q", lines)
	}
}

func TestOptionsThatSlowTheLoad(t *testing.T) {
	t.Parallel()
	for _, options := range []string{"rps: 20", "minIterationDuration: '50ms'"} {
		o := run(t, onSite(t, "iterations: 3, "+options, `http.get(url)`))
		if o.Duration.Millis() < 100 {
			t.Errorf("%s: three requests took %v", options, o.Duration)
		}
	}
}

func TestSmallModulesAndGlobals(t *testing.T) {
	t.Parallel()
	run(t, `import encoding from 'k6/encoding'; import hashes from 'k6/crypto';
import * as utils from 'https://jslib.k6.io/k6-utils/1.2.0/index.js';
import Papa from 'https://jslib.k6.io/papaparse/5.1.1/index.js';
import { URL } from 'https://jslib.k6.io/url/1.0.0/index.js';
export default function () {
  console.log(encoding.b64encode('đ?>', 'rawurl'), new TextDecoder().decode(encoding.b64decode('xJE=')));
  const sum = hashes.createHMAC('md5', 'Jefe');
  sum.update(new TextEncoder().encode('what do ya want for nothing?'));
  console.log(sum.digest('hex'), hashes.sha1('abc', 'base64'));
  console.log(utils.uuidv4().length, utils.randomString(3, 'a'), utils.findBetween('<a><b>', '<', '>', true));
  console.log(Papa.parse('a;b\r\n1;"x;y"\r\n', { header: true, dynamicTyping: true }).data, Papa.parse('1,2').data);
  const link = new URL('../b?x=1', 'https://example.com:443/a/c');
  link.searchParams.append('q', 'đ &');
  console.log(link.href, link.searchParams.get('q'), typeof fetch);
  let ticks = 0;
  const id = setInterval(() => { if (++ticks === 3) { clearInterval(id); console.log(ticks); } }, 1);
  globalThis.crypto = 'replaced';
  console.log(crypto);
}`).printed(
		"xJE_Pg đ", "750c783e6ab0b503eaa86e310a5db738 qZk+NkcGgWq6PiVxeFDCbJzQ2J0=", `36 aaa ["a","b"]`,
		`[{"a":1,"b":"x;y"}] [["1","2"]]`, "https://example.com/b?x=1&q=%C4%91+%26 đ & undefined", "replaced", "3",
	)
}

func TestAScriptMayDeclareAMetricThatCameLater(t *testing.T) {
	t.Parallel()
	o := run(t, onSite(t, "", `http.get(url); waiting.add(7);`)+`const waiting = new Counter('http_req_waiting');`)
	if m := o.Metrics["http_req_waiting"]; m.Kind != record.Counter || m.Sum != 7 {
		t.Errorf("%+v", m)
	}
}

func TestSummariesHaveGroupsAndNoSecret(t *testing.T) {
	t.Parallel()
	o := run(t, `import { htmlReport } from 'https://raw.githubusercontent.com/benc-uk/k6-reporter/main/dist/bundle.js';
import { jUnit, textSummary } from 'https://jslib.k6.io/k6-summary/0.1.0/index.js';`+
		onSite(t, `thresholds: { checks: ['rate>0.9'] }`, `
http.get(url, { headers: { 'X-Key': 'hush-hush', 'X-Tenant': '123456' } });
group('a', () => group('b', () => check(0, { 'not hush-hush': false })));`)+`
export const handleSummary = (data) => ({
  page: htmlReport(data, { title: '<b>' }), hook: http.post(url, data.result).body,
  text: textSummary(data), xml: jUnit(data), json: JSON.stringify([1234567, data.root_group.groups[0].groups[0]]),
});`)
	texts, err := o.session.Summary(t.Context(), &o.Facts, o.Verdict)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"page": "<h1>&#60;b&#62;</h1>", "hook": "POST / fail",
		"text": "✗ not ********* (0 of 1)", "xml": `tests="1" failures="1"`,
		"json": `[1234567,{"name":"b","path":"::a::b"`,
	} {
		if !strings.Contains(texts[name], want) {
			t.Errorf("%s lacks %s:\n%s", name, want, texts[name])
		}
	}
	saved, _ := json.Marshal((&folder.Journal{Masker: o.session.Masker()}).Masked(o.Run))
	if strings.Contains(string(saved)+fmt.Sprint(texts), "hush") {
		t.Errorf("the secret is in %s\n%s", saved, texts)
	}
}

func TestInitCodePrintsNoSecret(t *testing.T) {
	t.Parallel()
	masker := new(secret.Masker)
	masker.Add("of-the-flags")
	var log strings.Builder
	_, err := script.Load(t.Context(), script.Config{
		Path: "s.js", Log: &log, Masker: masker, Env: map[string]string{"API_KEY": "sk-hush", "MAX_TOKENS": "100000"},
		Text: `console.log('of-the-flags', __ENV.API_KEY, __ENV.MAX_TOKENS);` + idle,
	})
	if err != nil || log.String() != "log     ************ ******* 100000\n" {
		t.Errorf("%v: %q", err, &log)
	}
}
