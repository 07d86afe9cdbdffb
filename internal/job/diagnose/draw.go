package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

const timelineWidth = 48

func (r remedy) fixes() []result.Fix {
	return []result.Fix{
		{Platform: "nginx", Text: r.nginx},
		{Platform: "Express", Text: r.express},
		{Platform: "Starlette", Text: r.starlette},
		{Platform: "serverless", Text: r.serverless},
		{Platform: "no-code", Text: r.noCode},
	}
}

// probeLines draw when each probe's bytes came, on one axis of time.
func probeLines(probes []Probe) []string {
	if len(probes) == 0 {
		return nil
	}
	probes = representatives(probes)
	end := contract.Span(1)
	for _, p := range probes {
		end = max(end, p.lasted())
	}
	lines := []string{fmt.Sprintf("  %-15s 0%*v", "", timelineWidth-1, end)}
	for _, p := range probes {
		lines = append(lines, fmt.Sprintf("  %-15s %s  %s", p.Name, p.row(end), p.Summary()))
	}
	const key = ". waiting   H headers   + bytes, no frame yet   # frames   ! the Console gives up"
	return append(lines, fmt.Sprintf("  %-15s %s", "", key))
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
