// Package history is the record of what browsers asked a console and what they
// were told, and the pure checkers that judge that record. It knows the rules
// of docs/reference/lifecycle.md, and nothing of a console's routes or of how it is built.
package history

import "time"

// History is one run of browsers against a console.
type History struct {
	Setup Setup
	Ops   []Op
}

// Setup is what the checkers must know of a run to judge it, then or later.
type Setup struct {
	Began     time.Time `json:"began"`
	Target    string    `json:"target"`
	Seed      uint64    `json:"seed"`
	Actions   []Action  `json:"actions"`
	Deadlines Deadlines `json:"deadlines"`
	// Agent says that the fake agent stood behind the console, and was asked what it saw.
	Agent bool `json:"agent"`
	// Faults says that things were broken on purpose, so that a driver may really have died.
	Faults bool `json:"faults"`
	// Cut, if not empty, is why fptload stopped the run early.
	Cut string `json:"cut,omitempty"`
	// CutAtTurns is the limit of turns, if that ended the run before its time was up.
	CutAtTurns int64 `json:"cutAtTurns,omitempty"`
	// Partial marks a history that was saved while its run went on.
	Partial bool `json:"partial,omitempty"`

	// Adapter names the adapter. It is empty in a history of a release that had none,
	// and such a history lacks what some checks need.
	Adapter string `json:"adapter,omitempty"`
	// Lacks lists what the adapter left out: operations, NoPauseID and NoSecondUser.
	Lacks []string `json:"lacks,omitempty"`
	// Mistake, if not empty, is the first answer that the adapter could not map. Nothing is judged then.
	Mistake string `json:"mistake,omitempty"`

	// MaxLag is the longest that a browser may wait for what the console already has. 0 means DefaultMaxLag.
	MaxLag Millis `json:"maxLagMs,omitempty"`
	// Pauses are the times in which fptload itself stood still, in order.
	Pauses []Period `json:"pauses,omitempty"`
}

// What an adapter may leave out, besides its operations.
const (
	NoRunIDs     = "runIds"
	NoPauseID    = "pauseId"
	NoTitle      = "title"
	NoSecondUser = "user 1"
)

// Period is a stretch of time.
type Period struct {
	From Millis `json:"from"`
	To   Millis `json:"to"`
}

// Millis is a duration, or a time counted from Setup.Began, in milliseconds.
type Millis float64

// MillisOf converts a duration.
func MillisOf(d time.Duration) Millis { return Millis(d.Microseconds()) / 1000 }

// Duration converts back.
func (m Millis) Duration() time.Duration {
	return time.Duration(float64(m) * float64(time.Millisecond))
}

// String shows m to the millisecond.
func (m Millis) String() string { return m.Duration().Round(time.Millisecond).String() }

// Deadlines are a console's timeouts. Zero means unknown.
type Deadlines struct {
	// Window is the silence after which a reader declares a driver dead (T10).
	Window Millis `json:"readerWindowMs"`
	// Ceiling is the longest that one run may take (T11).
	Ceiling Millis `json:"ceilingMs"`
	// Reaper is how long after the ceiling the reaper may take: its grace and interval (T12).
	Reaper Millis `json:"reaperMs"`
	// Slack is added before a turn counts as late, for a busy machine or an outage.
	Slack Millis `json:"slackMs,omitempty"`
}

// Known reports whether the window and the ceiling are both given.
func (d Deadlines) Known() bool { return d.Window > 0 && d.Ceiling > 0 }

// All is the age of a run by which every timeout has expired.
func (d Deadlines) All() Millis { return max(d.Window, d.Ceiling+d.Reaper) }

// Late is the age after which a run must not be seen running.
func (d Deadlines) Late() Millis { return d.Ceiling + d.Reaper + d.Slack }

// Overdue reports whether a run that began no later than since must have ended by the time at.
// outage is when the console was last seen down. After an outage the reaper gets its full time again.
func (d Deadlines) Overdue(since, outage, at Millis) bool {
	return d.Known() && at > max(since, outage-d.Ceiling)+d.Late()
}

// Action is what a browser does with one turn.
type Action string

