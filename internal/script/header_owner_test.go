package script_test

import (
	"net/http"
	"strings"
	"testing"

	"fptload/internal/record"
	"fptload/internal/script"
	"fptload/internal/wire/client"
)

func TestWithNoURLOnlyOneServerGetsTheHeaders(t *testing.T) {
	t.Parallel()
	flags := client.Config{Header: http.Header{"X-Key": {"hush-hush"}}}
	first, second := startFake(t), startFake(t)
	agents := `new Agent({ url: '` + first.url + `' }), new Agent({ url: '` + second.url + `' })`
	trial{
		agent:  flags,
		host:   script.Host{Builtin: true},
		Config: script.Config{Text: iteration(`[` + agents + `].forEach((a) => a.conversation().send('a'))`)},
	}.run(t.Context(), t).is(record.Pass)
	if got := first.seen()[0].header.Get("X-Key") + "," + second.seen()[0].header.Get("X-Key"); got != "hush-hush," {
		t.Error(got)
	}

	text := `import { Agent } from 'k6/x/fptagent'; const all = [` + agents + `]; export default () => all;`
	s, err := script.Load(t.Context(), script.Config{Path: "s.js", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	flags.URL = first.url
	builtin, _ := client.New(flags)
	_, err = s.Start(script.Host{Client: builtin, Builtin: true})
	if err == nil || !strings.Contains(err.Error(), "--url") {
		t.Errorf("two agents in the init code: %v", err)
	}
}

func TestARedirectToAnotherServerCarriesNoSecret(t *testing.T) {
	t.Parallel()
	arrived := make(chan http.Header, 1)
	other := serve(t, func(_ http.ResponseWriter, r *http.Request) { arrived <- r.Header })
	home := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusFound) })
	run(t, `import http from 'k6/http';
export default () => http.get('`+home+`/?key=hush', { headers: { 'X-Key': 'hush', Accept: 'text/plain' } });`)
	header := <-arrived
	if header.Get("X-Key") != "" || header.Get("Referer") != "" || header.Get("Accept") != "text/plain" {
		t.Error(header)
	}
}
