package contract

// BreakerFailures is how many failures in a row take an endpoint off the air.
const BreakerFailures = 3

// Breaker is H4. The zero value is available; nothing but a passed check closes it again.
type Breaker struct {
	Failures int  `json:"failures"` // in a row
	Tripped  bool `json:"tripped"`
	Mismatch bool `json:"mismatch"` // the last check saw no "1"
}

// Turn counts a turn that has ended.
func (b *Breaker) Turn(v *Verdict) {
	switch {
	case !v.Counts():
	case v.Outcome == Failed:
		b.fail()
	default:
		b.Failures = 0
	}
}

// Check takes an operator's check: the health, and whether the validation turn passed (H3).
// A health that is Unavailable stops turns at once (H2); a failed validation is one failure.
func (b *Breaker) Check(h Health, validated bool) {
	if h.State != Unavailable && validated {
		*b = Breaker{}
		return
	}
	b.fail()
	b.Tripped = b.Tripped || h.State == Unavailable
	b.Mismatch = h.Code == ProtocolMismatch
}

func (b *Breaker) fail() {
	b.Failures++
	b.Tripped = b.Tripped || b.Failures >= BreakerFailures
}

// Refusal is the code with which the next turn is refused unsent, or "".
func (b *Breaker) Refusal() Code {
	switch {
	case b.Mismatch:
		return ProtocolMismatch
	case b.Tripped:
		return EndpointUnavailable
	}
	return ""
}

// Refuse is the verdict of a turn that Refusal stops.
func (b *Breaker) Refuse(req *Request) Verdict {
	cause := "the endpoint is marked unavailable, so the turn was not sent; an operator must check it again"
	if b.Mismatch {
		cause = `the last check saw no "1" in protocolVersions, so the turn was not sent`
	}
	return Verdict{Outcome: Failed, Code: b.Refusal(), Cause: cause, RunID: req.RunID, ThreadID: req.ThreadID, Findings: []Finding{}}
}
