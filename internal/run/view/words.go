package view

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/report/chart"
	"fptload/internal/wire/contract"
)

// This file puts numbers and names into words.

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return humanize.Comma(n) + " " + noun + "s"
}

// percent rounds down, so that 100% means every one.
func percent(share float64) string {
	return humanize.FtoaWithDigits(math.Floor(share*1e4+1e-7)/100, 2) + "%"
}

func figure(value float64) string { return chart.Number(value) }

func millis(ms float64) string { return contract.Span(ms * float64(time.Millisecond)).String() }

// mostFirst orders keys by falling count.
func mostFirst[K cmp.Ordered](counts map[K]int64) []K {
	return slices.SortedFunc(maps.Keys(counts), func(a, b K) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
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

// The terms that a page explains at its foot.
var (
	termTurn    = report.Pair{Name: "A turn", Value: "is one message to the agent and its streamed answer."}
	termGood    = report.Pair{Name: "A good turn", Value: "would give the user a whole answer or question."}
	termWait    = report.Pair{Name: "The wait", Value: "runs from when a turn was due to its first text."}
	termP95     = report.Pair{Name: "p95", Value: "is the value that 95 turns in 100 stay within."}
	termGoals   = report.Pair{Name: "Goals", Value: "give times in milliseconds."}
	termUnknown = report.Pair{Name: "Unknown", Value: "means tried, and not proven."}
	termWorse   = report.Pair{Name: "Worse", Value: "means that the latest values move too steadily for chance."}
)

func glossary(terms ...report.Pair) report.Pairs {
	return report.Pairs{Style: report.Glossary, List: terms}
}

// fewOf names up to most things, and counts the rest.
func fewOf(names []string, most int) string {
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, plain.Excerpt(name, 60))
	}
	if more := len(names) - most; more > 0 {
		shown = append(shown, fmt.Sprint(more, " more"))
	}
	return cmp.Or(english.WordSeries(shown, "and"), "the run")
}

// sentence gives text a capital and a full stop.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	text = string(unicode.ToUpper(first)) + strings.TrimRight(text[size:], ".: ")
	if strings.HasSuffix(text, "…") {
		return text
	}
	return text + "."
}
