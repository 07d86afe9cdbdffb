package view

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
)

func loadBlocks(r *result.Run) []report.Block {
	if len(r.Parts) > 0 {
		return checkedBlocks(r)
	}
	good := report.Pair{Name: "good turns"}
	if m := r.Metrics[record.Good]; !m.Empty() {
		good.Value = percent(m.Avg())
	}
	blocks := append([]report.Block{loadFacts(r, good), checks(r)}, measurements(r)...)
	return append(blocks, inTerminal(highlights(r)))
}

// loadFacts are the main figures of a load. outcome is the one that says how its turns went.
func loadFacts(r *result.Run, outcome report.Pair) report.Block {
	var facts report.Pairs
	if r.Turns.Started == 0 {
		return facts
	}
	facts.Add("turns sent", humanize.Comma(r.Turns.Started))
	facts.Add(outcome.Name, outcome.Value)
	if wait := r.Metrics[record.Wait]; !wait.Empty() {
		facts.Add("median wait for text", millis(wait.Percentile(50)))
		facts.Add("p95 wait for text", millis(wait.Percentile(95)))
	}
	if r.Generator.PeakOpen > 0 {
		facts.Add("most streams at once", humanize.Comma(r.Generator.PeakOpen))
	}
	return cards(facts)
}

// highlights give the terminal a line for each table that only the page has room for.
func highlights(r *result.Run) report.Pairs {
	lines := totals(r)
	if len(r.Slowest) > 0 {
		slowest := r.Slowest[0]
		lines.Add("slowest", fmt.Sprintf("%v, runId %s%s; the report lists more",
			slowest.Timings.Total, slowest.RunID, traceNote(slowest.TraceID)))
	}
	lines.Add("heaviest", heaviestPromptLine(r))
	lines.Add("by turn", turnNumberLine(r))
	lines.Add("repeated", commonestAnswerLine(r))
	lines.Add("output", outputRateLine(r))
	lines.Add("findings", findingsLine(r))
	lines.Add("breaker", breakerLine(r))
	return lines
}
