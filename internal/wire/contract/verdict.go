package contract

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"time"
)

// Outcome is how a turn ended.
type Outcome string

// The outcomes. Only Failed comes with a Code.
const (
	Success     Outcome = "success"
	Interrupted Outcome = "interrupt"
	AgentError  Outcome = "agent_error"
	Cancelled   Outcome = "cancelled"
	Failed      Outcome = "failed"
)

// Verdict is what the Console would say of one turn.
type Verdict struct {
	Outcome   Outcome    `json:"outcome"`
	Code      Code       `json:"code,omitempty"`
	Cause     string     `json:"cause,omitempty"`
	RunID     string     `json:"runId"`
	ThreadID  string     `json:"threadId"`
	TraceID   string     `json:"traceId,omitempty"` // of the traceparent that we sent, if any
	Time      time.Time  `json:"time,omitzero"`     // when the turn began
	Status    int        `json:"status,omitempty"`
	Answer    string     `json:"answer"`
	Interrupt *Interrupt `json:"interrupt,omitempty"`
	// Frames counts dropped frames too.
	Frames        int       `json:"frames"`
	Dropped       int       `json:"dropped"`
	Comments      int       `json:"comments"`
	Bytes         int       `json:"bytes"`
	MaxFrameBytes int       `json:"maxFrameBytes"`
	Findings      []Finding `json:"findings"`
	Timings       Timings   `json:"timings"`

	// These describe the answer also when Answer is dropped. AnswerKey is a hash of its whole text,
	// or 0 if there is none. AnswerExcerpt is its start, as one line with no secret in it.
	AnswerChars   int    `json:"answerChars,omitempty"`
	AnswerKey     uint64 `json:"-"`
	AnswerExcerpt string `json:"-"`
	// OutputRate is the answer's characters a second, after its first text. It is 0 if all came at once.
	OutputRate float64 `json:"outputRate,omitempty"`
	// SlowRead says that the stream was read at intervals after its first text. It then has no OutputRate,
	// and a MaxGap only if that is over ExactGap.
	SlowRead bool `json:"slowRead,omitempty"`

	// Address is the IP address and port that the turn went to.
	// Connection numbers the connection that it took, from 1.
	Address    string `json:"address,omitempty"`
	Connection int64  `json:"connection,omitempty"`
}

// Good reports whether the user got a whole answer or question, with no finding of severity Error.
func (v *Verdict) Good() bool {
	return (v.Outcome == Success || v.Outcome == Interrupted) && v.FirstError() == nil
}

// FirstError is the first finding of severity Error, or nil.
func (v *Verdict) FirstError() *Finding {
	for i := range v.Findings {
		if v.Findings[i].Severity == Error {
			return &v.Findings[i]
		}
	}
	return nil
}

// Has reports whether the turn has that finding.
func (v *Verdict) Has(id FindingID) bool {
	return slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.ID == id })
}

// Counts reports whether the turn counts for or against the agent.
// It does not if we cancelled it, or if our own machine made it fail.
func (v *Verdict) Counts() bool { return v.Outcome != Cancelled && v.Code != GeneratorError }

// Reason names, in a word, why a turn is not good: its code, its first error finding or its outcome.
func (v *Verdict) Reason() string {
	finding := v.FirstError()
	switch {
	case v.Code != "":
		return string(v.Code)
	case finding != nil && v.Outcome != AgentError && v.Outcome != Cancelled:
		return string(finding.ID)
	}
	return string(v.Outcome)
}

// Why is the sentence that goes with Reason.
func (v *Verdict) Why() string {
	if finding := v.FirstError(); v.Cause == "" && finding != nil {
		return finding.Detail
	}
	return v.Cause
}

// Timings are the times of one turn. Headers, TTFB, FirstText and Stream count from when the request
// was written. Total also includes connecting. Zero means that the event never happened.
type Timings struct {
	// Queued is how long the turn waited for our own other handshakes before it began. No other time includes it.
	Queued    Span `json:"queued_ms,omitzero"`
	Connect   Span `json:"connect_ms,omitzero"`
	Headers   Span `json:"headers_ms,omitzero"`
	TTFB      Span `json:"ttfb_ms,omitzero"`
	FirstText Span `json:"first_text_ms,omitzero"`
	MaxGap    Span `json:"max_gap_ms,omitzero"`
	Stream    Span `json:"stream_ms,omitzero"`
	Total     Span `json:"total_ms"`
}

// Span is a duration that JSON shows in milliseconds.
type Span time.Duration

// Took converts d to a Span of at least 1 ns, because a zero Span means "never happened".
func Took(d time.Duration) Span { return Span(max(d, 1)) }

// Duration converts the span.
func (s Span) Duration() time.Duration { return time.Duration(s) }

// Millis is the span in milliseconds, to the microsecond.
func (s Span) Millis() float64 { return float64(s.Duration().Microseconds()) / 1000 }

// String keeps about three digits.
func (s Span) String() string {
	switch d := s.Duration(); {
	case d < 9950*time.Microsecond:
		return strconv.FormatFloat(s.Millis(), 'f', 1, 64) + "ms"
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(10 * time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}

// MarshalJSON writes milliseconds.
func (s Span) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, s.Millis(), 'f', -1, 64), nil
}

// UnmarshalJSON reads milliseconds.
func (s *Span) UnmarshalJSON(data []byte) error {
	var ms float64
	err := json.Unmarshal(data, &ms)
	*s = Took(time.Duration(math.Round(ms*1000)) * time.Microsecond)
	return err
}

// Note adds a finding that the stream alone does not show.
func (v *Verdict) Note(id FindingID, seen string) { v.add(id, problem{seen: seen}) }

func (v *Verdict) add(id FindingID, p problem) {
	finding := Finding{ID: id, Severity: id.Severity(), Seen: p.seen, Fix: cmp.Or(p.fix, id.Fix())}
	finding.Detail = finding.Seen + ". Fix: " + finding.Fix + "."
	// Verdicts are copied. Clip keeps a copy from writing into the original's slice.
	v.Findings = append(slices.Clip(v.Findings), finding)
}
