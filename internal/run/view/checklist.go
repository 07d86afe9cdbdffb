package view

import (
	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
)

var checklistQuestion = question{
	goal: "the agent does all that the Console expects of it",
	yes:  "the agent is ready for the Console, as far as these checks go",
	no:   "the agent is not ready for the Console",
	unit: "check", untested: "load, and faults",
}

func checklistBlocks(r *result.Run) []report.Block {
	tried := int64(len(r.Checks)) - countStatus(r.Checks, record.Skipped)
	if tried != 1 || countStatus(r.Checks, record.Pass) > 0 {
		return checkedBlocks(r)
	}
	// The first check stopped the run. On a terminal, a line for each skipped check would hide its cause.
	isSkipped := func(c record.Check) bool { return c.Status == record.Skipped }
	return []report.Block{inShared(checkedBlocks(r)...), inTerminal(checksWithout(r, isSkipped))}
}
