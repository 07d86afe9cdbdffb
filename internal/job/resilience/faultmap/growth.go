package faultmap

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"fptload/internal/base/clock"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/target"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// This file has the tests of what grows with every turn: a thread, and the agent's process.

const (
	// With the model's answer, an input of paddingTokens makes a turn of about 1,000 tokens.
	paddingTokens = 850
	padding       = " Tôi xin kể thêm một chi tiết nữa để bạn hiểu rõ hơn."
	// A request that has not grown in levelTurns never will: the agent drops or sums up old turns.
	levelTurns = 30
)

// longThread talks on one thread until that has outgrown the model's window.
func (s *session) longThread(ctx context.Context, c *column) record.Check {
	check := record.Check{ID: "window", Headline: true}
	check.Fix = "give the model only the latest turns that fit, or a summary of the rest"
	window := s.model.ContextWindow()
	long := message{input: s.Prompt + strings.Repeat(padding, 4*paddingTokens/len(padding)+1), tool: s.usual.tool}
	u := s.newUser(c)
	var largest, level, inRow int
	for n := 1; ; n++ {
		t := u.send(ctx, long)
		if t == nil || t.Status == http.StatusTooManyRequests {
			return check.Unproven(whyNot(t), "lift the agent's rate limit for this test")
		}
		inRow++
		if s.answered(t) {
			inRow = 0
			level++
		}
		for _, call := range t.Model.Calls {
			if call.TokensIn > largest+paddingTokens/2 {
				largest, level = call.TokensIn, 0
			}
		}

		switch outgrown := (n-contract.BreakerFailures)*paddingTokens > window; {
		case inRow == n && n == contract.BreakerFailures:
			return check.Unproven("the agent takes no input of 1,000 tokens: "+whyNot(t), "")
		case inRow == contract.BreakerFailures:
			first := n - inRow + 1
			return check.Failed(fmt.Sprintf("from turn %d on, the thread got no answer: %s", first, judge.Describe(t)))
		case inRow == 0 && (outgrown || level >= levelTurns):
			const format = "%d long turns were answered, and no request had over %s tokens, of the model's %s"
			return check.Passed(fmt.Sprintf(format, n, humanize.Comma(int64(largest)), humanize.Comma(int64(window))))
		}
	}
}

const (
	// mostBytes is what a turn may keep. An agent may rightly keep its threads in memory, which takes far less.
	mostBytes = 256 << 10
	// mostHandles, for each turn, allows for a pool that is still filling.
	mostHandles = 0.5
	// leakSpan is how many batches are looked at together, so that one collection of garbage hides nothing.
	leakSpan = 2
)

// leak sends batches of turns, until the agent's processes stop growing.
func (s *session) leak(ctx context.Context, c *column) record.Check {
	check := record.Check{
		ID:       "growth",
		Headline: true,
		Fix:      "close what a turn opens, and bound every map that turns add to",
	}
	var used []target.Usage
	kept := ""
	for range experiment.LeakBatches {
		var turns record.Turns
		for len(turns) < experiment.LeakBatch && ctx.Err() == nil && !c.engine.Stopping() {
			turns = append(turns, s.together(ctx, c, c.Load.VUs, client.Options{})...)
		}
		if bad := turns.Bad(); len(turns) < experiment.LeakBatch || len(bad) > len(turns)/10 {
			if kept != "" {
				return check.Failed(kept + ", and then turns failed")
			}
			return check.Unproven(fmt.Sprintf("%d of a batch of %s were not good", len(bad), turns.InWords()), "")
		}
		clock.Sleep(ctx.Done(), time.Second/2) // connections that are closing have then gone
		if used = append(used, s.agent.Process.Usage()); len(used) <= leakSpan {
			continue
		}

		before, now := used[len(used)-1-leakSpan], used[len(used)-1]
		each := func(before, now int) float64 { return float64(now-before) / (leakSpan * experiment.LeakBatch) }
		bytes := each(int(before.Memory), int(now.Memory))
		switch {
		case each(before.Processes, now.Processes) >= mostHandles:
			kept = fmt.Sprintf("each turn kept a process: there are now %d", now.Processes)
		case each(before.Files, now.Files) >= mostHandles:
			kept = fmt.Sprintf("each turn kept a socket or a file: there are now %d", now.Files)
		case bytes > mostBytes:
			kept = fmt.Sprintf("each turn kept %s: memory is now %s",
				humanize.IBytes(uint64(bytes)), humanize.IBytes(now.Memory))
		default:
			return check.Passed(forecast(len(used)*experiment.LeakBatch, bytes))
		}
	}
	return check.Failed(fmt.Sprintf("through %d turns, %s", experiment.LeakBatches*experiment.LeakBatch, kept))
}

func forecast(turns int, bytesEach float64) string {
	words := fmt.Sprintf("%d turns kept no socket and no process", turns)
	if bytesEach < 1<<10 {
		return words + ", and memory is level"
	}
	return fmt.Sprintf("%s; memory grew by %s a turn, which would be 1 GiB in %s turns if it went on",
		words, humanize.IBytes(uint64(bytesEach)), humanize.Comma(int64((1<<30)/bytesEach)))
}
