package view

import (
	"fmt"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/wire/contract"
)

// Turn is what the Console would say of one turn.
func Turn(v *contract.Verdict, limits contract.Limits) []report.Block {
	status := record.Fail
	answer := string(v.Outcome)
	switch {
	case v.Good():
		status = record.Pass
	case v.Code == contract.GeneratorError:
		status = record.Unknown
		answer += ": " + string(v.Code)
	case v.Code != "":
		answer += ": " + string(v.Code)
	case v.Outcome == contract.Cancelled:
		status = record.Unknown
	case v.Outcome != contract.AgentError:
		answer += ", but not a good turn: " + v.Reason()
	}

	var fields report.Pairs
	fields.Add("cause", v.Cause)
	if status == record.Fail {
		fields.Add("who fixes", v.Code.Fixer())
	}
	if i := v.Interrupt; i != nil {
		fields.Add("asks", fmt.Sprintf("%s: %s", i.Kind, plain.Excerpt(i.Prompt+i.Provider, 200)))
	}
	fields.Add("answer", plain.Excerpt(v.Answer, 600))
	if at := v.Timings.FirstText; at != 0 {
		fields.Add("first text", at.String())
	}
	fields.Add("runId", v.RunID)
	fields.Add("threadId", v.ThreadID)
	fields.Add("trace", v.TraceID)
	fields.Add("time", v.Time.Format(time.RFC3339))
	for _, f := range v.Findings {
		fields.Add(string(f.Severity), fmt.Sprintf("%s (%s): %s", f.ID, f.ID.Rule(), f.Detail))
	}
	headline := report.Headline{Word: status.String(), Tone: report.ToneOf(status), Answer: answer}
	return []report.Block{headline, fields, headroom(record.HeadroomsOf(v, limits), "")}
}
