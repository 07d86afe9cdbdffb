package contract

import (
	"bytes"
	"encoding/json"
	"slices"
)

// HealthState is how the Console classifies an endpoint (H2).
type HealthState string

// The states. Degraded still gets turns.
const (
	Healthy     HealthState = "ok"
	Degraded    HealthState = "degraded"
	Unavailable HealthState = "unavailable"
)

// Health is what the Console would say of GET /health.
type Health struct {
	State HealthState `json:"state"`
	// Cause says why the state is Unavailable.
	Cause string `json:"cause,omitempty"`
	// Code is ProtocolMismatch, the transport's failure, or else EndpointUnavailable.
	Code             Code     `json:"code,omitempty"`
	HTTPStatus       int      `json:"httpStatus,omitempty"`
	Status           string   `json:"status,omitempty"`
	ProtocolVersions []string `json:"protocolVersions,omitempty"`
	Name             string   `json:"name,omitempty"`
	Version          string   `json:"version,omitempty"`
	Took             Span     `json:"total_ms"`
}

// JudgeHealth judges a whole response to GET /health (H1, H2).
func JudgeHealth(status int, body []byte, rules *Rules) Health {
	h := Health{State: Unavailable, Code: EndpointUnavailable, HTTPStatus: status}
	body = bytes.TrimSpace(body)
	if status/100 != 2 {
		h.Cause = "/health answers " + statusText(status)
		return h
	}
	if !json.Valid(body) || !anObject.fits(body) {
		h.Cause = "the body of /health is not a JSON object: " + rules.excerpt(body)
		return h
	}
	m := object(body)
	h.Status = text(m["status"])
	h.Name = text(m["name"])
	h.Version = text(m["version"])
	for _, version := range array(m["protocolVersions"]) {
		h.ProtocolVersions = append(h.ProtocolVersions, text(version))
	}
	switch {
	case !slices.Contains(h.ProtocolVersions, ProtocolVersion):
		h.Code = ProtocolMismatch
		h.Cause = `"protocolVersions" does not hold the string "1": ` + rules.excerpt(body)
	case h.Status == "down":
		h.Cause = `the agent says that it is "down"`
	case h.Status != string(Healthy) && h.Status != string(Degraded):
		h.Cause = `"status" is none of ok, degraded and down: ` + rules.excerpt(body)
	default:
		h.State = HealthState(h.Status)
		h.Code = ""
	}
	return h
}
