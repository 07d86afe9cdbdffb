package record

import (
	"fptload/internal/wire/contract"
)

// Add adds what other measured to r, facts from NewFacts. It leaves r's verdict, settings and times alone.
func (r *Facts) Add(other *Facts) {
	r.Turns.add(&other.Turns)
	r.Frames += other.Frames
	r.Bytes += other.Bytes
	r.Iterations.Started += other.Iterations.Started
	r.Iterations.Requests += other.Iterations.Requests
	r.Iterations.CutRequests += other.Iterations.CutRequests
	r.Iterations.Errors = AddCounts(r.Iterations.Errors, other.Iterations.Errors)
	for name, m := range other.Metrics {
		if r.Metrics[name] == nil {
			r.Metrics[name] = &Metric{Kind: m.Kind, Time: m.Time}
		}
		r.Metrics[name].Merge(m)
	}
	r.addTags(other.Tags)
	for id, example := range other.Examples {
		if r.Examples == nil {
			r.Examples = map[contract.FindingID]string{}
		}
		if r.Examples[id] == "" {
			r.Examples[id] = example
		}
	}
	r.addFailures(other.Failures)
	for _, slow := range other.Slowest {
		r.keepIfSlow(slow)
	}
	r.FakeAnswered = r.FakeAnswered || other.FakeAnswered
	r.Tools = AddCounts(r.Tools, other.Tools)
	r.Settings.Private = r.Settings.Private || other.Settings.Private
	r.addGroups(&other.Evidence)
	r.Breaker.keepWorse(other.Breaker)
	r.Refused.add(other.Refused)
	for _, outage := range other.Outages {
		r.Outages = append(r.Outages, new(*outage))
	}
	r.trimOutages()
	r.Generator.add(&other.Generator)
	if len(other.Timeline.Points) > 0 {
		r.Timeline.Merge(other.Timeline)
	}
	r.Marks = append(r.Marks, other.Marks...)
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

func (r *Facts) addTags(tags map[string]map[string]Tally) {
	for name, values := range tags {
		if r.Tags == nil {
			r.Tags = map[string]map[string]Tally{}
		}
		if r.Tags[name] == nil {
			r.Tags[name] = map[string]Tally{}
		}
		for value, add := range values {
			sum := r.Tags[name][value]
			r.Tags[name][value] = Tally{sum.Turns + add.Turns, sum.Good + add.Good}
		}
	}
}

func (r *Facts) addFailures(failures []Failure) {
	kept := map[string]int{}
	for _, f := range r.Failures {
		kept[f.Reason]++
	}
	for _, f := range failures {
		kept[f.Reason]++
		if kept[f.Reason] <= KeptFailures {
			f.Recording = "" // it stays in the other run's folder
			r.Failures = append(r.Failures, f)
		}
	}
}
