// Package merge adds runs up into one.
package merge

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
)

// maxMergedWarnings keeps a hundred shards' like warnings from burying the verdict.
const maxMergedWarnings = 20

// Merger adds runs up one at a time, so that a thousand shards need little more memory than one.
// The zero value is ready.
type Merger struct {
	whole *result.Run
	// first names the first run, and settings are its own.
	first    string
	settings []result.Setting
	// names says where each run id and each shard came from.
	names map[string]string
	// recorded counts the runs that have each series.
	recorded map[string]int
	runs     int
	// carried are the checks that cannot be judged again from measurements.
	carried []record.Check
	parts   []*Merger
}

// Runs adds up the runs that ReadRuns finds under names, with thresholds added.
func Runs(names []string, stdin io.Reader, thresholds []record.Threshold) (*result.Run, error) {
	var m Merger
	for _, name := range names {
		if err := folder.ReadRuns(name, stdin, m.Add); err != nil {
			return nil, err
		}
	}
	for _, t := range thresholds {
		if err := m.Watch(t); err != nil {
			return nil, fmt.Errorf("--threshold %w", err)
		}
	}
	return m.Finish(), nil
}

// Add adds a run, called name in messages. It refuses one that would be counted twice.
func (m *Merger) Add(name string, r *result.Run) error {
	if m.whole == nil {
		m.begin(name, r)
	}
	m.noteSettings(name, r)
	if r.Capacity != nil { // its goals were for one step at a time, and it overloaded some on purpose
		r = new(*r)
		r.Settings.Thresholds = nil
	}
	if err := m.admit(name, r); err != nil {
		return err
	}
	w := m.whole
	m.runs++
	for series := range r.Metrics {
		m.recorded[series]++
	}
	w.Add(&r.Facts)
	w.Sources = append(w.Sources, r.MadeOf()...)
	w.Violations = append(w.Violations, r.Violations...)
	w.Interrupted = w.Interrupted || r.Interrupted
	w.Partial = w.Partial || r.Partial
	w.CutAtTurns += r.CutAtTurns
	w.Stop = worse(w.Stop, r.Stop)
	for _, t := range r.Settings.Thresholds {
		m.watch(t)
	}
	m.carry(r)
	for _, warning := range r.Warnings {
		m.warn(name + ": " + warning)
	}
	if r.Capacity != nil {
		m.warn(name + ": capacities do not add up, so only the search's turns and checks are merged")
	}
	return m.addParts(name, r)
}

func (m *Merger) begin(name string, r *result.Run) {
	m.whole = result.New(r.Command, r.Target)
	m.first = name
	m.settings = r.Described()
	m.whole.Name = r.Name
	m.whole.Settings = r.Settings
	m.whole.Settings.Shard = record.Shard{}
	m.whole.Settings.Thresholds = nil
	m.whole.Settings.Tags = maps.Clone(r.Settings.Tags)
	m.names = map[string]string{}
	m.recorded = map[string]int{}
}

func (m *Merger) admit(name string, r *result.Run) error {
	for _, s := range r.MadeOf() {
		keys := []string{"run " + s.ID}
		if s.Shard != (record.Shard{}) {
			keys = []string{fmt.Sprintf("shard %d/%d", s.Shard.Index, s.Shard.Count), keys[0]}
		}
		for _, key := range keys {
			if other, repeated := m.names[key]; repeated {
				return fmt.Errorf("%s: %s is repeated: it is also in %s; give each once", name, key, other)
			}
			m.names[key] = name
		}
	}
	for series, metric := range r.Metrics {
		if have := m.whole.Metrics[series]; have != nil && (have.Kind != metric.Kind || have.Time != metric.Time) {
			const format = "%s: the metric %q is of another type than in the runs before it, so they cannot be added"
			return fmt.Errorf(format, name, series)
		}
	}
	return nil
}

