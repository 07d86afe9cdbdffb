package checklist

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"fptload/fakes/agent"
	"fptload/internal/record"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// behaviorTable says, for every behavior of the fake agent, exactly which checks
// fail and warn, and what the Console says of a plain turn.
var behaviorTable = []struct {
	behavior     string
	fails, warns string
	judged       string // a code, a finding or an outcome; a good turn with no finding if empty
}{
	{behavior: ""},
	{behavior: "slow"},
	{behavior: "long=frames"},
	{behavior: "long=frame"},
	{behavior: "long=bytes"},
	{behavior: "all-frames"},
	{behavior: "file"},
	{behavior: "resent-frame"},
	{behavior: "off-topic"},
	{behavior: "interrupt", judged: "interrupt"},
	{behavior: "run-error", warns: "ending empty-input", judged: "agent_error"},

	{behavior: "cold-start", fails: "first-frame", judged: "TTFB_TIMEOUT"},
	{behavior: "compression", fails: "first-frame", judged: "TTFB_TIMEOUT"},
	{behavior: "buffered-response", fails: "first-frame", judged: "TTFB_TIMEOUT"},
	{behavior: "late-first-frame", fails: "first-frame", judged: "TTFB_TIMEOUT"},
	{behavior: "unterminated-frames", fails: "first-frame", judged: "TTFB_TIMEOUT"},
	{behavior: "queueing", fails: "first-frame"},

	{behavior: "status=404", fails: "endpoints", judged: "UPSTREAM_REJECTED"},
	{behavior: "status=302", fails: "endpoints", judged: "UPSTREAM_REJECTED"},
	{behavior: "status=401", fails: "auth", judged: "UPSTREAM_REJECTED"},
	{behavior: "status=503", fails: "endpoints", judged: "UPSTREAM_UNAVAILABLE"},
	{behavior: "stall", fails: "heartbeat", warns: "frames", judged: "IDLE_TIMEOUT"},
	{behavior: "endless", fails: "ending", judged: "TURN_TIMEOUT"},
	{behavior: "crash", fails: "ending", judged: "STREAM_TRUNCATED"},
	{behavior: "over-limit=frames", fails: "ending", judged: "LIMIT_EXCEEDED"},
	{behavior: "over-limit=frame", fails: "ending", judged: "LIMIT_EXCEEDED"},
	{behavior: "over-limit=bytes", fails: "ending", judged: "LIMIT_EXCEEDED"},
	{behavior: "bad-interrupt=kind", fails: "ending", judged: "INTERRUPT_REJECTED"},
	{behavior: "bad-interrupt=review", fails: "ending", judged: "INTERRUPT_REJECTED"},
	{behavior: "bad-interrupt=url", fails: "ending", judged: "INTERRUPT_REJECTED"},
	{behavior: "bad-interrupt=none", fails: "ending", judged: "INTERRUPT_REJECTED"},

	{behavior: "missing-terminal", fails: "ending frames", judged: "missing-terminal"},
	{behavior: "unterminated-frame", fails: "ending frames", judged: "unterminated-frame"},
	{behavior: "unclosed", fails: "ending", warns: "frames", judged: "unclosed"},
	{behavior: "malformed-frame", fails: "frames", judged: "malformed-frame"},
	{behavior: "missing-field", fails: "frames", judged: "missing-field"},
	{behavior: "foreign-frame", fails: "frames", judged: "foreign-frame"},
	{behavior: "event-id-reused", fails: "frames", judged: "event-id-reused"},
	{behavior: "empty-answer", fails: "frames", judged: "empty-answer"},
	{behavior: "duplicate-file", fails: "frames", judged: "duplicate-file"},
	{behavior: "wrong-content-type", fails: "endpoints", judged: "wrong-content-type"},
	{behavior: "unknown-frame", warns: "frames", judged: "unknown-frame"},
	{behavior: "console-owned-frame", warns: "frames", judged: "console-owned-frame"},
	{behavior: "multiline-data", warns: "frames", judged: "multiline-data"},
	{behavior: "duplicate-id", warns: "frames", judged: "duplicate-id"},
	{behavior: "out-of-order", warns: "frames", judged: "out-of-order"},
	{behavior: "state-key", warns: "frames", judged: "state-key"},
	{behavior: "extra-interrupts", warns: "frames", judged: "extra-interrupts"},
	{behavior: "stream-headers", warns: "frames", judged: "stream-headers"},
	{behavior: "ttfb-at-risk", warns: "first-frame frames", judged: "ttfb-at-risk"},
	// With buffering, the slow prompt's turn gets no frame in time.
	{behavior: "buffered", fails: "first-frame", warns: "frames", judged: "buffered"},
	{behavior: "slow-heartbeat", fails: "heartbeat", warns: "frames", judged: "slow-heartbeat"},
	{behavior: "oversize-frame", warns: "frames", judged: "oversize-frame"},

	{behavior: "answer-first", warns: "first-frame"},
	{behavior: "no-context", fails: "context interrupts", warns: "ending"}, // it forgets its own question too
	{behavior: "no-heartbeat", fails: "heartbeat", warns: "frames"},
	{behavior: "rerun", fails: "idempotency"},
	{behavior: "reject-validation", fails: "validation-turn"},
	{behavior: "reject-empty-input", fails: "empty-input interrupts"}, // a rejection has an empty input
	{behavior: "require-user", fails: "no-user"},
	{behavior: "shared-branches", fails: "branches"},
	{behavior: "float-ids", fails: "big-ids"},
	{behavior: "shared-context", fails: "branches big-ids isolation"},
	{behavior: "wedge-on-cancel", fails: "cancel"},
	{behavior: "ignore-cancel"}, // no caller can see it, as docs/reference/check.md says
	{behavior: "ignore-resume", fails: "interrupts"},
	{behavior: "reject-attachments", fails: "attachments"},
	{behavior: "ignore-attachments", fails: "attachments"},
	{behavior: "leak-link", fails: "attachments"},

	// These show only when the agent's model fails, or under load.
	{behavior: "apology"},
	{behavior: "cut-is-success"},
	{behavior: "no-timeout"},
	{behavior: "retry-storm"},
	{behavior: "shared-memory"},
	{behavior: "slot-leak"},
	{behavior: "error-is-end"},
	{behavior: "split-reads"},
	{behavior: "whole-history"},
	{behavior: "leak"},
	{behavior: "arguments-crash"},
	{behavior: "endless-tools"},
	{behavior: "service-first"},
	{behavior: "service-no-timeout"},
	{behavior: "service-crash"},
	{behavior: "no-write-key"},

	{behavior: "health=degraded", warns: "endpoints"},
	{behavior: "health=down", fails: "endpoints", judged: "ENDPOINT_UNAVAILABLE"},
	{behavior: "health=page", fails: "endpoints", judged: "ENDPOINT_UNAVAILABLE"},
	{behavior: "health=redirect", fails: "endpoints", judged: "ENDPOINT_UNAVAILABLE"},
	{behavior: "health=missing", fails: "endpoints", judged: "ENDPOINT_UNAVAILABLE"},
	{behavior: "health=shape", fails: "endpoints", judged: "PROTOCOL_MISMATCH"},
	{behavior: "health=protocol", fails: "endpoints", judged: "PROTOCOL_MISMATCH"},
	{behavior: "no-auth", fails: "auth"},
	{behavior: "auth-one-header", fails: "auth"},
	{behavior: "auth-any-value", fails: "auth"},
	{behavior: "auth-status", fails: "auth"},
	{behavior: "open-health", fails: "auth"},
}

