package record

import "fptload/internal/wire/contract"

// The kinds of step.
const (
	ModelStep      = "model"
	DependencyStep = "dependency"
)

// Step is one thing that an agent waits for in a good turn: a call to its model, or a use of a dependency.
type Step struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Turn says in which kind of turn it was first seen, and Spans when.
	Turn  string `json:"turn"`
	Spans []Span `json:"spans,omitempty"`
}

// Span is a stretch of a turn, from the turn's start.
type Span struct {
	From contract.Span `json:"from_ms"`
	To   contract.Span `json:"to_ms"`
}

// Cell is what came of one experiment's faults at one step.
type Cell struct {
	Step       string `json:"step"`
	Experiment string `json:"experiment"`
	Status     Status `json:"status"`
	Detail     string `json:"detail"`
	// Without says that the agent answered, and went on without the step.
	Without bool `json:"wentOnWithout,omitempty"`
	// Command plays the cell again, if it did not pass.
	Command string `json:"command,omitempty"`
}
