// Package record is what is measured: each turn, the metrics and the totals of many, and the checks made on them.
// It decides nothing about a run; see the package verdict.
package record

import (
	"cmp"
	"slices"
	"time"

	"fptload/internal/wire/contract"
)

// Facts are what a run was asked to do, what it measured, and how it ended. A verdict rests on them.
type Facts struct {
	Started  time.Time     `json:"startedAt"`
	Duration contract.Span `json:"duration_ms"`
	// LoadDuration is the part of Duration in which turns started. The rest is the wait for the last ones.
	LoadDuration contract.Span `json:"load_ms,omitzero"`
	Interrupted  bool          `json:"interrupted,omitempty"`
	// Partial marks what a run had measured at some moment before its end.
	Partial bool `json:"partial,omitempty"`
	// CutAtTurns is the limit of turns, if that ended the run before its plan was done.
	CutAtTurns int64 `json:"cutAtTurns,omitempty"`
	// Stop says why the run gave up early.
	Stop     *Check   `json:"stop,omitempty"`
	Settings Settings `json:"settings"`

	Turns      TurnCounts `json:"turns"`
	Iterations Iterations `json:"iterations,omitzero"`
	Frames     int64      `json:"frames"`
	Bytes      int64      `json:"bytes"`
	// Metrics also holds each tagged subset that a threshold names, as "name{tag:value}".
	Metrics map[string]*Metric `json:"metrics"`
	// Tags counts turns by tag and value.
	Tags    map[string]map[string]Tally `json:"tags,omitempty"`
	Breaker Breaker                     `json:"breaker"`
	// Outages are the longest stretches in which no turn was good.
	Outages []*Outage `json:"outages,omitempty"`
	// Refused counts the last turns, if they got 401 or 403 after earlier ones were let in.
	Refused   Refused   `json:"refused,omitzero"`
	Generator Generator `json:"generator,omitzero"`
	Timeline  Timeline  `json:"timeline,omitzero"`
	// Sources are the runs that a merge added up.
	Sources []Source `json:"sources,omitempty"`
	// Trouble says what went wrong in fptload itself, if that can explain any failure.
	Trouble string `json:"ownTrouble,omitempty"`

	Evidence
}

// Evidence helps a reader to follow a verdict up, and never changes it.
type Evidence struct {
	// Warnings are what a reader should know, though no check failed for it.
	Warnings []string `json:"warnings,omitempty"`
	// Files go in the run folder beside the summary, by their path in it.
	Files map[string][]byte `json:"-"`

	// Examples has the first detail of each finding.
	Examples map[contract.FindingID]string `json:"examples,omitempty"`
	// Failures are the first turns of each reason; summary.json keeps fewer than failures.jsonl.
	Failures []Failure `json:"failures,omitempty"`
	// Slowest are the turns that took longest, the slowest first.
	Slowest Turns  `json:"slowest,omitempty"`
	Marks   []Mark `json:"marks,omitempty"`
	// FakeAnswered says that a user got the fake model's words.
	FakeAnswered bool `json:"fakeAnswered,omitempty"`
	// Tools counts the calls of each tool that the agent offered its fake model.
	Tools map[string]int64 `json:"tools,omitempty"`
	// Unnamed are the variables of the agent that look like services, and that no proxy stood before.
	Unnamed []string `json:"unnamedDependencies,omitempty"`
	// Rules counts the calls that each rule of the fake model answered, by the rule's place in its file.
	Rules map[string]int64 `json:"rules,omitempty"`

	Answers  Answers      `json:"answers,omitzero"`
	ByTurn   TurnGroups   `json:"byTurn,omitempty"`
	ByPrompt PromptGroups `json:"byPrompt,omitempty"`
}

