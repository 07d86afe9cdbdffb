package proxy

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"fptload/chaos/internal/wire"
)

func TestFaultsChangeTheBodyAsTheySay(t *testing.T) {
	pad := `data: {"type":"CUSTOM","name":"padding","value":"` + strings.Repeat("x", 19) + `"}` + "\n\n"
	for spec, want := range map[string]string{
		"latency=5ms,jitter=2ms":   whole,
		"bandwidth=100KB/s":        whole,
		"slice":                    whole, // with the toxic's own defaults, a stack overflow
		"slice=1B":                 whole,
		"stall=5ms,after=1":        whole,
		"slow-start=5ms":           whole,
		"buffer=5ms":               whole,
		"clean-cut=1":              start,
		"clean-cut=2":              start + content + beat,
		"duplicate-frame":          start + content + content + beat + finished,
		"drop-frame":               start + content + beat,
		"drop-frame=any,nth=2":     start + beat + finished,
		"reorder-frames":           content + start + beat + finished,
		"corrupt-frame":            start + `data: {"type":"TEXT_MESSAGE_CONTENT",` + "\n\n" + beat + finished,
		"oversize-frame=64B":       pad + whole,
		"flood-frames=1000,nth=2":  start + strings.Repeat(pad, 1000) + content + beat + finished,
		"unterminated":             strings.ReplaceAll(start+content+finished, "\n\n", "\n"),
		"reorder-frames=any,nth=2": start + beat + finished + content,
	} {
		r := newRig(t, quickAgent)
		id := r.inject(spec)
		if got := r.turn("a"); got.body != want || got.err != nil {
			t.Errorf("%s: got %.300q, %v; want %.300q", spec, got.body, got.err, want)
		}
		if err := r.Heal(t.Context(), id); err != nil {
			t.Fatal(err)
		}
		if got := r.turn("b"); got.body != whole || !slices.Equal(r.hits(id), []string{"a"}) {
			t.Errorf("%s, once healed: got %q, and it hit %v", spec, got.body, r.hits(id))
		}
	}
}

func TestAFaultThatDoesNoHarmHitsNothing(t *testing.T) {
	for _, spec := range []string{
		"cut=10KB", "reset=4", "stall=1h,after=4", "clean-cut=3", "drop-frame=STEP_STARTED",
		"idle-timeout=1h", "queue", "health", "status,path=/events",
	} {
		r := newRig(t, quickAgent)
		id := r.inject(spec)
		if got := r.turn("a"); got.body != whole || got.err != nil || len(r.hits(id)) > 0 {
			t.Errorf("%s: got %q, %v, and it hit %v", spec, got.body, got.err, r.hits(id))
		}
	}
}

func TestTheProxyAnswersInTheAgentsPlace(t *testing.T) {
	for spec, want := range map[string]int{"redirect=301": 301, "redirect": 307, "status=429": 429, "status": 503} {
		r := newRig(t, func(http.ResponseWriter, *http.Request) { t.Errorf("%s: the agent was asked", spec) })
		r.inject(spec)
		if got := r.turn("a"); got.status != want || (want < 400) != (got.header.Get("Location") == "./runs/") {
			t.Errorf("%s: %+v", spec, got)
		}
	}
}

func TestDelaysAreAtLeastAsLongAsAsked(t *testing.T) {
	for _, spec := range []string{
		"latency=150ms", "bandwidth=2KB/s", "stall=150ms", "slow-start=150ms", "buffer=150ms",
		"gzip=150ms", "slice=10B,gap=5ms",
	} {
		r := newRig(t, quickAgent)
		r.inject(spec)
		began := time.Now()
		if got := r.turn("a"); got.err != nil || time.Since(began) < 140*time.Millisecond {
			t.Errorf("%s: %v after %v", spec, got.err, time.Since(began))
		}
	}
}

// Toxiproxy's limit_data alone would count the bytes of all turns on a kept-alive connection.
func TestACutCountsOneTurnsBytes(t *testing.T) {
	r := newRig(t, quickAgent)
	id := r.inject("cut=600B")
	for range 5 {
		if got := r.turn("short"); got.body != whole {
			t.Fatalf("%+v", got)
		}
	}
	short := r.inject("cut=200B")
	if got := r.turn("a"); !errors.Is(got.err, io.ErrUnexpectedEOF) || len(r.hits(short)) != 1 || len(r.hits(id)) != 0 {
		t.Errorf("%+v; hits %v and %v", got, r.hits(short), r.hits(id))
	}
}

