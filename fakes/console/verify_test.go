package console_test

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"fptload/fakes/console"
	"fptload/internal/console/adapter"
	"fptload/internal/console/browser"
	"fptload/internal/console/history"
	"fptload/internal/record"
	"fptload/internal/testkit"
	"fptload/internal/traffic/budget"
	"fptload/internal/wire/client"
)

func visit(t *testing.T, config browser.Config) map[string]record.Check {
	config.Timeout = waitLimit
	config.Settle = waitLimit
	config.MaxLag = cmp.Or(config.MaxLag, waitLimit)
	h, err := browser.Run(t.Context(), config)
	check(t, err)
	checks, _ := h.Judge()
	byID := map[string]record.Check{}
	for _, c := range checks {
		byID[c.ID] = c
	}
	return byID
}

// twoUsers is the built-in adapter with a second user.
func twoUsers(t *testing.T, url string) *adapter.Adapter {
	a, err := adapter.Load(t.Context(), adapter.Config{
		Variables: []string{adapter.OtherUser + "=7000000002"},
		Web:       client.Config{URL: url},
	})
	check(t, err)
	return a
}

// relaxed returns a configuration whose timeouts do not expire even on a busy machine.
func relaxed(agent string) console.Config {
	return console.Config{Agent: client.Config{URL: agent}, ReaderWindow: waitLimit, StoreTimeout: waitLimit}
}

func TestCorrectConsolePasses(t *testing.T) {
	testkit.Slow(t, "it plays browsers for seconds")
	t.Parallel()
	onBothSetups(t, func(t *testing.T, storage setup) {
		agent := startFakeAgent(t)
		config := relaxed(agent)
		config.DB, config.Redis = storage(t)
		config.BufferSize = 16 // so that cursors do fall out
		_, first := startConsole(t, config)
		_, second := startConsole(t, config)

		const count = 4
		seeds := map[string]func(*testing.T){}
		passed := make(chan string, count*len(history.CheckIDs()))
		for seed := range uint64(count) {
			seeds[fmt.Sprint("seed ", seed)] = func(t *testing.T) {
				for id, c := range visit(t, browser.Config{
					Consoles: []string{first, second}, Agent: agent, Seed: seed, Browsers: 13, Duration: time.Second,
					Adapter: twoUsers(t, first),
				}) {
					if id == history.CheckLive {
						continue // so many browsers in one process spoil the timing; package cli tests it
					}
					if c.Status == record.Fail || id == "turns-read-back" && c.Status != record.Pass {
						t.Errorf("%s: %s", id, c.Detail)
					} else if c.Status == record.Pass {
						passed <- id
					}
				}
			}
		}
		together(t, 2, seeds)
		close(passed)
		proven := map[string]bool{"pause-waits": true, "deadlines-kept": true} // by the next test
		proven[history.CheckLive] = true
		for id := range passed {
			proven[id] = true
		}
		equal(t, len(proven), len(history.CheckIDs()))
	})
}

// This test runs alone, because its turns must get enough CPU to pause before their short timeouts.
func TestCorrectConsoleKeepsItsClocks(t *testing.T) {
	testkit.Slow(t, "it waits for timeouts of seconds")
	agent := startFakeAgent(t)
	config := console.FastConfig(agent)
	config.ReaderWindow = 6 * time.Second
	_, url := startConsole(t, config)
	checks := visit(t, browser.Config{
		Consoles: []string{url}, Agent: agent, Browsers: 2, Budget: budget.New(2), Duration: time.Second,
		Mix: browser.Mix{history.Hold: 1, history.Stall: 1},
	})
	for _, id := range []string{"pause-waits", "deadlines-kept"} {
		if checks[id].Status != record.Pass {
			t.Errorf("%+v", checks[id])
		}
	}
}

// clockBugs show only after a timeout. Each is tested with short timeouts and an action that waits for them.
var clockBugs = map[string]history.Action{
	"window-from-connection": history.Long, "reaper-ends-paused": history.Hold, "timeout-not-stored": history.Stall,
}

// This test runs alone, and few bugs at a time. Some bugs show for under a second,
// and a browser that waits for CPU would miss them.
func TestEveryBugIsCaught(t *testing.T) {
	testkit.Slow(t, "it plays browsers for seconds")
	waiting := map[string]func(*testing.T){}
	busy := map[string]func(*testing.T){}
	for _, bug := range console.Bugs() {
		tests := busy
		if _, ok := clockBugs[bug.Name]; ok {
			tests = waiting
		}
		tests[bug.Name] = func(t *testing.T) {
			agent := startFakeAgent(t)
			config := relaxed(agent)
			run := browser.Config{Agent: agent, Seed: 1, Duration: time.Second}
			if action, ok := clockBugs[bug.Name]; ok {
				config = console.FastConfig(agent)
				run.Mix = browser.Mix{action: 1}
				run.Browsers = 2
				run.Hold = 12 * time.Second
			}
			config.Bug = bug.Name
			settings(t, "titling: {model: titler, delay: 1s}")(&config)
			_, url := startConsole(t, config)
			run.Consoles = []string{url}
			run.Adapter = twoUsers(t, url)
			if bug.CaughtBy == history.CheckLag {
				run.MaxLag = time.Second
			}
			if bug.Name == "send-before-store" {
				// It shows only between two blocks. A busy console that has fallen behind the agent leaves no such gap.
				run.Behavior = "stall=4s"
			}
			if c := visit(t, run)[bug.CaughtBy]; c.Status != record.Fail {
				t.Errorf("%s gave %v: %s", bug.CaughtBy, c.Status, c.Detail)
			}
		}
	}
	together(t, len(waiting), waiting)
	together(t, 2, busy)
}

func TestLiteralReplayBreaksTwoGuarantees(t *testing.T) {
	testkit.Slow(t, "it plays browsers for seconds")
	t.Parallel()
	config := relaxed(startFakeAgent(t))
	config.LiteralReplay = true
	config.BufferSize = 2 // so that a second tab often finds the first block gone
	_, url := startConsole(t, config)
	checks := visit(t, browser.Config{
		Consoles: []string{url}, Duration: 2 * time.Second, Faults: true,
		Browsers: 24, Mix: browser.Mix{history.TwoTabs: 1},
	})
	for id, c := range checks {
		if want := id == "blocks-none-lost" || id == "live-turn-lives"; want != (c.Status == record.Fail) {
			t.Errorf("%s gave %v: %s", id, c.Status, c.Detail)
		}
	}
}

func TestManualListsEveryCheck(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/verify.md")
	check(t, err)
	var rows []string
	for _, id := range history.CheckIDs() {
		rows = append(rows, "\n| `"+id+"` |")
	}
	for _, row := range rows {
		if !strings.Contains(string(manual), row) {
			t.Errorf("docs/reference/verify.md lacks %s", row)
		}
	}
}