// The actions. Leave and Stall never reconnect, so only the console can end their turns.
const (
	Watch   Action = "watch"    // follow to the end
	Drop    Action = "drop"     // drop and resume at random cursors, again and again
	TwoTabs Action = "two-tabs" // the same from two tabs at once
	Dawdle  Action = "dawdle"   // read slowly, and come back late
	Reload  Action = "reload"   // fetch stored history, then reconnect after it
	Leave   Action = "leave"    // close the tab
	Answer  Action = "answer"   // answer a pause twice at once
	Rename  Action = "rename"   // rename the conversation mid-turn
	Stop    Action = "stop"     // press Stop mid-answer, or during a pause
	Long    Action = "long"     // follow a turn that outlasts the reader's window
	Hold    Action = "hold"     // leave a pause unanswered past every deadline
	Stall   Action = "stall"    // start a turn that the agent never ends

	DoubleSubmit Action = "double-submit" // send one message twice at once
	FollowUp     Action = "follow-up"     // watch a turn, and then a second one in the same conversation
	OtherUser    Action = "other-user"    // let another user try to read the turn, while it runs and after
	AgentError   Action = "agent-error"   // watch a turn that the agent ends with RUN_ERROR
)

// Kind is what an operation asked for.
type Kind string

// The kinds of operation.
const (
	OpCreate Kind = "create" // a new conversation
	OpStart  Kind = "start"  // a new turn, with its stream if the answer is one
	OpFollow Kind = "follow" // a turn's stream after a cursor
	OpRead   Kind = "read"   // a stored turn
	OpAnswer Kind = "answer" // the answer to a pause
	OpStop   Kind = "stop"
	OpRename Kind = "rename"
	OpTitle  Kind = "title" // a conversation's title and turns; an adapter calls it history
	OpAudit  Kind = "audit"
	OpTrace  Kind = "trace"
	OpAgent  Kind = "agent"      // the fake agent's GET /stats/runs/{runId}
	OpOther  Kind = "other-user" // a read by a user who does not own the conversation
)

// Outcome is how an operation ended.
type Outcome string

// The outcomes.
const (
	OK     Outcome = "ok"
	Failed Outcome = "failed"            // it certainly had no effect: a 4xx, or no connection
	Maybe  Outcome = "may-have-happened" // a 5xx, a timeout or a lost connection
)

// Op is one request and all that came back.
type Op struct {
	Browser int     `json:"browser"`
	Kind    Kind    `json:"op"`
	Outcome Outcome `json:"outcome"`
	Start   Millis  `json:"start"`
	End     Millis  `json:"end"`
	Console int     `json:"console,omitempty"` // which of the consoles, from 0
	HTTP    int     `json:"http,omitempty"`
	Error   string  `json:"error,omitempty"`

	Conversation string `json:"conversation,omitempty"`
	Turn         string `json:"turn,omitempty"`

	// Cursor is the Last-Event-ID of a follow, or the last block seen before a Stop.
	Cursor int `json:"cursor,omitempty"`
	// Events are a stream's blocks, pauses and final event. Transient ones are only counted.
	Events    []Event `json:"events,omitempty"`
	Transient int     `json:"transient,omitempty"`
	// Left says that the browser itself closed the stream, or gave up the request because the run ended.
	Left bool `json:"left,omitempty"`
	// Opened is when the head of the answer to a start or a follow came.
	Opened Millis `json:"opened,omitempty"`
	// Quiet says that a stream closed cleanly, or fell silent, with no final event. A browser then reconnects.
	Quiet bool `json:"quiet,omitempty"`
	// Open is the deltas that no block had closed when the stream ended.
	Open *Deltas `json:"open,omitempty"`
	// AfterEnd is the first event that came after the final one.
	AfterEnd *Event `json:"afterEnd,omitempty"`
	// Slow says that the browser read slowly on purpose, so that the times of the events prove nothing.
	Slow bool `json:"slow,omitempty"`

	// These describe a start. Watched: the browser stays until the run ends. Endless: the agent was asked
	// never to finish. GivesUp: it was asked to send RUN_ERROR. Twin: the message was sent twice at once.
	Watched bool `json:"watched,omitempty"`
	Endless bool `json:"endless,omitempty"`
	GivesUp bool `json:"givesUp,omitempty"`
	Twin    bool `json:"twin,omitempty"`

	// Asked is what another user tried, and Leaked says that the answer showed some of the conversation.
	Asked  Kind `json:"asked,omitempty"`
	Leaked bool `json:"leaked,omitempty"`

	// Text is a title, or the open text that was on the screen at a Stop.
	Text   string    `json:"text,omitempty"`
	Stored *Stored   `json:"stored,omitempty"`
	Rows   []int     `json:"rows,omitempty"` // the numbers of the audit or trace rows
	Run    *AgentRun `json:"run,omitempty"`
	Turns  []string  `json:"turns,omitempty"` // those that a conversation lists
	// Untitled says that the adapter gave no title with them.
	Untitled bool `json:"untitled,omitempty"`
}

