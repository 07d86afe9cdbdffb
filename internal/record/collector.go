package record

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"fptload/internal/wire/contract"
)

const (
	maxMetrics   = 210
	maxTagNames  = 50
	MaxTagValues = 100
	maxErrors    = 20
	// Others stands for whatever is past a cap.
	Others = "(Others)"
)

// Collector builds Facts from the samples of many users at once. Its memory does not grow with their number.
type Collector struct {
	mu             sync.Mutex
	facts          *Facts
	subsets        map[string][]subset // by metric
	kept           map[string]int      // failures, by reason
	endpoints      map[string]*endpoint
	acceptedBefore bool
	// inputs holds the different prompts, until there are more than a handful.
	inputs map[string]bool
	ended  int64

	// OnSample, if set, gets every sample, one at a time. It must not change the tags. Set it before any sample.
	OnSample func(metric string, value float64, tags Tags)
}

// subset is the samples of a metric that carry a threshold's tags.
type subset struct {
	tags   Tags
	metric *Metric
}

// NewCollector fills run, starting with the built-in metrics.
func NewCollector(run *Facts) *Collector {
	for name, m := range builtins {
		run.Metrics[name] = &m
	}
	run.Generator.Lag = &Metric{Kind: Trend, Time: true}
	run.Tags, run.Examples = map[string]map[string]Tally{}, map[contract.FindingID]string{}
	return &Collector{
		facts: run, subsets: map[string][]subset{}, kept: map[string]int{},
		endpoints: map[string]*endpoint{}, inputs: map[string]bool{},
	}
}

// With runs f on the run, which nothing else touches meanwhile.
func (c *Collector) With(f func(*Facts)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f(c.facts)
}

// Declare adds a metric. Declaring it again in the same way does nothing.
func (c *Collector) Declare(name string, kind Kind, isTime bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch m := c.facts.Metrics[name]; {
	case Builtin(name):
		return fmt.Errorf("the metric %q is built in; pick another name", name)
	case m != nil && m.Kind != kind:
		return fmt.Errorf("the metric %q is already a %s", name, m.Kind)
	case m != nil:
	case name == "" || len(name) > 128 || strings.ContainsAny(name, "{}:, \t\r\n"):
		return fmt.Errorf("%.40q is no name for a metric; use up to 128 letters, digits and underscores", name)
	case len(c.facts.Metrics) >= maxMetrics:
		return fmt.Errorf("the metric %q is past the limit of %d", name, maxMetrics)
	default:
		c.facts.Metrics[name] = &Metric{Kind: kind, Time: isTime}
	}
	return nil
}

// Watch adds a threshold, before any sample. It refuses one that the metrics cannot answer.
func (c *Collector) Watch(t Threshold) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.facts
	if err := r.CheckThreshold(t); err != nil {
		return err
	}

	m := r.Metrics[t.Metric]
	if r.Metrics[t.Series()] == nil {
		part := &Metric{Kind: m.Kind, Time: m.Time}
		r.Metrics[t.Series()] = part
		c.subsets[t.Metric] = append(c.subsets[t.Metric], subset{t.tags, part})
	}
	if !slices.ContainsFunc(r.Settings.Thresholds, func(other Threshold) bool { return other.ID == t.ID }) {
		r.Settings.Thresholds = append(r.Settings.Thresholds, t)
	}
	if t.Metric == Good && t.Tagged() && r.Metrics[restOfTurns] == nil {
		r.Metrics[restOfTurns] = &Metric{Kind: Rate}
	}
	return nil
}

// Add records a sample of a declared metric. It leaves out NaN and infinities, with a warning.
func (c *Collector) Add(name string, value float64, tags Tags) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if math.IsNaN(value) || math.Abs(value) > 1e100 {
		c.facts.Warn(fmt.Sprintf("a sample of %s was not a finite number, and was left out", name))
		return
	}
	c.tally(tags, Tally{})
	c.add(name, value, sample{tags: tags})
}

// sample is what a value carries. Outcome and code are apart, so that a turn needs no map of its own.
type sample struct {
	tags     Tags
	outcome  contract.Outcome
	code     contract.Code
	timedOut bool
}

