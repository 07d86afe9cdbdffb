package record

import "fptload/internal/wire/contract"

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
