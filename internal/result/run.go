// Package result is what a run measured and what that proves: metrics,
// thresholds, checks, and the run folder. results/README.md describes the format.
package result

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"fptload/internal/wire/contract"
)

// Format is the version of summary.json.
const Format = 1

// Run is summary.json. Times are in milliseconds.
type Run struct {
	Format int `json:"format"`
	Verdict
	// Warnings are what a reader should know, though no check failed for it.
	Warnings []string `json:"warnings,omitempty"`

	ID      string `json:"id"`
	Command string `json:"command"`
	// Name tells the Parts of a run apart.
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	Target  string `json:"target"`

	Facts
	Evidence

	// Cause is the finding of diagnose, Capacity that of capacity, and Violations that of verify.
	Cause      string      `json:"cause,omitempty"`
	Capacity   *Capacity   `json:"capacity,omitempty"`
	Violations []Violation `json:"violations,omitempty"`
	// Diagnosis goes with Cause.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
	// Parts are runs within this one, such as the experiments of a chaos run.
	Parts []*Run `json:"parts,omitempty"`

	// Files go in the run folder beside the summary, by their path in it.
	Files map[string][]byte `json:"-"`
}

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

	Turns      Turns      `json:"turns"`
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
}

// Evidence helps a reader to follow a verdict up, and never changes it.
type Evidence struct {
	// Examples has the first detail of each finding.
	Examples map[contract.FindingID]string `json:"examples,omitempty"`
	// Failures are the first turns of each reason; summary.json keeps fewer than failures.jsonl.
	Failures []Failure `json:"failures,omitempty"`
	// Slowest are the turns that took longest, the slowest first.
	Slowest []SlowTurn `json:"slowest,omitempty"`
	Marks   []Mark     `json:"marks,omitempty"`
	// FakeAnswered says that a user got the fake model's words.
	FakeAnswered bool `json:"fakeAnswered,omitempty"`
	// Tools counts the calls of each tool that the agent offered its fake model.
	Tools map[string]int64 `json:"tools,omitempty"`

	Answers  Answers      `json:"answers,omitzero"`
	ByTurn   TurnGroups   `json:"byTurn,omitempty"`
	ByPrompt PromptGroups `json:"byPrompt,omitempty"`
}

// Settings are what a run was asked to do. They hold no secret.
type Settings struct {
	Plan       string           `json:"plan,omitempty"`
	Seed       uint64           `json:"seed"`
	Shard      Shard            `json:"shard,omitzero"`
	Limits     contract.Limits  `json:"limits,omitzero"`
	Profile    contract.Profile `json:"profile,omitempty"`
	Thresholds []Threshold      `json:"thresholds,omitempty"`
	// Options are the other settings that bear on the numbers, by flag name.
	Options map[string]string `json:"options,omitempty"`
	// Tags are the user's labels for the run, such as a commit.
	Tags Tags `json:"tags,omitempty"`
	// Private says that the users' words came from the user's own files, and may be those of customers.
	Private bool `json:"private,omitempty"`
}

// MaxShards is the most generators that may share a plan.
const MaxShards = 10_000

// Shard is one of Count generators that share a plan. Index starts at 1; the zero value is the whole.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Turns counts the measured turns: Planned = Started + Dropped, and Started is the sum of Outcomes.
type Turns struct {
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

// Generator is the health of fptload itself.
type Generator struct {
	// Lag is from a turn's planned start to its real one.
	Lag *Metric `json:"startLag,omitempty"`
	// CPU is the share of its Cores that the process used, from 0 to 1.
	CPU         float64 `json:"cpu"`
	Cores       int     `json:"cores"`
	PeakOpen    int64   `json:"peakOpen"`
	FileLimit   int64   `json:"fileLimit,omitempty"`
	Connections int64   `json:"connections"`
	// Pause is the longest time that fptload itself stood still, and PausedTurns were open during some pause.
	Pause       contract.Span `json:"pause_ms,omitzero"`
	PausedTurns int64         `json:"pausedTurns,omitempty"`
}

// behindMillis is the p99 start lag past which the generator has fallen behind.
const behindMillis = 100

// Behind reports whether turns started too late to trust their timings.
func (g *Generator) Behind() bool { return !g.Lag.Empty() && g.Lag.Percentile(99) > behindMillis }

// Mark is a period to show on the timeline, such as a fault.
type Mark struct {
	Label string    `json:"label"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
}

// Violation is the shortest slice of a history that breaks a guarantee.
type Violation struct {
	Check  string  `json:"check"`
	Detail string  `json:"detail"`
	Events []Event `json:"events"`
}

// Event is one operation of a Violation.
type Event struct {
	At contract.Span `json:"at_ms"`
	// Who is the browser or other actor, and gives the lane in a drawing.
	Who  string `json:"who"`
	What string `json:"what"`
}

// NewRun starts an empty result now.
func NewRun(command, target string) *Run {
	r := &Run{Format: Format, Command: command, Target: target, Files: map[string][]byte{}}
	r.ID = ulid.MustNew(ulid.Now(), rand.Reader).String()
	r.Started = time.Now().UTC()
	r.Checks = []Check{}
	r.Metrics = map[string]*Metric{}
	r.Turns.Outcomes = map[contract.Outcome]int64{}
	r.Turns.Codes = map[contract.Code]int64{}
	r.Turns.Findings = map[contract.FindingID]int64{}
	return r
}

// Conclude ends the run now, unless its duration is set, and gives it the verdict of Decide.
func (r *Run) Conclude(own []Check) {
	if r.Duration == 0 {
		r.Duration = contract.Took(time.Since(r.Started))
	}
	r.setRates()
	r.Verdict = Decide(r.judgedFacts(), own)
}

// Judge concludes a run that has no checks of its own.
func (r *Run) Judge() { r.Conclude(nil) }

// judgedFacts leaves out the totals of a run that is made of steps or parts.
// Each of those was judged by itself, and some were overloaded or faulted on purpose.
func (r *Run) judgedFacts() *Facts {
	if r.Capacity == nil && len(r.Parts) == 0 {
		return &r.Facts
	}
	return &Facts{Interrupted: r.Interrupted, Partial: r.Partial, Sources: r.Sources}
}

// LoadSeconds is the time that rates are over.
func (f *Facts) LoadSeconds() float64 { return cmp.Or(f.LoadDuration, f.Duration).Duration().Seconds() }

func (r *Run) setRates() {
	for _, m := range r.Metrics {
		m.seconds = r.LoadSeconds()
	}
}

// Warn adds a warning, once.
func (r *Run) Warn(warning string) {
	if !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

// Decisive is the check that says best why the run has its result. A concluded run with any check has one.
func (r *Run) Decisive() (check Check, found bool) {
	status := r.Result
	if r.OnlySkipped() {
		status = Skipped
	}
	at := slices.IndexFunc(r.Checks, func(c Check) bool { return c.Status == status && c.Headline })
	if status != Pass || at < 0 {
		at = slices.IndexFunc(r.Checks, func(c Check) bool { return c.Status == status })
	}
	if at < 0 {
		return Check{}, false
	}
	return r.Checks[at], true
}

// Part is the part of that name, or nil.
func (r *Run) Part(name string) *Run {
	if i := slices.IndexFunc(r.Parts, func(part *Run) bool { return part.Name == name }); i >= 0 {
		return r.Parts[i]
	}
	return nil
}

// OnlySkipped reports whether a run tried nothing.
func (r *Run) OnlySkipped() bool {
	return len(r.Checks) > 0 && !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Status != Skipped })
}
