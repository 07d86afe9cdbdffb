package history

import (
	"fmt"
	"strings"
)

// These build the operations of one turn. story gives them their times.

func blocks(seqs ...int) (all []Block) {
	for _, seq := range seqs {
		all = append(all, Block{Seq: seq, Kind: "text", Text: fmt.Sprint("words ", seq)})
	}
	return all
}

func start(seqs ...int) Op {
	op := follow(0, seqs...)
	op.Kind = OpStart
	return op
}

func follow(cursor int, seqs ...int) Op {
	op := Op{Kind: OpFollow, HTTP: 200, Cursor: cursor, Left: true}
	for _, b := range blocks(seqs...) {
		op.Events = append(op.Events, Event{Type: "block", ID: itoa(b.Seq), Block: b})
	}
	return op
}

// read takes a state with its code, such as "timed_out DRIVER_LOST".
func read(state string, seqs ...int) Op {
	status, code, _ := strings.Cut(state, " ")
	return Op{
		Kind:   OpRead,
		HTTP:   200,
		Stored: &Stored{Status: status, Code: code, RunIDs: []string{"run 1"}, Blocks: blocks(seqs...)},
	}
}

// paused is a read whose one block is a pause.
func paused(state string) Op { return read(state, 1).kinds("pause") }

func agent(state string, calls int, seqs ...int) Op {
	return Op{
		Kind: OpAgent,
		Run: &AgentRun{
			ID:         "run 1",
			Requests:   1,
			Executions: 1,
			State:      state,
			ModelCalls: calls,
			Blocks:     blocks(seqs...),
		},
	}
}

func answer() Op                     { return Op{Kind: OpAnswer, HTTP: 202} }
func stop(onScreen string) Op        { return Op{Kind: OpStop, HTTP: 200, Text: onScreen} }
func rename(title string) Op         { return Op{Kind: OpRename, HTTP: 200, Text: title} }
func title(title string) Op          { return Op{Kind: OpTitle, HTTP: 200, Text: title} }
func rows(kind Kind, rows ...int) Op { return Op{Kind: kind, HTTP: 200, Rows: rows} }

// outage is a request that reached no console, which marks the run as disturbed.
func outage() Op { return Op{Kind: OpRead, Outcome: Failed} }

func (op Op) with(edit func(*Op)) Op {
	edit(&op)
	return op
}
func (op Op) at(t Millis) Op {
	op.Start = t
	return op
}
func (op Op) until(t Millis) Op {
	op.End = t
	return op
}
func (op Op) on(console int) Op {
	op.Console = console
	return op
}
func (op Op) maybe() Op {
	op.Outcome = Maybe
	op.Left = false
	return op
}
func (op Op) refused(status int) Op {
	return Op{Kind: op.Kind, Cursor: op.Cursor, Outcome: Failed, HTTP: status}
}

func (op Op) ends(chunk, status string) Op {
	op.Events = append(op.Events, Event{Type: chunk, Status: status})
	op.Left = false
	return op
}

func (op Op) kinds(kinds ...string) Op {
	for i, kind := range kinds {
		op.Stored.Blocks[i].Kind = kind
	}
	return op
}

func (op Op) runs(n int) Op {
	for i := 2; i <= n; i++ {
		op.Stored.RunIDs = append(op.Stored.RunIDs, fmt.Sprint("run ", i))
	}
	return op
}

// story puts operations one after the other, 10 ms apart, unless at or until says otherwise.
// A run is late after 10 s.
func story(ops ...Op) History {
	h := History{Setup: Setup{
		Agent: true, Deadlines: Deadlines{Window: 3000, Ceiling: 6000, Reaper: 1000, Slack: 3000},
		Actions: []Action{
			Watch, Drop, TwoTabs, Dawdle, Reload, Leave, Answer, Rename, Stop, Long, Hold, Stall,
			DoubleSubmit, OtherUser,
		},
		Adapter: "adapter.js", MaxLag: 2000,
	}}
	var now Millis
	for _, op := range ops {
		if op.Start == 0 {
			op.Start = now + 10
		}
		op.End = max(op.End, op.Start+5)
		now = op.Start
		if op.Outcome == "" {
			op.Outcome = OK
		}
		op.Conversation = "chat"
		if op.Turn == "" && (op.Kind != OpStart || op.HTTP == 200) {
			op.Turn = "turn"
		}
		if (op.Kind == OpStart || op.Kind == OpFollow) && op.HTTP == 200 {
			op.Opened = op.Start + 1
		}
		for i := range op.Events {
			op.Events[i].At = op.End
		}
		h.Ops = append(h.Ops, op)
	}
	return h
}

func (h History) withFaults() History {
	h.Setup.Faults = true
	return h
}

func (h History) withPause(from, to Millis) History {
	h.Setup.Pauses = []Period{{from, to}}
	return h
}

func listing(turns ...string) Op { return Op{Kind: OpTitle, HTTP: 200, Turns: turns} }
func other(leaked bool) Op       { return Op{Kind: OpOther, Asked: OpRead, HTTP: 200, Leaked: leaked} }

func (op Op) second() Op  { return op.with(func(op *Op) { op.Turn = "2" }) }
func (op Op) twin() Op    { return op.with(func(op *Op) { op.Twin = true }) }
func (op Op) watched() Op { return op.with(func(op *Op) { op.Watched = true }) }
func (op Op) endless() Op { return op.with(func(op *Op) { op.Endless = true }) }

// closed is a stream that the console closed with no final event.
func (op Op) closed() Op { return op.maybe().with(func(op *Op) { op.Quiet = true }) }

// typed gives the first block of a stream its deltas.
func (op Op) typed(first Millis, bytes int, fit Fit) Op {
	op.Events[0].Deltas = &Deltas{Count: 20, Bytes: bytes, First: first, Fit: fit}
	return op
}

func (op Op) then(chunk string) Op {
	return op.with(func(op *Op) { op.AfterEnd = &Event{Type: chunk} })
}

// finished is the agent's account of one block, written between two times on our clock.
// The agent's own clock is an hour ahead.
func finished(outcome string, first, end Millis) Op {
	const ahead, asked = 3_600_000, 20_000
	op := agent("finished", 0, 1).at(asked).until(asked + 10)
	op.Run.Outcome = outcome
	op.Run.Now = ahead + asked + 5
	op.Run.Times = []BlockTimes{{ahead + first, ahead + end}}
	return op
}
