package report

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-analyze/charts/chartdraw"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/trend"
)

// This file draws the trend of many runs.

// TrendFile is the page of a trend.
const TrendFile = "trend.html"

const (
	shownHistories = 150
	// textMarks is how many of the latest runs a check's history shows outside the page.
	textMarks = 30
)

// trendWords name the result of a trend. "Pass" would hide that the runs themselves may have failed.
var trendWords = map[record.Status]string{record.Pass: "steady", record.Fail: "worse", record.Unknown: "too few"}

func day(run *trend.Run) string { return run.Started.UTC().Format("2 Jan") }

func formatOf(f *trend.Figure) func(float64) string {
	switch f.Unit {
	case trend.Millis:
		return millis
	case trend.Share:
		return func(share float64) string { return figure(100*share) + "%" }
	}
	return figure
}

func creeping(t *trend.Trend) []*trend.Figure {
	return slices.DeleteFunc(slices.Clone(t.Figures), func(f *trend.Figure) bool { return f.Creep == nil })
}

func trendVerdict(t *trend.Trend) string {
	switch t.Result {
	case record.Fail:
		f := creeping(t)[0]
		return sentence("A slow creep: the " + f.Name + " went " + creepWords(f))
	case record.Pass:
		return fmt.Sprintf("No key figure is creeping over these %d runs.", len(t.Runs))
	}
	return fmt.Sprintf("It takes %d runs of one load to tell a trend from chance.", trend.FewestRuns)
}

func creepWords(f *trend.Figure) string {
	c, show := f.Creep, formatOf(f)
	text := fmt.Sprintf("from %s to %s over the last %d runs", show(c.Before), show(c.After), c.Runs)
	if each := c.PerRun(); !math.IsNaN(each) {
		text += fmt.Sprintf(", about %+.1f%% a run", 100*each)
	}
	return text
}

func trendOpening(t *trend.Trend) []string {
	sentences := []string{fmt.Sprintf(
		"The goal: no key figure gets steadily worse, by over %.0f%% in all.", 100*trend.LeastChange)}
	if worse := creeping(t); len(worse) > 0 {
		first := t.Runs[worse[0].Creep.From]
		text := "Look at what changed after about " + day(first)
		if tags := tagsLine(first.Tags); tags != "" {
			text += " (" + plain.Excerpt(tags, 100) + ")"
		}
		sentences = append(sentences, sentence(text))
		var others []string
		for _, f := range worse[1:] {
			others = append(others, "the "+f.Name)
		}
		if len(others) > 0 {
			sentences = append(sentences, sentence("Also worse: "+fewOf(others, 3)))
		}
	}
	passed := 0
	for _, run := range t.Runs {
		if run.Result == record.Pass {
			passed++
		}
	}
	latest := t.Runs[len(t.Runs)-1]
	outcome := map[record.Status]string{record.Pass: "passed", record.Fail: "failed"}[latest.Result]
	if outcome == "" {
		outcome = "proved nothing"
	}
	sentences = append(sentences,
		fmt.Sprintf("%d of the %d runs passed, and the latest %s.", passed, len(t.Runs), outcome))
	if len(t.Checks) > 0 && t.Checks[0].Count(record.Fail) > 0 {
		h := t.Checks[0]
		sentences = append(sentences, fmt.Sprintf("The check that failed most is “%s”, in %s.",
			plain.Excerpt(h.ID, 80), counted(int64(h.Count(record.Fail)), "run")))
	}
	return append(sentences, "Not tested: a sudden change in the last few runs, which fptload compare finds.")
}

func trendAbout(t *trend.Trend) string {
	const date = "2 Jan 2006"
	first, last := t.Runs[0], t.Runs[len(t.Runs)-1]
	return fmt.Sprintf("%d runs from %s to %s, the latest on %s",
		len(t.Runs), first.Started.UTC().Format(date), last.Started.UTC().Format(date), last.Target)
}

func figureRows(t *trend.Trend) [][]string {
	rows := [][]string{{"figure", "first", "latest", "trend"}}
	for _, f := range t.Figures {
		values := slices.DeleteFunc(slices.Clone(f.Values), func(value *float64) bool { return value == nil })
		words := "too few runs to tell"
		if f.Creep != nil {
			words = "worse: " + creepWords(f)
		} else if f.Status == record.Pass {
			words = "no creep"
		}
		show := formatOf(f)
		rows = append(rows, []string{f.Name, show(*values[0]), show(*values[len(values)-1]), words})
	}
	return rows
}

// historyRows lists the checks that did not always pass, with a mark for each of the latest runs.
func historyRows(t *trend.Trend) [][]string {
	marks := map[record.Status]string{record.Pass: ".", record.Fail: "F", record.Unknown: "?", record.Skipped: "-"}
	rows := [][]string{{"check", "failed", "oldest first (. pass, F fail, ? unknown, - not run)"}}
	for _, h := range t.Checks {
		if h.Count(record.Fail)+h.Count(record.Unknown) == 0 {
			continue
		}
		var line strings.Builder
		for _, status := range h.Statuses[max(len(h.Statuses)-textMarks, 0):] {
			if status == nil {
				status = new(record.Skipped)
			}
			line.WriteString(marks[*status])
		}
		rows = append(rows, []string{h.ID, failedOf(h), line.String()})
	}
	return rows
}