// match reports whether the sample has all those tags, and whether their values are the same too.
func (s *sample) match(tags Tags) (tagged, matches bool) {
	matches = true
	for name, want := range tags {
		value, found := s.tag(name)
		if !found {
			return false, false
		}
		matches = matches && value == want
	}
	return true, matches
}

func (s *sample) tag(name string) (value string, found bool) {
	switch {
	case name == "outcome" && s.outcome != "":
		return string(s.outcome), true
	case name == "code" && s.outcome != "":
		return string(s.code), true
	}
	value, found = s.tags[name]
	return value, found
}

func (s *sample) allTags() Tags {
	if s.outcome == "" {
		return s.tags
	}
	all := Tags{}
	maps.Copy(all, s.tags)
	all["outcome"] = string(s.outcome)
	if s.code != "" {
		all["code"] = string(s.code)
	}
	return all
}

func (c *Collector) add(name string, value float64, s sample) {
	record := func(m *Metric) {
		m.Add(value)
		if s.timedOut {
			m.TimedOut++
		}
	}
	record(c.facts.Metrics[name])
	if c.OnSample != nil {
		c.OnSample(name, value, s.allTags())
	}
	for _, part := range c.subsets[name] {
		tagged, matches := s.match(part.tags)
		if matches {
			record(part.metric)
		} else if !tagged {
			part.metric.Untagged++
		}
	}
}

// tally counts by tag, within caps. Thresholds match the real values all the same.
func (c *Collector) tally(tags Tags, add Tally) {
	all := c.facts.Tags
	for name, value := range tags {
		if add.Turns == 0 && (name == URLTag || name == NameTag) {
			continue // the URLs of a script's requests are many, and may hold secrets
		}
		if all[name] == nil && len(all) == maxTagNames {
			c.facts.Warn(fmt.Sprintf("there are over %d tag names; the rest are not counted", maxTagNames))
			continue
		}
		if all[name] == nil {
			all[name] = map[string]Tally{}
		}
		if _, seen := all[name][value]; !seen && len(all[name]) >= MaxTagValues {
			if _, warned := all[name][Others]; !warned {
				c.facts.Warn(fmt.Sprintf("the tag %q has over %d values, so it is capped and the rest count as %s; "+
					"keep ids out of tags", name, MaxTagValues, Others))
			}
			value = Others
		}
		sum := all[name][value]
		all[name][value] = Tally{sum.Turns + add.Turns, sum.Good + add.Good}
	}
}

// Threw counts an iteration that ended in an exception, and reports whether its message is new.
func (c *Collector) Threw(message string) (first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	its := &c.facts.Iterations
	if its.Errors[message] == 0 && len(its.Errors) >= maxErrors {
		message = Others
	}
	its.Errors = count(its.Errors, message, 1)
	return its.Errors[message] == 1
}

// Failing returns the first abortOnFail threshold that judge fails so far, if any.
func (c *Collector) Failing(elapsed time.Duration, judge func(*Facts, Threshold) Check) *Check {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.facts.Settings.Thresholds {
		if !t.AbortOnFail || elapsed < t.AbortDelay {
			continue
		}
		c.facts.Metrics[t.Series()].seconds = elapsed.Seconds()
		if check := judge(c.facts, t); check.Status == Fail {
			return &check
		}
	}
	return nil
}

// Snapshot adds what has been measured so far to facts from NewFacts, and gives it the settings if it has none.
func (c *Collector) Snapshot(into *Facts) {
	c.mu.Lock()
	defer c.mu.Unlock()
	into.Add(c.facts)
	if into.Settings.Limits == (contract.Limits{}) {
		into.Settings = c.facts.Settings
	}
}

// A run repeats its prompts when it has at most fewPrompts, and sends them at least manyRepeats times each.
const (
	fewPrompts  = 10
	manyRepeats = 20
)

// WarnOfRepeats says so if the run has sent a handful of prompts again and again.
func (c *Collector) WarnOfRepeats() {
	c.mu.Lock()
	defer c.mu.Unlock()
	different, turns := int64(len(c.inputs)), c.facts.Turns.Started
	if different > 0 && different <= fewPrompts && turns >= max(manyRepeats*different, 50) {
		c.facts.Warn(fmt.Sprintf("%d turns used only %s, so a cache in the agent or its model may have answered most; "+
			"give more with --prompts", turns, english.Plural(int(different), "prompt", "")))
	}
}
