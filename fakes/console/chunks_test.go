package console_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"fptload/fakes/console"
	"fptload/fakes/console/internal/store"
	"fptload/fakes/console/internal/turn"
	"fptload/internal/wire/contract"
)

func (w *world) trace(id string) []store.Trace {
	w.Helper()
	return decode[struct{ Rows []store.Trace }](w.do("GET /turns/"+id+"/trace", "")).Rows
}

func toolCall(id, name string) []string {
	return []string{
		fmt.Sprintf(`{"type":"TOOL_CALL_START","toolCallId":%q,"toolCallName":%q}`, id, name),
		fmt.Sprintf(`{"type":"TOOL_CALL_ARGS","toolCallId":%q,"delta":"{}"}`, id),
		fmt.Sprintf(`{"type":"TOOL_CALL_END","toolCallId":%q}`, id),
		fmt.Sprintf(`{"type":"TOOL_CALL_RESULT","toolCallId":%q,"content":{"ok":1}}`, id),
	}
}

func everyChunk(t *testing.T, storage setup) {
	w := newWorld(t, storage)
	stream, run := w.hello()
	run.send(
		`{"type":"REASONING_MESSAGE_CONTENT","messageId":"r","delta":"hm"}`,
		`{"type":"REASONING_MESSAGE_END","messageId":"r"}`,
		`{"type":"TEXT_MESSAGE_CONTENT","messageId":"x","delta":"foreign","threadId":"other"}`,
		`{"type":"CUSTOM","name":"compaction_start"}`,
		`{"type":"CUSTOM","name":"guardrail",`+
			`"value":{"checkpoint":"input","kind":"pii","subject":"phone","action":"mask","content":"0901"}}`,
	)
	run.send(toolCall("t", "lookup")...)
	run.send(usage("fake-chat", 100, 20), usage("summarizer", 1000, 5), content("m", "nul\x00"), success)
	stream.expect("delta hm", "block#1 hm", "compaction_start", "guardrail", "tool_start", "tool_progress",
		"block#2 {}",
		`block#3 {"ok":1}`, "usage", "usage", "delta nul\x00", "block#4 nul\x00", "done succeeded")

	stored := w.read(stream.turn)
	equal(t, stored.Totals, turn.Totals{Calls: 2, InputTokens: 1100, OutputTokens: 25, ContextSize: 120})
	equal(t, stored.Guardrails, []turn.Guardrail{{Checkpoint: "input", Kind: "pii", Subject: "phone", Action: "mask"}})
	equal(t, stored.Blocks[3], turn.Block{Seq: 4, Kind: turn.Text, Text: "nul\x00", MessageID: "m"})
	equal(t, len(w.audit("/turns/"+stream.turn)), 2)
	rows := w.trace(stream.turn)
	equal(t, []string{
		fmt.Sprint(len(rows)), rows[0].Tool, rows[0].Input, *rows[0].Answer,
	}, []string{"1", "lookup", "{}", `{"ok":1}`})
}

func smallFrames(c *console.Config) { c.Agent.Limits.FrameBytes = 200 }

func endings(t *testing.T, storage setup) {
	w := newWorld(t, storage, smallFrames)
	for _, c := range []struct{ last, want string }{
		{"", "done succeeded"}, // S8: no terminal frame
		{content("m", strings.Repeat("a", 200)), "error failed LIMIT_EXCEEDED"},
		{`{"type":"RUN_ERROR","message":"no\u0000"}`, "error failed AGENT_ERROR"},
		{interrupt(`{"kind":"odd"}`), "error failed INTERRUPT_REJECTED"},
	} {
		stream, run := w.hello()
		run.send(content("m", "half"), c.last)
		close(run.frames)
		stream.expect("delta half", "block#1 half", c.want)
	}
}

func portalProfile(t *testing.T, storage setup) {
	w := newWorld(t, storage, smallFrames, func(c *console.Config) { c.Agent.Profile = contract.Portal })
	stream, run := w.hello()
	run.send(content("m", "a"), content("m", strings.Repeat("x", 200)), content("m", "b"))
	close(run.frames)
	stream.expect("delta a", "delta b", "block#1 ab", "error failed STREAM_TRUNCATED")
}

