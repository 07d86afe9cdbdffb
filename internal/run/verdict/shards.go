package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

const (
	ShardsCheck   = "shards"
	TogetherCheck = "shards-together"
	// apartAtMost is how far apart shards may start before their sum says nothing of the whole load.
	apartAtMost = 30 * time.Second
)

// shardChecks keep a part of the load from passing for the whole.
func shardChecks(sources []record.Source) []record.Check {
	shards := slices.DeleteFunc(slices.Clone(sources), func(s record.Source) bool { return s.Shard.Count == 0 })
	if len(shards) == 0 {
		return nil
	}
	slices.SortStableFunc(shards, func(a, b record.Source) int { return a.Started.Compare(b.Started) })
	checks := []record.Check{
		{ID: ShardsCheck, Status: record.Pass, Detail: fmt.Sprintf("all %d are here", len(shards))},
	}
	if missing := missingShards(shards); len(missing) > 0 {
		checks[0] = record.Check{ID: ShardsCheck, Fix: "add the missing shards' folders or logs",
			Detail: fmt.Sprintf("%d missing: %s", len(missing), strings.Join(missing[:min(len(missing), 20)], ", "))}
	}
	return append(checks, shardsTogether(shards)...)
}

// shardsTogether judges whether the agent had the load of all shards at once. They are in the order of their starts.
func shardsTogether(shards []record.Source) []record.Check {
	byLength := func(a, b record.Source) int { return cmp.Compare(a.Duration, b.Duration) }
	longest := slices.MaxFunc(shards, byLength).Duration.Duration()
	lastStart := shards[len(shards)-1].Started
	apart := lastStart.Sub(shards[0].Started)
	endedEarlier := func(s record.Source) bool { return s.Turns > 0 && s.End().Before(lastStart) }
	overlapped := !slices.ContainsFunc(shards, endedEarlier)
	if overlapped && apart <= max(time.Second, longest/10) {
		return nil
	}
	check := record.Check{
		ID: TogetherCheck, Fix: "start them at the same time, or line them up with --start-at",
		Detail: fmt.Sprintf("they started up to %v apart and ran for %v, "+
			"so the agent did not have the whole load throughout", contract.Span(apart), contract.Span(longest)),
	}
	if overlapped && apart <= min(apartAtMost, longest/2) {
		check.Status = record.Pass
		check.Warning = true
	}
	return []record.Check{check}
}

func missingShards(shards []record.Source) (missing []string) {
	have, counts := map[record.Shard]bool{}, map[int]bool{}
	for _, s := range shards {
		have[s.Shard] = true
		counts[s.Shard.Count] = true
	}
	for _, count := range slices.Sorted(maps.Keys(counts)) {
		for index := 1; index <= count; index++ {
			if !have[record.Shard{Index: index, Count: count}] {
				missing = append(missing, fmt.Sprintf("%d/%d", index, count))
			}
		}
	}
	return missing
}
