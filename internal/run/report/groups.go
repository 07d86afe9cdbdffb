package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/result"
)

// This file builds the tables of answers, and of results by turn number and by prompt.

const (
	shownAnswers = 5
	shownPrompts = 12
)

// roughPercent is a share with one decimal at most.
func roughPercent(some, of float64) string {
	return fmt.Sprintf("%.3g%%", min(100*some/max(of, 1e-9), 100))
}

func answerRows(r *result.Run) [][]string {
	rows := [][]string{{"turns", "share", "good", "characters", "commonest answers"}}
	for _, a := range r.Answers.Commonest(shownAnswers) {
		rows = append(rows, []string{
			humanize.Comma(a.Turns), roughPercent(float64(a.Turns), float64(r.Turns.Started)),
			humanize.Comma(a.Good), humanize.Comma(int64(a.Chars)), a.Excerpt,
		})
	}
	return rows
}

var groupHeadings = []string{"turns", "good", "median wait", "p95 wait", "mean turn", "mean answer"}

func groupCells(g *record.Group) []string {
	turns := max(g.Turns, 1)
	median, p95 := "-", "-"
	if len(g.Wait) > 0 {
		median = millis(g.Wait.Percentile(50))
		p95 = millis(g.Wait.Percentile(95))
	}
	return []string{
		humanize.Comma(g.Turns), percent(float64(g.Good) / float64(turns)), median, p95,
		millis(g.MeanMillis()), humanize.Comma(g.AnswerChars/turns) + " chars",
	}
}

// turnNumberRows has no rows for a run whose conversations all had one turn.
func turnNumberRows(r *result.Run) [][]string {
	rows := [][]string{slices.Concat([]string{"turn number"}, groupHeadings)}
	if len(r.ByTurn) < 2 {
		return rows
	}
	for _, g := range r.ByTurn {
		name := fmt.Sprint(g.Number)
		if g.Number == record.LastTurnGroup {
			name += " and later"
		}
		rows = append(rows, slices.Concat([]string{name}, groupCells(&g.Group)))
	}
	return rows
}

func promptRows(r *result.Run) [][]string {
	rows := [][]string{slices.Concat(groupHeadings, []string{"share of time", "prompt, heaviest first"})}
	if len(r.ByPrompt) < 2 {
		return rows
	}
	for _, g := range r.ByPrompt.Heaviest(shownPrompts) {
		rows = append(rows, append(groupCells(&g.Group), shareOfTime(r, g), g.Excerpt))
	}
	return rows
}

func shareOfTime(r *result.Run, g *record.PromptGroup) string {
	if all := r.Metrics[record.TurnDuration]; !all.Empty() {
		return roughPercent(g.Millis, all.Sum)
	}
	return "-"
}

// The terminal has one line for each of those tables, if something in it stands out.

func commonestAnswerLine(r *result.Run) string {
	top := r.Answers.Commonest(1)
	if len(top) == 0 || top[0].Turns < max(r.Turns.Started/10, 3) {
		return ""
	}
	return fmt.Sprintf("%d of %d turns got “%s”", top[0].Turns, r.Turns.Started, plain.Excerpt(top[0].Excerpt, 60))
}

// heavyPrompt is the heaviest prompt, if it takes half as long again as the mean turn.
func heavyPrompt(r *result.Run) *record.PromptGroup {
	if len(r.ByPrompt) < 2 {
		return nil
	}
	g := r.ByPrompt.Heaviest(1)[0]
	if all := r.Metrics[record.TurnDuration]; all.Empty() || g.MeanMillis() < 1.5*all.Avg() {
		return nil
	}
	return g
}

func heaviestPromptLine(r *result.Run) string {
	g := heavyPrompt(r)
	if g == nil {
		return ""
	}
	return fmt.Sprintf("%s a turn, %s of all the time: “%s”",
		millis(g.MeanMillis()), shareOfTime(r, g), plain.Excerpt(g.Excerpt, 50))
}

func turnNumberLine(r *result.Run) string {
	if len(r.ByTurn) < 2 {
		return ""
	}
	first, last := r.ByTurn[0], r.ByTurn[len(r.ByTurn)-1]
	if len(first.Wait) == 0 || len(last.Wait) == 0 {
		return ""
	}
	return fmt.Sprintf("median wait %s in turn %d, and %s in turn %d",
		millis(first.Wait.Percentile(50)), first.Number, millis(last.Wait.Percentile(50)), last.Number)
}

func outputRateLine(r *result.Run) string {
	m := r.Metrics[record.OutputRate]
	if m.Empty() {
		return ""
	}
	return fmt.Sprintf("%s characters a second in the median turn, and under %s in the slowest 5%%",
		figure(m.Percentile(50)), figure(m.Percentile(5)))
}

func tagsLine(tags record.Tags) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		pairs = append(pairs, name+"="+tags[name])
	}
	return strings.Join(pairs, ", ")
}
