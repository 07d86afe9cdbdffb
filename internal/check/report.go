package check

import (
	"fmt"
	"slices"
	"strings"

	"fptload/internal/result"
	"fptload/internal/traffic/engine"
)

// outcome is what one probe concludes.
type outcome struct {
	result.Check
	turn *turn // the turn that shows the failure, if there is one
}

func conclude(status result.Status, detail string) outcome {
	return outcome{Check: result.Check{Status: status, Detail: detail}}
}

func pass(evidence string) outcome { return conclude(result.Pass, evidence) }

func unknown(why string) outcome { return conclude(result.Unknown, why) }

func skipped(how string) outcome { return conclude(result.Skipped, how) }

func warn(evidence string) outcome {
	o := pass(evidence)
	o.Warning = true
	return o
}

func fail(evidence, fix string) outcome {
	o := conclude(result.Fail, evidence)
	o.Fix = fix
	return o
}

// report concludes run with the checklist.
func (s *session) report(run *result.Run) {
	var checks []result.Check
	for _, p := range probes {
		o, ok := s.outcomes[p.id]
		if !ok {
			continue
		}
		o.ID = p.id
		if o.Status != result.Skipped {
			p.rule.label(&o.Check)
		}
		if o.turn != nil {
			o.Detail += fmt.Sprintf(" [runId %s, threadId %s]", o.turn.RunID, o.turn.ThreadID)
			o.Command = s.checkCommand(p.id, o.turn.probe)
		} else if o.Status == result.Fail {
			o.Command = s.checkCommand(p.id, p.id)
		}
		checks = append(checks, o.Check)
	}
	run.Conclude(checks)
}

// resendCommand returns a command that sends a failed turn again. fptload send cannot repeat the
// validation turn, a missing userId, an attachment or a history. For those it repeats the whole probe.
func (s *session) resendCommand(t *turn) string {
	req := &t.request
	if req.RunID != "" && req.UserID == s.config.UserID && req.Attachments == nil && req.History == nil {
		return engine.SendCommand(s.Engine.Repeat, req)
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

	again := s.Engine.Repeat.With("only", strings.Join(ids, ","))
	if !slices.Contains(ids, "attachments") { // the link is a secret, which the user would have to give
		again = again.Without("attachment-url", "attachment-text")
	}
	return again.Line("check")
}
