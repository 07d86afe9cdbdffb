package result

import (
	"fmt"
	"maps"
	"slices"

	"fptload/internal/contract"
)

const (
	// tolerated is the share of arrivals or turns that may go unmeasured in a pass.
	tolerated = 0.01
	// behindMillis is the p99 start lag past which the generator has fallen behind.
	behindMillis = 100
)

// Behind reports whether turns started too late to trust their timings.
func (g *Generator) Behind() bool { return !g.Lag.Empty() && g.Lag.Percentile(99) > behindMillis }

// Judge sets a load run's checks and result from its measurements alone, so a merged run is judged in the same way.
func (r *Run) Judge() {
	r.setRates()
	var checks []Check
	for _, t := range r.Settings.Thresholds {
		checks = append(checks, t.check(r))
	}
	if r.Stop != nil {
		checks = append(checks, *r.Stop)
	}
	r.Conclude(append(checks, r.doubts()...))
}

func (r *Run) setRates() {
	for _, m := range r.Metrics {
		m.seconds = r.Duration.Duration().Seconds()
	}
}

// doubts are the unknown checks that keep a run from passing on what it did not measure.
func (r *Run) doubts() (checks []Check) {
	t := &r.Turns
	for _, d := range []struct {
		id, what, fix string
		count, of     int64
	}{
		{"dropped-arrivals", "arrivals found no free user", "raise --max-open (in a script, maxVUs), or lower the rate",
			t.Dropped, t.Dropped + r.Iterations.Started},
		{"generator-errors", "turns could not be sent from this machine", "see the cause of GENERATOR_ERROR",
			t.Codes[contract.GeneratorError], t.Started},
		{"cut-turns", "turns were cut by the end of the run", "raise --graceful-stop (in a script, gracefulStop)",
			t.Cut, t.Started},
	} {
		if float64(d.count) > tolerated*float64(d.of) && !(d.id == "cut-turns" && (r.Interrupted || r.Stop != nil)) {
			checks = append(checks, Check{ID: d.id, Detail: fmt.Sprintf("%d of %d %s", d.count, d.of, d.what), Fix: d.fix})
		}
	}
	if errs := r.Iterations.Errors; len(errs) > 0 {
		messages, thrown := slices.Sorted(maps.Keys(errs)), int64(0)
		for _, count := range errs {
			thrown += count
		}
		checks = append(checks, Check{ID: "script-errors", Detail: fmt.Sprintf("%d iterations threw, such as: %s", thrown, messages[0])})
	}
	if r.Interrupted {
		checks = append(checks, Check{ID: "interrupted", Detail: "the run was interrupted before its plan was done"})
	}
	return checks
}

// Warn adds a warning, once.
func (r *Run) Warn(warning string) {
	if !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}
