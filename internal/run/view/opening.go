package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
)

// This file writes the top of every report, from which someone who reads nothing else can decide:
// yes or no, the goal, the key figures, why, and what was not tested.

// A question is what a command that is made of checks asks.
type question struct {
	goal string
	// yes and no are the answers, and unit is what the command calls a check.
	yes, no, unit string
	// untested is what the command never tests.
	untested string
	// alone, if it is set, is the question of a run that has no parts.
	alone *question
}

// anyQuestion is for a command that has none of its own.
var anyQuestion = question{goal: "every check passes", yes: "nothing failed", no: "something failed", unit: "check"}

// isLoad reports whether a run is one load that was judged on its goals.
func isLoad(r *result.Run) bool { return len(r.Settings.Thresholds) > 0 && len(r.Parts) == 0 }

func (l layout) headline(r *result.Run) report.Headline {
	h := report.Headline{
		Word: r.Result.String(), Tone: report.ToneOf(r.Result), Answer: l.answer(r), Opening: l.opening(r),
		Title: l.title, About: "on " + r.Target,
	}
	switch {
	case r.Name != "":
		h.Title += ": " + r.Name
	case len(r.Sources) > 0 && r.Command != "merge":
		h.Title += ", merged from " + counted(int64(len(r.Sources)), "run")
	}
	if r.Settings.Seed != 0 {
		h.About += fmt.Sprintf(" (seed %d)", r.Settings.Seed)
	}
	h.About += r.Started.UTC().Format(", 2 Jan 2006, 15:04 UTC")
	if !l.ofSavedRuns {
		h.About += ", for " + r.Duration.String()
	}
	planInOpening := isLoad(r) && r.Capacity == nil
	if r.Settings.Plan != "" && !planInOpening {
		h.Note = "Plan: " + r.Settings.Plan
	}
	return h
}

// answer is the headline's sentence.
func (l layout) answer(r *result.Run) string {
	q := l.question
	switch {
	case r.Capacity != nil:
		return capacityAnswer(r)
	case r.Result != record.Fail && r.Interrupted:
		return "Not proven: the run was interrupted."
	case r.OnlySkipped() || len(r.Checks) == 0:
		return "Nothing was tried."
	case isLoad(r):
		return loadAnswer(r)
	case r.Result == record.Pass:
		return "Yes: " + q.yes + "."
	case r.Result == record.Fail && r.Cause != "":
		return fmt.Sprintf("No: %s. The cause is %s.", q.no, r.Cause)
	case r.Result == record.Fail:
		return fmt.Sprintf("No: %s (%s).", q.no, fewOf(idsWith(r, record.Fail), 3))
	}
	return "Not proven: nothing failed, but " + fewOf(idsWith(r, record.Unknown), 3) + " stayed unclear."
}

// opening is the paragraph under the headline, as sentences.
func (l layout) opening(r *result.Run) []string {
	switch {
	case r.Capacity != nil:
		return capacityOpening(r.Capacity)
	case isLoad(r):
		return loadOpening(r)
	}
	q := l.question
	sentences := []string{sentence("The goal: " + q.goal)}
	if len(r.Checks) > 1 {
		sentences = append(sentences, sentence(checkCounts(r, q.unit)))
	}
	for _, part := range r.Parts {
		if isLoad(part) && part.Turns.Started > 0 {
			sentences = append(sentences, sentence("In the "+part.Name+", "+keyFigures(part)))
		}
	}
	if why, found := r.Decisive(); found && (r.Result != record.Pass || r.Cause != "") {
		sentences = append(sentences, sentence("Why: "+reasonOf(r, why)))
	}
	var untested []string
	if skipped := idsWith(r, record.Skipped); len(skipped) > 0 && !l.ofSavedRuns {
		untested = append(untested, fewOf(skipped, 4)+" (skipped)")
	}
	return append(sentences, notTested(r, append(untested, q.untested))...)
}

// longestReason is how much of a check's detail the opening quotes, in characters.
const longestReason = 200

// reasonOf words the check that decided a run. A long detail is cut at the end of a sentence, if it has one.
func reasonOf(r *result.Run, c record.Check) string {
	detail := plain.Excerpt(strings.TrimPrefix(c.Detail, r.Cause+": "), longestReason)
	if end := strings.LastIndex(detail, ". "); end > 0 && strings.HasSuffix(detail, "…") {
		detail = detail[:end]
	}
	switch {
	case r.Cause != "":
		return detail
	case c.RuleMeaning != "":
		return fmt.Sprintf("%s (%s): %s", c.ID, c.RuleMeaning, detail)
	}
	return c.ID + ": " + detail
}

// checkCounts sums up a run's checks. Of a night it counts as passed only what tested the agent.
func checkCounts(r *result.Run, unit string) string {
	notOfAgent := func(c record.Check) bool { return c.Section != record.SectionAgent }
	checks := slices.DeleteFunc(slices.Clone(r.Checks), notOfAgent)
	total := counted(int64(len(checks)), "test") + " of the agent"
	if len(checks) == 0 {
		checks = r.Checks
		total = counted(int64(len(checks)), unit)
	}
	parts := []string{fmt.Sprintf("%d of %s passed", countStatus(checks, record.Pass), total)}
	add := func(status record.Status, words string) {
		if n := countStatus(checks, status); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", words))
		}
	}
	add(record.Fail, "failed")
	add(record.Unknown, "not proven")
	add(record.Skipped, "skipped")
	if r.Turns.Started > 0 {
		parts = append(parts, "over "+counted(r.Turns.Started, "turn"))
	}
	return strings.Join(parts, ", ")
}

// notTested is the last sentence of an opening. To what is given it adds the fakes that stood in for real things.
func notTested(r *result.Run, things []string) []string {
	if r.FakeAnswered {
		things = slices.Insert(things, 0, "a real model, since a fake one answered")
	}
	if _, unused := toolNames(r); len(unused) > 0 {
		things = append(things, "the "+english.PluralWord(len(unused), "tool", "")+" "+listOfNames(unused)+
			", which only a rule or --model-tool lets the model call")
	}
	if len(r.Unnamed) > 0 && (r.Command == "chaos" || r.Command == "nightly") {
		things = append(things, "faults in "+listOfNames(r.Unnamed)+", which --dependency does not name")
	}
	if r.OnFake() {
		things = slices.Insert(things, 0, "your own system, since this ran on a built-in fake")
	}
	things = slices.DeleteFunc(things, func(thing string) bool { return thing == "" })
	if len(things) == 0 {
		return nil
	}
	return []string{sentence("Not tested: " + strings.Join(things, "; "))}
}

func countStatus(checks []record.Check, status record.Status) (n int64) {
	for _, c := range checks {
		if c.Status == status {
			n++
		}
	}
	return n
}

func idsWith(r *result.Run, status record.Status) (ids []string) {
	for _, c := range r.Checks {
		if c.Status == status {
			ids = append(ids, c.ID)
		}
	}
	return ids
}
