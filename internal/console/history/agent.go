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
	var runs [][]Block
	first := 0
	for i, b := range s.Blocks {
		if b.Kind == "pause" {
			runs = append(runs, s.Blocks[first:i])
			first = i + 1
		}
	}
	return append(runs, s.Blocks[first:])
}

func blocksMatchAgent(run *run, r *observed) (v verdict) {
	end := r.ended()
	if end == nil {
		return v
	}
	runs := end.Stored.byRun()
	for i, id := range end.Stored.RunIDs[:min(len(runs), len(end.Stored.RunIDs))] {
		account := r.runs[id] // what the agent says that it sent
		if account == nil || run.disturbed && len(account.Run.Blocks) == 0 {
			continue // a restarted agent has forgotten what it sent
		}
		whole := i < len(runs)-1 || end.Stored.Status == Succeeded
		// The console stores a cleanly cut stream as a success, with part of the answer (S8).
		whole = whole && (!run.disturbed || account.Run.State == "finished")
		if what := difference(runs[i], account.Run.Blocks, whole); what != "" {
			return broken(what, end, account)
		}
		v.exercised = v.exercised || whole
	}
	return v
}

// difference compares one run's stored blocks with those that the agent sent, and describes
// the first mismatch. Unless whole is set, blocks may be missing and the last may be cut short.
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

func agentRanOnce(_ *run, r *observed) (v verdict) {
	for _, op := range r.of(OpAgent, OK) {
		if op.Run.Requests > 1 || op.Run.Executions > 1 {
			return broken(fmt.Sprintf("the agent was sent one run %d times, and ran it %d times",
				op.Run.Requests, op.Run.Executions), op)
		}
		v.exercised = true
	}
	return v
}

func stopReachesAgent(run *run, r *observed) (v verdict) {
	stop := r.first(OpStop, OK)
	if stop == nil || r.endedAs(Cancelled) == nil {
		return v
	}
	for _, op := range r.of(OpAgent, OK) {
		// With faults, even a correct driver may be frozen or cut off, and so cannot hang up.
		if op.Run.State == "running" && op.Start >= stop.End+StopGrace && !run.disturbed {
			return broken(fmt.Sprintf("the agent was still working %v after Stop", op.Start-stop.End), stop, op)
		}
		v.exercised = v.exercised || op.Run.State == "cancelled"
	}
	return v
}

func auditPerCall(run *run, r *observed) verdict {
	end := r.ended()
	audit := r.first(OpAudit, OK)
	if end == nil || audit == nil || audit.Start < end.End {
		return held(false)
	}
	if n, ok := repeated(audit.Rows); ok {
		return broken("model call "+itoa(n)+" has two audit rows", audit)
	}
	whole := end.Stored.Status == Succeeded
	calls := 0
	evidence := []*Op{audit}
	for _, id := range end.Stored.RunIDs {
		account := r.runs[id]
		if account == nil || run.disturbed && account.Run.State != "finished" {
			return held(false)
		}
		calls += account.Run.ModelCalls
		evidence = append(evidence, account)
	}
	if rows := len(audit.Rows); rows > calls || whole && rows < calls {
		return broken(fmt.Sprintf("%d model calls left %d audit rows", calls, rows), evidence...)
	}
	return held(whole && calls > 0)
}

func tracePerTool(_ *run, r *observed) verdict {
	end := r.ended()
	trace := r.first(OpTrace, OK)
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
			served++ // its trace row comes from the runtime's callback, which may not have been called
		}
	}
	if rows := len(trace.Rows); rows > calls || rows < calls-served {
		return broken(fmt.Sprintf("%d tool calls left %d trace rows", calls, rows), end, trace)
	}
	return held(calls > served)
}

// repeated returns a number that occurs more than once, if there is one.
func repeated(numbers []int) (int, bool) {
	sorted := slices.Sorted(slices.Values(numbers))
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return sorted[i], true
		}
	}
	return 0, false
}
