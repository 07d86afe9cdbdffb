package report

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

//go:embed page.html page.diagnosis.html page.trend.html page.css
var pageFiles embed.FS

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"label": label, "gloss": gloss, "heading": heading, "upper": strings.ToUpper, "comma": humanize.Comma,
	}).ParseFS(pageFiles, "page.*"))
})

// shownFailures is how many turns of each reason the page lists.
const shownFailures = 3

// HTML is a run as one page, with no script and nothing from outside.
func HTML(r *result.Run) ([]byte, error) {
	p, err := newPage(r.Shared())
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = pageTemplate().Execute(&out, p)
	// The template escapes markup, but not control characters such as a right-to-left override.
	return []byte(plain.Text(out.String())), err
}

// A page is what page.html shows of a run, or of one of its parts.
type page struct {
	*result.Run
	Status, Title, Verdict, When string
	// Plan is empty if Opening has it.
	Plan    string
	Opening []string
	Facts   []fact
	Checks  []record.Check

	CapacityLines  []result.Setting
	CapacityCharts []drawn
	Steps          [][]string
	TimeCharts     []drawn
	BreakerLine    string

	// TimingsOf says which part of the run the timings are from. It is empty for the whole run.
	TimingsOf        string
	PercentileCharts []drawn
	Timings, Others  [][]string
	Rooms            []room

	OutputRate                             string
	AnswerRows, TurnNumberRows, PromptRows [][]string

	Reasons    []reason
	Findings   [][]string
	Slowest    [][]string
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
	Failures    []record.Failure
}

func when(r *result.Run) string {
	text := r.Started.UTC().Format("2 Jan 2006, 15:04 UTC")
	if r.Command == "compare" {
		return text
	}
	return text + ", for " + r.Duration.String()
}

func newPage(r *result.Run) (*page, error) {
	p := &page{
		Run:      r,
		Status:   r.Result.String(),
		Title:    title(r),
		Verdict:  headline(r),
		When:     when(r),
		Opening:  opening(r),
		Facts:    facts(r),
		Checks:   worstFirst(r.Checks),
		Sources:  sourceRows(r),
		Settings: settings(r),
	}
	if !isLoad(r) || r.Capacity != nil {
		p.Plan = r.Settings.Plan
	}
	if r.OnlySkipped() && r.Name != "" {
		p.Status = record.Skipped.String()
	}
	for _, v := range r.Violations {
		p.Violations = append(p.Violations, newViolation(v))
	}
	// A run with parts shows no figures of its own, because a sum of different experiments means nothing.
	if len(r.Parts) > 0 {
		return p, p.addParts(r)
	}
	p.addTables(r)
	p.Slowest = slowestRows(r)
	return p, p.addCharts(r)
}

func (p *page) addParts(r *result.Run) error {
	for _, part := range r.Parts {
		partPage, err := newPage(part)
		if err != nil {
			return err
		}
		p.Parts = append(p.Parts, partPage)
	}
	slices.SortStableFunc(p.Parts, func(a, b *page) int { return attention(a.Status) - attention(b.Status) })
	return nil
}

func (p *page) addTables(r *result.Run) {
	if c := r.Capacity; c != nil {
		p.CapacityLines = capacityLines(c)
		p.Steps = stepRows(c)
		if c.AtPass != nil {
			p.TimingsOf = " at " + figure(c.Pass) + " turns a second"
		}
	}
	p.Timings = timingRows(measured(r))
	for _, row := range p.Timings[1:] {
		row[0] = fmt.Sprintf("%s (%s)", gloss(row[0]), row[0])
	}
	p.Others = otherMetricRows(measured(r))
	p.Rooms = rooms(measured(r))
	if r.Generator.PeakOpen > 0 && r.Cause == "" { // a few probes make no statistics
		p.OutputRate = outputRateLine(measured(r))
		p.AnswerRows = answerRows(r) // of a whole search, since apologies come in the steps that failed
		p.TurnNumberRows = turnNumberRows(measured(r))
		p.PromptRows = promptRows(measured(r))
	}
	p.Reasons = reasons(r)
	p.Findings = findingRows(r)
}

func (p *page) addCharts(r *result.Run) error {
	var errs []error
	draw := func(charts []chart) (all []drawn) {
		for _, c := range charts {
			d, err := c.draw()
			all = append(all, d)
			errs = append(errs, err)
		}
		return all
	}
	if r.Capacity != nil {
		p.CapacityCharts = draw(capacityCharts(r.Capacity))
	}
	if r.Generator.PeakOpen > 0 && r.Diagnosis == nil { // the run made load, and not just a few probes
		p.TimeCharts = draw(timeCharts(r))
		p.PercentileCharts = draw(percentileCharts(measured(r)))
		p.BreakerLine = breakerLine(r)
	}
	return errors.Join(errs...)
}

func rooms(r *result.Run) (all []room) {
	list := r.Headrooms()
	for i, row := range roomRows(list)[1:] {
		share := min(sane(list[i].Used, 0.005), 1) // a meter is never too short to see
		all = append(all, room{Cells: row, Used: math.Floor(1000*share) / 10})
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
		name := fmt.Sprintf("%s (%s)", id, id.Rule())
		turns := humanize.Comma(r.Turns.Findings[id])
		rows = append(rows, []string{name, string(id.Severity()), turns, r.Examples[id]})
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
	add := func(name, value string) {
		if value != "" {
			all = append(all, result.Setting{Name: name, Value: value})
		}
	}
	add("tags", tagsLine(r.Settings.Tags))
	if seed := r.Settings.Seed; seed != 0 {
		add("seed", fmt.Sprint(seed))
	}
	if shard := r.Settings.Shard; shard.Count > 0 {
		add("shard", fmt.Sprintf("%d of %d", shard.Index, shard.Count))
	}
	if r.Frames > 0 {
		add("turns", turnsLine(r))
	}
	add("model", modelLine(r))
	add("tools", toolsLine(r))
	if r.Generator.Cores > 0 {
		health := "kept up: "
		if r.Generator.Behind() {
			health = "fell behind: "
		}
		add("generator", health+generatorLine(&r.Generator))
	}
	return all
}
