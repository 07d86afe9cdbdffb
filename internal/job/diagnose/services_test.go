package diagnose

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"fptload/chaos/dependency"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

func TestTheTicketNamesTheServiceThatHeldTheTurn(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	timedOut := &contract.Verdict{Time: at(100), Timings: contract.Timings{Total: span(10 * time.Second)}}
	late := []*turn{{ended: &record.Turn{Verdict: timedOut}, wait: 30 * time.Second, late: true, slow: true}}
	for name, c := range map[string]struct {
		use   dependency.Use
		named bool
	}{
		"slow":              {dependency.Use{Start: at(101), End: at(109)}, true},
		"still open":        {dependency.Use{Start: at(101)}, true},
		"quick":             {dependency.Use{Start: at(101), End: at(103)}, false},
		"of an older turn":  {dependency.Use{Start: at(90), End: at(120)}, false},
		"after the timeout": {dependency.Use{Start: at(109), End: at(129)}, false},
	} {
		c.use.Step = "STOCK_URL /items"
		d := Diagnosis{Cause: LateFirstFrame, shown: late}
		d.step = services{uses: []dependency.Use{c.use}}.stepEvidence(conclusion{shown: late}, late)
		d.Evidence = append([]string{"One.", "Two.", "Three."}, d.step...)
		if ticket := fmt.Sprint(d.ticket("agent")); strings.Contains(ticket, c.use.Step) != c.named {
			t.Errorf("%s: %s", name, ticket)
		}
	}
}
