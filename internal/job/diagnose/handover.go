package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"fptload/internal/run/result"
)

// This file words a diagnosis for the people who must act on it.

const (
	// The timeline has the last shownLate late turns, each with its shownNeighbors nearest neighbours.
	shownLate      = 4
	shownNeighbors = 3
	ticketTurns    = 3
)

// handover is what the reports show of a diagnosis of target.
func (d Diagnosis) handover(target string) *result.Diagnosis {
	r := remedies[d.Cause]
	h := &result.Diagnosis{Meaning: r.meaning, Evidence: d.Evidence, Fixer: r.fixer, Turns: d.rows()}
	if r.fixer != "" {
		h.Fixes = r.fixes()
	}
	if d.script != "" {
		h.Repro = ReproFile
	}
	h.Ticket = d.ticket(target)
	if d.everyTurn || len(h.Turns) == 0 {
		h.ProbeLines = probeLines(d.Probes)
	}
	return h
}

func (d Diagnosis) rows() (rows []result.DiagnosedTurn) {
	drawn := map[*turn]bool{}
	for _, late := range d.shown[max(len(d.shown)-shownLate, 0):] {
		drawn[late] = true
		// Turns that were on time tell more about a late one than other late turns do.
		others := filter(d.turns, func(t *turn) bool { return !t.slow })
		for _, t := range neighborsOf(late, others, shownNeighbors) {
			drawn[t] = true
		}
	}
	for _, t := range filter(d.turns, func(t *turn) bool { return drawn[t] }) {
		rows = append(rows, result.DiagnosedTurn{
			RunID: t.ended.RunID, About: d.about(t), StartedAt: t.start().UTC(),
			Wait: span(t.wait), Took: span(t.took), Answered: t.answered, Late: t.slow,
		})
	}
	return rows
}

// about says in a line what a turn was.
func (d Diagnosis) about(t *turn) string {
	var parts []string
	if d.label != nil {
		parts = append(parts, d.label(t))
	}
	if t.number() > 1 {
		parts = append(parts, fmt.Sprint("turn ", t.number()))
	}
	if t.attachment {
		parts = append(parts, "with a file")
	}
	if t.quiet >= shortestQuiet {
		parts = append(parts, fmt.Sprintf("after %v of quiet", span(t.quiet)))
	}
	return strings.Join(append(parts, t.quote()), ", ")
}

// ticket has the four things that FPT's operator asks for about a turn: its runId, threadId, time and code.
func (d Diagnosis) ticket(target string) []string {
	if len(d.shown) == 0 {
		return nil
	}
	r := remedies[d.Cause]
	lines := []string{"Late first frame on " + target, fmt.Sprintf("Cause: %s (%s)", d.Cause, r.meaning)}
	lines = append(lines, "Evidence: "+strings.Join(d.Evidence[:min(len(d.Evidence)-len(d.step), 2)], " "))
	if d.step != nil {
		lines = append(lines, "Where: "+strings.Join(d.step, " "))
	}
	if r.fixer != "" {
		lines = append(lines, "Who fixes it: "+r.fixer)
	}
	// Turns of the earlier run come first, since they are the incident itself.
	timedOut := func(t *turn) bool { return t.late && t.ended.Code != "" }
	turns := filter(inPhase(d.turns, recorded), timedOut)
	turns = turns[:min(len(turns), ticketTurns-1)]
	for _, t := range slices.Concat(filter(d.shown, timedOut), d.shown) {
		if len(turns) < ticketTurns && !slices.Contains(turns, t) {
			turns = append(turns, t)
		}
	}
	lines = append(lines, english.Plural(len(turns), "late turn", "")+":")
	for _, t := range turns {
		code := cmp.Or(string(t.ended.Code), fmt.Sprintf("none (first frame after %v)", span(t.wait)))
		lines = append(lines, fmt.Sprintf("  runId %s  threadId %s  time %s  code %s",
			t.ended.RunID, t.threadID, t.start().UTC().Format("2006-01-02T15:04:05.000Z"), code))
	}
	return lines
}
