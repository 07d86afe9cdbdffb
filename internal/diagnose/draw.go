package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fptload/internal/contract"
)

const timelineWidth = 48

// Text is the diagnosis for a terminal: the cause, the timeline, the evidence and the fix.
func (d Diagnosis) Text() string {
	var b strings.Builder
	r := remedies[d.Cause]
	fmt.Fprintf(&b, "Cause: %s (%s)\n\n%s\nEvidence\n", d.Cause, r.meaning, timeline(d.Probes))
	for _, line := range d.Evidence {
		fmt.Fprintf(&b, "  %s\n", line)
	}
	if r.fixer == "" {
		return b.String()
	}
	fmt.Fprintf(&b, "\nWho fixes it: %s\n\nUsual fix\n", r.fixer)
	for _, fix := range r.fixes() {
		fmt.Fprintf(&b, "  %-11s %s\n", fix[0], fix[1])
	}
	fmt.Fprintf(&b, "\nReproduce it: %s\n", d.reproduction())
	return b.String()
}

func (r remedy) fixes() [][2]string {
	return [][2]string{{"nginx", r.nginx}, {"Express", r.express}, {"Starlette", r.starlette}, {"serverless", r.serverless}, {"no-code", r.noCode}}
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
	wait := func(p Probe) contract.Span { return cmp.Or(p.heard().Timings.TTFB, p.EndAt) }
	loaded := slices.SortedFunc(slices.Values(probes[len(variations):]), func(a, b Probe) int { return cmp.Compare(wait(a), wait(b)) })
	return append(slices.Clone(probes[:len(variations)]), loaded[0], loaded[len(loaded)/2], loaded[len(loaded)-1])
}

// lasted is how long we listened, or else how long we tried to connect.
func (p Probe) lasted() contract.Span {
	if p.shape == refused || p.shape == unconnected {
		return p.Verdict.Timings.Total
	}
	return p.EndAt
}

func (p Probe) row(end contract.Span) string {
	row := []byte(strings.Repeat(" ", timelineWidth))
	column := func(at contract.Span) int { return min(max(int(at*timelineWidth/end), 0), timelineWidth-1) }
	copy(row, strings.Repeat(".", column(p.lasted())+1))
	heard := p.heard().Timings
	for _, w := range p.Writes {
		switch at := column(w.At); {
		case heard.TTFB > 0 && at >= column(heard.TTFB):
			row[at] = '#'
		case at == column(heard.Headers):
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