// Toxiproxy's reset_peer would send FIN instead, when it is added in mid-stream.
func TestAResetHitsAnOpenStreamWithRST(t *testing.T) {
	release := make(chan struct{})
	r := newRig(t, heldAgent(release))
	body := r.open("open")
	id := r.inject("reset")
	close(release)
	rest, err := io.ReadAll(body)
	if !errors.Is(err, syscall.ECONNRESET) || len(rest) > 0 || !slices.Equal(r.hits(id), []string{"open"}) {
		t.Errorf("got %q, %v, and it hit %v", rest, err, r.hits(id))
	}
}

func TestNothingOfTheBodyComesThrough(t *testing.T) {
	for spec, agent := range map[string]http.HandlerFunc{
		"black-hole": quickAgent, // the toxic alone would end with FIN when the agent does
		"buffer":     heldAgent(nil), "latency=1h": quickAgent, "stall=1h,after=0": quickAgent,
	} {
		r := newRig(t, agent)
		r.inject(spec)
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		got := r.do(r.request("a").WithContext(ctx))
		if got.body != "" || !errors.Is(got.err, context.DeadlineExceeded) {
			t.Errorf("%s: %+v", spec, got)
		}
		cancel()
	}
}

func TestGzipIsWholeAtTheEndAndOnlyForThoseWhoAcceptIt(t *testing.T) {
	r := newRig(t, quickAgent)
	id := r.inject("gzip")
	if got := must(io.ReadAll(must(gzip.NewReader(strings.NewReader(r.turn("a").body))))); string(got) != whole {
		t.Errorf("got %q", got)
	}
	request := r.request("b")
	request.Header.Set("Accept-Encoding", "identity")
	if got := r.do(request); got.body != whole || !slices.Equal(r.hits(id), []string{"a"}) {
		t.Errorf("%+v, and it hit %v", got, r.hits(id))
	}
}

func TestAnIdleTimeoutIs504BeforeTheHeadAndACutAfter(t *testing.T) {
	r := newRig(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	r.inject("idle-timeout=20ms")
	if got := r.turn("a"); got.status != http.StatusGatewayTimeout {
		t.Errorf("%+v", got)
	}
	r = newRig(t, heldAgent(nil))
	id := r.inject("idle-timeout=1s")
	got := r.turn("a")
	if got.body != start+content || !errors.Is(got.err, io.ErrUnexpectedEOF) || len(r.hits(id)) != 1 {
		t.Errorf("%+v, and it hit %v", got, r.hits(id))
	}
}

func TestFaultsOnNewConnectionsSpareOpenStreams(t *testing.T) {
	for spec, is := range map[string]func(error) bool{
		"refuse":     func(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) },
		"no-connect": os.IsTimeout,
	} {
		if spec == "no-connect" && !wire.CanIgnore {
			continue
		}
		release := make(chan struct{})
		r := newRig(t, heldAgent(release))
		body := r.open("open")
		id := r.inject(spec)
		if _, err := r.Inject(t.Context(), "refuse"); err == nil {
			t.Errorf("%s: a second fault on new connections was taken", spec)
		}
		for range 2 {
			if _, err := net.DialTimeout("tcp", r.listener.Addr().String(), 300*time.Millisecond); !is(err) {
				t.Errorf("%s: dialling gave %v", spec, err)
			}
		}
		close(release)
		if rest, err := io.ReadAll(body); string(rest) != beat+finished || err != nil {
			t.Errorf("%s: the open stream gave %q, %v", spec, rest, err)
		}
		if err := errors.Join(r.Heal(t.Context(), id), r.Heal(t.Context(), id)); err != nil {
			t.Fatal(err)
		}
		r.client.CloseIdleConnections()
		if got := r.turn("later"); got.body != whole {
			t.Errorf("%s, once healed: %+v", spec, got)
		}
		r.inject(spec) // Close must work while the fault is active
	}
}
