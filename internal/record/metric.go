package record

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/HdrHistogram/hdrhistogram-go"

	"fptload/internal/base/stats"
)

// Kind is a type of metric.
type Kind string

// The kinds.
const (
	Trend   Kind = "trend"
	Rate    Kind = "rate"
	Counter Kind = "counter"
	Gauge   Kind = "gauge"
)

// The built-in metrics.
const (
	Connect       = "agent_connect"
	TTFB          = "agent_ttfb"
	FirstText     = "agent_first_text"
	Wait          = "agent_wait"
	Gap           = "agent_gap"
	MaxGap        = "agent_max_gap"
	TurnDuration  = "agent_turn_duration"
	Frames        = "agent_frames"
	Bytes         = "agent_bytes"
	MaxFrameBytes = "agent_max_frame_bytes"
	OutputRate    = "agent_output_rate"
	Good          = "agent_good"
	TurnCount     = "agent_turns"
)

var builtins = map[string]Metric{
	Connect: {Kind: Trend, Time: true}, TTFB: {Kind: Trend, Time: true}, FirstText: {Kind: Trend, Time: true},
	Wait: {Kind: Trend, Time: true}, Gap: {Kind: Trend, Time: true}, MaxGap: {Kind: Trend, Time: true},
	TurnDuration: {Kind: Trend, Time: true}, Frames: {Kind: Trend}, Bytes: {Kind: Trend}, MaxFrameBytes: {Kind: Trend},
	OutputRate: {Kind: Trend}, Good: {Kind: Rate}, TurnCount: {Kind: Counter},
}

// Builtin reports whether turns alone feed the metric.
func Builtin(name string) bool { return builtins[name].Kind != "" }

// A histogram counts thousandths (microseconds, for a time) to three digits.
const (
	perUnit     = 1000
	mostCounted = 1e15
	digits      = 3
)

// Metric is one series. Min, Max and Sum are exact.
type Metric struct {
	Kind Kind
	// Time says that the values are milliseconds.
	Time    bool
	Samples int64
	// Sum is the count of a Counter, and the true samples of a Rate.
	Sum, Min, Max, Last float64
	// TimedOut samples are how long a turn had waited when it was ended, and so too low.
	TimedOut int64
	// Untagged counts, for a series with tags, the samples of its metric that had no such tags at all.
	Untagged int64

	above, below *hdrhistogram.Histogram // of a Trend; below holds negative values, negated
	seconds      float64                 // of the run, for a Counter's rate
	encoded      string                  // above, as it was with encodedAt samples
	encodedAt    int64
}

func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, mostCounted, digits) }

// Add records a finite value.
func (m *Metric) Add(value float64) {
	if m.Kind == Rate && value != 0 {
		value = 1
	}
	if m.Samples == 0 {
		m.Min = value
		m.Max = value
	}
	m.Samples++
	m.Sum += value
	m.Min = min(m.Min, value)
	m.Max = max(m.Max, value)
	m.Last = value
	if m.Kind != Trend {
		return
	}
	side := &m.above
	if value < 0 {
		side = &m.below
	}
	if *side == nil {
		*side = newHistogram()
	}
	_ = (*side).RecordValue(int64(min(math.Abs(value)*perUnit+0.5, mostCounted))) // clamped, so never refused
}

// Merge adds other's samples, with no loss.
func (m *Metric) Merge(other *Metric) {
	if other == nil {
		return
	}
	m.Untagged += other.Untagged
	if other.Samples == 0 {
		return
	}
	if m.Samples == 0 {
		m.Min = other.Min
		m.Max = other.Max
	}
	m.Samples += other.Samples
	m.TimedOut += other.TimedOut
	m.Sum += other.Sum
	m.Min = min(m.Min, other.Min)
	m.Max = max(m.Max, other.Max)
	m.Last = other.Last
	m.above = merged(m.above, other.above)
	m.below = merged(m.below, other.below)
}

func merged(into, from *hdrhistogram.Histogram) *hdrhistogram.Histogram {
	if from == nil {
		return into
	}
	if into == nil {
		into = newHistogram()
	}
	into.Merge(from)
	return into
}

// Empty reports whether there are no samples. It may be called on nil.
func (m *Metric) Empty() bool { return m == nil || m.Samples == 0 }

// Avg is the mean, which for a Rate is the share of true samples.
func (m *Metric) Avg() float64 { return m.Sum / float64(max(m.Samples, 1)) }

// PerSecond is a Counter's rate over the run.
func (m *Metric) PerSecond() float64 {
	if m.seconds <= 0 {
		return 0
	}
	return m.Sum / m.seconds
}

// Percentile is the smallest sample of a Trend that p percent of the samples do not exceed, within 0.1%.
func (m *Metric) Percentile(p float64) float64 {
	rank := int64(math.Ceil(p*float64(m.Samples)/100 - 1e-7))
	switch negatives := total(m.below); {
	case rank <= 1:
		return m.Min
	case rank >= m.Samples:
		return m.Max
	case rank <= negatives:
		return min(max(-valueAt(m.below, negatives-rank+1), m.Min), m.Max)
	default:
		return min(max(valueAt(m.above, rank-negatives), m.Min), m.Max)
	}
}

func total(h *hdrhistogram.Histogram) int64 {
	if h == nil {
		return 0
	}
	return h.TotalCount()
}

// valueAt gives the roundest number in the sample's bucket, so that 52 frames do not read as 52.031.
func valueAt(h *hdrhistogram.Histogram, rank int64) float64 {
	top := h.ValueAtPercentile(100 * float64(rank) / float64(h.TotalCount()))
	value := top
	for unit := int64(10); unit <= top && h.ValuesAreEquivalent(top, top/unit*unit); unit *= 10 {
		value = top / unit * unit
	}
	return float64(value) / perUnit
}

// mostSum keeps the sums of a merge finite, which JSON needs.
const mostSum = 1e200

// Over is the share of a Trend's samples that are above a value.
func (m *Metric) Over(value float64) stats.Share {
	n := float64(m.Samples)
	below := sort.Search(int(m.Samples), func(i int) bool { return m.Percentile(100*float64(i+1)/n) > value })
	return stats.Share{Some: n - float64(below), Of: n}
}

// CheckKinds refuses a metric that is not of the type which its name, or a threshold on it, takes for granted.
func (f *Facts) CheckKinds() error {
	for name, want := range builtins {
		if m := f.Metrics[name]; m != nil && m.Kind != want.Kind {
			return fmt.Errorf("%s is not a %s", name, want.Kind)
		}
	}
	for _, t := range f.Settings.Thresholds {
		if m := f.Metrics[t.Series()]; t.ID == "" || m != nil && !slices.Contains(statistics[m.Kind], t.Stat) {
			return fmt.Errorf("the threshold %q does not fit its metric", t)
		}
	}
	if lag := f.Generator.Lag; lag != nil && lag.Kind != Trend {
		return errors.New("startLag is not a trend")
	}
	return nil
}

// Histogram is a Trend's values from zero up, in HdrHistogram's compressed form.
// A run is written in several files, and compressing is most of that cost, so the text is kept.
func (m *Metric) Histogram() (text string, err error) {
	if m.encodedAt != m.Samples {
		if m.encoded, err = encode(m.above); err != nil {
			return "", err
		}
		m.encodedAt = m.Samples
	}
	return m.encoded, nil
}
