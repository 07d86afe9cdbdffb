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

	"fptload/internal/console/browser"
	"fptload/internal/console/history"
	"fptload/internal/record"
	"fptload/internal/testkit"
	"fptload/internal/testkit/servers"
	"fptload/internal/traffic/budget"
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
// leave. The agent's own count of open streams proves the overlap. The browsers share the built-in adapter.
func BenchmarkConsoleThousandTurns(b *testing.B) {
	onlyWhenFull(b)
	const turns = 1000
	postgres := servers.Postgres(b)
	redis := servers.Redis(b)
	agent := testkit.Fake(b, "agent")
	instance := func() string {
		return testkit.Fake(b, "console", "--agent", agent, "--db", postgres.URL, "--redis", redis.URL)
	}
	config := browser.Config{
		Consoles: []string{instance(), instance()}, Agent: agent, Seed: 1, Browsers: turns,
		Budget:   budget.New(int64(turns)),
		Duration: time.Minute, Settle: 2 * time.Minute, Timeout: time.Minute, Behavior: "slow=20s",
		Mix: browser.Mix{
			history.Watch: 2, history.Drop: 2, history.Reload: 2,
			history.TwoTabs: 1, history.Rename: 1, history.Leave: 1, history.Dawdle: 1,
		},
	}
	for b.Loop() {
		done := make(chan history.History, 1)
		go func() {
			h, _ := browser.Run(b.Context(), config) // a bad configuration starts no turn, which fails below
			done <- h
		}()
		peak := 0
		for len(done) == 0 {
			peak = max(peak, consoleOpenTurns(b, agent))
			time.Sleep(250 * time.Millisecond)
		}
		h := <-done
		succeeded := 0
		for _, turn := range h.Turns() {
			if turn.Status == history.Succeeded {
				succeeded++
			}
		}
		checks, _ := h.Judge()
		for _, c := range checks {
			if c.ID == history.CheckLive || c.ID == history.CheckLag {
				continue // the consoles, their storage and the browsers all share this machine's cores
			}
			if c.Status == record.Fail || c.Status == record.Unknown {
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

// consoleHistory returns a correct history.jsonl, in which a browser reconnects after every ten blocks.
func consoleHistory(turns, blocks int) string {
	h := history.History{Setup: history.Setup{Began: time.Now(), Adapter: "built-in"}}
	var now history.Millis
	add := func(op history.Op) {
		op.Outcome = history.OK
		op.HTTP = http.StatusOK
		op.Start = now
		op.Opened = now
		op.End = now + 1
		h.Ops = append(h.Ops, op)
		now += 2
	}
	for turn := range turns {
		id := fmt.Sprint("turn-", turn)
		stored := &history.Stored{Status: history.Succeeded, RunIDs: []string{"run"}}
		for cursor := 0; cursor < blocks; cursor += 10 {
			op := history.Op{Kind: history.OpFollow, Turn: id, Cursor: cursor, Left: true}
			for seq := cursor + 1; seq <= cursor+10; seq++ {
				block := history.Block{Seq: seq, Kind: "text", Text: "Đơn của bạn"}
				event := history.Event{At: now, Type: "block", ID: strconv.Itoa(seq), Block: block}
				op.Events = append(op.Events, event)
				stored.Blocks = append(stored.Blocks, block)
			}
			add(op)
		}
		add(history.Op{Kind: history.OpRead, Turn: id, Stored: stored})
	}
	return string(h.Encode())
}

// consoleCheckTime times parsing and judging a history.
func consoleCheckTime(b *testing.B, text string) time.Duration {
	runtime.GC()
	began := time.Now()
	h, err := history.Parse("history.jsonl", text)
	if err != nil {
		b.Fatal(err)
	}
	checks, _ := h.Judge()
	took := time.Since(began)
	if check := checks[slices.Index(history.CheckIDs(), "blocks-none-lost")]; check.Status != record.Pass {
		b.Fatalf("%+v", check)
	}
	return took
}

// BenchmarkConsoleHistoryCheck checks that a million events are judged quickly, and in about linear time.
func BenchmarkConsoleHistoryCheck(b *testing.B) {
	for _, shape := range []struct {
		name  string
		build func(events int) string
	}{
		{"many-turns", func(events int) string { return consoleHistory(events/20, 20) }},
		{"one-turn", func(events int) string { return consoleHistory(1, events) }},
	} {
		b.Run(shape.name, func(b *testing.B) {
			tenth := shape.build(100_000)
			whole := shape.build(1_000_000)
			round := func() []float64 {
				small := consoleCheckTime(b, tenth).Seconds()
				large := consoleCheckTime(b, whole).Seconds()
				return []float64{large, large / small}
			}
			requireAll(b, round,
				atMost("seconds for a million events", 10, noMargin),
				atMost("times as long as a tenth of them", 20, cpuMargin))
		})
	}
}
