package script

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"fptload/internal/record"
)

const summaryTimeout = time.Minute

// summary is handleSummary's argument.
type summary struct {
	Result    record.Status            `json:"result"`
	Metrics   map[string]metricSummary `json:"metrics"`
	SetupData json.RawMessage          `json:"setup_data,omitempty"`
	Root      *checkGroup              `json:"root_group"`
	State     struct {
		Duration float64 `json:"testRunDurationMs"`
		// These stay false, so that a summary has colours only if the script asks for them.
		StdoutIsTerminal bool `json:"isStdOutTTY"`
		StderrIsTerminal bool `json:"isStdErrTTY"`
	} `json:"state"`
	Options struct {
		TrendStats []string `json:"summaryTrendStats"`
		TimeUnit   string   `json:"summaryTimeUnit"`
		NoColor    bool     `json:"noColor"`
	} `json:"options"`
}

type metricSummary struct {
	Type       record.Kind            `json:"type"`
	Contains   string                 `json:"contains"`
	Values     map[string]float64     `json:"values"`
	Thresholds map[string]goalSummary `json:"thresholds,omitempty"`
}

type goalSummary struct {
	OK bool `json:"ok"`
}

// metricValues are a metric's statistics. With no samples there are none, since a zero would look measured.
func metricValues(m *record.Metric, trendStats []string) map[string]float64 {
	values := map[string]float64{}
	var stats []string
	switch {
	case m.Kind == record.Counter:
		stats = []string{"count", "rate"}
	case m.Empty():
	case m.Kind == record.Rate:
		stats = []string{"rate"}
		values["passes"] = m.Sum
		values["fails"] = float64(m.Samples) - m.Sum
	case m.Kind == record.Gauge:
		stats = []string{"value", "min", "max"}
	default:
		stats = trendStats
	}
	for _, stat := range stats {
		if goal, err := record.ParseThreshold("m: " + stat + ">0"); err == nil {
			values[stat] = goal.Observe(m)
		}
	}
	return values
}

func (s *Session) summarize(run *record.Facts, verdict record.Verdict) summary {
	data := summarize(run, verdict, s.script.trendStats, s.checks.snapshot())
	data.SetupData = s.data
	data.Options.TimeUnit = s.script.timeUnit
	return data
}

func summarize(run *record.Facts, verdict record.Verdict, trendStats []string, checks []checkCount) summary {
	data := summary{Result: verdict.Result, Metrics: map[string]metricSummary{}, Root: groupChecks(checks)}
	data.State.Duration = run.Duration.Millis()
	data.Options.TrendStats = trendStats
	for name, m := range run.Metrics {
		entry := metricSummary{m.Kind, Contains(name, m), metricValues(m, trendStats), map[string]goalSummary{}}
		data.Metrics[name] = entry
	}
	for _, t := range run.Settings.Thresholds {
		passed := verdict.Named(t.String()).Status == record.Pass
		data.Metrics[t.Series()].Thresholds[t.Goal()] = goalSummary{passed}
	}
	return data
}

// Contains is k6's word for the unit of a metric.
func Contains(name string, m *record.Metric) string {
	switch base, _, _ := strings.Cut(name, "{"); {
	case m.Time:
		return "time"
	case base == dataSent || base == dataReceived:
		return "data"
	}
	return "default"
}

// Summary runs handleSummary, if there is one, on a judged run. It gives texts, with their
// secrets masked, by where they go: "stdout", "stderr" or a path.
func (s *Session) Summary(
	ctx context.Context, run *record.Facts, verdict record.Verdict,
) (texts map[string]string, err error) {
	if !s.script.has("handleSummary") {
		return nil, nil
	}
	ctx, cancel := withGrace(ctx)
	defer cancel()
	data, err := json.Marshal(s.summarize(run, verdict))
	if err != nil {
		return nil, err
	}
	returned, err := s.lifecycle(ctx, nil, "handleSummary", summaryTimeout, data)
	if err != nil || returned == "" {
		return nil, err
	}
	if err := json.Unmarshal([]byte(returned), &texts); err != nil {
		return nil, fmt.Errorf("%s: handleSummary must return an object of strings, "+
			"such as { stdout: text, 'out.json': JSON.stringify(data) }", s.script.Name)
	}
	for to, text := range texts {
		texts[to] = s.Masker().MaskDocument(text)
	}
	return texts, nil
}
