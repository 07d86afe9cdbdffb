package record

import (
	"fptload/internal/wire/contract"
)

// The metrics of a run that has a fake model behind its agent. The trends have one sample for each turn.
const (
	ModelCalls     = "model_calls"
	ModelTokensIn  = "model_tokens_in"
	ModelTokensOut = "model_tokens_out"
	Overhead       = "agent_overhead"
	// ModelUnlinked and ModelLate count the calls that are in no turn's sample.
	ModelUnlinked = "model_calls_unlinked"
	ModelLate     = "model_calls_late"
)

// modelMetrics are not built in, so that a script with no model is free to use their names.
var modelMetrics = map[string]Metric{
	ModelCalls: {Kind: Trend}, ModelTokensIn: {Kind: Trend}, ModelTokensOut: {Kind: Trend},
	Overhead: {Kind: Trend, Time: true}, ModelUnlinked: {Kind: Counter}, ModelLate: {Kind: Counter},
}

// OfModel reports whether the metric needs a fake model.
func OfModel(name string) bool { return modelMetrics[name].Kind != "" }

// DeclareModel adds the metrics of a run with a fake model. Call it before any Declare or Watch.
func (c *Collector) DeclareModel() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, m := range modelMetrics {
		c.facts.Metrics[name] = &m
	}
}

// addModelSamples records what a turn asked of the model.
func (c *Collector) addModelSamples(t *Turn) {
	if t.Model == nil || t.ModelUnused {
		return
	}
	c.facts.FakeAnswered = c.facts.FakeAnswered || t.Model.HasWords()
	v := t.Verdict
	about := sample{tags: t.Tags, outcome: v.Outcome, code: v.Code}
	in, out := t.Model.Tokens()
	c.add(ModelCalls, float64(len(t.Model.Calls)), about)
	c.add(ModelTokensIn, float64(in), about)
	c.add(ModelTokensOut, float64(out), about)
	if overhead, found := t.Model.Overhead(v); found {
		c.add(Overhead, contract.Span(overhead).Millis(), about)
	}
}