func budgetEndsATurn(t *testing.T, storage setup) {
	w := newWorld(t, storage, settings(t, `
departments: [{name: General, budget: small}]
budgets: [{name: small, tokens: 100}]
titling: {}
`))
	stream, run := w.hello()
	run.send(usage("fake-chat", 90, 9), content("m", "so far"), usage("fake-chat", 1, 0))
	stream.expect("usage", "delta so far", "usage", "block#1 so far", "error failed BUDGET_EXCEEDED")
	receive(t, run.hungUp)
	w.do("POST "+w.newConversation()+"/turns", `{"input":"more"}`).is(402, "100 of its 100 tokens")
}

func replayedChunks(t *testing.T, storage setup) {
	w := newWorld(t, storage)
	_, id := w.abandon()
	db := w.db()
	fence := w.read(id).Fence()
	for range 2 {
		check(t, db.Apply(t.Context(), fence, turn.Change{
			Blocks:    []turn.Block{{Seq: 2, Kind: turn.ToolCall, ToolCallID: "t"}},
			Usage:     &turn.Usage{Call: 1, InputTokens: 7},
			Guardrail: &turn.Guardrail{Key: "g"},
		}))
	}
	check(t, db.Apply(t.Context(), fence, turn.Change{Blocks: []turn.Block{{Seq: 1, Kind: turn.Text, Text: "other"}}}))
	stored := w.read(id)
	equal(t, len(stored.Blocks), 2)
	equal(t, stored.LastSeq, 2)
	equal(t, len(stored.Guardrails), 1)
	equal(t, len(w.trace(id)), 1)
	equal(t, len(w.audit("/turns/"+id)), 1)
	equal(t, stored.Totals, turn.Totals{Calls: 1, InputTokens: 7})
	equal(t, stored.Blocks[0].Text, "kept")
}

func callbackTraces(t *testing.T, storage setup) {
	w := newWorld(t, storage, settings(t, "servedTools: [search]"), func(c *console.Config) {
		c.CallbackSecret = "s3cret"
	})
	stream, run := w.hello()
	report := func(secret, id, tool string) *reply {
		body := fmt.Sprintf(`{"turnId":%q,"toolCallId":%q,"tool":%q,"input":"q","answer":"a","ms":5}`,
			stream.turn, id, tool)
		return w.do("POST /callback/trace", body, "X-Callback-Secret", secret)
	}
	report("", "s0", "search").is(401, "BAD_SECRET")
	report("s3cre", "s0", "search").is(401, "BAD_SECRET")
	report("s3cret", "c0", "calculate").is(409, "NOT_SERVED")

	// Both writers at once, and each callback twice.
	const each = 5
	var callbacks sync.WaitGroup
	for i := range each {
		run.send(toolCall(fmt.Sprint("c", i), "calculate")...)
		run.send(toolCall(fmt.Sprint("s", i), "search")...)
		for range 2 {
			callbacks.Go(func() { report("s3cret", fmt.Sprint("s", i), "search").is(200, "General") })
		}
	}
	callbacks.Wait()
	run.send(success)
	w.await(stream.turn, turn.Succeeded)
	writers := map[string]int{}
	for i, row := range w.trace(stream.turn) {
		equal(t, row.Number, i+1)
		writers[row.Writer+" "+row.Tool]++
	}
	equal(t, writers, map[string]int{"stream calculate": each, "callback search": each})
	report("s3cret", "late", "search").is(409, "NOT_RUNNING")
}

func (w *world) metric(line string) bool {
	return strings.Contains(w.do("GET /metrics", "").text(), "fptload_fake_console_"+line+"\n")
}

func metricsCountTurns(t *testing.T, storage setup) {
	w := newWorld(t, storage)
	stream, run := w.hello()
	w.do("GET /metrics", "").is(200, "fptload_fake_console_active_runs 1\n")
	run.say("m", "hi")
	run.send(success)
	stream.expectStored("block#1 hi", "done succeeded")
	for _, line := range []string{
		`turns_started_total 1`, `turns_ended_total{code="",status="succeeded"} 1`,
		`blocks_stored_total 1`, `active_runs 0`,
		`open_readers 0`, `requests_total{code="201",route="POST /conversations"} 1`,
	} {
		eventually(t, line, func() bool { return w.metric(line) })
	}
}
