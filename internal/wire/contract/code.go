package contract

// Code says why a turn failed.
type Code string

// The codes.
const (
	EndpointUnavailable Code = "ENDPOINT_UNAVAILABLE"
	ProtocolMismatch    Code = "PROTOCOL_MISMATCH"
	EgressRefused       Code = "EGRESS_REFUSED"
	ConnectTimeout      Code = "CONNECT_TIMEOUT"
	UpstreamRejected    Code = "UPSTREAM_REJECTED"
	UpstreamUnavailable Code = "UPSTREAM_UNAVAILABLE"
	TTFBTimeout         Code = "TTFB_TIMEOUT"
	IdleTimeout         Code = "IDLE_TIMEOUT"
	StreamTruncated     Code = "STREAM_TRUNCATED"
	LimitExceeded       Code = "LIMIT_EXCEEDED"
	InterruptRejected   Code = "INTERRUPT_REJECTED"
	TurnTimeout         Code = "TURN_TIMEOUT"
	GeneratorError      Code = "GENERATOR_ERROR"
)

// Codes lists every code.
func Codes() []Code {
	return []Code{
		EndpointUnavailable, ProtocolMismatch, EgressRefused, ConnectTimeout, UpstreamRejected, UpstreamUnavailable,
		TTFBTimeout, IdleTimeout, StreamTruncated, LimitExceeded, InterruptRejected, TurnTimeout, GeneratorError,
	}
}

// Fixer says who can fix a failure.
func (c Code) Fixer() string {
	switch c {
	case EndpointUnavailable:
		return "FPT's operator, by checking the endpoint again"
	case EgressRefused, ConnectTimeout, StreamTruncated:
		return "whoever runs the infrastructure"
	case GeneratorError:
		return "whoever runs the test"
	}
	return "the agent's team"
}

// Timeout reports whether the turn failed by passing a time limit.
func (c Code) Timeout() bool {
	return c == ConnectTimeout || c == TTFBTimeout || c == IdleTimeout || c == TurnTimeout
}
