package adapter

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fptload/internal/wire/client"
	"fptload/internal/wire/sse"
)

// minimal has only the required keys, one on each line from line 3.
const minimal = `import http from 'k6/http';
const a = { format: 1,
  create: { request: () => ({ path: '/' }), parse: ({ json }) => ({ conversation: json.id }) },
  start: { request: (c) => ({ path: '/a?b=c d', json: c }), parse: ({ headers }) => ({ turn: headers.id }) },
  follow: { request: (c) => ({ path: '/' + c.cursor }) },
  read: { request: () => ({ path: '/' }), parse: ({ json }) => json },
  event({ json }) { return json; },
};
export default a;
`

func load(t testing.TB, text string) (*Adapter, error) {
	path := filepath.Join(t.TempDir(), "mine.js")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(t.Context(), Config{Path: path, Web: client.Config{URL: "http://127.0.0.1:1"}})
}

func mustLoad(t testing.TB, changes string) *Adapter {
	a, err := load(t, minimal+changes)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want %q, got %v", part, err)
		}
	}
}

func TestAWrongKeyIsRefusedWithItsLine(t *testing.T) {
	for _, c := range []struct{ from, to, line, want string }{
		{"format: 1", "format: 2", ":2:", "format: 1"},
		{"  follow:", "  folow:", ":5:", `did you mean "follow"`},
		{"  follow:", "  // follow:", "mine.js", "follow: it is missing"},
		{"parse: ({ json }) => json", "", ":6:", "read.parse: give a function"},
		{"parse: ({ json }) => json", "pars() {}", ":6:", `did you mean "parse"`},
		{"export default a", "export const b = a", "mine.js", "no default export"},
		{"const a", "http.get('http://127.0.0.1:1'); const a", ":2:", "k6/http"},
	} {
		_, err := load(t, strings.Replace(minimal, c.from, c.to, 1))
		wantError(t, err, c.line, c.want)
	}
}

func TestAnotherShapeOrWordIsAMistake(t *testing.T) {
	a := mustLoad(t, "")
	for body, want := range map[string]string{
		`<html>`:                        "give an object, not undefined",
		`{"status":"DONE","blocks":[]}`: `result.status: give one of running`,
		`{"status":"running"}`:          "result.blocks: give an array",
		`{"status":"running","blocks":[{"seq":0,"kind":"text","text":""}]}`: "blocks.0.seq",
	} {
		_, err := a.Parse(Read, Args{}, Response{Status: 200, Body: []byte(body)})
		wantError(t, err, "mine.js:6:", want, "read.parse", body)
	}
	for data, want := range map[string]string{
		`[DONE]`:                            "returned nothing",
		`{"type":"end","status":"running"}`: "result.status",
		`[{"type":"delta"}]`:                "text: give a string",
	} {
		_, err := a.Events(sse.Event{Data: []byte(data)})
		wantError(t, err, "mine.js:7:", want, data)
	}
}

func TestLargeIntegersKeepTheirDigits(t *testing.T) {
	a := mustLoad(t, "")
	for _, id := range []string{"7", "9007199254740993", "-9007199254740993", "123456789012345678901234567890"} {
		reply, err := a.Parse(Create, Args{}, Response{Body: []byte("\ufeff{\"id\": " + id + " }")})
		if err != nil || reply.Conversation != id {
			t.Errorf("%s became %q, %v", id, reply.Conversation, err)
		}
	}
}

func TestARequestGetsOnlyItsOwnArguments(t *testing.T) {
	r, err := mustLoad(t, "").Request(Start, Args{Conversation: "1", Turn: "2", Input: "à", Key: "k"})
	got := fmt.Sprint(r.Method, " ", r.Path, " ", r.Header.Get("Content-Type"), " ", string(r.Body))
	const want = `GET /a?b=c%20d application/json {"conversation":"1","input":"à","key":"k"}`
	if err != nil || got != want {
		t.Errorf("%s, %v", got, err)
	}
}

func TestAnAnswerNeedsAPauseIDOnlyIfItUsesOne(t *testing.T) {
	_, err := mustLoad(t, `a.answer = { request: (c) => ({ path: '/' + c.pauseId }) };`).Request(Answer, Args{})
	if !errors.Is(err, ErrNoPauseID) {
		t.Error(err)
	}
	if _, err := mustLoad(t, `a.answer = { request: () => ({ path: '/' }) };`).Request(Answer, Args{}); err != nil {
		t.Error(err)
	}
}

func TestOnlyLoginSendsAndItsTokenIsHidden(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"token":"s3cret-of-%s"}`, r.FormValue("user"))
	}))
	defer server.Close()
	a := mustLoad(t, `
		a.login = ({ base, user }) =>
			user ? null : { Authorization: 'Bearer ' + http.post(base + '/t', { user }).json('token') };
		a.create.request = () => http.get('http://127.0.0.1:1');`)
	header, err := a.Login(t.Context(), server.URL+"/", 0)
	if err != nil || header.Get("Authorization") != "Bearer s3cret-of-0" {
		t.Fatal(header, err)
	}
	if header, err := a.Login(t.Context(), server.URL, 1); header != nil || err != nil {
		t.Error(header, err)
	}
	_, err = a.Parse(Read, Args{}, Response{Body: []byte(`{"status":"s3cret-of-0"}`)})
	if err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Error(err)
	}
	for range cap(a.runtimes) {
		_, err = a.Request(Create, Args{})
		wantError(t, err, "k6/http")
	}
}

func BenchmarkBuiltinEvent(b *testing.B) {
	a, err := load(b, Builtin)
	if err != nil {
		b.Fatal(err)
	}
	delta := sse.Event{Data: []byte(`{"type":"delta","kind":"text","messageId":"m2","offset":9,"text":"của "}`)}
	for b.Loop() {
		if _, err := a.Events(delta); err != nil {
			b.Fatal(err)
		}
	}
}
