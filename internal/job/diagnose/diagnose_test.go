package diagnose

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"fptload/chaos/proxy"
	"fptload/fakes/agent"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

func fakeAgent(t *testing.T, behaviors ...string) string {
	fake, err := agent.New(agent.Config{Behaviors: behaviors, Think: "10ms", TokenRate: "500"})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(fake)
	t.Cleanup(server.Close)
	t.Cleanup(func() { fake.Close() })
	return server.URL
}

func probe(ctx context.Context, t *testing.T, url string, opts Options, maxTurns int64) Diagnosis {
	return Run(ctx, newEngine(t, url, maxTurns), completed(opts))
}

func newEngine(t *testing.T, url string, maxTurns int64) *engine.Engine {
	limits := contract.DefaultLimits()
	limits.Connect = time.Second
	limits.TTFB = time.Second
	c, err := client.New(client.Config{URL: url, Limits: limits})
	if err != nil {
		t.Error(err)
	}
	t.Cleanup(c.Close)
	return engine.New(engine.Config{Client: c, Budget: budget.New(cmp.Or(maxTurns, 16))})
}

func completed(opts Options) Options {
	opts.Input = cmp.Or(opts.Input, "Xin chào")
	opts.ListenOn = cmp.Or(opts.ListenOn, 10*time.Second)
	opts.OnProbe = func(string) {}
	opts.onTurn = func(bool) {}
	return opts
}

type incident struct {
	name, url string
	opts      Options
	maxTurns  int64
	want      Cause
	recorded  Cause // what the first probe shows alone
}

// diagnoseAll does not use t.Parallel, which would run only as many at once as there are cores.
func diagnoseAll(t *testing.T, incidents []incident) {
	var running sync.WaitGroup
	for _, c := range incidents {
		running.Go(func() {
			d := probe(t.Context(), t, c.url, c.opts, c.maxTurns)
			t.Logf("%s\n%s", c.name, d.Text())
			if d.Cause != c.want {
				t.Errorf("%s: got %s, want %s", c.name, d.Cause, c.want)
				return
			}
			path := filepath.Join(t.TempDir(), "turn.json")
			data, err := d.Probes[first].Encode()
			if err := errors.Join(err, os.WriteFile(path, data, 0o600)); err != nil {
				t.Error(err)
			}
			if rec, err := recording.Load(path); err != nil {
				t.Error(err)
			} else if got := FromRecording(rec); got.Cause != cmp.Or(c.recorded, c.want) {
				t.Errorf("%s, from its recording:\n%s", c.name, got.Text())
			}
		})
	}
	running.Wait()
}

func behindFault(t *testing.T, spec string) string {
	ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	upstream, _ := url.Parse(fakeAgent(t))
	front, err := proxy.Start(proxy.Config{Listener: ln, Upstream: upstream}, spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(front.Close)
	return front.URL()
}

func TestEveryCauseOnTheFakeAgent(t *testing.T) {
	testkit.Slow(t, "it waits for real timeouts")
	incidents := []incident{
		{name: "healthy", url: fakeAgent(t), opts: Options{VUs: 5}, want: Healthy},
		{name: "refused", url: behindFault(t, "refuse"), want: Unreachable},
		{
			name: "cold", url: fakeAgent(t, "cold-start=2s", "slow=500ms"), maxTurns: 60,
			want: ColdStart, recorded: LateFirstFrame,
		},
		{name: "gzip", url: fakeAgent(t, "compression=2s"), want: Compression},
		{name: "buffered", url: fakeAgent(t, "buffered-response=2s"), want: BufferedResponse},
		{name: "late", url: fakeAgent(t, "late-first-frame=2s"), want: LateFirstFrame},
		{
			name: "queue", url: fakeAgent(t, "queueing=400ms"), opts: Options{VUs: 6}, maxTurns: 80,
			want: Queueing, recorded: Healthy,
		},
		{
			name: "one slow prompt", url: fakeAgent(t), opts: Options{Input: "[fake: late-first-frame=1500ms]"},
			maxTurns: 40, want: SlowInput, recorded: LateFirstFrame,
		},
		{name: "unterminated", url: fakeAgent(t, "unterminated-frames=2s"), want: UnterminatedFrames},
		{name: "unterminated and short", url: fakeAgent(t, "unterminated-frames=1ms"), want: UnterminatedFrames},
		{
			name: "no frame ever", url: fakeAgent(t, "late-first-frame=1h"),
			opts: Options{ListenOn: time.Millisecond}, want: Inconclusive,
		},
		{name: "401", url: fakeAgent(t, "status=401"), want: Inconclusive},
		{name: "crash", url: fakeAgent(t, "crash"), want: Inconclusive},
	}
	if runtime.GOOS == "linux" {
		incidents = append(incidents,
			incident{name: "no connection", url: behindFault(t, "no-connect"), want: SlowConnect})
	}
	diagnoseAll(t, incidents)
}

func TestProbesVaryOneThingAndNeverOverlap(t *testing.T) {
	testkit.Slow(t, "it waits for a real timeout")
	var mu sync.Mutex
	var seen, runIDs, conns []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !mu.TryLock() {
			t.Error("a probe began before the one before it had ended")
			return
		}
		defer mu.Unlock()
		var request contract.Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		if len(seen) == 0 {
			time.Sleep(1500 * time.Millisecond) // past the limit, with the probe listening on
		}
		seen = append(seen, fmt.Sprint(request.ThreadID, " ", request.Input, " ", r.Header.Get("Accept-Encoding")))
		runIDs = append(runIDs, request.RunID)
		conns = append(conns, r.RemoteAddr)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"Chào"}`, "\n\n")
		fmt.Fprint(w, `data: {"type":"RUN_FINISHED","outcome":{"type":"success"}}`, "\n\n")
	}))
	defer server.Close()
	live := &liveAgent{engine: newEngine(t, server.URL, 0), opts: completed(Options{ThreadID: "7"})}
	live.tapes = recording.NewBudget(client.RecordingBytes)
	d, _ := live.quickProbes(t.Context())
	mu.Lock()
	defer mu.Unlock()
	want := []string{"7 Xin chào gzip", "7 Xin chào gzip", "7 Xin chào identity", "7 Xin chào gzip"}
	if !slices.Equal(seen, want) || d.Cause != ColdStart {
		t.Fatalf("the agent saw %q, and the cause is %s", seen, d.Cause)
	}
	slices.Sort(runIDs)
	if len(slices.Compact(runIDs)) != len(variations) || conns[again] != conns[withoutGzip] ||
		conns[withoutGzip] == conns[newConnection] {
		t.Errorf("runIds %v, connections %v", runIDs, conns)
	}
}

func TestAnInterruptedDiagnosisIsInconclusive(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	d := probe(ctx, t, fakeAgent(t), Options{}, 0)
	if d.Cause != Inconclusive || !strings.Contains(d.Text(), "interrupted") {
		t.Error(d.Text())
	}
}

func TestEveryCauseHasItsFixesAndItsExperiment(t *testing.T) {
	for cause, r := range remedies {
		if cause == Healthy || cause == Inconclusive {
			continue
		}
		_, err := experiment.Text(string(cause))
		// The experiment long-thread outgrows the model's window. It does not make the first frame late.
		rehearsed := err == nil && cause != LongThread
		isEmpty := func(fix result.Fix) bool { return fix.Text == "" }
		if rehearsed != cause.hasExperiment() || r.fixer == "" || slices.ContainsFunc(r.fixes(), isEmpty) {
			t.Errorf("%s: %+v, %v", cause, r, err)
		}
	}
}
