package result

import (
	"time"

	"fptload/internal/wire/contract"
)

// DiagnosisCheck is the id of the check that carries a diagnosis.
const DiagnosisCheck = "first-frame"

// Diagnosis is what diagnose hands on with its Cause.
type Diagnosis struct {
	Meaning  string   `json:"meaning"`
	Evidence []string `json:"evidence"`
	// Fixer is who has to act, and Fixes the usual fix on each platform.
	Fixer string `json:"fixer,omitempty"`
	Fixes []Fix  `json:"fixes,omitempty"`
	// Turns are some late turns and their neighbours, in the order of their start.
	Turns []DiagnosedTurn `json:"turns,omitempty"`
	// Repro is the path, in the run folder, of the script that brings the late turns back.
	Repro string `json:"repro,omitempty"`
	// Ticket is a few lines to paste into a ticket.
	Ticket []string `json:"ticket,omitempty"`
	// ProbeLines draw the quick probes for a terminal, if those say more than Turns. They are not saved.
	ProbeLines []string `json:"-"`
}

// Fix is the usual fix on one platform.
type Fix struct {
	Platform string `json:"platform"`
	Text     string `json:"text"`
}

// DiagnosedTurn is one row of a diagnosis's timeline.
type DiagnosedTurn struct {
	RunID string `json:"runId"`
	// About says what was sent, and where it went.
	About     string    `json:"about"`
	StartedAt time.Time `json:"startedAt"`
	// Wait is until the first frame, or until the end if none came. Took is the whole turn.
	Wait     contract.Span `json:"wait_ms"`
	Took     contract.Span `json:"took_ms"`
	Answered bool          `json:"answered"`
	Late     bool          `json:"late"`
}

// Window is the time from the start of the first of Turns to the end of the last.
func (d *Diagnosis) Window() (from time.Time, length time.Duration) {
	length = 1
	if len(d.Turns) > 0 {
		from = d.Turns[0].StartedAt
	}
	for _, t := range d.Turns {
		length = max(length, t.StartedAt.Sub(from)+t.Took.Duration())
	}
	return from, length
}
