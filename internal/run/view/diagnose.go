package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

var diagnoseQuestion = question{
	goal: "the first frame of each turn reaches the Console within its time limit",
	yes:  "the first frame comes in time", no: "the first frame is late, or at risk",
	unit: "check", untested: "traffic unlike these turns, and the network between the Console and the agent",
}

// diagnoseBlocks give the cause, what shows it, the fix, and the lines for a ticket.
func diagnoseBlocks(r *result.Run) []report.Block {
	d := r.Diagnosis
	if d == nil { // it was killed, or an early version made it
		return checkedBlocks(r)
	}
	cause := fmt.Sprintf("Cause: %s (%s)", r.Cause, d.Meaning)
	evidence := []report.Block{inTerminal(report.Text{cause}), titled("Evidence", report.Text(d.Evidence))}
	// On a terminal, the check that carries the cause would only repeat all of that.
	repeats := func(c record.Check) bool { return c.ID == result.DiagnosisCheck }
	return []report.Block{
		section(cause, slices.Concat(evidence, timeline(d), remedy(r))...),
		inText(titled("For a ticket", report.Code(d.Ticket))),
		inPage(section("For a ticket", report.Code(d.Ticket))),
		inTerminal(checksWithout(r, repeats)),
		inShared(checks(r)),
		inShared(measurements(r)...),
	}
}

func remedy(r *result.Run) (blocks []report.Block) {
	d := r.Diagnosis
	if d.Fixer != "" {
		blocks = append(blocks, report.Text{"Who fixes it: " + d.Fixer})
	}
	var fixes report.Pairs
	for _, fix := range d.Fixes {
		fixes.Add(fix.Platform, fix.Text)
	}
	blocks = append(blocks, titled("Usual fix", fixes))

	command := r.Named(result.DiagnosisCheck).Command
	if d.Repro != "" {
		anywhere := "fptload run " + d.Repro + " --url URL"
		command = cmp.Or(command, anywhere)
		script := titled("Bring it back", report.Code{anywhere})
		script.Note = "The script is in the run folder. It exits 99 until the cause is fixed."
		blocks = append(blocks, inPage(script))
	}
	if command != "" {
		blocks = append(blocks, inTerminal(report.Text{"Reproduce it: " + command}))
	}
	return blocks
}

// timelineWidth is the length of a terminal's axis of time, in characters.
const timelineWidth = 48

// timeline draws late turns and their neighbours on one axis of time.
// If the job has drawn its probes, the terminal shows those in their place.
func timeline(d *result.Diagnosis) []report.Block {
	from, length := d.Window()
	share := func(at time.Duration) float64 { return min(max(float64(at)/float64(length), 0), 1) }
	table := report.NewTable("first frame", from.UTC().Format("15:04:05 UTC"), "turn")
	table.Head[1].Note = "+" + contract.Span(length).String()
	for _, t := range d.Turns {
		began := t.StartedAt.Sub(from)
		wait := report.Cell{Text: t.Wait.String()}
		if !t.Answered {
			wait.Text = "none in " + wait.Text
		}
		if t.Late {
			wait = report.Cell{Text: wait.Text + ", late", Tone: report.ToneOf(record.Fail)}
		}
		bar := turnBar(t, share(began), share(began+t.Wait.Duration()), share(began+t.Took.Duration()))
		table.Rows = append(table.Rows, []report.Cell{wait, bar, {Text: t.About, Note: t.RunID}})
	}
	late := titled("Late turns, and their neighbours", table)
	late.Note = "A red bar is a late turn's wait for its first frame, and a dark one is a wait that was on time. " +
		"A pale bar is the answer."
	if len(d.ProbeLines) > 0 || len(d.Turns) == 0 {
		return []report.Block{inPage(late), inTerminal(report.Code(d.ProbeLines))}
	}
	key := fmt.Sprintf(". waiting   # frames   %v from left to right", contract.Span(length))
	late.Blocks = append(late.Blocks, inTerminal(report.Text{key}))
	return []report.Block{inPage(late), inTerminal(late)}
}

// turnBar draws a turn. start, answer and end are its moments, as shares of the axis.
func turnBar(t result.DiagnosedTurn, start, answer, end float64) report.Cell {
	column := func(at float64) int { return min(int(at*timelineWidth), timelineWidth-1) }
	text := strings.Repeat(" ", column(start)) + strings.Repeat(".", max(column(answer)-column(start), 0))
	waiting := report.Segment{Tone: report.Dark, Percent: 100 * (answer - start)}
	if t.Late {
		waiting.Tone = report.ToneOf(record.Fail)
	}
	bar := []report.Segment{{Percent: 100 * start}, waiting}
	if t.Answered {
		text += strings.Repeat("#", max(column(end)-column(answer), 0)+1)
		bar = append(bar, report.Segment{Tone: report.Pale, Percent: 100 * (end - answer)})
	}
	return report.Cell{Text: text, Bar: bar}
}
