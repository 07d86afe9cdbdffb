//go:build !portable

package client

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"fptload/internal/wire/contract"
)

var (
	slowly = Options{ReadSlowly: true}
	dot    = chunk(`data: {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"."}` + "\n\n")
)

// drip writes n frames of text, which come quickly enough for naps.
func drip(conn net.Conn, n int) {
	for range n {
		time.Sleep(2 * time.Millisecond)
		_, _ = io.WriteString(conn, dot)
	}
}

// dripping is a client whose server starts each answer with five quick frames, and then calls rest.
func dripping(t *testing.T, scheme string, limits contract.Limits, rest func(net.Conn)) *Client {
	return served(t, scheme, limits, func(conn net.Conn) {
		for readRequest(conn) > 0 {
			_, _ = io.WriteString(conn, chunked+chunk(opening))
			drip(conn, 5)
			rest(conn)
		}
	})
}

func finish(conn net.Conn) { _, _ = io.WriteString(conn, chunk(closing)+"0\r\n\r\n") }

func TestSlowReadsShareOneReadAmongFramesAndKeepTheConnection(t *testing.T) {
	onEachSocket(t, func(t *testing.T, scheme string) {
		c := dripping(t, scheme, patient(), func(conn net.Conn) {
			drip(conn, 45)
			finish(conn)
		})
		turn := c.Record(t.Context(), new(c.NewRequest("1", "")), slowly, nil)
		napped := turn.conn.socket.polled.(*polledSocket).pace.timer != nil
		turn.Discard()
		v := turn.Verdict
		if !napped || !v.SlowRead || v.Answer != "chào"+strings.Repeat(".", 50) || !v.Good() || v.OutputRate != 0 {
			t.Errorf("napped: %v; %+v", napped, v)
		}
		if next := send(t, c); !next.Good() || next.SlowRead || next.Connection != v.Connection {
			t.Errorf("the next turn, read promptly: %+v", next)
		}
	})
}

func TestSlowReadsTimeTheEndByTheKernel(t *testing.T) {
	awaitTimestamps(t)
	written := make(chan time.Time, 1)
	c := dripping(t, "http", patient(), func(conn net.Conn) {
		finish(conn)
		written <- time.Now() // on loopback, the kernel has the bytes by now
	})
	turn := c.Record(t.Context(), new(c.NewRequest("1", "")), slowly, nil)
	defer turn.Discard()
	ended := turn.response.wire.start.Add(turn.Verdict.Timings.Stream.Duration())
	if late := ended.Sub(<-written); late > ReadInterval/2 {
		t.Errorf("the end is timed %v after it was written", late)
	}
}

func TestSlowReadsSeeALongSilence(t *testing.T) {
	const silence = contract.ExactGap + 100*time.Millisecond
	awaitTimestamps(t)
	c := dripping(t, "https", patient(), func(conn net.Conn) {
		time.Sleep(silence)
		drip(conn, 5)
		finish(conn)
	})
	if v := c.Send(t.Context(), c.NewRequest("1", ""), slowly); !v.Good() || v.Timings.MaxGap.Duration() < silence {
		t.Errorf("%+v", v)
	}
}

func TestSlowReadsKeepTheClocks(t *testing.T) {
	idle, turn := patient(), patient()
	idle.Idle = 1100 * time.Millisecond
	turn.Turn = 400 * time.Millisecond
	cases := map[contract.Code]contract.Limits{contract.IdleTimeout: idle, contract.TurnTimeout: turn}
	for code, limits := range cases {
		c := dripping(t, "http", limits, func(net.Conn) { <-t.Context().Done() })
		if v := c.Send(t.Context(), c.NewRequest("1", ""), slowly); v.Code != code || !v.SlowRead {
			t.Errorf("want %s: %+v", code, v)
		}
	}
}

func TestSlowReadsLoseNoFrameBeforeAReset(t *testing.T) {
	c := dripping(t, "http", patient(), func(conn net.Conn) {
		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
	})
	prompt := send(t, c)
	slow := c.Send(t.Context(), c.NewRequest("1", ""), slowly)
	if slow.Code == "" || slow.Code != prompt.Code || slow.Frames != 7 {
		t.Errorf("slow: %+v\nprompt: %+v", slow, prompt)
	}
}

func TestAStreamIsReadPromptlyWhereEachFrameMatters(t *testing.T) {
	strict := patient()
	strict.Idle = 2 * contract.ExactGap
	watched := Options{ReadSlowly: true, OnFrame: func(contract.Frame) bool { return true }}
	if c := dripping(t, "http", patient(), finish); c.Send(t.Context(), c.NewRequest("1", ""), watched).SlowRead {
		t.Error("read slowly with OnFrame")
	}
	if c := dripping(t, "http", strict, finish); c.Send(t.Context(), c.NewRequest("1", ""), slowly).SlowRead {
		t.Error("read slowly with a short idle limit")
	}
}

func TestSlowReadsStopWhereTheyWouldBendTheEnd(t *testing.T) {
	usual, fuller := paceTally{1, 100, 100}, paceTally{1, 100, 40}
	for name, c := range map[string]struct {
		slow     paceTally
		afterEnd time.Duration
		want     bool
	}{
		"a usual server":            {usual, time.Millisecond, false},
		"one that ends a body late": {usual, 80 * time.Millisecond, true},
		"one that holds frames":     {fuller, 0, true},
	} {
		var seen slowReads
		for range leastTurns {
			seen.observe(false, usual, c.afterEnd)
			seen.observe(true, c.slow, 0)
		}
		if seen.distort.Load() != c.want {
			t.Errorf("%s: distort is %v", name, !c.want)
		}
	}
}

func TestARunIsObservedForAsLongAsSlowReadsNeedIt(t *testing.T) {
	var seen slowReads
	for range referenceTurns {
		if !seen.wantsTurn(false) {
			t.Fatalf("it stopped after %d prompt turns", seen.prompt.turns)
		}
		seen.observe(false, paceTally{turns: 1, frames: 50, segments: 50}, 0)
	}
	if seen.wantsTurn(false) {
		t.Error("a run with no slow read is observed for ever")
	}
	if !seen.wantsTurn(true) || !seen.wantsTurn(false) {
		t.Error("once slow reads begin, turns of both paces must be observed")
	}
}
