// Package view says what the report of a run, a trend or a turn holds, as blocks for the package report.
// It needs only what summary.json has, so a saved run can be drawn again.
package view

import (
	"slices"

	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
)

// A layout is how the runs of one command are shown.
type layout struct {
	title    string
	question question
	// blocks come after the headline, and before any parts and the settings.
	blocks func(*result.Run) []report.Block
	// ofSavedRuns marks a command that sends nothing, and so has no duration or settings.
	ofSavedRuns bool
	// headlineLast marks a command whose terminal starts with its own finding.
	headlineLast bool
}

var layouts = map[string]layout{
	"run":      {title: "Load test", question: anyQuestion, blocks: loadBlocks},
	"merge":    {title: "Merged runs", question: anyQuestion, blocks: loadBlocks},
	"capacity": {title: "Capacity search", question: anyQuestion, blocks: capacityBlocks},
	"diagnose": {
		title: "First-frame diagnosis", question: diagnoseQuestion, blocks: diagnoseBlocks, headlineLast: true,
	},
	"check":   {title: "Onboarding checklist", question: checklistQuestion, blocks: checklistBlocks},
	"chaos":   {title: "Chaos experiments", question: chaosQuestion, blocks: experimentBlocks},
	"nightly": {title: "Nightly run", question: nightQuestion, blocks: experimentBlocks},
	"verify":  {title: "Console guarantees", question: verifyQuestion, blocks: verifyBlocks},
	"compare": {
		title: "Comparison with a baseline", question: compareQuestion, blocks: checkedBlocks, ofSavedRuns: true,
	},
}

func layoutOf(r *result.Run) layout {
	l, known := layouts[r.Command]
	if !known { // a later version of fptload made the run
		return layout{title: r.Command, question: anyQuestion, blocks: checkedBlocks}
	}
	if len(r.Sources) > 0 && isLoad(r) { // merge has judged any runs as one load
		l.blocks = loadBlocks
	}
	if l.question.alone != nil && len(r.Parts) == 0 {
		l.question = *l.question.alone
	}
	return l
}

// Run gives the blocks of a run, with the words of users and agents in them.
// For anything that may be shared, use Markdown or Files.
func Run(r *result.Run) []report.Block {
	l := layoutOf(r)
	first, last := report.Block(l.headline(r)), inTerminal()
	if l.headlineLast {
		first, last = inShared(first), inTerminal(first)
	}
	foot := inPage(
		glossary(termTurn, termGood, termWait, termP95, termGoals, termUnknown),
		glossary(report.Pair{Name: "fptload", Value: r.Version + " · run " + r.ID}),
	)
	return slices.Concat([]report.Block{first}, body(r), []report.Block{last, foot})
}

// body is all that follows the headline of a run, or the title of a part.
func body(r *result.Run) []report.Block {
	l := layoutOf(r)
	blocks := append(l.blocks(r), inPage(partsSection(r), section("Merged from", sourceTable(r))))
	if l.ofSavedRuns {
		return blocks
	}
	return append(blocks, inPage(settingsSection(r)))
}

// partsSection puts the parts that need attention first, and open.
func partsSection(r *result.Run) report.Section {
	var parts []report.Section
	for _, part := range r.Parts {
		s := report.Section{
			Style: report.Unfolded, Tone: report.ToneOf(part.Result),
			Title: part.Name, Subtitle: layoutOf(part).answer(part), Blocks: body(part),
		}
		if part.OnlySkipped() {
			s.Tone = report.ToneOf(record.Skipped)
		}
		if part.OnlySkipped() || part.Result == record.Pass {
			s.Style = report.Folded
		}
		parts = append(parts, s)
	}
	slices.SortStableFunc(parts, func(a, b report.Section) int { return attention(a.Tone) - attention(b.Tone) })
	all := section("Each part")
	for _, part := range parts {
		all.Blocks = append(all.Blocks, part)
	}
	return all
}

func section(title string, blocks ...report.Block) report.Section {
	return report.Section{Title: title, Blocks: blocks}
}

func titled(title string, blocks ...report.Block) report.Section {
	return report.Section{Style: report.Titled, Title: title, Blocks: blocks}
}

// The page has everything, Markdown has less, and the terminal fits a screen.

func inPage(blocks ...report.Block) report.Block { return report.Only(report.InPage, blocks...) }

func inTerminal(blocks ...report.Block) report.Block {
	return report.Only(report.InTerminal, blocks...)
}

func inShared(blocks ...report.Block) report.Block {
	return report.Only(report.InPage|report.InMarkdown, blocks...)
}

func inText(blocks ...report.Block) report.Block {
	return report.Only(report.InTerminal|report.InMarkdown, blocks...)
}
