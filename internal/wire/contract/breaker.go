package contract

// BreakerFailures is how many failed turns in a row make the Console stop sending turns to an endpoint.
const BreakerFailures = 3

// Breaker is the Console's circuit breaker (H4). The zero value lets turns through.
// Once it has tripped, only a passed Check resets it.
type Breaker struct {
	Failures int  `json:"failures"` // in a row
	Tripped  bool `json:"tripped"`
	Mismatch bool `json:"mismatch"` // the last check found no protocol version in common
}

// Turn counts a turn that has ended.
func (b *Breaker) Turn(v *Verdict) {
	if !v.Counts() {
		return
	}
	if v.Outcome == Failed {
		b.fail()
	} else {
		b.Failures = 0
	}
}

// Check records an operator's check: the health, and whether the validation turn passed (H3).
// Unavailable health trips the breaker at once (H2). A failed validation counts as one failure.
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

// Refusal is the code with which the Console refuses the next turn, or "" if it would send the turn.
func (b *Breaker) Refusal() Code {
	switch {
	case b.Mismatch:
		return ProtocolMismatch
	case b.Tripped:
		return EndpointUnavailable
	}
	return ""
}

// Refuse returns the verdict of a turn that the breaker does not let through.
func (b *Breaker) Refuse(req *Request) Verdict {
	cause := "the endpoint is marked unavailable, so the turn was not sent; an operator must check it again"
	if b.Mismatch {
		cause = `the last check saw no "1" in protocolVersions, so the turn was not sent`
	}
	return Verdict{
		Outcome:  Failed,
		Code:     b.Refusal(),
		Cause:    cause,
		RunID:    req.RunID,
		ThreadID: req.ThreadID,
		Findings: []Finding{},
	}
}