func profileFor(behavior string) func(*client.Config) {
	return func(c *client.Config) {
		if behavior == "oversize-frame" {
			c.Profile = contract.Portal
		}
	}
}

// isLarge reports whether a behavior sends answers near or over the contract's size limits.
func isLarge(behavior string) bool {
	name, _, _ := strings.Cut(behavior, "=")
	return name == "long" || name == "over-limit" || name == "oversize-frame"
}

func TestEachDefectFailsTheCheckMeantForIt(t *testing.T) {
	all := everything(t)
	for _, row := range behaviorTable {
		t.Run(cmp.Or(row.behavior, "default"), func(t *testing.T) {
			if testing.Short() && isLarge(row.behavior) {
				t.Skip("streams many megabytes")
			}
			opts := all
			switch {
			case row.behavior == "shared-context":
				opts.Parallel = 1 // or the probes overwrite one another's words
			case strings.HasPrefix(row.behavior, "long="):
				opts.Only = []string{"context", "ending", "frames"} // 30 such turns take long under -race
			}
			synctest.Test(t, func(t *testing.T) {
				r := goThrough(t.Context(), connect(t, fake(t, row.behavior), profileFor(row.behavior)), opts)
				expect(t, r, "fail", row.fails)
				r.Checks = slices.DeleteFunc(r.Checks, func(c record.Check) bool { return c.ID == "egress" })
				expect(t, r, "warn", row.warns)
			})
		})
	}
}

