package result

import (
	"fmt"
	"math"
	"strings"
	"time"

	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// Capacity is the answer of a capacity search. Rates are in turns a second.
type Capacity struct {
	// Pass is the highest rate that met the goal, and Fail the lowest that missed it, if one did.
	// The agent's limit lies between the two.
	Pass float64 `json:"pass"`
	Fail float64 `json:"fail,omitempty"`
	// AtLeast names the bound, or our own limit, that ended the search below the agent's.
	AtLeast string `json:"atLeast,omitempty"`
	// TurnsPerArrival is how many turns a conversation, or a script's iteration, had at Pass.
	TurnsPerArrival float64 `json:"turnsPerArrival,omitempty"`
	// Confirmed says that the agent kept Pass up for Hold.
	Confirmed bool          `json:"confirmed"`
	Hold      contract.Span `json:"hold_ms,omitzero"`
	// Streams are open at once at Pass, and Users who pause for Think after each turn bring that rate.
	Streams float64       `json:"streams"`
	Users   float64       `json:"users"`
	Think   contract.Span `json:"think_ms"`
	// Resilient is the highest rate that survived a bad minute, or 0 if none did. It is absent if none was played.
	// Shock says what went wrong in that minute.
	Resilient      *float64 `json:"resilient,omitempty"`
	ResilientUsers float64  `json:"resilientUsers,omitempty"`
	Shock          string   `json:"shock,omitempty"`
	// WantedUsers is the question of --users.
	WantedUsers int `json:"wantedUsers,omitempty"`

	// Goal is what a step had to meet, in words.
	Goal string `json:"goal,omitempty"`
	// Broke is what went wrong at Fail, and BrokeKind a word for its cause.
	Broke     string `json:"broke,omitempty"`
	BrokeKind string `json:"brokeKind,omitempty"`
	// TokensIn and TokensOut are what the fake model counted at Pass, for an hour of that load.
	TokensIn  float64 `json:"tokensInPerHour,omitempty"`
	TokensOut float64 `json:"tokensOutPerHour,omitempty"`
	// Calls are those to the model in a minute of that load.
	Calls     float64  `json:"modelCallsPerMinute,omitempty"`
	NotTested []string `json:"notTested,omitempty"`

	Steps []Step `json:"steps"`
	// AtPass is the step that Pass rests on. The run around it counts every step, the overloaded ones too.
	AtPass *Run `json:"atPass,omitempty"`
}

// StepKind says what a step of a search was for. The steps that narrow the answer have none.
type StepKind string

// The kinds. Only a hold is judged as the other steps are.
const (
	Unloaded StepKind = "unloaded"
	Ramp     StepKind = "ramp"
	Hold     StepKind = "hold"
	Shock    StepKind = "shock"
)

// WaitParts splits the mean wait for text. Agent, Model and Steps need a fake model or a dependency.
type WaitParts struct {
	// Connect is the time until the request was written, and FirstFrame the time from then to the first frame.
	Connect    contract.Span `json:"connect_ms"`
	FirstFrame contract.Span `json:"firstFrame_ms"`
	// AfterFrame is the time from the first frame to the first text.
	AfterFrame contract.Span `json:"afterFrame_ms"`
	// Model is the time in which a call to the model was open, and Agent the time in no step.
	Agent contract.Span `json:"agent_ms,omitzero"`
	Model contract.Span `json:"model_ms,omitzero"`
	// Steps has the time in each call to the model and in each dependency.
	Steps map[string]contract.Span `json:"steps_ms,omitempty"`
}

// Step is one rate that a search tried.
type Step struct {
	Kind StepKind `json:"kind,omitempty"`
	Rate float64  `json:"rate"`
	// Sent is how many turns a second really started.
	Sent     float64       `json:"sent,omitempty"`
	Started  time.Time     `json:"startedAt"`
	Duration contract.Span `json:"duration_ms"`
	Result   record.Status `json:"result"`
	// Detail is why it did not pass.
	Detail string `json:"detail,omitempty"`
	Turns  int64  `json:"turns"`
	Good   int64  `json:"good"`
	// Failed turns are those that count toward the breaker (H4).
	Failed int64 `json:"failed"`
	// WaitP50 and WaitP95 are of agent_wait, and 0 if no turn had one.
	WaitP50 float64   `json:"wait_p50,omitempty"`
	WaitP95 float64   `json:"wait_p95,omitempty"`
	Wait    WaitParts `json:"wait,omitzero"`
}

// Verdict is the step's result, and why.
func (s *Step) Verdict() string {
	if s.Result == record.Unknown && (s.Kind == Unloaded || s.Kind == Ramp) {
		return string(s.Kind)
	}
	verdict := strings.TrimSuffix(s.Result.String()+": "+s.Detail, ": ")
	if s.Kind == Shock {
		return "bad minute, " + verdict
	}
	return verdict
}

// StepAt is the last step that passed or failed at a rate, or nil.
func (c *Capacity) StepAt(rate float64) (found *Step) {
	for i := range c.Steps {
		if c.Steps[i].Rate == rate && c.Steps[i].Result != record.Unknown && c.Steps[i].Kind != Shock {
			found = &c.Steps[i]
		}
	}
	return found
}

// Headroom says in words how many more users than WantedUsers the agent held.
func (c *Capacity) Headroom() string {
	text := fmt.Sprintf("%.0f%% headroom", math.Floor(100*(c.Users/float64(c.WantedUsers)-1)))
	if c.AtLeast != "" {
		return "at least " + text
	}
	return text
}
