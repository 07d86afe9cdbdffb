package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// This file builds the tables that the page, the Markdown and the terminal share.

// mostFirst orders keys by falling count.
func mostFirst[K cmp.Ordered](counts map[K]int64) []K {
	return slices.SortedFunc(maps.Keys(counts), func(a, b K) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

func failureRows(r *result.Run) [][]string {
	rows := [][]string{{"not good", "turns", "first cause"}}
	counts := r.BadTurns()
	for _, reason := range mostFirst(counts) {
		cause := ""
		if i := slices.IndexFunc(r.Failures, func(f record.Failure) bool { return f.Reason == reason }); i >= 0 {
			cause = plain.Excerpt(r.Failures[i].Cause, 160) + traceNote(r.Failures[i].TraceID)
		}
		rows = append(rows, []string{reason, humanize.Comma(counts[reason]), cause})
	}
	return rows
}

func traceNote(id string) string {
	if id == "" {
		return ""
	}
	return " (trace " + id + ")"
}

func millis(ms float64) string { return contract.Span(ms * float64(time.Millisecond)).String() }

func timingRows(r *result.Run) [][]string {
	rows := [][]string{{"timing", "p50", "p95", "p99", "max"}}
	// A heartbeat counts as a first frame while the user still waits, so always show the first text too.
	names := []string{record.TTFB, record.FirstText, record.Wait, record.Overhead, record.Gap, record.TurnDuration}
	for _, name := range names {
		m := r.Metrics[name]
		if m.Empty() {
			if name == record.FirstText && len(rows) > 1 {
				rows = append(rows, []string{name, "none", "-", "-", "-"})
			}
			continue
		}
		worst := millis(m.Max)
		if m.TimedOut > 0 {
			worst += fmt.Sprintf("  (%d unfinished, counted at the time waited)", m.TimedOut)
		}
		rows = append(rows, []string{
			name, millis(m.Percentile(50)), millis(m.Percentile(95)), millis(m.Percentile(99)), worst,
		})
	}
	return rows
}

// otherMetricRows shows a script's own metrics.
func otherMetricRows(r *result.Run) [][]string {
	rows := [][]string{{"metric", "value"}}
	number := func(value float64) string { return humanize.FtoaWithDigits(value, 3) }
	for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
		m := r.Metrics[name]
		if m.Empty() || record.Builtin(name) || record.OfModel(name) && hasModel(r) || strings.Contains(name, "{") {
			continue
		}
		show := number
		if m.Time {
			show = millis
		}
		value := show(m.Last)
		switch m.Kind {
		case record.Trend:
			value = fmt.Sprintf("p50 %s, p95 %s, max %s", show(m.Percentile(50)), show(m.Percentile(95)), show(m.Max))
		case record.Rate:
			value = fmt.Sprintf("%.0f of %d", m.Sum, m.Samples)
		case record.Counter:
			value = number(m.Sum)
		}
		rows = append(rows, []string{name, value})
	}
	return rows
}

func turnsLine(r *result.Run) string {
	var parts []string
	for _, outcome := range mostFirst(r.Turns.Outcomes) {
		parts = append(parts, fmt.Sprintf("%d %s", r.Turns.Outcomes[outcome], outcome))
	}
	add := func(n int64, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, what))
		}
	}
	add(r.Turns.Cut, "cut by the run's end")
	add(r.Turns.Dropped, "dropped")
	add(r.Turns.Warmup, "in the warm-up")
	counts := strings.Join(parts, ", ")
	if r.Turns.Started == 0 || r.Duration <= 0 {
		return counts
	}
	rate := float64(r.Turns.Started) / r.LoadSeconds()
	return fmt.Sprintf("%s; %.1f a second; %s frames, %s",
		counts, rate, humanize.Comma(r.Frames), humanize.IBytes(uint64(r.Bytes)))
}

func findingsLine(r *result.Run) string {
	var parts []string
	for _, id := range mostFirst(r.Turns.Findings) {
		parts = append(parts, fmt.Sprintf("%s %d (%s)", id, r.Turns.Findings[id], id.Severity()))
	}
	return strings.Join(parts, ", ")
}

func breakerLine(r *result.Run) string {
	if !r.Breaker.Tripped {
		return "would not have tripped"
	}
	when := "in the warm-up"
	if since := r.Breaker.At.Sub(r.Started); since >= 0 {
		when = "after " + contract.Span(since).String()
	}
	return fmt.Sprintf("would have tripped %s, at turn %d: the Console would then send no more turns",
		when, r.Breaker.Turn)
}

func generatorLine(g *record.Generator) string {
	if g.Lag.Empty() {
		return ""
	}
	return fmt.Sprintf("p99 start lag %s, CPU %.0f%% of %d cores, at most %d open streams, %d connections",
		millis(g.Lag.Percentile(99)), 100*g.CPU, g.Cores, g.PeakOpen, g.Connections)
}

func roomRows(rooms []record.Headroom) [][]string {
	rows := [][]string{{"limit", "worst", "allowed", "headroom"}}
	for _, r := range rooms {
		left := "none"
		if r.Used < 1 {
			left = fmt.Sprintf("%d%%", int(100*(1-r.Used)))
		}
		rows = append(rows, []string{r.Rule + " " + r.Name, r.Worst, r.Limit, left})
	}
	return rows
}

// slowestRows lists the slowest turns with what people need to find them in their own logs.
func slowestRows(r *result.Run) [][]string {
	rows := [][]string{{"slowest turns (runId)", "threadId", "started (UTC)", "first text", "whole turn", "outcome"}}
	traced := slices.ContainsFunc(r.Slowest, func(turn *record.Turn) bool { return turn.TraceID != "" })
	if traced {
		rows[0] = append(rows[0], "trace")
	}
	for _, turn := range r.Slowest {
		firstText := "none"
		if turn.Timings.FirstText != 0 {
			firstText = turn.Timings.FirstText.String()
		}
		rows = append(rows, []string{
			turn.RunID, turn.ThreadID, turn.Time.UTC().UTC().Format("2006-01-02 15:04:05.000"),
			firstText, turn.Timings.Total.String(), cmp.Or(string(turn.Code), string(turn.Outcome)),
		})
		if traced {
			rows[len(rows)-1] = append(rows[len(rows)-1], turn.TraceID)
		}
	}
	return rows
}
