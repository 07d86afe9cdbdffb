package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"fptload/chaos/fault"
	"fptload/internal/testkit"
)

func TestAnyTrafficPassesUntouched(t *testing.T) {
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n := must(io.Copy(io.Discard, r.Body))
		w.Header().Set("X-Turn-Id", "7")
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, r.Method, " ", r.URL, " ", r.Header["Last-Event-Id"], r.Header["X-Forwarded-For"],
			r.Header["X-Key"], r.Header["Accept-Encoding"], n)
	}))
	defer agent.Close()
	r := rigFor(t, agent.URL+"/base", Config{Header: http.Header{"X-Key": {"k"}}})
	for _, size := range []int{0, 10, maxPeekBytes + 10} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPut, r.URL()+"/turns/7/events?a=b",
			strings.NewReader(strings.Repeat("x", size))))
		request.Header.Set("Last-Event-ID", "3")
		request.Header.Set("X-Forwarded-For", "console")
		want := fmt.Sprint("PUT /base/turns/7/events?a=b [3] [console] [k] [] ", size)
		got := r.do(request)
		if got.body != want || got.status != http.StatusCreated || got.header.Get("X-Turn-Id") != "7" {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestFaultsWorkWithTLSOnBothSides(t *testing.T) {
	agent := httptest.NewTLSServer(http.HandlerFunc(quickAgent))
	defer agent.Close()
	trust := agent.Client().Transport.(*http.Transport).TLSClientConfig
	r := rigFor(t, agent.URL, Config{UpstreamTLS: trust, ListenTLS: &tls.Config{Certificates: agent.TLS.Certificates}})
	r.client.Transport.(*http.Transport).TLSClientConfig = trust
	for _, spec := range []string{"latency=20ms", "slice", "clean-cut=1"} {
		r.inject(spec)
	}
	if got := r.turn("a"); got.body != start || got.err != nil {
		t.Errorf("%+v", got)
	}
}

// Toxiproxy's own proxy turns a broken upstream into a FIN, which the Console takes for success (S8).
func TestAnAgentsCrashIsNeverMadeClean(t *testing.T) {
	for _, spec := range []string{"health", "buffer", "latency=1ms", "duplicate-frame", "unterminated", "gzip"} {
		r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
			send(w, start)
			panic(http.ErrAbortHandler)
		})
		r.inject(spec)
		if got := r.turn("a"); got.err == nil {
			t.Errorf("%s: %+v", spec, got)
		}
	}
}

func TestAnAgentThatIsDownIs502(t *testing.T) {
	told := make(chan error, 1)
	agent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	defer agent.Close()
	r := rigFor(t, agent.URL, Config{OnError: func(err error) { told <- err }})
	got := r.turn("a")
	if got.status != http.StatusBadGateway || !strings.Contains((<-told).Error(), "no reply from 127.0.0.1") {
		t.Errorf("%+v", got)
	}
}

// The agent must notice when the client hangs up (E6).
func TestAClientThatLeavesReachesTheAgent(t *testing.T) {
	for _, spec := range []string{"health", "latency=1h", "buffer", "black-hole", "stall=1h,after=0", "gzip"} {
		ctx, leave := context.WithCancel(t.Context())
		stopped := make(chan struct{})
		r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
			must(io.Copy(io.Discard, r.Body))
			send(w, start)
			leave()
			<-r.Context().Done()
			close(stopped)
		})
		r.inject(spec)
		r.do(r.request("a").WithContext(ctx))
		<-stopped
	}
}

func TestTheSeedChoosesWhichRequestsAreHit(t *testing.T) {
	agent := httptest.NewServer(http.HandlerFunc(quickAgent))
	defer agent.Close()
	hit := func(seed uint64) (failed []string) {
		r := rigFor(t, agent.URL, Config{Seed: seed})
		id := r.inject("status,share=30%")
		for i := range 40 {
			if r.turn(strconv.Itoa(i)).status != http.StatusOK {
				failed = append(failed, strconv.Itoa(i))
			}
		}
		if len(failed) != 12 || !slices.Equal(failed, r.hits(id)) {
			t.Errorf("%v failed, and the proxy says that it hit %v", failed, r.hits(id))
		}
		return failed
	}
	if first := hit(1); !slices.Equal(first, hit(1)) || slices.Equal(first, hit(2)) {
		t.Error("the requests that are hit do not follow the seed")
	}
}

