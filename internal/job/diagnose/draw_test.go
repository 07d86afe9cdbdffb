package diagnose

import (
	"strings"
	"testing"

	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/run/view"
	"fptload/internal/wire/contract"
)

// Text is what the terminal shows of a diagnosis.
func (d Diagnosis) Text() string {
	run := result.New("diagnose", "an agent")
	d.addTo(run, "fptload run repro.js")
	verdict.Decide(run)
	var out strings.Builder
	report.NewTerminal(&out, false).Print(view.Run(run)...)
	return out.String()
}

func TestTheTerminalDrawsTheProbesUnlessOnlySomeTurnsAreLate(t *testing.T) {
	late := &turn{ended: &record.Turn{Verdict: new(contract.Verdict)}, slow: true, answered: true}
	d := Diagnosis{Cause: Inconclusive, Probes: shaped("pppp"), shown: []*turn{late}, turns: []*turn{late}}
	for _, d.everyTurn = range []bool{true, false} {
		text := d.Text()
		if strings.Contains(text, "H headers") != d.everyTurn || strings.Contains(text, "Late turns") == d.everyTurn {
			t.Errorf("every turn late: %v\n%s", d.everyTurn, text)
		}
	}
}
