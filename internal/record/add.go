package record

import (
	"slices"

	"fptload/internal/wire/contract"
)

// Add adds what other measured to f, which is from NewFacts. It leaves f's settings and times alone.
func (f *Facts) Add(other *Facts) {
	f.Turns.add(&other.Turns)
	f.Frames += other.Frames
	f.Bytes += other.Bytes
	f.Iterations.Started += other.Iterations.Started
	f.Iterations.Requests += other.Iterations.Requests
	f.Iterations.CutRequests += other.Iterations.CutRequests
	f.Iterations.Errors = AddCounts(f.Iterations.Errors, other.Iterations.Errors)
	for name, m := range other.Metrics {
		if f.Metrics[name] == nil {
			f.Metrics[name] = &Metric{Kind: m.Kind, Time: m.Time}
		}
		f.Metrics[name].Merge(m)
	}
	f.addTags(other.Tags)
	for id, example := range other.Examples {
		if f.Examples == nil {
			f.Examples = map[contract.FindingID]string{}
		}
		if f.Examples[id] == "" {
			f.Examples[id] = example
		}
	}
	f.addFailures(other.Failures)
	for _, slow := range other.Slowest {
		f.keepIfSlow(slow)
	}
	f.FakeAnswered = f.FakeAnswered || other.FakeAnswered
	f.Tools = AddCounts(f.Tools, other.Tools)
	f.Unnamed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Unnamed, other.Unnamed))))
	f.Rules = AddCounts(f.Rules, other.Rules)
	f.Settings.Private = f.Settings.Private || other.Settings.Private
	f.addGroups(&other.Evidence)
	f.Breaker.keepWorse(other.Breaker)
	f.Refused.add(other.Refused)
	for _, outage := range other.Outages {
		f.Outages = append(f.Outages, new(*outage))
	}
	f.trimOutages()
	f.Generator.add(&other.Generator)
	if len(other.Timeline.Points) > 0 {
		f.Timeline.Merge(other.Timeline)
	}
	f.Marks = append(f.Marks, other.Marks...)
}

func (t *TurnCounts) add(other *TurnCounts) {
	t.Planned += other.Planned
	t.Started += other.Started
	t.Good += other.Good
	t.Dropped += other.Dropped
	t.Cut += other.Cut
	t.TimedOut += other.TimedOut
	t.Warmup += other.Warmup
	t.Outcomes = AddCounts(t.Outcomes, other.Outcomes)
	t.Codes = AddCounts(t.Codes, other.Codes)
	t.Findings = AddCounts(t.Findings, other.Findings)
}

func (f *Facts) addTags(tags map[string]map[string]Tally) {
	for name, values := range tags {
		if f.Tags == nil {
			f.Tags = map[string]map[string]Tally{}
		}
		if f.Tags[name] == nil {
			f.Tags[name] = map[string]Tally{}
		}
		for value, add := range values {
			sum := f.Tags[name][value]
			f.Tags[name][value] = Tally{sum.Turns + add.Turns, sum.Good + add.Good}
		}
	}
}

func (f *Facts) addFailures(failures []Failure) {
	kept := map[string]int{}
	for _, failure := range f.Failures {
		kept[failure.Reason]++
	}
	for _, failure := range failures {
		kept[failure.Reason]++
		if kept[failure.Reason] <= KeptFailures {
			failure.Recording = "" // it stays in the other run's folder
			f.Failures = append(f.Failures, failure)
		}
	}
}
