package checklist

import (
	"fmt"
	"slices"
	"strings"

	"fptload/internal/record"
	"fptload/internal/traffic/engine"
)

// outcome is what one probe concludes.
type outcome struct {
	record.Check
	turn *turn // the turn that shows the failure, if there is one
	// authFailure, if set, is what the probe found out for the check auth.
	authFailure *outcome
}

func conclude(status record.Status, detail string) outcome {
	return outcome{Check: record.Check{Status: status, Detail: detail}}
}

func pass(evidence string) outcome { return conclude(record.Pass, evidence) }

func unknown(why string) outcome { return conclude(record.Unknown, why) }

func skipped(how string) outcome { return conclude(record.Skipped, how) }

func warn(evidence string) outcome {
	o := pass(evidence)
	o.Warning = true
	return o
}

func fail(evidence, fix string) outcome {
	o := conclude(record.Fail, evidence)
	o.Fix = fix
	return o
}

// checks words what a probe concluded.
func (s *session) checks(p probe, o outcome) []record.Check {
	if p.amends && o.Status != record.Fail {
		return nil
	}

	o.ID = p.id
	if o.Status != record.Skipped {
		p.rule.label(&o.Check)
	}
	if o.turn != nil {
		o.Detail += fmt.Sprintf(" [runId %s, threadId %s]", o.turn.RunID, o.turn.ThreadID)
		o.Command = s.checkCommand(p.id, o.turn.probe)
	} else if o.Status == record.Fail {
		o.Command = s.checkCommand(p.id, p.id)
	}

	checks := []record.Check{o.Check}
	if o.authFailure != nil {
		checks = append(checks, s.checks(probe{id: "auth", rule: authRule}, *o.authFailure)...)
	}
	return checks
}

// verdictOf takes over what a judge that experiments use too has found in t.
func verdictOf(check record.Check, t *turn) outcome {
	if check.Status == record.Fail {
		return t.fail(check.Detail, check.Fix)
	}
	return outcome{Check: check}
}

// resendCommand returns a command that sends a failed turn again. fptload send cannot repeat the
// validation turn, a missing userId, an attachment or a history. For those it repeats the whole probe.
func (s *session) resendCommand(t *turn) string {
	req := t.Request
	if req.RunID != "" && req.UserID == s.config.UserID && req.Attachments == nil && req.History == nil {
		return engine.SendCommand(s.engine.Config().Repeat, req)
	}
	return s.checkCommand(t.probe, t.probe)
}

// checkCommand returns a command that repeats the check id. sender is the probe that sent the
// failing turn, which may be another one.
func (s *session) checkCommand(id, sender string) string {
	ids := []string{id}
	if sender != id && sender != "endpoints" { // endpoints always runs
		ids = append(ids, sender)
	}

	again := s.engine.Config().Repeat.With("only", strings.Join(ids, ","))
	if !slices.Contains(ids, "attachments") { // the link is a secret, which the user would have to give
		again = again.Without("attachment-url", "attachment-text")
	}
	return again.Line("check")
}
