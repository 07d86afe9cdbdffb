// Package live shows a run to Prometheus while it goes on. Every label comes from a
// fixed set, and none from an agent or a script. docs/reference/dashboards.md lists the metrics.
package live

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// buckets are in seconds. One ends at the default goal, and one at each of the Console's default time limits.
var buckets = []float64{
	.001, .005, .01, .025, .05, .1, .15, .25, .35, .5, .75, 1, 1.5, 2, 3, 4, 5, 7.5, 10, 15, 20, 30, 45, 60, 120, 300,
}

// Metrics follows turns as an engine.Observer does, and serves what it has counted.
type Metrics struct {
	http.Handler

	started, good, bad, dropped, frames, bytes prometheus.Counter
	open, tripped                              prometheus.Gauge
	ended, findings, operations                *prometheus.CounterVec
	timings                                    map[string]prometheus.Observer
	lag                                        prometheus.Observer
	operationTimes                             *prometheus.HistogramVec

	mu      sync.Mutex
	breaker contract.Breaker
}

// New creates every series of a turn at zero. If a series appeared only with its first event,
// Prometheus's rate() would miss that event.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("fptload_", registry))
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name + "_total", Help: help}, labels)
	}
	counter := func(name, help string) prometheus.Counter { return counters(name, help).WithLabelValues() }
	gauge := func(name, help string) prometheus.Gauge {
		return add.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	histograms := func(name, help string, labels ...string) *prometheus.HistogramVec {
		options := prometheus.HistogramOpts{Name: name + "_seconds", Help: help, Buckets: buckets}
		return add.NewHistogramVec(options, labels)
	}
	histogram := func(name, help string) prometheus.Observer { return histograms(name, help).WithLabelValues() }
	m := &Metrics{
		Handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		started:  counter("turns_started", "Turns that have started."),
		good:     counter("turns_good", "Turns that were good."),
		bad:      counter("turns_not_good", "Turns that were not good, without cancelled ones and GENERATOR_ERROR."),
		dropped:  counter("arrivals_dropped", "Arrivals that found no free user."),
		frames:   counter("frames", "Frames of the turns that have ended."),
		bytes:    counter("stream_bytes", "Decoded bytes of the turns that have ended."),
		ended:    counters("turns_ended", "Turns that have ended.", "outcome", "code"),
		findings: counters("findings", "Turns that had a finding.", "finding", "severity"),
		open:     gauge("open_streams", "Turns in progress."),
		tripped:  gauge("breaker_tripped", "1 once three turns in a row have failed (H4)."),
		lag:      histogram("start_lag", "From a turn's planned start to its real one."),
		timings: map[string]prometheus.Observer{
			record.Connect:      histogram("connect", "TCP and TLS, of new connections (L1)."),
			record.TTFB:         histogram("ttfb", "From the request to the first frame or heartbeat (L2)."),
			record.FirstText:    histogram("first_text", "From the request to the first text."),
			record.Wait:         histogram("wait", "From a turn's planned start to its first text."),
			record.MaxGap:       histogram("max_gap", "A turn's longest silence (L3)."),
			record.TurnDuration: histogram("turn_duration", "A whole turn (L4)."),
		},
		operations:     counters("browser_operations", "Requests of browsers to a console.", "op", "outcome"),
		operationTimes: histograms("browser_operation", "A browser's request, with its stream.", "op"),
	}
	withoutCode := []contract.Outcome{contract.Success, contract.Interrupted, contract.AgentError, contract.Cancelled}
	for _, outcome := range withoutCode {
		m.ended.WithLabelValues(string(outcome), "")
	}
	for _, code := range contract.Codes() {
		m.ended.WithLabelValues(string(contract.Failed), string(code))
	}
	for _, id := range contract.FindingIDs() {
		m.findings.WithLabelValues(string(id), string(id.Severity()))
	}
	return m
}

// TurnStarted counts a turn, in the warm-up too.
func (m *Metrics) TurnStarted() {
	m.started.Inc()
	m.open.Inc()
}

// TurnEnded counts a turn in the same way as the run's summary does.
func (m *Metrics) TurnEnded(t *record.Turn) {
	v := t.Verdict
	m.open.Dec()
	m.ended.WithLabelValues(string(v.Outcome), string(v.Code)).Inc()
	if v.Good() {
		m.good.Inc()
	} else if v.Counts() {
		m.bad.Inc()
	}
	m.frames.Add(float64(v.Frames))
	m.bytes.Add(float64(v.Bytes))
	for _, f := range v.Findings {
		m.findings.WithLabelValues(string(f.ID), string(f.ID.Severity())).Inc()
	}
	m.lag.Observe(t.Lag().Duration().Seconds())
	t.Samples(func(metric string, millis float64, _ bool) {
		if h := m.timings[metric]; h != nil {
			h.Observe(millis / 1000)
		}
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.breaker.Turn(v)
	if m.breaker.Tripped {
		m.tripped.Set(1)
	}
}

// Dropped counts arrivals that found no free user.
func (m *Metrics) Dropped(n int64) { m.dropped.Add(float64(n)) }

// Operation counts a browser's request, by the kind and the outcome that package history gives it.
func (m *Metrics) Operation(kind, outcome string, took time.Duration) {
	m.operations.WithLabelValues(kind, outcome).Inc()
	m.operationTimes.WithLabelValues(kind).Observe(took.Seconds())
}
