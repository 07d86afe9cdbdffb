package view

import (
	"fmt"
	"slices"
	"strings"

	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// faultMap has the steps of the good turns on a time line, and then a table of cells for each kind of step.
func faultMap(r *result.Run) report.Block {
	if len(r.Map) == 0 {
		return report.Text{}
	}
	key := "ok: the turn kept all six rules.  ok*: it went on without that step.  ?: nothing was proven."
	return section("The fault map", stepsInTime(r.Steps),
		cellTable(r, record.ModelStep), cellTable(r, record.DependencyStep), report.Text{key})
}

// lineWidth is that of a time line in a terminal.
const lineWidth = 40

// stepsInTime gives each kind of turn the whole width, since the model was instant and only the order matters.
func stepsInTime(steps []record.Step) report.Table {
	table := report.NewTable("a good turn", "step", "when, with an instant model", "")
	ends := map[string]contract.Span{}
	for _, step := range steps {
		for _, span := range step.Spans {
			ends[step.Turn] = max(ends[step.Turn], span.To, 1)
		}
	}
	for i, step := range steps {
		turn := step.Turn
		if i > 0 && steps[i-1].Turn == turn {
			turn = ""
		}
		filled := []rune(strings.Repeat("·", lineWidth))
		var took contract.Span
		for _, span := range step.Spans {
			took += span.To - span.From
			from := min(max(int(float64(span.From)/float64(ends[step.Turn])*lineWidth), 0), lineWidth-1)
			to := min(max(int(float64(span.To)/float64(ends[step.Turn])*lineWidth), from+1), lineWidth)
			copy(filled[from:to], []rune(strings.Repeat("█", lineWidth)))
		}
		row := table.Add(turn, step.Name, string(filled), took.String())
		for _, place := range filled {
			tone := map[rune]report.Tone{'█': report.Dark}[place]
			row[2].Bar = append(row[2].Bar, report.Segment{Tone: tone, Percent: 100.0 / lineWidth})
		}
	}
	return table
}

// cellTable has the steps of one kind down, and the experiments across.
func cellTable(r *result.Run, kind string) report.Table {
	var experiments []string
	headings := []string{kind}
	for _, cell := range r.Map {
		if !slices.Contains(experiments, cell.Experiment) {
			experiments = append(experiments, cell.Experiment)
			headings = append(headings, strings.TrimPrefix(cell.Experiment, kind+"-"))
		}
	}
	table := report.NewTable(headings...)
	table.Style = report.Grid
	for _, step := range r.Steps {
		ofStep := func(cell record.Cell) bool { return cell.Step == step.Name }
		if step.Kind != kind || !slices.ContainsFunc(r.Map, ofStep) {
			continue
		}
		row := table.Add(step.Name)
		for _, cell := range r.Map {
			if ofStep(cell) {
				row[1+slices.Index(experiments, cell.Experiment)] = drawnCell(cell)
			}
		}
	}
	return table
}

func drawnCell(cell record.Cell) report.Cell {
	word := map[record.Status]string{record.Pass: "ok", record.Fail: "FAIL", record.Unknown: "?"}[cell.Status]
	if cell.Without && cell.Status == record.Pass {
		word += "*"
	}
	return report.Cell{
		Text: word,
		Tone: report.ToneOf(cell.Status),
		Hint: fmt.Sprint(cell.Experiment, ": ", cell.Detail),
	}
}
