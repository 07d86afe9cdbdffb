package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"fptload/internal/engine"
	"fptload/internal/result"
)

// Measure adds the probes to run as turns, with the recordings of those that the timeline draws.
// sendFlags are what `fptload send` needs to judge a turn as the probes were judged.
func (d Diagnosis) Measure(run *result.Run, sendFlags []string) {
	collector, drawn := result.NewCollector(run), representatives(d.Probes)
	for i, p := range d.Probes {
		run.Settings.Limits, run.Settings.Profile = p.Limits, p.Profile
		turn := &result.Turn{
			Verdict: &p.Verdict, Tags: result.Tags{"probe": p.Name},
			Command: func() string { return engine.SendCommand(p.URL, sendFlags, &p.Request) },
		}
		if slices.Contains(drawn, p) {
			path := fmt.Sprintf("recordings/%d-%s.json", i+1, strings.ReplaceAll(p.Name, " ", "-"))
			if data, err := p.Encode(); err != nil {
				run.Warn(fmt.Sprintf("%s could not be kept: %v", path, err))
			} else {
				run.Files[path], turn.Recording = data, path
			}
		}
		collector.Turn(turn)
	}
}

// Conclude gives run the cause, and one check that carries the evidence and the fix.
func (d Diagnosis) Conclude(run *result.Run) {
	r := remedies[d.Cause]
	check := result.Check{ID: "first-frame", Rule: "L2", Detail: fmt.Sprintf("%s: %s", d.Cause, strings.Join(d.Evidence, " "))}
	switch d.Cause {
	case Healthy:
		check.Status = result.Pass
	case Inconclusive:
		check.Status = result.Unknown
	default:
		check.Status, check.Fix, check.Command = result.Fail, "For "+r.fixer+".", d.reproduction()
		for _, fix := range r.fixes() {
			check.Fix += fmt.Sprintf(" %s: %s.", fix[0], fix[1])
		}
	}
	run.Cause = string(d.Cause)
	run.Conclude([]result.Check{check})
}

func (d Diagnosis) reproduction() string { return "fptload chaos " + string(d.Cause) }
