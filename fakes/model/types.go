package model

import (
	"time"

	"fptload/fakes/model/internal/api"
	"fptload/fakes/model/internal/fault"
	"fptload/fakes/model/internal/reply"
	"fptload/fakes/model/internal/schema"
)

// A Call is one request to the model, as GET /control/calls gives it.
type Call struct {
	ID uint64 `json:"id"`
	// API is "chat", "responses", "embeddings", "anthropic" or "gemini".
	API      string `json:"api"`
	Streamed bool   `json:"streamed"`
	// Step is a short name for what the call asks for: its schema, its tool, or the start of its system prompt.
	Step string `json:"step,omitempty"`
	// Digest is a hash of the path and the body. A retry has the same as the call that it repeats.
	Digest string `json:"digest"`

	StartedAt time.Time `json:"startedAt"`
	// FirstTokenAt is zero if no token was sent. A call that is not streamed sends all at its end.
	FirstTokenAt time.Time `json:"firstTokenAt,omitzero"`
	EndedAt      time.Time `json:"endedAt,omitzero"`
	// Status is 0 if no response head was sent.
	Status int `json:"status"`
	End    End `json:"end"`

	// Fault is the name of the fault that hit the call, or "quota" for a 429 of the quotas.
	Fault   string `json:"fault,omitempty"`
	FaultID int    `json:"faultId,omitempty"`
	// RetryAfter is the Retry-After header that was sent, in seconds.
	RetryAfter int `json:"retryAfter,omitempty"`

	// TokensIn is 0 for a call that was refused. TokensOut counts the tokens that were sent.
	TokensIn  int `json:"tokensIn"`
	TokensOut int `json:"tokensOut"`

	// Turns are the turn markers in the latest user input, and AllTurns those anywhere in the
	// request. Both are in order of appearance, and hold the last 256 at most.
	Turns    []string `json:"turns,omitempty"`
	AllTurns []string `json:"allTurns,omitempty"`

	// From are the turns behind the earlier answers that the request holds, such as a summary.
	From []string `json:"from,omitempty"`
	// Tool is the name of the tool that the answer calls, if it is a tool call.
	Tool string `json:"tool,omitempty"`
	// Undecided says why the call got a 400: it required one of several tools, and none was allowed.
	Undecided string `json:"undecided,omitempty"`
	// Marker is the first word of the answer, and comes again every few words. EndMarker is its
	// last word, which a cut answer lacks. Both are empty if the answer has no markers.
	Marker    string `json:"marker,omitempty"`
	EndMarker string `json:"endMarker,omitempty"`
	// Said is the [Digest] of the answer from one marker to the other, or of the text of a rule.
	Said string `json:"said,omitempty"`
	// Refusal is the message of a 400, which a real provider would give too.
	Refusal string `json:"refusal,omitempty"`
}

// Answers reports whether the call asked for an answer, and not for embeddings.
func (c *Call) Answers() bool { return c.API != api.Embeddings.Name }

// Admits reports whether a fault of this name can act on such a call.
func (c *Call) Admits(name string) bool {
	switch fault.Kind(name) {
	case fault.StreamError:
		return c.Streamed
	case fault.BadArguments: // where arguments are an object in the response, they cannot be broken
		return c.Tool != "" && c.API != api.Generate.Name && (c.Streamed || c.API != api.Messages.Name)
	case fault.ToolLoop:
		return c.Tool != ""
	case fault.Empty, fault.Drip, fault.Split:
		return c.Answers()
	}
	return true
}

// End says how a call ended.
type End string

// The ways in which a call ends.
const (
	Open     End = "open"     // it has not ended yet
	Finished End = "finished" // the whole response was sent, which may be an error's
	HungUp   End = "hung-up"  // the caller closed the connection first
	Cut      End = "cut"      // the model ended the response early
)

