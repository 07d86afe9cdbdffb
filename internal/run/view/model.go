package view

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

// modelLine says what a turn asks of the model, and how much of the wait is the agent's own.
// It is empty for a run with no fake model.
func modelLine(r *result.Run) string {
	calls := r.Metrics[record.ModelCalls]
	if !hasModel(r) || calls.Empty() {
		return ""
	}
	line := fmt.Sprintf("%s calls, %.0f tokens in and %.0f out a turn", humanize.FtoaWithDigits(calls.Avg(), 2),
		r.Metrics[record.ModelTokensIn].Avg(), r.Metrics[record.ModelTokensOut].Avg())
	own := r.Metrics[record.Overhead]
	if wait := r.Metrics[record.FirstText]; !own.Empty() && !wait.Empty() {
		line += fmt.Sprintf("; the agent's own share of the wait for text is %.0f%% (%s of %s on average)",
			min(100*own.Avg()/wait.Avg(), 100), millis(own.Avg()), millis(wait.Avg()))
	}
	if unlinked := r.Metrics[record.ModelUnlinked]; unlinked.Sum > 0 {
		line += "; " + counted(int64(unlinked.Sum), "more call") + " could not be linked to a turn"
	}
	if late := r.Metrics[record.ModelLate]; late != nil && late.Sum > 0 {
		line += "; " + counted(int64(late.Sum), "more call") + " started after the turn had ended"
	}
	return line
}

// hasModel tells a run with a fake model from one whose script has a metric of the same name.
func hasModel(r *result.Run) bool {
	for _, name := range []string{record.ModelTokensIn, record.ModelTokensOut, record.ModelUnlinked} {
		if r.Metrics[name] == nil {
			return false
		}
	}
	return true
}

// toolNames sorts the tools that the agent offered its fake model: those that were called, and the rest.
func toolNames(r *result.Run) (called, unused []string) {
	for _, name := range slices.Sorted(maps.Keys(r.Tools)) {
		if r.Tools[name] > 0 {
			called = append(called, name)
		} else {
			unused = append(unused, name)
		}
	}
	return called, unused
}

func listOfNames(names []string) string { return plain.Excerpt(strings.Join(names, ", "), 300) }

// toolsLine is empty if the agent offered no tool.
func toolsLine(r *result.Run) string {
	called, unused := toolNames(r)
	var parts []string
	if len(called) > 0 {
		parts = append(parts, "called: "+listOfNames(called))
	}
	if len(unused) > 0 {
		parts = append(parts, "not called: "+listOfNames(unused))
	}
	return strings.Join(parts, "; ")
}
