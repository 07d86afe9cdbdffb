package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// storedMetric is a Metric in summary.json. With no samples it has no statistics,
// since a zero would read as a measurement.
type storedMetric struct {
	Kind Kind `json:"type"`
	Time bool `json:"time,omitempty"`
	// Count is a Counter's sum, and for the other kinds the number of samples.
	Count     float64  `json:"count"`
	Rate      *float64 `json:"rate,omitempty"`
	Value     *float64 `json:"value,omitempty"`
	Min       *float64 `json:"min,omitempty"`
	Avg       *float64 `json:"avg,omitempty"`
	P50       *float64 `json:"p50,omitempty"`
	P90       *float64 `json:"p90,omitempty"`
	P95       *float64 `json:"p95,omitempty"`
	P99       *float64 `json:"p99,omitempty"`
	Max       *float64 `json:"max,omitempty"`
	TimedOut  int64    `json:"timedOut,omitempty"`
	Untagged  int64    `json:"untagged,omitempty"`
	Samples   int64    `json:"samples"`
	Sum       float64  `json:"sum"`
	Histogram string   `json:"histogram,omitempty"`
	Negative  string   `json:"negative,omitempty"`
}

// MarshalJSON writes the statistics, and all that a merge needs.
func (m *Metric) MarshalJSON() ([]byte, error) {
	s := storedMetric{
		Kind: m.Kind, Time: m.Time, Count: float64(m.Samples), Samples: m.Samples, Sum: m.Sum,
		TimedOut: m.TimedOut, Untagged: m.Untagged,
	}
	switch {
	case m.Kind == Counter:
		s.Count = m.Sum
		s.Rate = new(m.PerSecond())
	case m.Empty():
	case m.Kind == Rate:
		s.Rate = new(m.Avg())
	case m.Kind == Gauge:
		s.Value = &m.Last
		s.Min = &m.Min
		s.Max = &m.Max
	default:
		s.Min = &m.Min
		s.Avg = new(m.Avg())
		s.Max = &m.Max
		s.P50 = new(m.Percentile(50))
		s.P90 = new(m.Percentile(90))
		s.P95 = new(m.Percentile(95))
		s.P99 = new(m.Percentile(99))
	}
	var above, below error
	s.Histogram, above = m.Histogram()
	s.Negative, below = encode(m.below)
	if err := errors.Join(above, below); err != nil {
		return nil, err
	}
	return json.Marshal(s)
}

// UnmarshalJSON reads what MarshalJSON wrote, and refuses a histogram that does not match its count.
func (m *Metric) UnmarshalJSON(data []byte) error {
	s := storedMetric{Min: new(0.0), Max: new(0.0), Value: new(0.0)}
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	if s.Min == nil || s.Max == nil || s.Value == nil || s.Samples < 0 || statistics[s.Kind] == nil {
		return errors.New("a metric has no known type, or a null or negative figure")
	}
	if math.Abs(s.Sum) > mostSum {
		return errors.New("a metric's sum is too large to add to")
	}
	if s.Kind == Rate && (s.Sum < 0 || s.Sum > float64(s.Samples)) {
		return errors.New("a rate is not from 0 to 1")
	}
	*m = Metric{
		Kind: s.Kind, Time: s.Time, Samples: s.Samples, Sum: s.Sum, Min: *s.Min, Max: *s.Max, Last: *s.Value,
		TimedOut: s.TimedOut, Untagged: s.Untagged,
	}
	var above, below error
	m.above, above = decode(s.Histogram)
	m.below, below = decode(s.Negative)
	if err := errors.Join(above, below); err != nil {
		return fmt.Errorf("a histogram cannot be read: %w", err)
	}
	if counted := total(m.above) + total(m.below); m.Kind == Trend && counted != m.Samples {
		return fmt.Errorf("a histogram holds %d samples, not %d", counted, m.Samples)
	}
	return nil
}

func encode(h *hdrhistogram.Histogram) (string, error) {
	if h == nil {
		return "", nil
	}
	text, err := h.Encode(hdrhistogram.V2CompressedEncodingCookieBase)
	return string(text), err
}

func decode(text string) (*hdrhistogram.Histogram, error) {
	if text == "" {
		return nil, nil
	}
	h, err := hdrhistogram.Decode([]byte(text))
	if err != nil {
		return nil, err
	}
	if h.LowestTrackableValue() != 1 || h.HighestTrackableValue() != mostCounted || h.SignificantFigures() != digits {
		return nil, errors.New("its range or precision is not that of format 1") // a merge would lose samples
	}
	return h, nil
}
