package result

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fptload/internal/base/input"
)

const (
	// MaxSummaryBytes is the size limit of a summary that we read.
	MaxSummaryBytes = 64 << 20
	// maxHistograms bounds the memory that reading takes: each is 60 bytes in the file, and 330 KB once read.
	maxHistograms = 4000
	// maxItems does the same for parts, points and checks.
	maxItems = 500_000
	// mostSum keeps the sums of a merge finite, which JSON needs.
	mostSum = 1e200
	// maxNesting is how deep parts may lie within parts.
	maxNesting = 4
)

// Load reads a run folder, or a summary file.
func Load(path string) (*Run, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if !exists(filepath.Join(path, SummaryFile)) {
			return nil, fmt.Errorf("%s: not a run folder: it has no %s", path, SummaryFile)
		}
		path = filepath.Join(path, SummaryFile)
	}
	text, err := input.ReadText(path, MaxSummaryBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads a summary, called name in errors.
func Parse(name, text string) (*Run, error) {
	lower := strings.ToLower(text) // encoding/json matches names in any case
	if strings.Count(lower, `"histogram"`)+strings.Count(lower, `"negative"`) > maxHistograms {
		return nil, fmt.Errorf("%s: the summary is over the limit of %d histograms", name, maxHistograms)
	}
	if input.ShapeOf(text).Items > maxItems {
		return nil, fmt.Errorf("%s: the summary is over the limit of %d objects and list items", name, maxItems)
	}
	r := NewRun("", "")
	r.ID = ""
	r.Started = time.Time{}
	if err := input.Versioned(name, text, "run summary", Format, r); err != nil {
		return nil, err
	}
	if err := r.validate(0); err != nil {
		return nil, fmt.Errorf("%s: not a whole run summary: %w", name, err)
	}
	return r, nil
}

func (r *Run) validate(depth int) error {
	step := r.Timeline.Step
	switch {
	case r.ID == "" || r.Command == "" || r.Started.IsZero():
		return errors.New(`it lacks "id", "command" or "startedAt"`)
	case slices.Contains(slices.Collect(maps.Values(r.Metrics)), nil) || slices.Contains(r.Timeline.Points, nil) ||
		slices.Contains(r.Parts, nil) || slices.Contains(r.Outages, nil):
		return errors.New("a metric, a point, a part or an outage is null")
	case step < 0 || step > 1<<32 || step&(step-1) != 0 || step == 0 && len(r.Timeline.Points) > 0:
		return errors.New("the timeline's step is not a power of two")
	case len(r.Timeline.Points) > maxPoints || slices.ContainsFunc(r.Timeline.Points, (*Point).unreal):
		return fmt.Errorf("the timeline has over %d points, or one that no run could give", maxPoints)
	case slices.ContainsFunc(r.sources(), func(s Source) bool { return !s.Shard.valid() }):
		return errors.New("a shard is not one of its count")
	case depth > maxNesting:
		return fmt.Errorf("its parts lie over %d deep", maxNesting)
	}
	if err := r.checkKinds(); err != nil {
		return err
	}
	r.setRates()
	within := r.Parts
	if r.Capacity != nil && r.Capacity.AtPass != nil {
		within = append(slices.Clone(within), r.Capacity.AtPass)
	}
	for _, part := range within {
		if err := part.validate(depth + 1); err != nil {
			return err
		}
	}
	return nil
}

func (p *Point) unreal() bool {
	return p.Unix < 0 || p.Unix > 1<<38 || math.Abs(p.StreamSeconds) > mostSum
}

func (s Shard) valid() bool {
	return s == Shard{} || s.Index >= 1 && s.Index <= s.Count && s.Count <= MaxShards
}

// checkKinds refuses a metric that is not of the type which its name, or a threshold on it, takes for granted.
func (r *Run) checkKinds() error {
	for name, want := range builtins {
		if m := r.Metrics[name]; m != nil && m.Kind != want.Kind {
			return fmt.Errorf("%s is not a %s", name, want.Kind)
		}
	}
	for _, t := range r.Settings.Thresholds {
		if m := r.Metrics[t.Series()]; t.id == "" || m != nil && !slices.Contains(stats[m.Kind], t.stat) {
			return fmt.Errorf("the threshold %q does not fit its metric", t)
		}
	}
	if lag := r.Generator.Lag; lag != nil && lag.Kind != Trend {
		return errors.New("startLag is not a trend")
	}
	return nil
}