func TestControlOverHTTP(t *testing.T) {
	r := newRig(t, quickAgent)
	control := httptest.NewServer(r.Control())
	defer control.Close()
	var remote Controller = Remote(control.URL)
	ctx := t.Context()
	id := must(remote.Inject(ctx, "status=500"))
	if got := r.turn("a"); got.status != http.StatusInternalServerError {
		t.Errorf("%+v", got)
	}
	for path, want := range map[string]string{
		"/metrics": `fptload_fake_proxy_fault_hits_total{fault="status"} 1`,
		"/faults":  `"spec":"status,code=500"`,
	} {
		got := r.do(must(http.NewRequestWithContext(ctx, http.MethodGet, control.URL+path, nil)))
		if !strings.Contains(got.body, want) {
			t.Errorf("%s: %s", path, got.body)
		}
	}
	if err := remote.Heal(ctx, id); err != nil {
		t.Fatal(err)
	}
	got := must(remote.Status(ctx, id))
	if got.Active || got.Hits != 1 || !slices.Equal(got.RunIDs, []string{"a"}) || r.turn("b").body != whole {
		t.Errorf("%+v", got)
	}
	if _, err := remote.Inject(ctx, "latncy"); err == nil || !strings.Contains(err.Error(), `did you mean "latency"`) {
		t.Errorf("a misspelt fault: %v", err)
	}
	if err := remote.Heal(ctx, 99); err == nil || !strings.Contains(err.Error(), "no fault has this id") {
		t.Errorf("an unknown id: %v", err)
	}
	page := must(http.NewRequestWithContext(ctx, http.MethodPost, control.URL+"/faults",
		strings.NewReader(`{"spec":"reset"}`)))
	page.Header.Set("Sec-Fetch-Site", "cross-site")
	if got := r.do(page); got.status != http.StatusForbidden {
		t.Errorf("from a web page: %+v", got)
	}
}

func TestOldFaultsAreForgottenButNoActiveOne(t *testing.T) {
	r := newRig(t, quickAgent)
	kept := r.inject("health")
	for range maxRemembered {
		if err := r.Heal(t.Context(), r.inject("status")); err != nil {
			t.Fatal(err)
		}
	}
	_, err := r.Status(t.Context(), kept+1)
	if !errors.Is(err, errNoSuchFault) || !must(r.Status(t.Context(), kept)).Active {
		t.Errorf("the oldest healed fault: %v", err)
	}
}

// This traffic deadlocks Toxiproxy's own proxy. Leaks are checked while our proxy still runs.
func TestSwitchingFaultsWhileClientsCancelLeaksNothing(t *testing.T) {
	testkit.Slow(t, "it is a stress test")
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
		for _, frame := range []string{start, content, content, finished} {
			send(w, frame)
			time.Sleep(time.Millisecond)
		}
	})
	r.turn("the proxy's own goroutines are up")
	before := goleak.IgnoreCurrent()
	var clients sync.WaitGroup
	for seed := range uint64(16) {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			names := fault.Names()
			for range 40 {
				// The error is ignored because a second fault on connections is refused.
				id, _ := r.Inject(t.Context(), names[random.IntN(len(names))])
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(15_000))*time.Microsecond)
				r.do(r.request("a").WithContext(ctx))
				cancel()
				_ = r.Heal(t.Context(), id)
			}
		})
	}
	clients.Wait()
	var leaks error
	for range 60 {
		r.client.CloseIdleConnections()
		leaks = goleak.Find(before)
		if leaks == nil {
			return
		}
	}
	t.Error(leaks)
}
