package result

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"fptload/internal/base/input"
	"fptload/internal/record"
)

const (
	// maxHistograms bounds the memory that reading takes: each is 60 bytes in the file, and 330 KB once read.
	maxHistograms = 4000
	// maxItems does the same for parts, points and checks.
	maxItems = 500_000
	// MaxNesting is how deep parts may lie within parts.
	MaxNesting = 4
)

// Parse reads a summary, called name in errors.
func Parse(name, text string) (*Run, error) {
	lower := strings.ToLower(text) // encoding/json matches names in any case
	if strings.Count(lower, `"histogram"`)+strings.Count(lower, `"negative"`) > maxHistograms {
		return nil, fmt.Errorf("%s: the summary is over the limit of %d histograms", name, maxHistograms)
	}
	if input.ShapeOf(text).Items > maxItems {
		return nil, fmt.Errorf("%s: the summary is over the limit of %d objects and list items", name, maxItems)
	}
	r := New("", "")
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
		slices.Contains(r.Parts, nil) || slices.Contains(r.Outages, nil) ||
		slices.Contains(r.Slowest, nil):
		return errors.New("a metric, a point, a part, an outage or a turn is null")
	case step < 0 || step > 1<<32 || step&(step-1) != 0 || step == 0 && len(r.Timeline.Points) > 0:
		return errors.New("the timeline's step is not a power of two")
	case len(r.Timeline.Points) > record.MaxPoints || slices.ContainsFunc(r.Timeline.Points, (*record.Point).Unreal):
		return fmt.Errorf("the timeline has over %d points, or one that no run could give", record.MaxPoints)
	case slices.ContainsFunc(r.MadeOf(), func(s record.Source) bool { return !s.Shard.Valid() }):
		return errors.New("a shard is not one of its count")
	case depth > MaxNesting:
		return fmt.Errorf("its parts lie over %d deep", MaxNesting)
	}
	if err := r.CheckKinds(); err != nil {
		return err
	}
	r.SetRates()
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
