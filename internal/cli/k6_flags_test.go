package cli_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"fptload/internal/testkit"
)

func TestK6VariablesOutrankTheScriptAndFlagsOutrankThem(t *testing.T) {
	t.Parallel()
	script := tempFile(t, "s.js", `export const options = { vus: 2, duration: '10s' }; export default () => {};`)
	for _, c := range []struct{ variables, flags, want string }{
		{"K6_VUS=4 K6_DURATION=1m", "", "4 users for 1m0s"},
		{"K6_STAGES=10s:5,5s:0", "", "up to 5 users, in 2 stages over 15s"},
		{"K6_VUS=4 K6_STAGES=10s:5", "-u 3 -d 5s", "3 users for 5s"},
		{"K6_VUS=", "-e K6_DURATION=1m", "2 users for 10s"},
		{"K6_VUS=many", "", "K6_VUS: invalid argument"},
		{"K6_NO_THRESHOLDS=true", "", "use --exit-zero"},
		{"K6_OUT=cloud", "", "of k6's outputs there is only json=FILE"},
	} {
		cmd := testkit.Command(t, append([]string{"run", script, "--dry-run"}, strings.Fields(c.flags)...)...)
		cmd.Env = append(cmd.Env, strings.Fields(c.variables)...)
		if got := testkit.Wait(t, cmd); !strings.Contains(got.Stdout+got.Stderr, c.want) {
			t.Errorf("%s %s: want %q: %+v", c.variables, c.flags, c.want, got)
		}
	}
}

func TestTheFlagsOfACILineAreObeyed(t *testing.T) {
	t.Parallel()
	var agent atomic.Value
	site := startStub(t, func(_ int, _ http.ResponseWriter, r *http.Request) { agent.Store(r.UserAgent()) })
	script := tempFile(t, "s.js", `import http from 'k6/http';
export const options = { userAgent: 'script' };
export function setup() { throw new Error('setup ran'); }
export default () => { http.get('`+site.url+`/a'); };
export const handleSummary = (data) => ({ stdout: Object.keys(data.metrics.http_req_duration.values).sort().join() });`)
	got := testkit.Run(t, "run", script, "-q", "--no-color", "--no-usage-report", "--insecure-skip-tls-verify",
		"--no-setup", "--user-agent", "line", "--summary-trend-stats=avg,p(99)",
		"-ojson="+filepath.Join(t.TempDir(), "samples.json"))
	if got.Status != exitPass || agent.Load() != "line" || !strings.HasPrefix(got.Stdout, "avg,p(99)") {
		t.Errorf("as %v: %+v", agent.Load(), got)
	}
}

func TestWhatAScriptSendsBesideTurns(t *testing.T) {
	t.Parallel()
	site := startStub(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/feed" {
			writeFrame(w, "1")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	})
	const held = `{ scenarios: { s: { executor: 'per-vu-iterations', maxDuration: '2s', gracefulStop: '0s' } },
thresholds: { sse_event: ['count==1'] } }`
	for name, c := range map[string]struct {
		options, line string
		status        int
	}{
		"another API's /runs":   {`{}`, `http.post(BASE + '/api/runs', '{"report":"sales"}')`, exitPass},
		"a turn with no stream": {`{}`, `http.post(BASE + '/api/runs', '{"runId":"r"}')`, exitFail},
		"a feed that is held":   {held, `sse.open(BASE + '/feed', {}, () => {})`, exitPass},
		"an answer that hangs":  {held, `sse.open(BASE + '/feed', { method: 'POST' }, () => {})`, exitUnknown},
		"a bad URL":             {`{}`, `if (http.get('undefined/a').error_code !== 1020) throw 1`, exitFail},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			loadRun(t, c.status, tempFile(t, "s.js", `import http from 'k6/http'; import sse from 'k6/x/sse';
const BASE = '`+site.url+`'; export const options = `+c.options+`; export default () => { `+c.line+`; };`))
		})
	}
}