func (m *Merger) noteSettings(name string, r *result.Run) {
	w := m.whole
	found := result.Differences(m.settings, r.Described())
	if r.Settings.Shard.Count > 0 && r.Settings.Seed != w.Settings.Seed {
		found = append(found, "the seed is not the same, so they did not split one plan")
	}
	for _, difference := range found {
		m.warn(fmt.Sprintf("settings differ between %s and %s: %s", m.first, name, difference))
	}
	// The whole keeps only the tags that all of its runs have.
	maps.DeleteFunc(w.Settings.Tags, func(name, value string) bool { return r.Settings.Tags[name] != value })
	if r.Command != w.Command {
		w.Command = "merge"
	}
}

func (m *Merger) warn(warning string) {
	if len(m.whole.Warnings) >= maxMergedWarnings {
		warning = "there are more warnings in the runs themselves"
	}
	m.whole.Warn(warning)
}

func (m *Merger) watch(t record.Threshold) {
	s := &m.whole.Settings
	if !slices.ContainsFunc(s.Thresholds, func(other record.Threshold) bool { return other.ID == t.ID }) {
		s.Thresholds = append(s.Thresholds, t)
	}
}

// Watch adds a threshold, after the runs. It refuses one that their metrics cannot answer.
func (m *Merger) Watch(t record.Threshold) error {
	if err := m.whole.CheckThreshold(t); err != nil {
		return err
	}
	m.watch(t)
	return nil
}

// carry keeps the worst of each check that the merged facts would not give again.
func (m *Merger) carry(r *result.Run) {
	factsAlone := *r
	factsAlone.Own = nil
	fromFacts := verdict.Of(&factsAlone)

	for _, check := range r.Checks {
		if fromFacts.Named(check.ID).ID != "" {
			continue
		}
		if i := slices.IndexFunc(m.carried, func(c record.Check) bool { return c.ID == check.ID }); i >= 0 {
			m.carried[i] = *worse(&m.carried[i], &check)
		} else {
			m.carried = append(m.carried, check)
		}
	}
}

// worse is the check that says more against a pass. Either may be nil.
func worse(a, b *record.Check) *record.Check {
	order := []record.Status{record.Skipped, record.Pass, record.Unknown, record.Fail}
	if a == nil || b != nil && slices.Index(order, b.Status) > slices.Index(order, a.Status) {
		return b
	}
	return a
}

func (m *Merger) addParts(name string, r *result.Run) error {
	for _, part := range r.Parts {
		i := slices.IndexFunc(m.parts, func(p *Merger) bool { return p.whole.Name == part.Name })
		if i < 0 {
			i = len(m.parts)
			m.parts = append(m.parts, &Merger{})
		}
		if err := m.parts[i].Add(name, part); err != nil {
			return err
		}
	}
	return nil
}

// Finish gives the whole, which has no verdict yet. At least one run must have been added.
func (m *Merger) Finish() *result.Run {
	w := m.whole
	slices.SortStableFunc(w.Sources, func(a, b record.Source) int { return a.Started.Compare(b.Started) })
	slices.SortStableFunc(w.Failures, func(a, b record.Failure) int { return a.Time.Compare(b.Time) })
	w.Started = w.Sources[0].Started
	w.Duration, w.Generator.PeakOpen = busy(w.Sources, record.Source.End)
	w.LoadDuration, _ = busy(w.Sources, record.Source.LoadEnd)
	for _, part := range m.parts {
		merged := part.Finish()
		verdict.Decide(merged)
		w.Parts = append(w.Parts, merged)
	}
	w.Own = append(m.undecidedGoals(), m.carried...)
	slices.SortStableFunc(w.Sources, func(a, b record.Source) int { return cmp.Compare(a.Shard.Index, b.Shard.Index) })
	return w
}

// undecidedGoals are the thresholds on a tagged series that only some of the runs recorded.
// It drops those series, or a later merge would take the part for the whole.
func (m *Merger) undecidedGoals() (checks []record.Check) {
	for _, t := range m.whole.Settings.Thresholds {
		series := t.Series()
		if m.recorded[series] >= m.recorded[t.Metric] {
			continue
		}
		detail := fmt.Sprintf("only %d of %d runs kept %s apart", m.recorded[series], m.runs, series)
		checks = append(checks, record.Check{ID: t.ID, Detail: detail, Fix: "give every run this threshold"})
		delete(m.whole.Metrics, series)
	}
	return checks
}
