package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// A lateTimeline has a row for each of a diagnosis's turns, on one axis of time.
type lateTimeline struct {
	From, Length string
	Rows         []lateRow
}

type lateRow struct {
	result.DiagnosedTurn
	// Left, Waiting and Answering are in percent of the axis.
	Left, Waiting, Answering float64
}

// LateTimeline is for page.html. It is nil if there are no late turns to show.
func (p *page) LateTimeline() *lateTimeline {
	if p.Diagnosis == nil || len(p.Diagnosis.Turns) == 0 {
		return nil
	}
	from, length := p.Diagnosis.Window()
	percent := func(d time.Duration) float64 {
		return math.Round(1000*min(max(float64(d)/float64(length), 0), 1)) / 10
	}
	timeline := &lateTimeline{From: from.UTC().Format("15:04:05 UTC"), Length: contract.Span(length).String()}
	for _, t := range p.Diagnosis.Turns {
		timeline.Rows = append(timeline.Rows, lateRow{
			DiagnosedTurn: t,
			Left:          percent(t.StartedAt.Sub(from)),
			Waiting:       percent(t.Wait.Duration()),
			Answering:     percent((t.Took - t.Wait).Duration()),
		})
	}
	return timeline
}

// markdownDiagnosis adds the evidence, the fixes and the lines for a ticket.
func markdownDiagnosis(b *strings.Builder, d *result.Diagnosis) {
	if d == nil {
		return
	}
	rows := [][]string{{"evidence"}}
	for _, line := range d.Evidence {
		rows = append(rows, []string{line})
	}
	markdownTable(b, rows)
	rows = [][]string{{"platform", "usual fix, for " + d.Fixer}}
	for _, fix := range d.Fixes {
		rows = append(rows, []string{fix.Platform, fix.Text})
	}
	markdownTable(b, rows)
	if len(d.Ticket) > 0 {
		b.WriteString("\nFor a ticket:\n\n")
	}
	for _, line := range d.Ticket[:min(len(d.Ticket), markdownRows)] {
		fmt.Fprintf(b, "    %s\n", plain.Excerpt(line, markdownCell)) // no text can end an indented block
	}
}
