package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/report/chart"
	"fptload/internal/run/trend"
)

const (
	shownHistories = 150
	// textMarks is how many of the latest runs a check's history shows outside the page.
	textMarks = 30
)

// trendWords name the result of a trend. "Pass" would hide that the runs themselves may have failed.
var trendWords = map[record.Status]string{record.Pass: "steady", record.Fail: "worse", record.Unknown: "too few"}

// Trend gives the blocks of the trend of many runs.
func Trend(t *trend.Trend) []report.Block {
	headline := report.Headline{
		Word: trendWords[t.Result], Tone: report.ToneOf(t.Result), Answer: trendAnswer(t),
		Opening: trendOpening(t), Title: "Trend", About: trendAbout(t),
	}
	return []report.Block{
		headline,
		section("Warnings", report.Checks{Warnings: t.Warnings}),
		keyFigureSection(t),
		histories(t),
		inPage(section("The runs", runTable(t)), glossary(termWorse, termWait, termP95)),
	}
}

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

func trendAnswer(t *trend.Trend) string {
	switch t.Result {
	case record.Fail:
		f := creeping(t)[0]
		if f.Creep.Jump {
			return sentence("A lasting jump: the " + f.Name + " went " + creepWords(f))
		}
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
	return fmt.Sprintf("of %d runs from %s to %s, the latest on %s",
		len(t.Runs), first.Started.UTC().Format(date), last.Started.UTC().Format(date), last.Target)
}

func keyFigureSection(t *trend.Trend) report.Section {
	table := report.NewTable("figure", "first", "latest", "trend")
	var charts report.Charts
	for _, f := range t.Figures {
		values := slices.DeleteFunc(slices.Clone(f.Values), func(value *float64) bool { return value == nil })
		words := "too few runs to tell"
		if f.Creep != nil {
			words = "worse: " + creepWords(f)
		} else if f.Status == record.Pass {
			words = "no creep"
		}
		show := formatOf(f)
		table.Add(f.Name, show(*values[0]), show(*values[len(values)-1]), words)
		charts = append(charts, figureChart(t, f))
	}
	return section("Key figures", table, inPage(charts))
}

// histories have a mark for each run. Outside the page they list only the checks that did not always pass.
func histories(t *trend.Trend) report.Section {
	troubled := report.NewTable("check", "failed", "oldest first (. pass, F fail, ? unknown, - not run)")
	all := report.NewTable("check", "failed", day(t.Runs[0]))
	all.Style = report.Marks
	all.Head[2].Note = day(t.Runs[len(t.Runs)-1])
	for i, h := range t.Checks {
		failed, unknown := h.Count(record.Fail), h.Count(record.Unknown)
		share := fmt.Sprintf("%d of %d", failed, failed+unknown+h.Count(record.Pass))
		marks := historyMarks(t, h)
		if failed+unknown > 0 {
			troubled.Add(h.ID, share, marks.Text)
		}
		if i < shownHistories {
			all.Add(h.ID, share)[2] = marks
		}
	}
	s := section("Each check's history", inText(troubled), inPage(all))
	s.Note = "One mark a run. Pale green passed, red failed, amber is unknown, and grey was skipped."
	if hidden := len(t.Checks) - shownHistories; hidden > 0 {
		s.Note += fmt.Sprintf(" %d more checks are not shown.", hidden)
	}
	return s
}

var statusLetters = map[record.Status]string{record.Pass: ".", record.Fail: "F", record.Unknown: "?"}

func historyMarks(t *trend.Trend, h *trend.History) (cell report.Cell) {
	for i, status := range h.Statuses {
		letter := "-"
		mark := report.Segment{Percent: 100 / float64(len(t.Runs)), Hint: day(t.Runs[i]) + ": not run"}
		if status != nil {
			letter = cmp.Or(statusLetters[*status], letter)
			mark.Tone = report.ToneOf(*status)
			mark.Hint = day(t.Runs[i]) + ": " + status.String()
		}
		cell.Text += letter
		cell.Bar = append(cell.Bar, mark)
	}
	cell.Text = cell.Text[max(len(cell.Text)-textMarks, 0):]
	return cell
}

func runTable(t *trend.Trend) report.Table {
	table := report.NewTable("started (UTC)", "result", "command", "folder", "tags")
	for _, run := range slices.Backward(t.Runs) {
		started := run.Started.UTC().Format("2006-01-02 15:04")
		table.Add(started, run.Result.String(), run.Command, run.Path, tagsLine(run.Tags))
	}
	return table
}

func figureChart(t *trend.Trend, f *trend.Figure) chart.Chart {
	line := chart.Series{Color: chart.Blue, Dots: len(t.Runs) <= 60}
	for i, value := range f.Values {
		if value != nil {
			line.Add(float64(i), *value)
		}
	}
	last := len(t.Runs) - 1
	x := chart.Axis{To: float64(last)}
	for i := 0; i <= last; i += last/7 + 1 {
		x.Tick(float64(i), day(t.Runs[i]))
	}
	x.Tick(x.To, "")
	show := formatOf(f)
	if f.Unit == trend.Millis {
		show = chart.Clock
	}
	most := 1.05 * line.Most()
	if f.Unit == trend.Share {
		most = min(max(most, 0.01), 1)
	}
	c := chart.Chart{Title: f.Name, X: x, Y: chart.LinearAxis(most, show), Series: []chart.Series{line}}
	if f.Creep != nil {
		c.Bands = []chart.Band{{Name: "getting worse", Color: chart.Red, From: float64(f.Creep.From), To: x.To}}
	}
	return c
}
