package record

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"fptload/internal/wire/contract"
)

// longestInput is how many bytes of a good turn's prompt a line keeps.
// One that went wrong keeps all of it, since it may have to be sent again.
const longestInput = 16 << 10

// storedTurn is a Turn as JSON. results/README.md describes it.
type storedTurn struct {
	RunID       string             `json:"runId"`
	ThreadID    string             `json:"threadId"`
	StartedAt   time.Time          `json:"startedAt"`
	Outcome     contract.Outcome   `json:"outcome"`
	Code        contract.Code      `json:"code"`
	Good        bool               `json:"good"`
	Finding     contract.FindingID `json:"finding,omitempty"`
	Timings     contract.Timings   `json:"timings"`
	Status      int                `json:"status,omitempty"`
	TraceID     string             `json:"traceId,omitempty"`
	AnswerChars int                `json:"answerChars,omitempty"`
	UserID      string             `json:"userId,omitempty"`
	Number      int                `json:"turn,omitempty"`
	Input       string             `json:"input"`
	Source      string             `json:"source,omitempty"`
	InputCut    bool               `json:"inputCut,omitempty"`
	Attachments int                `json:"attachments,omitempty"`
	Address     string             `json:"address,omitempty"`
	Connection  int64              `json:"connection,omitempty"`
	Tags        Tags               `json:"tags,omitempty"`
	Warmup      bool               `json:"warmup,omitempty"`
	SlowRead    bool               `json:"slowRead,omitempty"`
}

// MarshalJSON writes a line of turns.jsonl.
func (t *Turn) MarshalJSON() ([]byte, error) {
	s := storedTurn{
		RunID: t.RunID, ThreadID: t.ThreadID, StartedAt: t.Time.UTC(), TraceID: t.TraceID,
		Outcome: t.Outcome, Code: t.Code, Good: t.Good(), Status: t.Status, Timings: t.Timings,
		Input: t.Input, InputCut: t.InputCut, Source: t.Source, AnswerChars: t.AnswerChars,
		UserID: t.UserID, Number: t.Number, Attachments: t.Attachments,
		Address: t.Address, Connection: t.Connection, Tags: t.Tags, Warmup: t.Warmup, SlowRead: t.SlowRead,
	}
	if found := t.FirstError(); found != nil {
		s.Finding = found.ID
	}
	if len(s.Input) > longestInput && s.Good && !t.Has(contract.TTFBAtRisk) {
		s.Input = strings.ToValidUTF8(s.Input[:longestInput], "")
		s.InputCut = true
	}
	return json.Marshal(s)
}

// UnmarshalJSON reads such a line.
func (t *Turn) UnmarshalJSON(data []byte) error {
	s := storedTurn{Good: true} // an early summary does not say it of its slowest turns
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}

	v := &contract.Verdict{
		RunID: s.RunID, ThreadID: s.ThreadID, Time: s.StartedAt, TraceID: s.TraceID,
		Outcome: s.Outcome, Code: s.Code, Status: s.Status, Timings: s.Timings,
		AnswerChars: s.AnswerChars, Address: s.Address, Connection: s.Connection, SlowRead: s.SlowRead,
	}
	if s.Finding != "" || v.Good() && !s.Good { // an early line does not name the finding
		v.Findings = []contract.Finding{{ID: cmp.Or(s.Finding, "not-good"), Severity: contract.Error}}
	}
	*t = Turn{
		Verdict: v, Input: s.Input, InputCut: s.InputCut, Source: s.Source,
		UserID: s.UserID, Number: s.Number, Attachments: s.Attachments, Tags: s.Tags, Warmup: s.Warmup,
	}
	return nil
}
