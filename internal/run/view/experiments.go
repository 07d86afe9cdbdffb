package view

import (
	"github.com/dustin/go-humanize"

	"fptload/internal/run/report"
	"fptload/internal/run/result"
)

const (
	faultGoal      = "each fault has only the effect that it should, and the system recovers from it"
	faultsUntested = "other faults, and a heavy load"
)

var (
	chaosQuestion = question{
		goal: faultGoal,
		yes:  "the faults did no lasting harm", no: "the system did not handle its faults as it should",
		unit: "experiment", untested: faultsUntested, alone: &experimentQuestion,
	}
	nightQuestion = question{
		goal: "the agent keeps the contract, copes with the faults that it meets, and holds a steady load",
		yes:  "the night found nothing wrong", no: "the night found something wrong",
		unit: "part", untested: "how many users the agent can hold", alone: &experimentQuestion,
	}
	experimentQuestion = question{
		goal: faultGoal,
		yes:  "the experiment went as expected", no: "the experiment did not go as expected",
		unit: "check", untested: faultsUntested,
	}
)

// experimentBlocks are those of one experiment, or of a run that has a part for each.
func experimentBlocks(r *result.Run) []report.Block {
	if len(r.Parts) > 0 {
		return append([]report.Block{faultMap(r)}, checkedBlocks(r)...)
	}
	var bad int64
	for _, count := range r.BadTurns() {
		bad += count
	}
	facts := loadFacts(r, report.Pair{Name: "turns not good", Value: humanize.Comma(bad)})
	return []report.Block{faultMap(r), facts, violations(r), checks(r), inShared(measurements(r)...)}
}
