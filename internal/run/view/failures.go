package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// This file shows the turns that were not good, and the findings.

// shownFailures is how many turns of each reason the page lists.
const shownFailures = 3

// failuresOf gives the first turns that the run kept of a reason.
func failuresOf(r *result.Run, reason string) (kept []record.Failure) {
	for _, f := range r.Failures {
		if f.Reason == reason && len(kept) < shownFailures {
			kept = append(kept, f)
		}
	}
	return kept
}

func failureTable(r *result.Run) report.Table {
	table := report.NewTable("not good", "turns", "first cause")
	counts := r.BadTurns()
	for _, reason := range mostFirst(counts) {
		cause := ""
		if kept := failuresOf(r, reason); len(kept) > 0 {
			cause = plain.Excerpt(kept[0].Cause, 160) + traceNote(kept[0].TraceID)
		}
		table.Add(reason, humanize.Comma(counts[reason]), cause)
	}
	return table
}

func traceNote(id string) string {
	if id == "" {
		return ""
	}
	return " (trace " + id + ")"
}

// failureSection shows one turn of each reason, and folds the others away.
func failureSection(r *result.Run) report.Section {
	all := section("Turns that were not good")
	all.Note = "These are the first of each kind; failures.jsonl has more. " +
		"A command sends its turn, or its experiment, again, with the headers of FPTLOAD_HEADERS."
	counts := r.BadTurns()
	for _, reason := range mostFirst(counts) {
		var turns []report.Block
		for _, f := range failuresOf(r, reason) {
			turns = append(turns, failedTurn(f))
		}
		if len(turns) == 0 {
			turns = append(turns, report.Text{"The summary keeps none of these turns."})
		}
		more := report.Section{Style: report.Folded, Title: fmt.Sprint(len(turns)-1, " more"), Blocks: turns[1:]}
		one := titled(reason, turns[0], more)
		one.Subtitle = fmt.Sprintf("× %s, for %s to fix", humanize.Comma(counts[reason]), contract.Code(reason).Fixer())
		all.Blocks = append(all.Blocks, one)
	}
	return all
}

func failedTurn(f record.Failure) report.Section {
	ids := report.Pairs{Style: report.IDs}
	ids.Add("runId", f.RunID)
	ids.Add("threadId", f.ThreadID)
	ids.Add("time", f.Time.Format("2006-01-02T15:04:05.000Z07:00"))
	ids.Add("code", cmp.Or(string(f.Code), f.Reason))
	ids.Add("trace", f.TraceID)
	ids.Add("recorded in", f.Recording)
	blocks := []report.Block{report.Text{f.Cause}, ids, report.Code{f.Command}}
	return report.Section{Style: report.Quoted, Blocks: blocks}
}

func findingTable(r *result.Run) report.Table {
	table := report.NewTable("finding", "severity", "turns", "first seen as")
	for _, id := range mostFirst(r.Turns.Findings) {
		name := fmt.Sprintf("%s (%s)", id, id.Rule())
		table.Add(name, string(id.Severity()), humanize.Comma(r.Turns.Findings[id]), r.Examples[id])
	}
	return table
}

func findingsLine(r *result.Run) string {
	var parts []string
	for _, id := range mostFirst(r.Turns.Findings) {
		parts = append(parts, fmt.Sprintf("%s %d (%s)", id, r.Turns.Findings[id], id.Severity()))
	}
	return strings.Join(parts, ", ")
}
