package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// This file writes the headline and the first paragraph of a load test.

func loadAnswer(r *result.Run) string {
	why, _ := r.Decisive()
	switch {
	case r.Result == record.Pass && r.OnlyRequests():
		return "Yes: the script's requests met every goal under this load."
	case r.Result == record.Pass && len(r.Settings.Thresholds) == 1:
		return "Yes: the agent met its goal under this load."
	case r.Result == record.Pass:
		return "Yes: the agent met every goal under this load."
	case r.Result == record.Fail:
		return sentence("No: " + shortfall(r, why))
	}
	return sentence("Not proven: " + shortfall(r, why))
}

// shortfall says in words what a check that did not pass found.
func shortfall(r *result.Run, c record.Check) string {
	i := slices.IndexFunc(r.Settings.Thresholds, func(t record.Threshold) bool { return t.String() == c.ID })
	if i < 0 {
		found, _, _ := strings.Cut(c.Detail, "; ") // what follows is advice
		return plain.Excerpt(cmp.Or(found, c.ID), 160)
	}
	t := r.Settings.Thresholds[i]
	m := r.Metrics[t.Series()]
	g, known := goalOf(t, m)
	if !known || c.Status != record.Fail || m.Empty() {
		return fmt.Sprintf("for the goal “%s”, %s", c.ID, plain.Excerpt(c.Detail, 160))
	}
	return fmt.Sprintf("the %s was %s, and the goal is %s", g.subject, g.show(t.Observe(m)), g.bound)
}

// A goal is a threshold in words, such as "p95 wait for text" and "under 3s".
type goal struct {
	subject, bound string
	show           func(float64) string
}

var (
	boundWords = map[string]string{"<": "under", "<=": "at most", ">": "over", ">=": "at least", "!=": "not"}
	statWords  = map[string]string{"avg": "mean ", "med": "median ", "min": "least ", "max": "greatest "}
)

// goalOf knows the words for a threshold on the whole of a built-in time, or on good turns.
func goalOf(t record.Threshold, m *record.Metric) (g goal, known bool) {
	stat, op, limit := t.Terms()
	noun := strings.TrimPrefix(metricWords[t.Series()], "user's ")
	switch {
	case noun == "" || m == nil || stat == "count":
		return g, false
	case m.Kind == record.Rate:
		g = goal{subject: noun, show: percent}
	case m.Time:
		percentile := strings.NewReplacer("(", "", ")", " ").Replace(stat)
		g = goal{subject: cmp.Or(statWords[stat], percentile) + noun, show: millis}
	default:
		return g, false
	}
	g.bound = cmp.Or(boundWords[op], "exactly") + " " + g.show(limit)
	return g, true
}

func loadOpening(r *result.Run) []string {
	var goals []string
	for _, t := range r.Settings.Thresholds[:min(len(r.Settings.Thresholds), 4)] {
		if g, known := goalOf(t, r.Metrics[t.Series()]); known {
			goals = append(goals, fmt.Sprintf("the %s is %s", g.subject, g.bound))
		} else {
			goals = append(goals, "“"+plain.Excerpt(t.String(), 80)+"”")
		}
	}
	if more := len(r.Settings.Thresholds) - len(goals); more > 0 {
		goals = append(goals, fmt.Sprint(more, " more"))
	}
	sentences := []string{sentence("The goal: " + english.WordSeries(goals, "and"))}
	if plan := r.Settings.Plan; plan != "" {
		sentences = append(sentences, sentence("The load: "+plain.Excerpt(plan, 200)))
	}
	if r.Turns.Started > 0 {
		sentences = append(sentences, sentence(keyFigures(r)))
	}
	if r.OnlyRequests() {
		requests := counted(r.Iterations.Requests, "request")
		sentences = append(sentences, sentence("The script made "+requests+" and no turn"))
	}
	if r.Result != record.Pass {
		sentences = append(sentences, whyNot(r)...)
	}
	sentences = append(sentences, cautions(r)...)
	return append(sentences, notTested(r, untestedByLoad(r))...)
}

func keyFigures(r *result.Run) string {
	text := fmt.Sprintf("%s of %s turns were good", humanize.Comma(r.Turns.Good), humanize.Comma(r.Turns.Started))
	if wait := r.Metrics[record.Wait]; !wait.Empty() {
		text += fmt.Sprintf("; half waited up to %s for text, and 95%% up to %s",
			millis(wait.Percentile(50)), millis(wait.Percentile(95)))
	}
	return text
}

// whyNot gives the commonest way in which turns went wrong, and the failed checks that the headline does not.
func whyNot(r *result.Run) (sentences []string) {
	counts := r.BadTurns()
	if len(counts) > 0 {
		reason := mostFirst(counts)[0]
		text := fmt.Sprintf("The commonest failure was %s, in %s", reason, counted(counts[reason], "turn"))
		if kept := failuresOf(r, reason); len(kept) > 0 {
			cause, _, _ := strings.Cut(kept[0].Cause, ". Fix: ")
			text += ": " + plain.Excerpt(cause, 160)
		}
		sentences = append(sentences, sentence(text))
	}
	if g := heavyPrompt(r); g != nil && len(counts) == 0 {
		sentences = append(sentences, sentence("The heaviest prompt took "+heaviestPromptLine(r)))
	}
	headline, _ := r.Decisive()
	for _, c := range r.Checks {
		if c.Status == record.Fail && c.ID != headline.ID && len(sentences) < 3 {
			sentences = append(sentences, sentence("Also, "+shortfall(r, c)))
		}
	}
	return sentences
}

// cautions are what a reader should know of a run even if it passed.
func cautions(r *result.Run) (sentences []string) {
	for _, c := range r.Checks {
		if c.Warning && c.Status == record.Pass {
			sentences = append(sentences, sentence("But "+shortfall(r, c)))
		}
	}
	// The same prompt may rightly get the same answer, so one answer stands out only beside the prompts.
	var commonestPrompt int64
	for _, g := range r.ByPrompt {
		commonestPrompt = max(commonestPrompt, g.Turns)
	}
	top := r.Answers.Commonest(1)
	if len(top) > 0 && top[0].Good >= max(r.Turns.Started/5, 2*commonestPrompt, 10) {
		sentences = append(sentences, fmt.Sprintf("%s good turns got one and the same answer, “%s”; "+
			"if that is a fallback, name it with --bad-answer.", humanize.Comma(top[0].Good), top[0].Excerpt))
	}
	return sentences
}

func untestedByLoad(r *result.Run) []string {
	things := []string{"more load than this"}
	if open := r.Generator.PeakOpen; open > 0 {
		things[0] = "more than " + counted(open, "turn") + " at once"
	}
	things[0] += ", or for longer than " + cmp.Or(r.LoadDuration, r.Duration, contract.Span(1)).String()
	if len(r.ByTurn) == 1 && r.ByTurn[0].Number == 1 {
		things = append(things, "conversations of more than one turn")
	}
	timed := func(t record.Threshold) bool { return r.Metrics[t.Series()] != nil && r.Metrics[t.Series()].Time }
	if !slices.ContainsFunc(r.Settings.Thresholds, timed) {
		things = append(things, "speed, since no goal was set for it")
	}
	return append(things, "whether the answers are correct")
}
