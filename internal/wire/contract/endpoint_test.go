package contract

import (
	"net/netip"
	"testing"
)

func TestHealth(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		state  HealthState
		code   Code
	}{
		{200, `{"status":"ok","protocolVersions":["2","1"]}`, Healthy, ""},
		{200, ` {"status":"degraded","protocolVersions":["1"]}`, Degraded, ""},
		{200, `{"status":"down","protocolVersions":["1"]}`, Unavailable, EndpointUnavailable},
		{200, `{"Status":"ok","protocolVersions":["1"]}`, Unavailable, EndpointUnavailable},
		{200, `{"status":"ok","protocolVersions":[1]}`, Unavailable, ProtocolMismatch},
		{200, `<html>`, Unavailable, EndpointUnavailable},
		{302, `{"status":"ok","protocolVersions":["1"]}`, Unavailable, EndpointUnavailable},
	} {
		h := JudgeHealth(c.status, []byte(c.body), &Rules{})
		if h.State != c.state || h.Code != c.code || (h.Cause == "") != (c.code == "") {
			t.Errorf("%d %s: %+v", c.status, c.body, h)
		}
	}
}

func TestBreaker(t *testing.T) {
	// Each letter of a case is one event: a turn or an operator's check.
	turns := map[rune]Verdict{
		'F': {Outcome: Failed, Code: TTFBTimeout}, 'e': {Outcome: AgentError}, 's': {Outcome: Success},
		'c': {Outcome: Cancelled}, 'g': {Outcome: Failed, Code: GeneratorError},
	}
	checks := map[rune]Health{
		'+': {State: Degraded}, // and the validation turn passes
		'v': {State: Healthy},  // but the validation turn fails
		'!': {State: Unavailable, Code: ProtocolMismatch},
	}
	for events, want := range map[string]Code{
		"FF": "", "FFeFF": "", "FFgg": "", "FcFgF": EndpointUnavailable, "FFFs": EndpointUnavailable,
		"FFv": EndpointUnavailable, "FFF+FF": "", "FFF!": ProtocolMismatch, "!+": "",
	} {
		var b Breaker
		for _, event := range events {
			if v, isTurn := turns[event]; isTurn {
				b.Turn(&v)
			} else {
				b.Check(checks[event], event == '+')
			}
		}
		if b.Refusal() != want {
			t.Errorf("%s: got %q, want %q", events, b.Refusal(), want)
		}
	}
}

func TestAddressesThatTheConsoleRefuses(t *testing.T) {
	for addr, refused := range map[string]bool{
		"127.9.9.9": true, "10.0.0.1": true, "169.254.1.1": true, "100.64.0.1": true,
		"224.0.0.1": true, "0.0.0.0": true, "255.255.255.255": true,
		"::1": true, "::": true, "fe80::1%eth0": true, "fd00::1": true,
		"::ffff:192.168.0.1": true, "2001:db8::1": true,
		"172.32.0.1": false, "100.128.0.1": false, "2400::1": false,
	} {
		if fault := AddressFault(netip.MustParseAddr(addr)); (fault != "") != refused {
			t.Errorf("%s: %q", addr, fault)
		}
	}
}

func TestAnswers(t *testing.T) {
	choice := Interrupt{Kind: "choice", Options: []byte(`[{"label":"VN213"}]`)}
	r, input, err := choice.Answer(choice.Agree())
	if err != nil || input != "VN213" || r.Message != input || len(r.Answers) != 1 {
		t.Errorf("choice: %+v, %q, %v", r, input, err)
	}
	approval := Interrupt{Kind: "approval"}
	r, input, err = approval.Answer(Resume{Decision: "reject"})
	if err != nil || input != "" || r.Decision != "reject" {
		t.Errorf("approval: %+v, %q, %v", r, input, err)
	}
	for kind, decision := range map[string]string{"approval": "authorized", "review": "edit", "input": "respond"} {
		if _, _, err := (&Interrupt{Kind: kind}).Answer(Resume{Decision: decision}); err == nil {
			t.Errorf("%s took a bare %s", kind, decision)
		}
	}
}
