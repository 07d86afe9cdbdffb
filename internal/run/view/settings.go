package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
)

// This file says what a run was told, what it was made of, and how much it did.

func settingsSection(r *result.Run) report.Section {
	var all report.Pairs
	for _, s := range r.Described() {
		all.Add(s.Name, s.Value)
	}
	all.Add("tags", tagsLine(r.Settings.Tags))
	if seed := r.Settings.Seed; seed != 0 {
		all.Add("seed", fmt.Sprint(seed))
	}
	if shard := r.Settings.Shard; shard.Count > 0 {
		all.Add("shard", fmt.Sprintf("%d of %d", shard.Index, shard.Count))
	}
	all.List = append(all.List, totals(r).List...)
	if r.Generator.Cores > 0 {
		return section("Settings and the generator's health", all)
	}
	return section("Settings", all)
}

func tagsLine(tags record.Tags) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		pairs = append(pairs, name+"="+tags[name])
	}
	return strings.Join(pairs, ", ")
}

func totals(r *result.Run) (all report.Pairs) {
	all.Add("turns", turnsLine(r))
	all.Add("model", modelLine(r))
	all.Add("tools", toolsLine(r))
	all.Add("generator", generatorLine(&r.Generator))
	return all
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
	line := fmt.Sprintf("%s; %.1f a second", counts, rate)
	if r.Frames > 0 {
		line += fmt.Sprintf("; %s frames, %s", humanize.Comma(r.Frames), humanize.IBytes(uint64(r.Bytes)))
	}
	return line
}

func generatorLine(g *record.Generator) string {
	if g.Cores == 0 {
		return ""
	}
	health := "kept up"
	if g.Behind() {
		health = "fell behind"
	}
	if g.Lag.Empty() {
		return health
	}
	return fmt.Sprintf("%s: p99 start lag %s, CPU %.0f%% of %d cores, at most %d open streams, %d connections",
		health, millis(g.Lag.Percentile(99)), 100*g.CPU, g.Cores, g.PeakOpen, g.Connections)
}

func sourceTable(r *result.Run) report.Table {
	table := report.NewTable("run", "started", "for", "good turns", "CPU")
	for _, s := range r.Sources {
		name := s.ID
		if s.Shard.Count > 0 {
			name = fmt.Sprintf("shard %d/%d", s.Shard.Index, s.Shard.Count)
		}
		table.Add(name, s.Started.UTC().Format("2006-01-02 15:04:05 UTC"), s.Duration.String(),
			humanize.Comma(s.Good)+" of "+humanize.Comma(s.Turns), fmt.Sprintf("%.0f%%", 100*s.CPU))
	}
	return table
}
