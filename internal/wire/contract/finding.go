package contract

import (
	"maps"
	"slices"
)

// Finding is something wrong with a turn that does not fail it.
type Finding struct {
	ID       FindingID `json:"id"`
	Severity Severity  `json:"severity"`
	// Detail says where it was first seen, with an excerpt, and how to fix it.
	Detail string `json:"detail"`
	// Seen and Fix are the two parts of Detail. They are not stored, so JSON leaves them empty.
	Seen string `json:"-"`
	Fix  string `json:"-"`
}

// Severity says how serious a finding is.
type Severity string

// The severities. A turn with an Error is not good.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Advice  Severity = "advice"
)

// FindingID names a kind of finding.
type FindingID string

// The findings.
const (
	Egress            FindingID = "egress"
	MultilineData     FindingID = "multiline-data"
	UnterminatedFrame FindingID = "unterminated-frame"
	UnknownFrame      FindingID = "unknown-frame"
	ConsoleOwnedFrame FindingID = "console-owned-frame"
	ForeignFrame      FindingID = "foreign-frame"
	MalformedFrame    FindingID = "malformed-frame"
	MissingField      FindingID = "missing-field"
	EventIDReused     FindingID = "event-id-reused"
	DuplicateID       FindingID = "duplicate-id"
	OutOfOrder        FindingID = "out-of-order"
	Unclosed          FindingID = "unclosed"
	EmptyAnswer       FindingID = "empty-answer"
	MissingTerminal   FindingID = "missing-terminal"
	StateKey          FindingID = "state-key"
	DuplicateFile     FindingID = "duplicate-file"
	WrongContentType  FindingID = "wrong-content-type"
	StreamHeaders     FindingID = "stream-headers"
	TTFBAtRisk        FindingID = "ttfb-at-risk"
	Buffered          FindingID = "buffered"
	SlowHeartbeat     FindingID = "slow-heartbeat"
	OversizeFrame     FindingID = "oversize-frame"
	ExtraInterrupts   FindingID = "extra-interrupts"
	BlankCard         FindingID = "blank-card"
	FileURL           FindingID = "file-url"
	NoToolResult      FindingID = "no-tool-result"
	BadAnswer         FindingID = "bad-answer"
	NoModelAnswer     FindingID = "no-model-answer"
)

// findings gives each finding's rule, severity and usual fix.
var findings = map[FindingID]struct {
	rule     string
	severity Severity
	fix      string
}{
	Egress: {"E2", Advice,
		"before launch, serve the agent over https on a public address, with credentials in headers"},
	MultilineData:     {"S2", Warning, "write each JSON object on one data: line, with no indentation"},
	UnterminatedFrame: {"S2", Error, `end every frame with a blank line ("\n\n")`},
	UnknownFrame:      {"S4", Warning, "send only the frame types that the Console handles"},
	ConsoleOwnedFrame: {"S4", Warning, "leave it out; the Console emits it itself"},
	ForeignFrame:      {"S4", Error, "copy the request's id as a string, or leave the field out"},
	MalformedFrame:    {"S4", Error, `send one JSON object with a string "type" after data:`},
	MissingField:      {"S3", Error, "send the field with that exact name and type"},
	EventIDReused:     {"S5", Error, "give each new frame a new event_id, or send none"},
	DuplicateID:       {"S6", Warning, "give each message and tool call of a turn its own id"},
	OutOfOrder: {"S6", Warning,
		"send start, content and end in order, close text before a tool call, and answer last"},
	Unclosed: {"S7", Warning, "close whatever you opened before the terminal frame"},
	EmptyAnswer: {"S7", Error,
		"open a message only when there is text, and send RUN_ERROR when there is nothing to say"},
	MissingTerminal:  {"S8", Error, "end every turn with RUN_FINISHED or RUN_ERROR, also after an exception"},
	StateKey:         {"S9", Warning, "keep to the keys todos, artifacts and files"},
	DuplicateFile:    {"S9", Error, "send each file by one channel only"},
	WrongContentType: {"S10", Error, "answer with Content-Type: text/event-stream"},
	StreamHeaders: {"S10", Advice,
		"send Cache-Control: no-cache and X-Accel-Buffering: no (nginx obeys and then removes the second)"},
	TTFBAtRisk: {"L2", Warning, "send the headers and a first frame or comment at once, before calling the model"},
	Buffered:   {"L2", Warning, "flush after every frame, and turn off buffering and compression on the way"},
	SlowHeartbeat: {"L3", Warning,
		`while working, send a comment line (": ping") at least every 15 s, and within half of the idle limit`},
	OversizeFrame:   {"L5", Warning, "split large content over several frames, or send a link to it"},
	ExtraInterrupts: {"I1", Warning, "ask one question a turn"},
	BlankCard: {"I3", Warning,
		"send prompt with an approval or input, options with a choice, and provider with an authorization"},
	FileURL:      {"S9", Warning, "upload the file, and send an https link to it"},
	NoToolResult: {"S7", Warning, "send TOOL_CALL_RESULT for every tool call, also for one that failed"},
	BadAnswer: {"--bad-answer", Error,
		"find out why the agent falls back to this text, and send RUN_ERROR when it cannot answer"},
	NoModelAnswer: {"--fallback-answer", Error,
		"send RUN_ERROR when the model gives no answer; if this answer is meant, accept it with --fallback-answer"},
}

// ruleMeanings says in a few words what each rule in findings is about.
var ruleMeanings = map[string]string{
	"E2":  "addresses that the Console will call",
	"S2":  "how a frame is written",
	"S3":  "required fields",
	"S4":  "frames that the Console drops",
	"S5":  "repeated event ids",
	"S6":  "the order and ids of messages",
	"S7":  "how a turn ends",
	"S8":  "a stream that ends early",
	"S9":  "state and files",
	"S10": "response headers",
	"L2":  "the time limit for the first frame",
	"L3":  "the time limit for silence",
	"L5":  "the size limit for a frame",
	"I1":  "one interrupt a turn",
	"I3":  "what an interrupt shows",

	"--bad-answer":      "answers that you named as bad",
	"--fallback-answer": "answers that you accept when the model fails",
}

// FindingIDs lists every finding, sorted.
func FindingIDs() []FindingID { return slices.Sorted(maps.Keys(findings)) }

// Severity says how serious the finding is.
func (id FindingID) Severity() Severity { return findings[id].severity }

// Rule names the finding's rule for a message, by id and meaning: "S3, required fields".
func (id FindingID) Rule() string {
	finding, known := findings[id]
	if !known {
		return ""
	}
	return finding.rule + ", " + ruleMeanings[finding.rule]
}

// Fix is the usual fix for the finding.
func (id FindingID) Fix() string { return findings[id].fix }

// problem describes one finding. If fix is empty, the finding's usual fix applies.
type problem struct {
	seen, fix string
}
