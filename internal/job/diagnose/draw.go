package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

const timelineWidth = 48

// Text is the diagnosis for a terminal: the cause, the timeline, the evidence and the fix.
func (d Diagnosis) Text() string {
	var b strings.Builder
	r := remedies[d.Cause]
	fmt.Fprintf(&b, "Cause: %s (%s)\n\n", d.Cause, r.meaning)
	if rows := d.rows(); len(rows) > 0 && !d.everyTurn {
		b.WriteString(lateTimeline(rows))
	} else {
		b.WriteString(timeline(d.Probes))
	}
	b.WriteString("\nEvidence\n")
	for _, line := range d.Evidence {
		fmt.Fprintf(&b, "  %s\n", line)
	}
	if r.fixer == "" {
		return b.String()
	}
	fmt.Fprintf(&b, "\nWho fixes it: %s\n\nUsual fix\n", r.fixer)
	for _, fix := range r.fixes() {
		fmt.Fprintf(&b, "  %-11s %s\n", fix.Platform, fix.Text)
	}
	if d.script == "" && d.Cause.hasExperiment() {
		fmt.Fprintf(&b, "\nReproduce it: %s\n", d.experiment())
	}
	return b.String()
}

func (r remedy) fixes() []result.Fix {
	return []result.Fix{
		{Platform: "nginx", Text: r.nginx},
		{Platform: "Express", Text: r.express},
		{Platform: "Starlette", Text: r.starlette},
		{Platform: "serverless", Text: r.serverless},
		{Platform: "no-code", Text: r.noCode},
	}
}

// lateTimeline draws late turns and their neighbours on one axis of time.
func lateTimeline(rows []result.DiagnosedTurn) string {
	from, length := (&result.Diagnosis{Turns: rows}).Window()
	column := func(at time.Duration) int { return min(max(int(at*timelineWidth/length), 0), timelineWidth-1) }
	var b strings.Builder
	fmt.Fprintf(&b, "  %-12s 0%*v\n", "first frame", timelineWidth-1, span(length))
	for _, t := range rows {
		began := t.StartedAt.Sub(from)
		start, answer, end := column(began), column(began+t.Wait.Duration()), column(began+t.Took.Duration())
		bar := strings.Repeat(" ", start) + strings.Repeat(".", max(answer-start, 0))
		wait := "none"
		if t.Answered {
			bar += strings.Repeat("#", max(end-answer, 0)+1)
			wait = t.Wait.String()
		}
		fmt.Fprintf(&b, "  %-7s %-4s %-*s  %s\n", wait, wordsIf(t.Late, "late"), timelineWidth, bar, t.About)
	}
	fmt.Fprintf(&b, "  %-12s . waiting   # frames\n", "")
	return b.String()
}

func timeline(probes []Probe) string {
	probes = representatives(probes)
	end := contract.Span(1)
	for _, p := range probes {
		end = max(end, p.lasted())
	}
	var b strings.Builder
	fmt.Fprintf(&b, "  %-15s 0%*v\n", "", timelineWidth-1, end)
	for _, p := range probes {
		fmt.Fprintf(&b, "  %-15s %s  %s\n", p.Name, p.row(end), p.Summary())
	}
	fmt.Fprintf(&b, "  %-15s . waiting   H headers   + bytes, no frame yet   # frames   ! the Console gives up\n", "")
	return b.String()
}

// representatives keeps, of the turns that went at once, the quickest, the median and the slowest.
func representatives(probes []Probe) []Probe {
	if len(probes) <= len(variations)+3 {
		return probes
	}
	wait := func(p Probe) contract.Span { return cmp.Or(p.fullVerdict().Timings.TTFB, p.EndAt) }
	concurrent := slices.Clone(probes[len(variations):])
	slices.SortFunc(concurrent, func(a, b Probe) int { return cmp.Compare(wait(a), wait(b)) })
	sequential := slices.Clone(probes[:len(variations)])
	return append(sequential, concurrent[0], concurrent[len(concurrent)/2], concurrent[len(concurrent)-1])
}

// lasted is how long we listened, or else how long we tried to connect.
func (p Probe) lasted() contract.Span {
	if p.shape == refused || p.shape == connectTimeout {
		return p.Verdict.Timings.Total
	}
	return p.EndAt
}

func (p Probe) row(end contract.Span) string {
	row := []byte(strings.Repeat(" ", timelineWidth))
	column := func(at contract.Span) int { return min(max(int(at*timelineWidth/end), 0), timelineWidth-1) }
	copy(row, strings.Repeat(".", column(p.lasted())+1))
	full := p.fullVerdict().Timings
	for _, w := range p.Writes {
		at := column(w.At)
		switch {
		case full.TTFB > 0 && at >= column(full.TTFB):
			row[at] = '#'
		case at == column(full.Headers):
			row[at] = 'H'
		default:
			row[at] = '+'
		}
	}
	if p.Verdict.Code.Timeout() {
		row[column(cmp.Or(p.Verdict.Timings.Stream, p.lasted()))] = '!'
	}
	return string(row)
}
