package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"fptload/internal/browser"
	"fptload/internal/history"
	"fptload/internal/result"
	"fptload/internal/testkit"
	"fptload/internal/testkit/servers"
)

// consoleOpenTurns asks the fake agent how many streams it has open.
func consoleOpenTurns(b *testing.B, agent string) int {
	resp, err := http.Get(agent + "/stats")
	if err != nil {
		b.Fatal(err)
	}
	defer resp.Body.Close()
	var stats struct{ Open int }
	if err := json.NewDecoder(resp.Body).Decode(&stats); err != nil {
		b.Fatal(err)
	}
	return stats.Open
}

// Two instances on PostgreSQL and Redis hold 1,000 turns at once, whose browsers drop, reload and
// leave. The agent's own count of open streams proves the overlap.
func BenchmarkConsoleThousandTurns(b *testing.B) {
	const turns = 1000
	postgres, redis, agent := servers.Postgres(b), servers.Redis(b), testkit.Fake(b, "agent")
	instance := func() string {
		return testkit.Fake(b, "console", "--agent", agent, "--db", postgres.URL, "--redis", redis.URL)
	}
	config := browser.Config{
		Consoles: []string{instance(), instance()}, Agent: agent, Seed: 1, Browsers: turns, MaxTurns: turns,
		Duration: time.Minute, Settle: 2 * time.Minute, Timeout: time.Minute, Behavior: "slow=20s",
		Mix: browser.Mix{history.Watch: 2, history.Drop: 2, history.Reload: 2, history.TwoTabs: 1, history.Rename: 1, history.Leave: 1, history.Dawdle: 1},
	}
	for b.Loop() {
		done := make(chan history.History, 1)
		go func() {
			h, _ := browser.Run(b.Context(), config) // a bad configuration starts no turn, which fails below
			done <- h
		}()
		peak := 0
		for ; len(done) == 0; time.Sleep(250 * time.Millisecond) {
			peak = max(peak, consoleOpenTurns(b, agent))
		}
		h, succeeded := <-done, 0
		for _, turn := range h.Turns() {
			if turn.Status == history.Succeeded {
				succeeded++
			}
		}
		checks, _ := h.Judge()
		for _, c := range checks {
			if c.Status == result.Fail || c.Status == result.Unknown {
				b.Errorf("%s is %v: %s", c.ID, c.Status, c.Detail)
			}
		}
		if peak < turns || succeeded < turns {
			b.Errorf("%d turns ran at once and %d succeeded; the target is %d", peak, succeeded, turns)
		}
		b.ReportMetric(float64(peak), "turns-at-once")
		b.ReportMetric(float64(len(h.Ops)), "requests")
	}
}

// consoleHistory is a sound history.jsonl of turns that are each resumed after every tenth block.
func consoleHistory(turns, blocks int) string {
	h := history.History{Setup: history.Setup{Began: time.Now()}}
	var now history.Millis
	add := func(op history.Op) {
		op.Outcome, op.HTTP, op.Start, op.End = history.OK, http.StatusOK, now, now+1
		h.Ops, now = append(h.Ops, op), now+2
	}
	for turn := range turns {
		id, stored := fmt.Sprint("turn-", turn), &history.Stored{Status: history.Succeeded, RunIDs: []string{"run"}}
		for cursor := 0; cursor < blocks; cursor += 10 {
			op := history.Op{Kind: history.OpFollow, Turn: id, Cursor: cursor, Left: true}
			for seq := cursor + 1; seq <= cursor+10; seq++ {
				block := history.Block{Seq: seq, Kind: "text", Text: "Đơn của bạn"}
				op.Events = append(op.Events, history.Event{At: now, Type: "block", ID: strconv.Itoa(seq), Block: block})
				stored.Blocks = append(stored.Blocks, block)
			}
			add(op)
		}
		add(history.Op{Kind: history.OpRead, Turn: id, Stored: stored})
	}
	return string(h.Encode())
}

// consoleCheckTime is the best of three times to parse and judge a history.
func consoleCheckTime(b *testing.B, text string) time.Duration {
	best := time.Hour
	for range 3 {
		runtime.GC()
		began := time.Now()
		h, err := history.Parse("history.jsonl", text)
		checks, _ := h.Judge()
		best = min(best, time.Since(began))
		if i := slices.Index(history.CheckIDs(), "blocks-none-lost"); err != nil || checks[i].Status != result.Pass {
			b.Fatalf("%v, %+v", err, checks)
		}
	}
	return best
}

// A million events take under 10 s, and at most twice as long each as a tenth of them do.
func BenchmarkConsoleHistoryCheck(b *testing.B) {
	for _, shape := range []struct {
		name  string
		build func(events int) string
	}{
		{"many-turns", func(events int) string { return consoleHistory(events/20, 20) }},
		{"one-turn", func(events int) string { return consoleHistory(1, events) }},
	} {
		b.Run(shape.name, func(b *testing.B) {
			tenth, whole := shape.build(100_000), shape.build(1_000_000)
			for b.Loop() {
				small, large := consoleCheckTime(b, tenth), consoleCheckTime(b, whole)
				growth := large.Seconds() / small.Seconds()
				b.ReportMetric(large.Seconds(), "s/million")
				b.ReportMetric(growth, "x-for-10x")
				if large > 10*time.Second || growth > 20 {
					b.Errorf("a million events took %v, %.1f times as long as 100,000", large, growth)
				}
			}
		})
	}
}