func failedOf(h *trend.History) string {
	failed := h.Count(record.Fail)
	return fmt.Sprintf("%d of %d", failed, failed+h.Count(record.Pass)+h.Count(record.Unknown))
}

// Trend prints the trend of many runs.
func (t *Terminal) Trend(all *trend.Trend) {
	fmt.Fprintf(t.w, "%s  %s\n",
		t.paint(all.Result, strings.ToUpper(trendWords[all.Result])), plain.Line(trendVerdict(all)))
	t.paragraph(append(trendOpening(all), trendAbout(all)))
	t.Warnings(all.Warnings)
	t.Table(figureRows(all)...)
	t.Table(historyRows(all)...)
}

// TrendMarkdown is a trend for the page of a CI job.
func TrendMarkdown(t *trend.Trend) string {
	var b strings.Builder
	fmt.Fprintf(&b, "## %s: %s\n\n", strings.ToUpper(trendWords[t.Result]), markdownText(trendVerdict(t)))
	markdownParagraph(&b, trendOpening(t))
	fmt.Fprintf(&b, "%s\n", markdownText(trendAbout(t)))
	for _, warning := range t.Warnings {
		fmt.Fprintf(&b, "\nWarning: %s\n", markdownText(warning))
	}
	markdownTable(&b, figureRows(t))
	markdownTable(&b, historyRows(t))
	return b.String()
}

// trendPage is what page.trend.html shows.
type trendPage struct {
	Status, Word, Verdict, About string
	Opening, Warnings            []string
	Charts                       []drawn
	Figures, Runs                [][]string
	Histories                    []historyRow
	First, Last                  string
	Hidden                       int
}

type historyRow struct {
	ID, Failed string
	Marks      []historyMark
}

type historyMark struct{ Status, Title string }

// TrendHTML is a trend as one page, with no script and nothing from outside.
func TrendHTML(t *trend.Trend) ([]byte, error) {
	p := trendPage{
		Status: t.Result.String(), Word: trendWords[t.Result], Verdict: trendVerdict(t), About: trendAbout(t),
		Opening: trendOpening(t), Warnings: t.Warnings, Figures: figureRows(t), Runs: runRows(t),
		First: day(t.Runs[0]), Last: day(t.Runs[len(t.Runs)-1]), Hidden: max(len(t.Checks)-shownHistories, 0),
	}
	var errs []error
	for _, f := range t.Figures {
		d, err := figureChart(t, f).draw()
		p.Charts = append(p.Charts, d)
		errs = append(errs, err)
	}
	for _, h := range t.Checks[:len(t.Checks)-p.Hidden] {
		p.Histories = append(p.Histories, newHistoryRow(t, h))
	}
	var out bytes.Buffer
	errs = append(errs, pageTemplate().ExecuteTemplate(&out, "page.trend.html", p))
	return []byte(plain.Text(out.String())), errors.Join(errs...)
}

func newHistoryRow(t *trend.Trend, h *trend.History) historyRow {
	row := historyRow{ID: h.ID, Failed: failedOf(h)}
	for i, status := range h.Statuses {
		mark := historyMark{Title: day(t.Runs[i]) + ": not run"}
		if status != nil {
			mark = historyMark{Status: status.String(), Title: day(t.Runs[i]) + ": " + status.String()}
		}
		row.Marks = append(row.Marks, mark)
	}
	return row
}

func runRows(t *trend.Trend) [][]string {
	rows := [][]string{{"started (UTC)", "result", "command", "folder", "tags"}}
	for _, run := range slices.Backward(t.Runs) {
		started := run.Started.UTC().Format("2006-01-02 15:04")
		rows = append(rows, []string{started, run.Result.String(), run.Command, run.Path, tagsLine(run.Tags)})
	}
	return rows
}

func figureChart(t *trend.Trend, f *trend.Figure) chart {
	line := series{color: blue, dots: len(t.Runs) <= 60}
	for i, value := range f.Values {
		if value != nil {
			line.add(float64(i), *value)
		}
	}
	last := len(t.Runs) - 1
	x := axis{to: float64(last)}
	for i := 0; i <= last; i += last/7 + 1 {
		x.ticks = append(x.ticks, chartdraw.Tick{Value: float64(i), Label: day(t.Runs[i])})
	}
	x.ticks = append(x.ticks, chartdraw.Tick{Value: x.to})
	show := formatOf(f)
	if f.Unit == trend.Millis {
		show = clock
	}
	most := 1.05 * line.most()
	if f.Unit == trend.Share {
		most = min(max(most, 0.01), 1)
	}
	c := chart{title: f.Name, x: x, y: linearAxis(most, show), series: []series{line}}
	if f.Creep != nil {
		c.bands = []band{{name: "getting worse", color: red, from: float64(f.Creep.From), to: x.to}}
	}
	return c
}
