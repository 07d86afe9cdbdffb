//go:build !portable

package client

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"fptload/internal/wire/contract"
)

func TestTheTestsCrowdMakesThePollerTick(t *testing.T) {
	ln := listen(t)
	for range aCrowd {
		socketPair(t, ln)
	}
	polling.Lock()
	defer polling.Unlock()
	if polling.current == nil || polling.current.count < batchThreshold {
		t.Errorf("the poller has under %d sockets", batchThreshold)
	}
}

// awaitTimestamps waits until the kernel stamps packets. It starts a moment after the first socket asks.
func awaitTimestamps(t *testing.T) {
	ours, theirs := socketPair(t, listen(t))
	eventually(t, "a time from before the read", func() bool {
		_, _ = io.WriteString(theirs, "x")
		time.Sleep(time.Millisecond)
		beforeRead := time.Now()
		_, _ = ours.Read(make([]byte, 1))
		return ours.arrival().Before(beforeRead)
	})
}

func TestASlowReaderDoesNotInflateTimes(t *testing.T) {
	onEachSocket(t, func(t *testing.T, scheme string) {
		awaitTimestamps(t)
		stalled := make(chan struct{})
		written := make(chan struct{})
		c := served(t, scheme, patient(), func(conn net.Conn) {
			readRequest(conn)
			_, _ = io.WriteString(conn, chunked)
			<-stalled
			time.Sleep(10 * time.Millisecond)
			_, _ = io.WriteString(conn, chunk(opening+closing))
			close(written)
			<-t.Context().Done()
		})
		began := time.Now()
		var resumed time.Duration
		stall := func(int, http.Header) bool {
			close(stalled)
			<-written
			time.Sleep(50 * time.Millisecond)
			resumed = time.Since(began)
			return true
		}
		turn := c.Record(t.Context(), new(c.NewRequest("1", "")), Options{OnHead: stall}, nil)
		defer turn.Discard()
		v := turn.Verdict
		came := turn.response.wire.start.Add(v.Timings.TTFB.Duration()).Sub(began)
		pause := v.Timings.TTFB.Duration() - v.Timings.Headers.Duration()
		if v.Outcome != contract.Success || came >= resumed || pause < 9*time.Millisecond {
			t.Errorf("the frame came at %v, and we read on at %v: %+v", came, resumed, v)
		}
	})
}

func TestAClockDoesNotRunOutOnBytesInTheSocket(t *testing.T) {
	// More than one read takes, and than one TLS record holds.
	comments := strings.Repeat(": "+strings.Repeat("x", 997)+"\n", 20)
	onEachSocket(t, func(t *testing.T, scheme string) {
		limits := patient()
		limits.Idle = 20 * time.Millisecond
		stalled, written := make(chan struct{}), make(chan struct{})
		c := served(t, scheme, limits, func(conn net.Conn) {
			readRequest(conn)
			_, _ = io.WriteString(conn, chunked+chunk(opening))
			<-stalled
			_, _ = io.WriteString(conn, chunk(comments+closing))
			close(written)
			<-t.Context().Done()
		})
		stall := func(f contract.Frame) bool {
			if f.Number == 2 {
				close(stalled)
				<-written
				time.Sleep(3 * limits.Idle)
			}
			return true
		}
		v := c.Send(t.Context(), c.NewRequest("1", ""), Options{OnFrame: stall})
		if v.Outcome != contract.Success || v.Frames != 4 || v.Comments != 20 {
			t.Errorf("%+v", v)
		}
	})
}

func TestAStampIsUsedOnlyIfItCanBeRight(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		stamp     int64
		wallMoved time.Duration
		age       time.Duration
	}{
		"a stamp":              {stamp: now.UnixNano() - 5e6, age: 5 * time.Millisecond},
		"no stamp":             {},
		"one from the future":  {stamp: now.UnixNano() + 5e6},
		"the clock set ahead":  {stamp: now.UnixNano() - 5e9, wallMoved: 5 * time.Second},
		"the clock set behind": {stamp: now.UnixNano() - 5e6, wallMoved: -2 * time.Millisecond},
	} {
		clock := arrivalClock{drift: wallDrift(now) - c.wallMoved}
		clock.set(now, c.stamp)
		if age := now.Sub(clock.arrived); age != c.age {
			t.Errorf("%s: the bytes are %v old", name, age)
		}
	}
}

func TestAfterItsDeadlineAReadGivesWhatHadComeAndNoMore(t *testing.T) {
	ours, theirs := socketPair(t, listen(t))
	_, _ = io.WriteString(theirs, "in time")
	first := make([]byte, 1)
	_, _ = ours.Read(first)
	_ = ours.SetReadDeadline(time.Now().Add(-time.Second))
	if got, err := io.ReadAll(ours); string(got) != "n time" || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%q, %v", got, err)
	}
	_, _ = io.WriteString(theirs, "late")
	if n, err := ours.Read(first); n > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%d late bytes, %v", n, err)
	}
}

func TestAnEndThatComesWithTheLastBytesIsSeen(t *testing.T) {
	ours, theirs := socketPair(t, listen(t))
	_, _ = io.WriteString(theirs, "last")
	_ = theirs.Close()
	eventually(t, "the poller sees the end", ours.polled.(*polledSocket).stopping.Load)
	if got, err := io.ReadAll(ours); string(got) != "last" || err != nil {
		t.Errorf("%q, %v", got, err)
	}
}

func TestThePollerEndsWithItsLastSocket(t *testing.T) {
	epollSets := func() (n int) {
		files, _ := os.ReadDir("/proc/self/fd")
		for _, file := range files {
			if kind, _ := os.Readlink("/proc/self/fd/" + file.Name()); kind == "anon_inode:[eventpoll]" {
				n++
			}
		}
		return n
	}
	ours, _ := socketPair(t, listen(t))
	if n := epollSets(); n < 3 {
		t.Fatalf("%d epoll sets: want Go's, ours and the bell", n)
	}
	_ = ours.Close()
	eventually(t, "only Go's own epoll set is left", func() bool { return epollSets() == 1 })
}
