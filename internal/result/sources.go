package result

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"fptload/internal/wire/contract"
)

// Source is a run that went into a merge.
type Source struct {
	ID       string        `json:"id"`
	Shard    Shard         `json:"shard,omitzero"`
	Started  time.Time     `json:"startedAt"`
	Duration contract.Span `json:"duration_ms"`
	// LoadDuration is as in Facts.
	LoadDuration contract.Span `json:"load_ms,omitzero"`
	Turns        int64         `json:"turns"`
	Good         int64         `json:"good"`
	CPU          float64       `json:"cpu"`
	PeakOpen     int64         `json:"peakOpen"`
}

func (s Source) end() time.Time { return s.Started.Add(s.Duration.Duration()) }

func (s Source) loadEnd() time.Time {
	return s.Started.Add(cmp.Or(s.LoadDuration, s.Duration).Duration())
}

// sources are what a run is made of: itself, unless it is a merge.
func (r *Run) sources() []Source {
	if len(r.Sources) > 0 {
		return r.Sources
	}
	return []Source{{
		ID: r.ID, Shard: r.Settings.Shard, Started: r.Started, Duration: r.Duration, LoadDuration: r.LoadDuration,
		Turns: r.Turns.Started, Good: r.Turns.Good, CPU: r.Generator.CPU, PeakOpen: r.Generator.PeakOpen,
	}}
}

// busy is how long any of the runs, in the order of their starts, was going: the night between two
// runs must not lower a rate. The peaks of runs that overlap are added, which can only overstate.
func busy(sources []Source, endOf func(Source) time.Time) (length contract.Span, peak int64) {
	var end time.Time
	var open int64
	for _, s := range sources {
		if s.Started.After(end) {
			end = s.Started
			open = 0
		}
		if endOf(s).After(end) {
			length += contract.Span(endOf(s).Sub(end))
			end = endOf(s)
		}
		open += s.PeakOpen
		peak = max(peak, open)
	}
	return max(length, 1), peak
}

const (
	shardsCheck   = "shards"
	togetherCheck = "shards-together"
	// apartAtMost is how far apart shards may start before their sum says nothing of the whole load.
	apartAtMost = 30 * time.Second
)

// shardChecks keep a part of the load from passing for the whole.
func shardChecks(sources []Source) []Check {
	shards := slices.DeleteFunc(slices.Clone(sources), func(s Source) bool { return s.Shard.Count == 0 })
	if len(shards) == 0 {
		return nil
	}
	slices.SortStableFunc(shards, func(a, b Source) int { return a.Started.Compare(b.Started) })
	checks := []Check{{ID: shardsCheck, Status: Pass, Detail: fmt.Sprintf("all %d are here", len(shards))}}
	if missing := missingShards(shards); len(missing) > 0 {
		checks[0] = Check{ID: shardsCheck, Fix: "add the missing shards' folders or logs",
			Detail: fmt.Sprintf("%d missing: %s", len(missing), strings.Join(missing[:min(len(missing), 20)], ", "))}
	}
	return append(checks, shardsTogether(shards)...)
}

// shardsTogether judges whether the agent had the load of all shards at once. They are in the order of their starts.
func shardsTogether(shards []Source) []Check {
	byLength := func(a, b Source) int { return cmp.Compare(a.Duration, b.Duration) }
	longest := slices.MaxFunc(shards, byLength).Duration.Duration()
	lastStart := shards[len(shards)-1].Started
	apart := lastStart.Sub(shards[0].Started)
	overlapped := !slices.ContainsFunc(shards, func(s Source) bool { return s.Turns > 0 && s.end().Before(lastStart) })
	if overlapped && apart <= max(time.Second, longest/10) {
		return nil
	}
	check := Check{
		ID: togetherCheck, Fix: "start them at the same time, or line them up with --start-at",
		Detail: fmt.Sprintf("they started up to %v apart and ran for %v, "+
			"so the agent did not have the whole load throughout", contract.Span(apart), contract.Span(longest)),
	}
	if overlapped && apart <= min(apartAtMost, longest/2) {
		check.Status = Pass
		check.Warning = true
	}
	return []Check{check}
}

func missingShards(shards []Source) (missing []string) {
	have, counts := map[Shard]bool{}, map[int]bool{}
	for _, s := range shards {
		have[s.Shard] = true
		counts[s.Shard.Count] = true
	}
	for _, count := range slices.Sorted(maps.Keys(counts)) {
		for index := 1; index <= count; index++ {
			if !have[Shard{index, count}] {
				missing = append(missing, fmt.Sprintf("%d/%d", index, count))
			}
		}
	}
	return missing
}
