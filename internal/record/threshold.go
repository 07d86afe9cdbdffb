package record

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Tags describe a sample.
type Tags map[string]string

// Threshold is a goal on a metric, such as "agent_ttfb{scenario:chat}: p(95)<500".
type Threshold struct {
	// AbortOnFail ends the run once the goal is missed, from AbortDelay on.
	AbortOnFail bool
	AbortDelay  time.Duration

	ID         string
	Metric     string
	tags       Tags
	Stat       string
	Percentile float64
	Op         string
	Limit      float64
}

var (
	thresholdForm = regexp.MustCompile(`^\s*([^\s:{}]+)\s*(?:\{((?:[^{}]|\$\{\})*)\})?\s*:\s*(.*?)\s*$`)
	goalForm      = regexp.MustCompile(`^(count|rate|value|avg|min|max|med|p\(\s*(\d+(?:\.\d+)?)\s*\))` +
		`\s*(<=|>=|===|==|!=|<|>)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)$`)

	// statistics are what each kind of metric can be asked for.
	statistics = map[Kind][]string{
		Trend:   {"avg", "min", "max", "med", "p(N)", "count"},
		Rate:    {"rate"},
		Counter: {"count", "rate"},
		Gauge:   {"value", "min", "max"},
	}
)

// ParseThreshold reads "metric: goal" or "metric{tag:value,…}: goal".
func ParseThreshold(text string) (Threshold, error) {
	bad := func(why string) error {
		const examples = "'agent_ttfb: p(95)<500' or 'agent_good: rate>=0.99'"
		return fmt.Errorf("%.200q %s; a threshold looks like %s", text, why, examples)
	}
	whole := thresholdForm.FindStringSubmatch(text)
	if whole == nil {
		return Threshold{}, bad("does not start with a metric and a colon")
	}
	goal := goalForm.FindStringSubmatch(whole[3])
	if goal == nil {
		return Threshold{}, bad("has no goal of a statistic, an operator and a plain number (times are in ms)")
	}
	t := Threshold{ID: strings.TrimSpace(text), Metric: whole[1], Stat: goal[1], Op: goal[3]}
	var err error
	t.Limit, err = strconv.ParseFloat(goal[4], 64)
	if err != nil {
		return Threshold{}, bad("has a number that is out of range")
	}
	if goal[2] != "" {
		t.Stat = "p(N)"
		t.Percentile, _ = strconv.ParseFloat(goal[2], 64)
		if t.Percentile > 100 {
			return Threshold{}, bad("has a percentile over 100")
		}
	}
	if strings.TrimSpace(whole[2]) == "" {
		return t, nil
	}
	t.tags = Tags{}
	for pair := range strings.SplitSeq(whole[2], ",") {
		name, value, ok := strings.Cut(pair, ":")
		name = strings.Trim(name, ` "'`)
		if !ok || name == "" {
			return Threshold{}, bad("has a tag that is not name:value")
		}
		t.tags[name] = strings.Trim(value, ` "'`)
	}
	return t, nil
}

// String is the threshold as it was given, and the id of its check.
func (t Threshold) String() string { return t.ID }

// Tag is the value that the threshold asks of a tag.
func (t Threshold) Tag(name string) (value string, found bool) {
	value, found = t.tags[name]
	return value, found
}

// Series is the key in Run.Metrics of the samples that the threshold is about.
func (t Threshold) Series() string {
	if t.tags == nil {
		return t.Metric
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(t.tags)) {
		pairs = append(pairs, name+":"+t.tags[name])
	}
	return t.Metric + "{" + strings.Join(pairs, ",") + "}"
}

// Goal is the part after the colon.
func (t Threshold) Goal() string { return thresholdForm.FindStringSubmatch(t.ID)[3] }

// Terms are the three parts of the goal, such as "p(95)", "<" and 500.
func (t Threshold) Terms() (stat, op string, limit float64) {
	return strings.Replace(t.Stat, "N", strconv.FormatFloat(t.Percentile, 'f', -1, 64), 1), t.Op, t.Limit
}

// MarshalText writes the threshold as it was given.
func (t Threshold) MarshalText() ([]byte, error) { return []byte(t.ID), nil }

// UnmarshalText parses a threshold.
func (t *Threshold) UnmarshalText(text []byte) (err error) {
	*t, err = ParseThreshold(string(text))
	return err
}

// Observe is the statistic that the threshold asks for.
func (t Threshold) Observe(m *Metric) float64 {
	switch {
	case t.Stat == "count" && m.Kind == Counter:
		return m.Sum
	case t.Stat == "rate" && m.Kind == Counter:
		return m.PerSecond()
	}
	switch t.Stat {
	case "count":
		return float64(m.Samples)
	case "value":
		return m.Last
	case "min":
		return m.Min
	case "max":
		return m.Max
	case "med":
		return m.Percentile(50)
	case "p(N)":
		return m.Percentile(t.Percentile)
	}
	return m.Avg()
}

// Holds reports whether a value meets the threshold.
func (t Threshold) Holds(value float64) bool {
	switch t.Op {
	case "<":
		return value < t.Limit
	case "<=":
		return value <= t.Limit
	case ">":
		return value > t.Limit
	case ">=":
		return value >= t.Limit
	case "!=":
		return value != t.Limit
	}
	return value == t.Limit
}

// Show rounds a value, but never to the other side of the limit.
func (t Threshold) Show(value float64) string {
	for digits := 4; ; digits++ {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
		if rounded == value || digits > 17 || t.Holds(rounded) == t.Holds(value) && math.Abs(rounded-value) < 1 {
			return strconv.FormatFloat(rounded, 'f', -1, 64)
		}
	}
}

// Tagged reports whether the threshold is about some of a metric's samples only.
func (t Threshold) Tagged() bool { return t.tags != nil }

// ClearlyMissed reports whether a goal that m misses would still be missed if chance had
// added three standard deviations to the number of samples that are over its limit.
func (t Threshold) ClearlyMissed(m *Metric) bool {
	const deviations = 3
	if t.Stat == "med" {
		t.Percentile = 50
	} else if t.Stat != "p(N)" {
		return !t.Holds(t.Observe(m))
	}
	share := t.Percentile / 100
	margin := deviations*math.Sqrt(share*(1-share)/float64(m.Samples)) + 1/float64(m.Samples)
	if t.Op[0] == '>' {
		margin = -margin
	}
	return !t.Holds(m.Percentile(100 * (share - margin)))
}
