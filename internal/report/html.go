package report

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"fptload/internal/contract"
	"fptload/internal/plain"
	"fptload/internal/result"
)

//go:embed page.html page.css
var pageFiles embed.FS

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"label": label, "gloss": gloss, "upper": strings.ToUpper, "comma": humanize.Comma,
	}).ParseFS(pageFiles, "page.*"))
})

// shownFailures is how many turns of each reason the page lists.
const shownFailures = 3

// HTML is a run as one page, with no script and nothing from outside.
func HTML(r *result.Run) ([]byte, error) {
	p, err := newPage(r)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = pageTemplate().Execute(&out, p)
	// The template has escaped the markup. This shows what it lets through, such as a right-to-left override.
	return []byte(plain.Text(out.String())), err
}

// A page is what page.html shows of a run, or of one of its parts.
type page struct {
	*result.Run
	Status, Title, Verdict, When string
	Facts                        []fact
	Checks                       []result.Check

	CapacityLines  []result.Setting
	CapacityCharts []drawn
	Steps          [][]string
	TimeCharts     []drawn
	BreakerLine    string

	// TimingsOf says whose the timings are, if not the whole run's.
	TimingsOf        string
	PercentileCharts []drawn
	Timings, Others  [][]string
	Rooms            []room

	Reasons    []reason
	Findings   [][]string
	Violations []violation
	Parts      []*page
	Sources    [][]string
	Settings   []result.Setting
}

type room struct {
	Cells []string
	// Used is in percent.
	Used float64
}

// A reason is one way in which turns were not good.
type reason struct {
	Name, Fixer string
	Count       int64
	Failures    []result.Failure
}

func when(r *result.Run) string {
	text := r.Started.UTC().Format("2 Jan 2006, 15:04 UTC")
	if r.Command == "compare" {
		return text
	}
	return text + ", for " + r.Duration.String()
}

func newPage(r *result.Run) (p *page, err error) {
	p = &page{
		Run: r, Status: r.Result.String(), Title: title(r), Verdict: verdict(r), When: when(r), Facts: facts(r), Checks: worstFirst(r.Checks),
		Sources: sourceRows(r), Settings: settings(r),
	}
	if r.OnlySkipped() && r.Name != "" {
		p.Status = result.Skipped.String()
	}
	draw := func(charts []chart) (all []drawn) {
		for _, c := range charts {
			d, drawErr := c.draw()
			all, err = append(all, d), errors.Join(err, drawErr)
		}
		return all
	}
	for _, v := range r.Violations {
		p.Violations = append(p.Violations, newViolation(v))
	}
	for _, part := range r.Parts {
		sub, partErr := newPage(part)
		p.Parts, err = append(p.Parts, sub), errors.Join(err, partErr)
	}
	if len(r.Parts) > 0 { // the sum of unlike parts means nothing
		slices.SortStableFunc(p.Parts, func(a, b *page) int { return attention(a.Status) - attention(b.Status) })
		return p, err
	}
	if c := r.Capacity; c != nil {
		p.CapacityLines, p.CapacityCharts, p.Steps = capacityLines(c), draw(capacityCharts(c)), stepRows(c)
		if c.AtPass != nil {
			p.TimingsOf = " at " + figure(c.Pass) + " turns a second"
		}
	}
	if r.Generator.PeakOpen > 0 { // it made load, and not just a few probes
		p.TimeCharts, p.PercentileCharts, p.BreakerLine = draw(timeCharts(r)), draw(percentileCharts(measured(r))), breakerLine(r)
	}
	p.Timings, p.Others, p.Rooms = timingRows(measured(r)), otherMetricRows(measured(r)), rooms(measured(r))
	p.Reasons, p.Findings = reasons(r), findingRows(r)
	for _, row := range p.Timings[1:] {
		row[0] = fmt.Sprintf("%s (%s)", gloss(row[0]), row[0])
	}
	return p, err
}

func rooms(r *result.Run) (all []room) {
	list := r.Rooms()
	for i, row := range roomRows(list)[1:] {
		all = append(all, room{row, float64(int(1000*min(sane(list[i].Used, 0.005), 1))) / 10})
	}
	return all
}

func reasons(r *result.Run) (all []reason) {
	counts := r.BadTurns()
	for _, name := range mostFirst(counts) {
		one := reason{Name: name, Count: counts[name], Fixer: contract.Code(name).Fixer()}
		for _, f := range r.Failures {
			if f.Reason == name && len(one.Failures) < shownFailures {
				one.Failures = append(one.Failures, f)
			}
		}
		all = append(all, one)
	}
	return all
}

func findingRows(r *result.Run) [][]string {
	rows := [][]string{{"finding", "severity", "turns", "first seen as"}}
	for _, id := range mostFirst(r.Turns.Findings) {
		rows = append(rows, []string{fmt.Sprintf("%s (%s)", id, id.Rule()), string(id.Severity()), humanize.Comma(r.Turns.Findings[id]), r.Examples[id]})
	}
	return rows
}

func sourceRows(r *result.Run) [][]string {
	rows := [][]string{{"run", "started", "for", "good turns", "CPU"}}
	for _, s := range r.Sources {
		name := s.ID
		if s.Shard.Count > 0 {
			name = fmt.Sprintf("shard %d/%d", s.Shard.Index, s.Shard.Count)
		}
		rows = append(rows, []string{
			name, s.Started.UTC().Format("2006-01-02 15:04:05 UTC"), s.Duration.String(),
			humanize.Comma(s.Good) + " of " + humanize.Comma(s.Turns), fmt.Sprintf("%.0f%%", 100*s.CPU),
		})
	}
	return rows
}

func settings(r *result.Run) []result.Setting {
	all := r.Described()
	add := func(when bool, name, value string) {
		if when && value != "" {
			all = append(all, result.Setting{Name: name, Value: value})
		}
	}
	add(r.Settings.Seed != 0, "seed", fmt.Sprint(r.Settings.Seed))
	add(r.Settings.Shard.Count > 0, "shard", fmt.Sprintf("%d of %d", r.Settings.Shard.Index, r.Settings.Shard.Count))
	add(r.Frames > 0, "turns", turnsLine(r))
	health := "kept up: "
	if r.Generator.Behind() {
		health = "fell behind: "
	}
	add(r.Generator.Cores > 0, "generator", health+generatorLine(&r.Generator))
	return all
}
