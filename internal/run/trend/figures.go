package trend

import (
	"fptload/internal/record"
	"fptload/internal/run/compare"
	"fptload/internal/run/result"
)

// Unit is what a figure counts.
type Unit string

// The units.
const (
	Millis Unit = "ms"
	Share  Unit = "share"
	Number Unit = "number"
)

// Figure is one key figure over the runs. A value is nil where a run did not measure it.
type Figure struct {
	Name   string     `json:"name"`
	Unit   Unit       `json:"unit"`
	Values []*float64 `json:"values"`
	// Status is Fail if there is a Creep, and Unknown with fewer than FewestRuns values.
	Status record.Status `json:"status"`
	Creep  *Creep        `json:"creep,omitempty"`

	kind kind
	plan string
}

// A kind says how to judge a figure.
type kind struct {
	unit Unit
	// floor is the least change that matters, however large a share of the figure it is.
	floor        float64
	moreIsBetter bool
}

// badness is higher for a worse value.
func (k kind) badness(value float64) float64 {
	if k.moreIsBetter {
		return -value
	}
	return value
}

var (
	aTime     = kind{unit: Millis, floor: float64(compare.DefaultTolerance.Floor.Milliseconds())}
	aBadShare = kind{unit: Share, floor: 0.002}
	aCost     = kind{unit: Number}
	aSpeed    = kind{unit: Number, moreIsBetter: true}
)

// keyFigures are percentiles of a load's metrics. A percentile of 0 stands for the mean.
var keyFigures = []struct {
	name, metric string
	percentile   float64
	kind         kind
}{
	{"median wait for text", record.Wait, 50, aTime},
	{"p95 wait for text", record.Wait, 95, aTime},
	{"p95 time to the first frame", record.TTFB, 95, aTime},
	{"median time of a whole turn", record.TurnDuration, 50, aTime},
	{"median output rate, in characters a second", record.OutputRate, 50, aSpeed},
	{"median wait outside model calls", record.Overhead, 50, aTime},
	{"tokens sent to the model a turn", record.ModelTokensIn, 0, aCost},
	{"p95 time of a script's request", "http_req_duration", 95, aTime},
}

// A reading is one run's value of a figure, under that run's plan.
type reading struct {
	name  string
	value float64
	kind  kind
	plan  string
}

// readingsOf takes the figures of a load, of a capacity search, or of the loads among a run's parts.
// A chaos experiment has none, since its turns fail and wait on purpose.
func readingsOf(r *result.Run, suffix string) (all []reading) {
	add := func(name string, value float64, k kind) {
		all = append(all, reading{name + suffix, value, k, r.Settings.Plan})
	}
	switch {
	case r.Interrupted || r.Partial:
	case r.Capacity != nil:
		if r.Capacity.Pass > 0 {
			add("capacity, in turns a second", r.Capacity.Pass, aSpeed)
		}
	case len(r.Parts) > 0:
		for _, part := range r.Parts {
			all = append(all, readingsOf(part, " ("+part.Name+")")...)
		}
	case len(r.Settings.Thresholds) > 0:
		for _, f := range keyFigures {
			switch m := r.Metrics[f.metric]; {
			case m.Empty() || m.Kind != record.Trend:
			case f.percentile == 0:
				add(f.name, m.Avg(), f.kind)
			default:
				add(f.name, m.Percentile(f.percentile), f.kind)
			}
		}
		if good := r.Metrics[record.Good]; !good.Empty() {
			add("share of turns that were not good", 1-good.Avg(), aBadShare)
		}
	}
	return all
}
