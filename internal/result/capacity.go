package result

import (
	"math"
	"strings"
	"time"

	"fptload/internal/contract"
)

// Capacity is the answer of a capacity search. Rates are in turns a second.
type Capacity struct {
	// Pass is the highest rate that met the goal, and Fail the lowest that missed it, if one did.
	Pass float64 `json:"pass"`
	Fail float64 `json:"fail,omitempty"`
	// AtLeast names the bound, or our own limit, that ended the search below the agent's.
	AtLeast string `json:"atLeast,omitempty"`
	// TurnsPerArrival is how many turns a conversation, or a script's iteration, had at Pass.
	TurnsPerArrival float64 `json:"turnsPerArrival,omitempty"`
	// Confirmed says that a longer run passed at Pass too.
	Confirmed bool `json:"confirmed"`
	// Streams are open at once at Pass, and Users who pause for Think after each turn bring that rate.
	Streams float64       `json:"streams"`
	Users   float64       `json:"users"`
	Think   contract.Span `json:"think_ms"`
	// Broke is what went wrong at Fail.
	Broke string `json:"broke,omitempty"`
	Steps []Step `json:"steps"`
	// AtPass is the step that Pass rests on. The run around it counts every step, the overloaded ones too.
	AtPass *Run `json:"atPass,omitempty"`
}

// Step is one rate that a search tried.
type Step struct {
	Rate     float64       `json:"rate"`
	Started  time.Time     `json:"startedAt"`
	Duration contract.Span `json:"duration_ms"`
	Result   Status        `json:"result"`
	// Detail is why it did not pass.
	Detail string `json:"detail,omitempty"`
	Turns  int64  `json:"turns"`
	Good   int64  `json:"good"`
	// Failed turns are those that count toward the breaker (H4).
	Failed int64 `json:"failed"`
	// WaitP50 and WaitP95 are of agent_wait, and 0 if no turn had one.
	WaitP50 float64 `json:"wait_p50,omitempty"`
	WaitP95 float64 `json:"wait_p95,omitempty"`
}

// Verdict is the step's result, and why.
func (s *Step) Verdict() string { return strings.TrimSuffix(s.Result.String()+": "+s.Detail, ": ") }

// StepAt is the last step that passed or failed at a rate, or nil.
func (c *Capacity) StepAt(rate float64) (found *Step) {
	for i := range c.Steps {
		if c.Steps[i].Rate == rate && c.Steps[i].Result != Unknown {
			found = &c.Steps[i]
		}
	}
	return found
}

// SecondsToTrip is how long the breaker would hold on average, if turns failed independently as often
// as in this step. A run of k failures of chance f takes 1/f + 1/f² + … + 1/f^k turns to come.
// No failure in n turns shows only that f is under 3/n, 19 times in 20, and the figure is then a lower bound.
func (s *Step) SecondsToTrip() (seconds float64, atLeast bool) {
	failed := float64(s.Failed)
	if atLeast = s.Failed == 0; atLeast {
		failed = 3
	}
	chance := min(failed/float64(s.Turns), 1)
	for k := 1; k <= contract.BreakerFailures; k++ {
		seconds += math.Pow(chance, -float64(k)) / s.Rate
	}
	return seconds, atLeast
}
