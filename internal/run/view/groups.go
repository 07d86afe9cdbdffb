package view

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/report"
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

// groups break a load's turns down. A few probes make no statistics, so they have none.
func groups(r, timed *result.Run, suffix string) report.Block {
	if !madeLoad(r) {
		return inShared()
	}
	byTurn := section("By turn number"+suffix, turnNumberTable(timed))
	byTurn.Note = "Later turns of a conversation carry more context."
	byPrompt := section("By prompt"+suffix, promptTable(timed))
	byPrompt.Note = "The prompts whose turns take longest, and those that failed most. " +
		"The share is of the time that all turns took."
	// The answers are those of a whole search, since apologies come in the steps that failed.
	answers := section("The commonest answers", answerTable(r))
	answers.Note = "If one of these is your agent's fallback, name it with --bad-answer. Its turns are then not good."
	return inShared(byTurn, byPrompt, answers)
}

func answerTable(r *result.Run) report.Table {
	table := report.NewTable("turns", "share", "good", "characters", "commonest answers")
	for _, a := range r.Answers.Commonest(shownAnswers) {
		table.Add(humanize.Comma(a.Turns), roughPercent(float64(a.Turns), float64(r.Turns.Started)),
			humanize.Comma(a.Good), humanize.Comma(int64(a.Chars)), a.Excerpt)
	}
	return table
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

// turnNumberTable has no rows for a run whose conversations all had one turn.
func turnNumberTable(r *result.Run) report.Table {
	table := report.NewTable(slices.Concat([]string{"turn number"}, groupHeadings)...)
	if len(r.ByTurn) < 2 {
		return table
	}
	for _, g := range r.ByTurn {
		name := fmt.Sprint(g.Number)
		if g.Number == record.LastTurnGroup {
			name += " and later"
		}
		table.Add(slices.Concat([]string{name}, groupCells(&g.Group))...)
	}
	return table
}

func promptTable(r *result.Run) report.Table {
	table := report.NewTable(slices.Concat(groupHeadings, []string{"share of time", "prompt, heaviest first"})...)
	if len(r.ByPrompt) < 2 {
		return table
	}
	for _, g := range r.ByPrompt.Heaviest(shownPrompts) {
		table.Add(append(groupCells(&g.Group), shareOfTime(r, g), g.Excerpt)...)
	}
	return table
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