// TurnCounts counts the measured turns: Planned = Started + Dropped, and Started is the sum of Outcomes.
type TurnCounts struct {
	Planned int64 `json:"planned"`
	Started int64 `json:"started"`
	Good    int64 `json:"good"`
	// Dropped arrivals found no free user.
	Dropped int64 `json:"dropped"`
	// Cut turns were cancelled by the run's end.
	Cut      int64 `json:"cut"`
	TimedOut int64 `json:"timedOut"`
	// Warmup turns were sent, and are in no other count.
	Warmup   int64                        `json:"warmup"`
	Outcomes map[contract.Outcome]int64   `json:"outcomes"`
	Codes    map[contract.Code]int64      `json:"codes"`
	Findings map[contract.FindingID]int64 `json:"findings"`
}

// Iterations counts passes through a script or a conversation.
type Iterations struct {
	Started int64 `json:"started"`
	// Requests counts the HTTP requests that a script made in its iterations, and CutRequests
	// those of them that were still open when their iteration was ended.
	Requests    int64 `json:"requests,omitempty"`
	CutRequests int64 `json:"cutRequests,omitempty"`
	// Errors counts the iterations that threw, by message.
	Errors map[string]int64 `json:"errors,omitempty"`
}

// Tally is how many turns had a tag, and how many of those were good.
type Tally struct {
	Turns int64 `json:"turns"`
	Good  int64 `json:"good"`
}

// Failure is a turn that was not good: the four things that an operator asks for, and more.
type Failure struct {
	RunID    string           `json:"runId"`
	ThreadID string           `json:"threadId"`
	TraceID  string           `json:"traceId,omitempty"`
	Time     time.Time        `json:"time"`
	Code     contract.Code    `json:"code"`
	Outcome  contract.Outcome `json:"outcome"`
	// Reason is the code, or else the error finding or the outcome.
	Reason string `json:"reason"`
	Cause  string `json:"cause"`
	// Command sends the turn again.
	Command string `json:"command"`
	// Source is the file and the line of its prompt.
	Source string `json:"source,omitempty"`
	// Recording is a path in the run folder.
	Recording string `json:"recording,omitempty"`
}

// Breaker is when the Console would have stopped sending turns to an agent, after three failures in a row (H4).
type Breaker struct {
	Tripped bool      `json:"tripped"`
	At      time.Time `json:"at,omitzero"`
	// Turn is how many turns had ended by then.
	Turn int64 `json:"turn,omitempty"`
	// Warmup says that it tripped in the warm-up only.
	Warmup bool `json:"warmup,omitempty"`
}

// keepWorse keeps the earliest trip, but prefers any measured one to one in the warm-up.
func (b *Breaker) keepWorse(other Breaker) {
	switch {
	case !other.Tripped:
	case !b.Tripped, b.Warmup && !other.Warmup, b.Warmup == other.Warmup && other.At.Before(b.At):
		*b = other
	}
}

// Mark is a period to show on the timeline, such as a fault.
type Mark struct {
	Label string    `json:"label"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
}

// LoadSeconds is the time that rates are over.
func (f *Facts) LoadSeconds() float64 { return cmp.Or(f.LoadDuration, f.Duration).Duration().Seconds() }

// SetRates tells each counter the time that its rate is over.
func (f *Facts) SetRates() {
	for _, m := range f.Metrics {
		m.seconds = f.LoadSeconds()
	}
}

// Warn adds a warning, once.
func (f *Facts) Warn(warning string) {
	if !slices.Contains(f.Warnings, warning) {
		f.Warnings = append(f.Warnings, warning)
	}
}

// EndedEarly reports whether the run was ended from outside, or has not ended yet.
func (f *Facts) EndedEarly() bool { return f.Interrupted || f.Partial || f.Stop != nil }

// NewFacts starts to measure now.
func NewFacts() *Facts {
	f := &Facts{Started: time.Now().UTC(), Metrics: map[string]*Metric{}}
	f.Files = map[string][]byte{}
	f.Turns.Outcomes = map[contract.Outcome]int64{}
	f.Turns.Codes = map[contract.Code]int64{}
	f.Turns.Findings = map[contract.FindingID]int64{}
	return f
}

// End sets the duration to the time so far, unless it is set.
func (f *Facts) End() {
	if f.Duration == 0 {
		f.Duration = contract.Took(time.Since(f.Started))
	}
	f.SetRates()
}
