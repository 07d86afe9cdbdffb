package record

import (
	"cmp"
	"time"

	"fptload/internal/wire/contract"
)

// Settings are what a run was asked to do. They hold no secret.
type Settings struct {
	Plan       string           `json:"plan,omitempty"`
	Seed       uint64           `json:"seed"`
	Shard      Shard            `json:"shard,omitzero"`
	Limits     contract.Limits  `json:"limits,omitzero"`
	Profile    contract.Profile `json:"profile,omitempty"`
	Thresholds []Threshold      `json:"thresholds,omitempty"`
	// Options are the other settings that bear on the numbers, by flag name.
	Options map[string]string `json:"options,omitempty"`
	// Tags are the user's labels for the run, such as a commit.
	Tags Tags `json:"tags,omitempty"`
	// Private says that the users' words came from the user's own files, and may be those of customers.
	Private bool `json:"private,omitempty"`
}

// MaxShards is the most generators that may share a plan.
const MaxShards = 10_000

// Shard is one of Count generators that share a plan. Index starts at 1; the zero value is the whole.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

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

func (s Source) End() time.Time { return s.Started.Add(s.Duration.Duration()) }

func (s Source) LoadEnd() time.Time {
	return s.Started.Add(cmp.Or(s.LoadDuration, s.Duration).Duration())
}

func (s Shard) Valid() bool {
	return s == Shard{} || s.Index >= 1 && s.Index <= s.Count && s.Count <= MaxShards
}

// FakePrefix starts the Target of every run on one of our own fakes.
const FakePrefix = "the built-in fake "