// Log is the answer of GET /control/calls?after=CURSOR.
type Log struct {
	// Ended holds the calls that ended after the cursor, in the order in which they ended.
	Ended []Call `json:"ended"`
	// Open holds every call that is open now. It is filled on the last page only.
	// The query turns=M1,M2 limits it to the calls with one of those markers in AllTurns.
	Open []Call `json:"open"`
	// Next is the cursor for the next read. More says that this read did not reach the end.
	Next uint64 `json:"next"`
	More bool   `json:"more"`
	// Lost counts the calls after the cursor that the log had already dropped.
	Lost  uint64 `json:"lost"`
	Stats Stats  `json:"stats"`
}

// Stats is the answer of GET /control/stats.
type Stats struct {
	// Now is the model's clock, for a reader on another machine.
	Now time.Time `json:"now"`
	// Calls counts the calls that have started. Ended is also the cursor of the log's end.
	Calls uint64 `json:"calls"`
	Ended uint64 `json:"ended"`
	Open  int    `json:"open"`
	// PeakOpen is the most calls that were open at once, since the start or DELETE /control/peak.
	PeakOpen int `json:"peakOpen"`

	// These count the calls that have ended.
	HungUp      uint64 `json:"hungUp"`
	Faulted     uint64 `json:"faulted"`
	RateLimited uint64 `json:"rateLimited"`
	TokensIn    uint64 `json:"tokensIn"`
	TokensOut   uint64 `json:"tokensOut"`
}

// A Fault is the body and the answer of POST /control/faults.
type Fault struct {
	// Spec is NAME[=VALUE][,SETTING=VALUE]…, as for --fault.
	Spec string `json:"spec"`
	// Turns, if given, limits the fault to the calls of these turn markers.
	Turns []string `json:"turns,omitempty"`
	// Step, if given, limits it to the calls of that step, and spares the first Skip of them.
	Step string `json:"step,omitempty"`
	Skip int    `json:"skip,omitempty"`
	// Temporary marks the fault of one experiment. If that is killed, the next command removes the fault.
	Temporary bool `json:"temporary,omitempty"`
	// The model fills in ID, and Hits: how many calls the fault has hit.
	ID   int `json:"id,omitempty"`
	Hits int `json:"hits"`
}

// Settings is the answer of GET /control/settings, and the body of PUT.
type Settings struct {
	// Speed divides the model's own times and the quotas' minute, but not the times of faults.
	Speed float64 `json:"speed"`
	// Slowdown, if it is set, multiplies the model's own times. The quotas stay as they are.
	Slowdown float64 `json:"slowdown,omitempty"`
	// FaultsOff spares all calls the faults and the quotas.
	FaultsOff bool `json:"faultsOff,omitempty"`
	// Upstream says that a real model answers, so that answers have no markers. PUT ignores it.
	Upstream bool `json:"upstream"`
	// ContextWindow is the most tokens of a request. PUT ignores it.
	ContextWindow int `json:"contextWindow"`
}

// ToolUse counts the calls that offered a tool, and those whose answer called it.
// GET /control/tools gives one for each name.
type ToolUse struct {
	Offered int64 `json:"offered"`
	Called  int64 `json:"called"`
}

// These describe what the model answers to some calls. docs/reference/fake-model.md has their meaning.
type (
	Rule   = reply.Rule
	When   = reply.When
	Choice = schema.Choice
)

// Rules is the answer of GET /control/rules, and the body of PUT.
type Rules struct {
	List []Rule `json:"rules"`
	// Used counts the calls that each rule has answered. PUT ignores it.
	Used []int64 `json:"used"`
}

// TurnTool is the body of POST /control/turns. In that turn the model calls Tool first, or by chance none.
type TurnTool struct {
	Turn string `json:"turn"`
	Tool string `json:"tool"`
}

// An Exchange is the start of what a call asked, and of what it got. GET /control/recent gives the latest.
type Exchange struct {
	ID     uint64 `json:"id"`
	Step   string `json:"step"`
	Schema string `json:"schema,omitempty"`
	System string `json:"system,omitempty"`
	Input  string `json:"input"`
	// JSON says that the call asked for JSON. Tool is the one that the reply calls.
	JSON  bool   `json:"json,omitempty"`
	Tool  string `json:"tool,omitempty"`
	Reply string `json:"reply"`
	// Choices are the booleans and enums in the reply.
	Choices []Choice `json:"choices,omitempty"`
}
