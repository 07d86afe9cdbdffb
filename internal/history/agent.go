package history

import (
	"fmt"
	"slices"
	"strings"
)

// StopGrace is how long after a Stop the agent may still be working.
const StopGrace Millis = 2000

// byRun splits stored blocks at each pause, since a pause ends a run.
func (s *Stored) byRun() [][]Block {
	runs := [][]Block{nil}
	for _, b := range s.Blocks {
		if b.Kind == "pause" {
			runs = append(runs, nil)
		} else {
			runs[len(runs)-1] = append(runs[len(runs)-1], b)
		}
	}
	return runs
}

func blocksMatchAgent(run *run, r *record) (v verdict) {
	end := r.ended()
	if end == nil {
		return v
	}
	runs := end.Stored.byRun()
	for i, id := range end.Stored.RunIDs[:min(len(runs), len(end.Stored.RunIDs))] {
		account := r.runs[id]
		if account == nil || run.disturbed && len(account.Run.Blocks) == 0 {
			continue // a restarted agent has forgotten what it sent
		}
		whole := i < len(runs)-1 || end.Stored.Status == Succeeded
		// S8: a stream that a fault cut cleanly is a success with a cut answer.
		whole = whole && (!run.disturbed || account.Run.State == "finished")
		if what := difference(runs[i], account.Run.Blocks, whole); what != "" {
			return broken(what, end, account)
		}
		v.exercised = v.exercised || whole
	}
	return v
}

// difference compares one run's blocks with what was sent. Of a run that was
// cut short, the console may have less, and the last block may be cut too.
func difference(stored, sent []Block, whole bool) string {
	for i, b := range stored {
		if i >= len(sent) {
			return fmt.Sprintf("block %d is %s, which the agent never sent", b.Seq, b.describe())
		}
		cut := !whole && i == len(stored)-1 && strings.HasPrefix(sent[i].Text, b.Text)
		if b.Kind != sent[i].Kind || b.Text != sent[i].Text && !cut {
			return fmt.Sprintf("block %d is %s, but the agent sent %s", b.Seq, b.describe(), sent[i].describe())
		}
	}
	if whole && len(sent) > len(stored) {
		return "the agent sent " + sent[len(stored)].describe() + ", which is not stored"
	}
	return ""
}

func agentRanOnce(_ *run, r *record) (v verdict) {
	for _, op := range r.of(OpAgent, OK) {
		if op.Run.Requests > 1 || op.Run.Executions > 1 {
			return broken(fmt.Sprintf("the agent was sent one run %d times, and ran it %d times", op.Run.Requests, op.Run.Executions), op)
		}
		v.exercised = true
	}
	return v
}

func stopReachesAgent(run *run, r *record) (v verdict) {
	stop := r.first(OpStop, OK)
	if stop == nil || r.endedAs(Cancelled) == nil {
		return v
	}
	for _, op := range r.of(OpAgent, OK) {
		// A frozen or cut-off driver cannot hang up, however sound it is.
		if op.Run.State == "running" && op.Start >= stop.End+StopGrace && !run.disturbed {
			return broken(fmt.Sprintf("the agent was still working %v after Stop", op.Start-stop.End), stop, op)
		}
		v.exercised = v.exercised || op.Run.State == "cancelled"
	}
	return v
}

func auditPerCall(run *run, r *record) verdict {
	end, audit := r.ended(), r.first(OpAudit, OK)
	if end == nil || audit == nil || audit.Start < end.End {
		return held(false)
	}
	if n, ok := repeated(audit.Rows); ok {
		return broken("model call "+itoa(n)+" has two audit rows", audit)
	}
	calls, whole, evidence := 0, end.Stored.Status == Succeeded, []*Op{audit}
	for _, id := range end.Stored.RunIDs {
		account := r.runs[id]
		if account == nil || run.disturbed && account.Run.State != "finished" {
			return held(false)
		}
		calls, evidence = calls+account.Run.ModelCalls, append(evidence, account)
	}
	if rows := len(audit.Rows); rows > calls || whole && rows < calls {
		return broken(fmt.Sprintf("%d model calls left %d audit rows", calls, rows), evidence...)
	}
	return held(whole && calls > 0)
}

func tracePerTool(_ *run, r *record) verdict {
	end, trace := r.ended(), r.first(OpTrace, OK)
	if end == nil || trace == nil || trace.Start < end.End {
		return held(false)
	}
	if n, ok := repeated(trace.Rows); ok {
		return broken("two trace rows have the number "+itoa(n), trace)
	}
	calls, served := 0, 0
	for _, b := range end.Stored.Blocks {
		if b.Kind == "tool_call" {
			calls++
		}
		if b.Served {
			served++ // its row is the runtime's to send
		}
	}
	if rows := len(trace.Rows); rows > calls || rows < calls-served {
		return broken(fmt.Sprintf("%d tool calls left %d trace rows", calls, rows), end, trace)
	}
	return held(calls > served)
}

func repeated(numbers []int) (int, bool) {
	sorted := slices.Sorted(slices.Values(numbers))
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return sorted[i], true
		}
	}
	return 0, false
}
