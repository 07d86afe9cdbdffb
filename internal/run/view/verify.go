package view

import (
	"fmt"
	"slices"
	"time"

	"fptload/internal/console/history"
	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
)

var verifyQuestion = question{
	goal: "the console keeps its guarantees while many browsers use it at once",
	yes:  "the console kept its guarantees", no: "the console broke a guarantee",
	unit: "check", untested: "orders of events that did not happen in this run",
}

func verifyBlocks(r *result.Run) []report.Block {
	return append(checkedBlocks(r), inTerminal(browserTimeSection(r)))
}

// isBrowserTime reports whether a metric is one of the times that a console's browsers measure.
func isBrowserTime(name string, m *record.Metric) bool {
	return slices.Contains(history.Trends, name) && !m.Empty() && m.Kind == record.Trend && m.Time
}

func browserTimeSection(r *result.Run) report.Section {
	table := report.NewTable("what users felt", "p50", "p95", "p99", "max", "samples")
	for _, name := range history.Trends {
		if m := r.Metrics[name]; isBrowserTime(name, m) {
			table.Add(slices.Concat([]string{name}, percentiles(m), []string{fmt.Sprint(m.Samples)})...)
		}
	}
	return section("Timings in the browsers", table)
}

func violations(r *result.Run) report.Block {
	var all []report.Block
	for _, v := range r.Violations {
		all = append(all, violation(v))
	}
	return report.Only(report.InTerminal|report.InMarkdown|report.InPage, all...)
}

// violation shows a slice of history. Time runs down, and on the page each browser has a lane.
func violation(v record.Violation) report.Section {
	var browsers []string
	for _, e := range v.Events {
		if !slices.Contains(browsers, e.Who) {
			browsers = append(browsers, e.Who)
		}
	}
	list := report.NewTable("at", "who", "the shortest history that breaks "+v.Check)
	lanes := report.NewTable(slices.Concat([]string{"time"}, browsers)...)
	lanes.Style = report.Lanes
	for i, e := range v.Events {
		at := e.At.Duration().Round(time.Millisecond).String()
		list.Add(at, e.Who, e.What)
		row := lanes.Add(at)
		row[1+slices.Index(browsers, e.Who)].Text = e.What
		if i > 0 {
			row[0].Note = "+" + (e.At - v.Events[i-1].At).String()
		}
	}
	return section("The shortest history that breaks "+v.Check, inText(list), inPage(report.Text{v.Detail}, lanes))
}
