package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"fptload/chaos/proxy"
	"fptload/internal/testkit"
)

const (
	proxiedText = `data: {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"Đơn của bạn"}` + "\n\n"
	proxiedEnd  = `data: {"type":"RUN_FINISHED","outcome":{"type":"success"}}` + "\n\n"
)

// proxiedAgent sends three frames, calls between, and finishes.
func proxiedAgent(b *testing.B, between func()) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, strings.Repeat(proxiedText, 3))
		w.(http.Flusher).Flush()
		between()
		fmt.Fprint(w, proxiedEnd)
	}))
	b.Cleanup(server.Close)
	return server.URL
}

// proxiedTurn calls atFirstFrame, and fails unless the turn ends whole.
func proxiedTurn(ctx context.Context, client *http.Client, base string, atFirstFrame func()) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, base+"/runs", strings.NewReader(requestBody))
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body := bufio.NewReader(response.Body)
	if _, err := body.Discard(len(proxiedText)); err != nil {
		return err
	}
	atFirstFrame()
	rest, err := io.ReadAll(body)
	if err == nil && !strings.HasSuffix(string(rest), proxiedEnd) {
		err = io.ErrUnexpectedEOF
	}
	return err
}

// The proxy, in a process of its own and with no fault, adds under 1 ms to the median first frame.
func BenchmarkProxyOverhead(b *testing.B) {
	direct := proxiedAgent(b, func() {})
	proxied := testkit.Fake(b, "proxy", "--url", direct)
	client := &http.Client{Transport: new(http.Transport)}
	defer client.CloseIdleConnections()
	firstFrame := func(base string) (took time.Duration) {
		began := time.Now()
		err := proxiedTurn(b.Context(), client, base, func() { took = time.Since(began) })
		if err != nil {
			b.Fatal(err)
		}
		return took
	}
	require(b, atMost("ms that the proxy adds to the median first frame", 1, noMargin), func() float64 {
		const turns = 2000
		var without, with []time.Duration
		for range turns {
			without = append(without, firstFrame(direct))
			with = append(with, firstFrame(proxied))
		}
		slices.Sort(without)
		slices.Sort(with)
		return (with[turns/2] - without[turns/2]).Seconds() * 1000
	})
}

// No stream ends until all 2,000 have had their first frame.
func BenchmarkProxyOpenStreams(b *testing.B) {
	const streams = 2000
	limit, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	users, ctx := errgroup.WithContext(limit)
	allOpen, release := context.WithCancel(ctx)
	defer release()
	base := testkit.Fake(b, "proxy", "--url", proxiedAgent(b, func() { <-allOpen.Done() }))
	client := &http.Client{Transport: new(http.Transport)}
	defer client.CloseIdleConnections()
	var open atomic.Int64
	for range streams {
		users.Go(func() error {
			return proxiedTurn(ctx, client, base, func() {
				if open.Add(1) == streams {
					release()
				}
			})
		})
	}
	if err := users.Wait(); err != nil {
		b.Fatalf("with %d streams open: %v", open.Load(), err)
	}
	b.ReportMetric(float64(open.Load()), "open-streams")
}

// 10,000 turns, with faults switching and clients cancelling, leave no goroutine behind and no hang.
func BenchmarkProxyChurn(b *testing.B) {
	const users, turns = 50, 10_000
	upstream, _ := url.Parse(proxiedAgent(b, func() { time.Sleep(5 * time.Millisecond) }))
	ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		b.Fatal(err)
	}
	front, err := proxy.Start(proxy.Config{Listener: ln, Upstream: upstream})
	if err != nil {
		b.Fatal(err)
	}
	defer front.Close()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: users}}
	if err := proxiedTurn(b.Context(), client, front.URL(), func() {}); err != nil {
		b.Fatal(err)
	}
	before := goleak.IgnoreCurrent()

	faults := strings.Fields(`latency=20ms,jitter=10ms latency=1h bandwidth slice=3B cut=200B
		black-hole stall=10ms stall=1h reset refuse
		status buffer gzip clean-cut idle-timeout=2ms endless drop-frame flood-frames=100 queue`)
	var whole, switches atomic.Int64
	var running sync.WaitGroup
	for user := range uint64(users) {
		running.Go(func() {
			random := rand.New(rand.NewPCG(user, 0))
			for range turns / users {
				id := 0
				if random.IntN(users) < 2 { // about two faults are active at any time
					// This fails only if the fault "refuse" is active already.
					id, _ = front.Inject(b.Context(), faults[random.IntN(len(faults))])
					switches.Add(1)
				}
				ctx, cancel := context.WithTimeout(b.Context(), time.Duration(1+random.IntN(60))*time.Millisecond)
				if err := proxiedTurn(ctx, client, front.URL(), func() {}); err == nil {
					whole.Add(1)
				}
				cancel()
				_ = front.Heal(b.Context(), id) // no fault has the id 0
			}
		})
	}
	running.Wait()

	ctx, cancel := context.WithTimeout(b.Context(), 30*time.Second)
	defer cancel()
	if err := proxiedTurn(ctx, client, front.URL(), func() {}); err != nil {
		b.Errorf("once every fault is healed: %v", err)
	}
	leaks := goleak.Find(before)
	for leaks != nil && ctx.Err() == nil {
		client.CloseIdleConnections()
		leaks = goleak.Find(before)
	}
	if leaks != nil {
		b.Error(leaks)
	}
	b.ReportMetric(float64(whole.Load()), "whole-turns")
	b.ReportMetric(float64(switches.Load()), "faults")
}
