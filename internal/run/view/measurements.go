package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// This file shows what a run measured of its turns, whatever its job was.

func measurements(r *result.Run) []report.Block { return measurementsOf(r, r, "") }

// measurementsOf takes the timings from timed, which is r or a part of it that suffix names.
// A run with parts has none, because a sum of different experiments means nothing.
func measurementsOf(r, timed *result.Run, suffix string) []report.Block {
	if len(r.Parts) > 0 {
		return nil
	}
	var inTime, byPercentile report.Charts
	var breaker, output report.Pairs
	if madeLoad(r) {
		inTime = timeCharts(r)
		byPercentile = percentileCharts(timed)
		if line := outputRateLine(timed); line != "" {
			output.Add("output rate", line+" ("+record.OutputRate+")")
		}
	}
	if len(inTime) > 0 {
		breaker.Add("breaker", breakerLine(r)+" (three failures in a row trip it)")
	}
	return []report.Block{
		inText(failureTable(r)),
		inPage(section("Over time", inTime, breaker)),
		section("Timings"+suffix, inPage(byPercentile), timingTable(timed), inPage(output)),
		browserTimeSection(r),
		groups(r, timed, suffix),
		headroom(timed.Headrooms(), suffix),
		section("The script's metrics", scriptMetrics(timed)),
		inPage(failureSection(r)),
		inShared(slowestSection(r)),
		inPage(section("Findings", findingTable(r))),
		report.Only(report.InMarkdown, totals(r)),
	}
}

// madeLoad tells a run that made load from one that sent a few probes.
func madeLoad(r *result.Run) bool { return r.Generator.PeakOpen > 0 && r.Cause == "" }

func percentiles(m *record.Metric) []string {
	return []string{millis(m.Percentile(50)), millis(m.Percentile(95)), millis(m.Percentile(99)), millis(m.Max)}
}

func timingTable(r *result.Run) report.Table {
	table := report.NewTable("timing", "p50", "p95", "p99", "max")
	// A heartbeat counts as a first frame while the user still waits, so always show the first text too.
	names := []string{record.TTFB, record.FirstText, record.Wait, record.Overhead, record.Gap, record.TurnDuration}
	for _, name := range names {
		m := r.Metrics[name]
		if m.Empty() {
			if name == record.FirstText && len(table.Rows) > 0 {
				table.Add(name, "none", "-", "-", "-")[0].Note = gloss(name)
			}
			continue
		}
		row := table.Add(slices.Concat([]string{name}, percentiles(m))...)
		row[0].Note = gloss(name)
		if slow := r.Generator.SlowReads; name == record.Gap && slow > 0 {
			row[len(row)-1].Text += fmt.Sprintf("  (from a random %d of the turns)", r.Turns.Started-slow)
		}
		if m.TimedOut > 0 {
			row[len(row)-1].Text += fmt.Sprintf("  (%d unfinished, counted at the time waited)", m.TimedOut)
		}
	}
	return table
}

func outputRateLine(r *result.Run) string {
	m := r.Metrics[record.OutputRate]
	if m.Empty() {
		return ""
	}
	return fmt.Sprintf("%s characters a second in the median turn, and under %s in the slowest 5%%",
		figure(m.Percentile(50)), figure(m.Percentile(5)))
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

// scriptMetrics shows a script's own metrics.
func scriptMetrics(r *result.Run) report.Table {
	table := report.NewTable("metric", "value")
	number := func(value float64) string { return humanize.FtoaWithDigits(value, 3) }
	for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
		m := r.Metrics[name]
		ours := record.Builtin(name) || record.OfModel(name) && hasModel(r) || isBrowserTime(name, m)
		if m.Empty() || ours || strings.Contains(name, "{") {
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
		table.Add(name, value)
	}
	return table
}

// headroom shows how near each of the Console's limits the turns came.
func headroom(rooms []record.Headroom, suffix string) report.Section {
	table := report.NewTable("limit", "worst", "allowed", "headroom", "used")
	for _, room := range rooms {
		left, tone := "none", report.ToneOf(record.Fail)
		if room.Used < 1 {
			left, tone = fmt.Sprintf("%d%%", int(100*(1-room.Used))), report.ToneOf(record.Pass)
			if room.Used >= 0.8 {
				tone = report.Warning
			}
		}
		row := table.Add(room.Rule+" "+room.Name, room.Worst, room.Limit, left)
		row[len(row)-1].Bar = []report.Segment{{Tone: tone, Percent: 100 * min(max(room.Used, 0), 1)}}
	}
	return section("Headroom under the Console's limits"+suffix, table)
}

// slowestSection lists the slowest turns with what people need to find them in their own logs.
func slowestSection(r *result.Run) report.Section {
	table := report.NewTable(
		"slowest turns (runId)", "threadId", "started (UTC)", "first text", "whole turn", "outcome", "trace")
	for _, turn := range r.Slowest {
		firstText := "none"
		if turn.Timings.FirstText != 0 {
			firstText = turn.Timings.FirstText.String()
		}
		started := turn.Time.UTC().Format("2006-01-02 15:04:05.000")
		outcome := cmp.Or(string(turn.Code), string(turn.Outcome))
		table.Add(turn.RunID, turn.ThreadID, started, firstText, turn.Timings.Total.String(), outcome, turn.TraceID)
	}
	s := section("The slowest turns", table)
	s.Note = "Search your agent's logs for these ids. turns.jsonl has every turn."
	return s
}
