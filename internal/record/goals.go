package record

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"fptload/internal/base/input"
	"fptload/internal/wire/contract"
)

// DefaultThreshold applies to the turns that no other goal for agent_good covers,
// so that fast errors never pass a goal for speed.
const DefaultThreshold = Good + defaultShare

const (
	defaultShare = ": rate>=0.99"
	// restOfTurns is the series of the turns that no goal for a tagged part of agent_good covers.
	restOfTurns = Good + "{goal:default}"
)

// AddDefaultGoal adds the threshold that a load has besides the user's own.
// requestsSuffice lets a script that makes HTTP requests and no turn be judged on those.
func (f *Facts) AddDefaultGoal(requestsSuffice bool) {
	coversAll := func(t Threshold) bool { return t.Metric == Good && !t.Tagged() }
	onlyRequests := requestsSuffice && f.OnlyRequests()

	var text string
	switch {
	case onlyRequests && len(f.Settings.Thresholds) == 0:
		text = DefaultRequestThreshold
	case onlyRequests || slices.ContainsFunc(f.Settings.Thresholds, coversAll):
	case !f.HasGoal(Good):
		text = DefaultThreshold
	case !f.Metrics[restOfTurns].Empty():
		text = restOfTurns + defaultShare
	}
	if goal, err := ParseThreshold(text); err == nil {
		f.Settings.Thresholds = append(f.Settings.Thresholds, goal)
	}
}

// addToRest counts a turn in restOfTurns, if there are tagged goals and none covers it.
func (c *Collector) addToRest(good float64, about sample) {
	covers := func(part subset) bool {
		_, matches := about.match(part.tags)
		return matches
	}
	if rest := c.facts.Metrics[restOfTurns]; rest != nil && !slices.ContainsFunc(c.subsets[Good], covers) {
		rest.Add(good)
	}
}

// CheckThreshold refuses a threshold that the metrics cannot answer.
func (f *Facts) CheckThreshold(t Threshold) error {
	m := f.Metrics[t.Metric]
	switch {
	case m == nil && OfModel(t.Metric):
		return fmt.Errorf("%q: %s needs a fake model; give --agent-cmd, or --model with --url", t, t.Metric)
	case m == nil:
		return fmt.Errorf("%q: %w", t, input.Unknown("metric", t.Metric, slices.Sorted(maps.Keys(f.Metrics))))
	case !slices.Contains(statistics[m.Kind], t.Stat):
		return fmt.Errorf("%q: %s is a %s, which has %s", t, t.Metric, m.Kind, strings.Join(statistics[m.Kind], ", "))
	case m.Kind == Rate && (t.Limit < 0 || t.Limit > 1):
		return fmt.Errorf("%q: a rate is from 0 to 1, as in 'agent_good: rate>=0.99'", t)
	}
	return t.checkTags()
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
		if values := known[name]; values != nil && Builtin(t.Metric) && !slices.Contains(values, value) {
			return fmt.Errorf("%q: %w", t, input.Unknown(name, value, values))
		}
	}
	return nil
}
