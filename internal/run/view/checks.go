package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
)

// checkedBlocks are those of a run that is made of checks. Its turns are too few for statistics,
// or fail on purpose, so the terminal leaves their measurements out.
func checkedBlocks(r *result.Run) []report.Block {
	return []report.Block{checkFacts(r), violations(r), checks(r), inShared(measurements(r)...)}
}

func checks(r *result.Run) report.Section {
	return checksWithout(r, func(record.Check) bool { return false })
}

// checksWithout puts the checks that need attention at the top, and otherwise keeps their order.
func checksWithout(r *result.Run, leftOut func(record.Check) bool) report.Section {
	list := slices.DeleteFunc(slices.Clone(r.Checks), leftOut)
	slices.SortStableFunc(list, func(a, b record.Check) int {
		byAttention := attention(report.CheckTone(a)) - attention(report.CheckTone(b))
		return cmp.Or(a.Section.Order()-b.Section.Order(), byAttention)
	})
	meanings := map[string]string{}
	for _, c := range list {
		meanings[c.ID] = gloss(c.ID)
	}
	return section("Checks", report.Checks{List: list, Warnings: r.Warnings, Meanings: meanings})
}

// attention is a tone's place in an order that has the worst first.
func attention(tone report.Tone) int {
	return slices.Index([]report.Tone{"fail", "unknown", report.Warning, "pass", "skipped"}, tone)
}

func checkFacts(r *result.Run) report.Block {
	var facts report.Pairs
	if r.Turns.Started > 0 {
		facts.Add("passed", fmt.Sprint(countStatus(r.Checks, record.Pass)))
		facts.Add("failed", fmt.Sprint(countStatus(r.Checks, record.Fail)))
		facts.Add("not proven", fmt.Sprint(countStatus(r.Checks, record.Unknown)))
		facts.Add("skipped", fmt.Sprint(countStatus(r.Checks, record.Skipped)))
		facts.Add("turns sent", humanize.Comma(r.Turns.Started))
	}
	return cards(facts)
}

// cards show a run's main figures under its headline. The terminal's opening has them in words.
func cards(facts report.Pairs) report.Block {
	facts.Style = report.Cards
	return inShared(facts)
}
