package verdict

import (
	"fmt"

	"fptload/internal/record"
)

// This file is the part of Decide for a script that makes HTTP requests and no turn.

// CheckRequests is the id of the check that keeps fast errors from passing a goal on time.
const CheckRequests = "requests"

// unjudgedRequests is the metric of failed requests, if the run has no other load and no goal looks at failures.
func (f facts) unjudgedRequests() *record.Metric {
	if !f.OnlyRequests() || f.HasGoal(record.RequestFailed) || f.HasGoal(record.ScriptChecks) {
		return nil
	}
	return f.Metrics[record.RequestFailed]
}

func (f facts) requestChecks() []record.Check {
	failed := f.unjudgedRequests()
	// Requests in setup and teardown count in the metric too, and must not hide that the load failed.
	ended := f.Iterations.Requests - f.Iterations.CutRequests
	if failed.Empty() || ended == 0 || failed.Sum < float64(min(ended, failed.Samples)) {
		return nil
	}
	return []record.Check{{
		ID:     CheckRequests,
		Detail: fmt.Sprintf("%.0f of %d requests failed, so only errors were tested", failed.Sum, failed.Samples),
		Fix:    "check the URLs; if those statuses are meant, name them with http.expectedStatuses",
	}}
}

// UnjudgedFailures is a warning if many requests failed and no goal looks at that, and otherwise empty.
func UnjudgedFailures(f *record.Facts) string {
	failed := facts{f}.unjudgedRequests()
	if failed.Empty() || failed.Avg() <= tolerated {
		return ""
	}
	return fmt.Sprintf("%.0f of %d requests failed; to fail the run for that, add the threshold '%s'",
		failed.Sum, failed.Samples, record.DefaultRequestThreshold)
}
