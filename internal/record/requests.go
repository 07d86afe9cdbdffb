package record

import "slices"

// The metrics and tags of a script that a verdict or a summary needs to know.
const (
	RequestFailed = "http_req_failed"
	ScriptChecks  = "checks"
	URLTag        = "url"
	NameTag       = "name"
)

// DefaultRequestThreshold applies to a run of requests alone that has no threshold at all.
const DefaultRequestThreshold = RequestFailed + ": rate<=0.01"

// OnlyRequests reports whether the load was made of a script's HTTP requests, with no turn.
func (f *Facts) OnlyRequests() bool {
	return f.Iterations.Requests > 0 && f.Turns.Started+f.Turns.Warmup == 0
}

// HasGoal reports whether a threshold names the metric.
func (f *Facts) HasGoal(metric string) bool {
	return slices.ContainsFunc(f.Settings.Thresholds, func(t Threshold) bool { return t.Metric == metric })
}
