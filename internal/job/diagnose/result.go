package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/target"
)

// addRecordings puts the recordings of the probes that the timeline draws, and of a few late turns, in run's folder.
func (d Diagnosis) addRecordings(run *result.Run) {
	drawn := slices.Concat(representatives(d.Probes), d.lateProbes)
	for i, p := range slices.Concat(d.Probes, d.lateProbes) {
		if !slices.Contains(drawn, p) {
			continue
		}
		path := fmt.Sprintf("recordings/%d-%s.json", i+1, strings.ReplaceAll(p.Name, " ", "-"))
		data, err := p.Encode()
		if err != nil {
			run.Warn(fmt.Sprintf("%s could not be kept: %v", path, err))
			continue
		}
		run.Files[path] = data
		for j, failure := range run.Failures {
			if failure.RunID == p.Request.RunID {
				run.Failures[j].Recording = path
			}
		}
	}
}

// allowForCrash takes the target's checks. An agent whose command has ended is not healthy,
// however quick its turns were until then.
func (d *Diagnosis) allowForCrash(checks []record.Check) {
	at := slices.IndexFunc(checks, func(c record.Check) bool { return c.ID == target.CheckProcess })
	if at < 0 {
		return
	}
	line := fmt.Sprintf("The agent did not stay up: %s. Read %s, and fix that first.",
		checks[at].Detail, target.LogFile)
	d.Evidence = append(d.Evidence, line)
	if d.Cause == Healthy {
		d.Cause = Inconclusive
	}
}

// addTo gives run the cause, the script, and one check that carries the evidence and the fix.
func (d Diagnosis) addTo(run *result.Run, reproCommand string) {
	r := remedies[d.Cause]
	detail := fmt.Sprintf("%s: %s", d.Cause, strings.Join(d.Evidence, " "))
	check := record.Check{ID: result.DiagnosisCheck, Rule: "L2", Detail: detail}
	check.RuleMeaning = "the first frame must come within its time limit"
	switch d.Cause {
	case Healthy:
		check.Status = record.Pass
	case Inconclusive:
		check.Status = record.Unknown
	default:
		check.Status = record.Fail
		if d.script != "" {
			check.Command = reproCommand
		} else if d.Cause.hasExperiment() {
			check.Command = d.experiment()
		}
		check.Fix = "For " + r.fixer + "."
		for _, fix := range r.fixes() {
			check.Fix += fmt.Sprintf(" %s: %s.", fix.Platform, fix.Text)
		}
	}
	run.Cause = string(d.Cause)
	run.Diagnosis = d.handover(run.Target)
	if d.script != "" {
		run.Files[ReproFile] = []byte(d.script)
	}
	run.Own = append(run.Own, check)
}

func (d Diagnosis) experiment() string { return "fptload chaos " + string(d.Cause) }