func TestEachBehaviorIsJudgedAsItSays(t *testing.T) {
	for _, row := range behaviorTable {
		t.Run(cmp.Or(row.behavior, "default"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := connect(t, fake(t, row.behavior), profileFor(row.behavior))
				req := c.NewRequest(client.NewThreadID(), "Xin chào")
				var breaker contract.Breaker
				breaker.Check(c.Health(t.Context()), true)
				v := breaker.Refuse(&req)
				if breaker.Refusal() == "" {
					v = c.Send(t.Context(), req, client.Options{})
				}
				if !isJudgedAs(v, row.judged) {
					t.Errorf("want %q, got %s: %s %v", row.judged, v.Reason(), v.Cause, v.Findings)
				}
			})
		})
	}
}

// isJudgedAs reports whether a verdict has this code, outcome or finding. An empty want means a
// success with no finding except egress, which every loopback URL gets.
func isJudgedAs(v contract.Verdict, want string) bool {
	if want == "" {
		return v.Outcome == contract.Success && len(v.Findings) == 1 && v.Has(contract.Egress)
	}
	return v.Reason() == want || v.Has(contract.FindingID(want))
}

func TestTheTableIsComplete(t *testing.T) {
	// An agent cannot cause these: they arise before it is reached.
	covered := map[string]bool{
		"EGRESS_REFUSED":  true,
		"CONNECT_TIMEOUT": true,
		"GENERATOR_ERROR": true,
		"egress":          true,
	}
	for _, row := range behaviorTable {
		name, _, _ := strings.Cut(row.behavior, "=")
		covered["behavior "+name] = true
		covered[row.judged] = true
		for id := range strings.FieldsSeq(row.fails) {
			covered["check "+id] = true
		}
	}
	for id := range scriptedFindings {
		covered[string(id)] = true
	}
	covered[string(contract.BadAnswer)] = true // the user's pattern causes it, and no behavior
	var wanted []string
	for _, match := range regexp.MustCompile(`(?m)^  ([a-z-]+)`).FindAllStringSubmatch(agent.Behaviors(), -1) {
		wanted = append(wanted, "behavior "+match[1])
	}
	if len(wanted) == 0 {
		t.Fatal("no behavior was read from the list")
	}
	for _, code := range contract.Codes() {
		wanted = append(wanted, string(code))
	}
	for _, id := range contract.FindingIDs() {
		if id != contract.NoModelAnswer { // it needs a fault of the model; see the experiments on the model
			wanted = append(wanted, string(id))
		}
	}
	for _, id := range IDs() {
		if id != "egress" { // advice never fails
			wanted = append(wanted, "check "+id)
		}
	}
	for _, name := range wanted {
		if !covered[name] {
			t.Errorf("no row for %s", name)
		}
	}
}
