package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"fptload/internal/record"
	"fptload/internal/run/result"
)

// This file builds the sentences that the page, the Markdown and the terminal share.

var titles = map[string]string{
	"run":      "Load test",
	"check":    "Onboarding checklist",
	"diagnose": "First-frame diagnosis",
	"capacity": "Capacity search",
	"chaos":    "Chaos experiments",
	"nightly":  "Nightly run",
	"verify":   "Console guarantees",
	"compare":  "Comparison with a baseline",
	"merge":    "Merged runs",
}

func title(r *result.Run) string {
	text := cmp.Or(titles[r.Command], r.Command)
	switch {
	case r.Name != "":
		return text + ": " + r.Name
	case len(r.Sources) > 0 && r.Command != "merge":
		return text + ", merged from " + counted(int64(len(r.Sources)), "run")
	}
	return text
}

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return humanize.Comma(n) + " " + noun + "s"
}

func countStatus(checks []record.Check, status record.Status) (n int64) {
	for _, c := range checks {
		if c.Status == status {
			n++
		}
	}
	return n
}

// headline is the answer in one sentence.
func headline(r *result.Run) string {
	if r.Capacity != nil {
		return capacityVerdict(r)
	}
	return answer(r)
}

// metricWords say what the built-in metrics are to someone who has not read the manual.
var metricWords = map[string]string{
	record.Overhead:     "wait for text outside model calls",
	record.Good:         "share of good turns",
	record.Connect:      "time to connect",
	record.TTFB:         "time to the first frame",
	record.FirstText:    "time to the first text",
	record.Wait:         "user's wait for text",
	record.Gap:          "time between frames",
	record.MaxGap:       "longest silence in a turn",
	record.TurnDuration: "time of a whole turn",
	record.OutputRate:   "characters of text a second",
}

// gloss explains a check or a row that starts with a metric's name.
func gloss(id string) string {
	if end := strings.IndexAny(id, ":{ "); end >= 0 {
		id = id[:end]
	}
	return metricWords[id]
}

// A fact is one of the main figures, at the top of a report.
type fact struct{ Value, Label string }

func facts(r *result.Run) (all []fact) {
	sent := fact{humanize.Comma(r.Turns.Started), "turns sent"}
	switch {
	case r.Capacity != nil:
		return capacityFacts(r.Capacity)
	case r.Turns.Started == 0 || r.Cause != "":
		return nil
	case r.Command == "chaos" && len(r.Parts) == 0:
		all = []fact{sent, {humanize.Comma(sum(r.BadTurns())), "turns not good"}}
	case len(r.Parts) > 0 || len(r.Settings.Thresholds) == 0:
		// Such a run's turns fail on purpose, or are too few for a percentile. So count its checks.
		return []fact{
			{fmt.Sprint(countStatus(r.Checks, record.Pass)), "passed"},
			{fmt.Sprint(countStatus(r.Checks, record.Fail)), "failed"},
			{fmt.Sprint(countStatus(r.Checks, record.Unknown)), "not proven"},
			{fmt.Sprint(countStatus(r.Checks, record.Skipped)), "skipped"},
			sent,
		}
	default:
		all = []fact{sent}
		if good := r.Metrics[record.Good]; !good.Empty() {
			all = append(all, fact{percent(good.Avg()), "good turns"})
		}
	}
	if wait := r.Metrics[record.Wait]; !wait.Empty() {
		all = append(all,
			fact{millis(wait.Percentile(50)), "median wait for text"},
			fact{millis(wait.Percentile(95)), "p95 wait for text"})
	}
	if r.Generator.PeakOpen > 0 {
		all = append(all, fact{humanize.Comma(r.Generator.PeakOpen), "most streams at once"})
	}
	return all
}

func sum(counts map[string]int64) (n int64) {
	for _, count := range counts {
		n += count
	}
	return n
}

// percent rounds down, so that 100% means every one.
func percent(share float64) string {
	return humanize.FtoaWithDigits(math.Floor(share*1e4+1e-7)/100, 2) + "%"
}

// figure keeps three digits, or all those of a whole number.
func figure(value float64) string {
	if value >= 100 {
		return humanize.Commaf(math.Round(value))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// label is a check's status as it is shown.
func label(c record.Check) string {
	if c.Warning && c.Status == record.Pass {
		return "warning"
	}
	return c.Status.String()
}

// worstFirst puts what needs attention at the top, and otherwise keeps the order.
func worstFirst(checks []record.Check) []record.Check {
	return slices.SortedStableFunc(slices.Values(checks), func(a, b record.Check) int {
		return cmp.Or(a.Section.Order()-b.Section.Order(), attention(label(a))-attention(label(b)))
	})
}

// attention is a label's place in the order of worstFirst.
func attention(label string) int {
	return slices.Index([]string{"fail", "unknown", "warning", "pass", "skipped"}, label)
}

// measured returns the run whose timings to show. For a capacity search, that is the run at the
// highest passing rate, because the search's own timings include the overloaded steps.
func measured(r *result.Run) *result.Run {
	if r.Capacity != nil && r.Capacity.AtPass != nil {
		return r.Capacity.AtPass
	}
	return r
}

// nextSteps are the lines that help with a check that needs attention: its rule, fix and command.
func nextSteps(c record.Check) (lines []string) {
	add := func(name, text string) {
		if text != "" {
			lines = append(lines, name+": "+text)
		}
	}
	add("rule", c.RuleInWords())
	add("fix", c.Fix)
	add("repeat", c.Command)
	return lines
}

// advice is a check's detail and its next steps, as one text.
func advice(c record.Check) string {
	lines := nextSteps(c)
	if c.Detail != "" {
		lines = slices.Insert(lines, 0, c.Detail)
	}
	return strings.Join(lines, "\n")
}

// heading is the title of the section that starts at checks[i], or "" if none starts there.
func heading(checks []record.Check, i int) string {
	if i > 0 && checks[i-1].Section == checks[i].Section {
		return ""
	}
	return checks[i].Section.Title()
}
