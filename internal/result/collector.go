package result

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"fptload/internal/base/input"
	"fptload/internal/wire/contract"
)

const (
	maxMetrics   = 210
	maxTagNames  = 50
	maxTagValues = 100
	maxErrors    = 20
	// others stands for whatever is past a cap.
	others = "(others)"
)

// Collector builds a Run from the samples of many users at once. Its memory does not grow with their number.
type Collector struct {
	mu             sync.Mutex
	run            *Run
	subsets        map[string][]subset // by metric
	kept           map[string]int      // failures, by reason
	endpoints      map[string]*endpoint
	acceptedBefore bool
	// inputs holds the different prompts, until there are more than a handful.
	inputs map[string]bool
	ended  int64

	// Mask, if set, hides secrets in the values of tags that the run keeps. Set it before any sample.
	Mask func(string) string
	// OnSample, if set, gets every sample, one at a time. It must not change the tags. Set it before any sample.
	OnSample func(metric string, value float64, tags Tags)
}

// subset is the samples of a metric that carry a threshold's tags.
type subset struct {
	tags   Tags
	metric *Metric
}

// NewCollector fills run, starting with the built-in metrics.
func NewCollector(run *Run) *Collector {
	for name, m := range builtins {
		run.Metrics[name] = &m
	}
	run.Generator.Lag = &Metric{Kind: Trend, Time: true}
	run.Tags, run.Examples = map[string]map[string]Tally{}, map[contract.FindingID]string{}
	return &Collector{
		run: run, subsets: map[string][]subset{}, kept: map[string]int{},
		endpoints: map[string]*endpoint{}, inputs: map[string]bool{},
	}
}

// With runs f on the run, which nothing else touches meanwhile.
func (c *Collector) With(f func(*Run)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f(c.run)
}

// Declare adds a metric. Declaring it again in the same way does nothing.
func (c *Collector) Declare(name string, kind Kind, isTime bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch m := c.run.Metrics[name]; {
	case Builtin(name):
		return fmt.Errorf("the metric %q is built in; pick another name", name)
	case m != nil && m.Kind != kind:
		return fmt.Errorf("the metric %q is already a %s", name, m.Kind)
	case m != nil:
	case name == "" || len(name) > 128 || strings.ContainsAny(name, "{}:, \t\r\n"):
		return fmt.Errorf("%.40q is no name for a metric; use up to 128 letters, digits and underscores", name)
	case len(c.run.Metrics) >= maxMetrics:
		return fmt.Errorf("the metric %q is past the limit of %d", name, maxMetrics)
	default:
		c.run.Metrics[name] = &Metric{Kind: kind, Time: isTime}
	}
	return nil
}

// Watch adds a threshold, before any sample. It refuses one that the metrics cannot answer.
func (c *Collector) Watch(t Threshold) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.run
	m := r.Metrics[t.metric]
	switch {
	case m == nil && OfModel(t.metric):
		return fmt.Errorf("%q: %s needs a fake model; give --agent-cmd, or --model with --url", t, t.metric)
	case m == nil:
		return fmt.Errorf("%q: %w", t, input.Unknown("metric", t.metric, slices.Sorted(maps.Keys(r.Metrics))))
	case !slices.Contains(stats[m.Kind], t.stat):
		return fmt.Errorf("%q: %s is a %s, which has %s", t, t.metric, m.Kind, strings.Join(stats[m.Kind], ", "))
	case m.Kind == Rate && (t.limit < 0 || t.limit > 1):
		return fmt.Errorf("%q: a rate is from 0 to 1, as in 'agent_good: rate>=0.99'", t)
	}
	if err := t.checkTags(); err != nil {
		return err
	}
	if r.Metrics[t.Series()] == nil {
		part := &Metric{Kind: m.Kind, Time: m.Time}
		r.Metrics[t.Series()] = part
		c.subsets[t.metric] = append(c.subsets[t.metric], subset{t.tags, part})
	}
	if !slices.ContainsFunc(r.Settings.Thresholds, func(other Threshold) bool { return other.id == t.id }) {
		r.Settings.Thresholds = append(r.Settings.Thresholds, t)
	}
	return nil
}

// checkTags refuses a misspelt outcome or code, whose count would stay zero and pass.
func (t Threshold) checkTags() error {
	known := map[string][]string{"outcome": {
		string(contract.Success), string(contract.Interrupted), string(contract.AgentError),
		string(contract.Cancelled), string(contract.Failed),
	}}
	for _, code := range contract.Codes() {
		known["code"] = append(known["code"], string(code))
	}
	for name, value := range t.tags {
		if values := known[name]; values != nil && Builtin(t.metric) && !slices.Contains(values, value) {
			return fmt.Errorf("%q: %w", t, input.Unknown(name, value, values))
		}
	}
	return nil
}

// Add records a sample of a declared metric. It leaves out NaN and infinities, with a warning.
func (c *Collector) Add(name string, value float64, tags Tags) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if math.IsNaN(value) || math.Abs(value) > 1e100 {
		c.run.Warn(fmt.Sprintf("a sample of %s was not a finite number, and was left out", name))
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
	record(c.run.Metrics[name])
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
	all := c.run.Tags
	for name, value := range tags {
		if add.Turns == 0 && (name == URLTag || name == NameTag) {
			continue // the URLs of a script's requests are many, and may hold secrets
		}
		if _, seen := all[name][value]; !seen && c.Mask != nil {
			value = c.Mask(value)
		}
		if all[name] == nil && len(all) == maxTagNames {
			c.run.Warn(fmt.Sprintf("there are over %d tag names; the rest are not counted", maxTagNames))
			continue
		}
		if all[name] == nil {
			all[name] = map[string]Tally{}
		}
		if _, seen := all[name][value]; !seen && len(all[name]) >= maxTagValues {
			if _, warned := all[name][others]; !warned {
				c.run.Warn(fmt.Sprintf("the tag %q has over %d values, so it is capped and the rest count as %s; "+
					"keep ids out of tags", name, maxTagValues, others))
			}
			value = others
		}
		sum := all[name][value]
		all[name][value] = Tally{sum.Turns + add.Turns, sum.Good + add.Good}
	}
}

// Threw counts an iteration that ended in an exception, and reports whether its message is new.
func (c *Collector) Threw(message string) (first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	its := &c.run.Iterations
	if its.Errors[message] == 0 && len(its.Errors) >= maxErrors {
		message = "~" + others // sorts last
	}
	its.Errors = count(its.Errors, message, 1)
	return its.Errors[message] == 1
}

// Failing returns the first abortOnFail threshold that fails so far, if any.
func (c *Collector) Failing(elapsed time.Duration) *Check {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.run.Settings.Thresholds {
		if !t.AbortOnFail || elapsed < t.AbortDelay {
			continue
		}
		c.run.Metrics[t.Series()].seconds = elapsed.Seconds()
		if check := c.run.goalCheck(t); check.Status == Fail {
			return &check
		}
	}
	return nil
}

// Snapshot adds what has been measured so far to a run from NewRun, and gives it the settings if it has none.
func (c *Collector) Snapshot(into *Run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	into.Add(c.run)
	if into.Settings.Limits == (contract.Limits{}) {
		into.Settings = c.run.Settings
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
	different, turns := int64(len(c.inputs)), c.run.Turns.Started
	if different > 0 && different <= fewPrompts && turns >= max(manyRepeats*different, 50) {
		c.run.Warn(fmt.Sprintf("%d turns used only %s, so a cache in the agent or its model may have answered most; "+
			"give more with --prompts", turns, english.Plural(int(different), "prompt", "")))
	}
}
