package resilience

import (
	"cmp"
	"fmt"
	"slices"

	"fptload/internal/record"
	"fptload/internal/run/compare"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
)

// addComparison adds a part that compares the night with an earlier one.
func addComparison(run, base *result.Run) {
	soFar := *run
	soFar.Verdict = verdict.Of(run)
	comparison := compare.Runs(base, &soFar, compare.DefaultTolerance)
	comparison.Name = "baseline"
	comparison.Parts = nil
	verdict.Decide(comparison)

	check := comparison.AsCheck()
	if check.Status == record.Pass {
		check.Detail = "no regression: " + comparison.Settings.Plan
	}
	run.Parts = append(run.Parts, comparison)
	run.Warnings = append(run.Warnings, comparison.Warnings...)
	run.Own = append(run.Own, check)
}

// addSections sorts the checks of a night by what they say about the agent, and lists all that was skipped.
func (j *resilienceJob) addSections(run *result.Run) {
	sections := map[string]record.Section{}
	for _, part := range j.parts {
		sections[part.Name] = part.Section
	}
	for i, c := range run.Own {
		run.Own[i].Section = cmp.Or(sections[c.ID], record.SectionAgent)
		if c.Status == record.Skipped {
			run.Own[i].Section = record.SectionSkipped
		}
	}

	skip := func(id, how string) {
		check := record.Check{ID: id, Status: record.Skipped, Detail: how, Section: record.SectionSkipped}
		run.Own = append(run.Own, check)
	}
	for _, part := range run.Parts {
		for _, c := range part.Checks {
			if c.Status != record.Skipped || part.OnlySkipped() {
				continue
			}
			skip(part.Name+": "+c.ID, c.Detail)
		}
	}
	for _, name := range j.Skip {
		skip(name, "left out by --skip")
	}
	if j.notSent > 0 {
		skip("rehearsals", fmt.Sprintf("%d experiments test only the Console's side, "+
			"so they were not sent to your agent; name them, or run `fptload nightly` with no agent", j.notSent))
	}
	if !slices.ContainsFunc(run.Own, func(c record.Check) bool { return c.Section == record.SectionAgent }) {
		run.Own = append(run.Own, record.Check{ID: "agent", Section: record.SectionAgent, Detail: "nothing tested it"})
	}
	slices.SortStableFunc(run.Own, func(a, b record.Check) int { return a.Section.Order() - b.Section.Order() })
}