// Lost reports whether the request got no definite answer, which is how a fault looks.
func (op Op) Lost() bool { return op.Outcome == Maybe || op.Outcome == Failed && op.HTTP == 0 }

// Outage reports whether the operation found its console, or the console's database, down or frozen.
func (op Op) Outage(d Deadlines) bool {
	if op.Kind != OpCreate && op.Kind != OpRead {
		return false
	}
	tooSlow := d.Slack > 0 && op.End-op.Start > d.Slack
	return op.Lost() || tooSlow
}

// Block is a finished piece of a turn (T4).
type Block struct {
	Seq  int    `json:"seq,omitempty"`
	Kind string `json:"kind,omitempty"`
	Text string `json:"text,omitempty"`
	// Served marks a tool call that a callback traces, not the stream (T7).
	Served bool `json:"served,omitempty"`
}

// Event is one event of a stream.
type Event struct {
	At   Millis `json:"at"`
	Type string `json:"type"`
	ID   string `json:"id,omitempty"`
	Block
	Status string `json:"status,omitempty"`
	// Deltas are those that led up to a text or reasoning block, on this stream.
	Deltas *Deltas `json:"deltas,omitempty"`
}

// Numbered reports whether the event is a block or a pause (T5).
func (e Event) Numbered() bool { return e.Type == "block" || e.Type == "pause" }

// Final reports whether the event ends its stream.
func (e Event) Final() bool { return e.Type == "done" || e.Type == "error" || e.Type == "status" }

// The states of a turn (T13).
const (
	Running    = "running"
	Awaiting   = "awaiting"
	Succeeded  = "succeeded"
	TurnFailed = "failed"
	TimedOut   = "timed_out"
	Cancelled  = "cancelled"
)

// Stored is a turn as a read gave it.
type Stored struct {
	Status string   `json:"status"`
	Code   string   `json:"code,omitempty"`
	RunIDs []string `json:"runIds"`
	Blocks []Block  `json:"blocks"`
}

// Ended reports whether the turn was in an end state.
func (s *Stored) Ended() bool { return s.Status != Running && s.Status != Awaiting }

// LastSeq is the highest block number, which is a reloaded page's cursor.
func (s *Stored) LastSeq() (last int) {
	for _, b := range s.Blocks {
		last = max(last, b.Seq)
	}
	return last
}

func (s *Stored) pauses() (n int) {
	for _, b := range s.Blocks {
		if b.Kind == "pause" {
			n++
		}
	}
	return n
}

// AgentRun is the fake agent's own account of one run.
type AgentRun struct {
	ID         string  `json:"id"`
	Requests   int     `json:"requests"`
	Executions int     `json:"executions"`
	State      string  `json:"state"`
	Blocks     []Block `json:"blocks"`
	ModelCalls int     `json:"modelCalls"`
	// Outcome is "success", "interrupt" or "error", once the agent has sent its terminal frame.
	Outcome string `json:"outcome,omitempty"`
	// Times has an entry for each block. They and Now are on the agent's clock.
	Times []BlockTimes `json:"times,omitempty"`
	Now   Millis       `json:"nowMs,omitempty"`
}

// BlockTimes says when the agent sent a block's first piece, and its end. 0 is never.
type BlockTimes struct {
	First Millis `json:"firstMs"`
	End   Millis `json:"endMs"`
}
