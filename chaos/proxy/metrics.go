package proxy

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	registry                 *prometheus.Registry
	requests, upstreamErrors prometheus.Counter
	open                     prometheus.Gauge
	hits                     *prometheus.CounterVec
	active                   *prometheus.GaugeVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	add := promauto.With(prometheus.WrapRegistererWithPrefix("fptload_fake_proxy_", registry))
	return &metrics{
		registry: registry,
		requests: add.NewCounter(prometheus.CounterOpts{
			Name: "requests_total",
			Help: "Requests received.",
		}),
		upstreamErrors: add.NewCounter(prometheus.CounterOpts{
			Name: "upstream_errors_total",
			Help: "Requests answered 502 because the upstream gave no reply.",
		}),
		open: add.NewGauge(prometheus.GaugeOpts{
			Name: "open_requests",
			Help: "Requests and streams now open.",
		}),
		hits: add.NewCounterVec(prometheus.CounterOpts{
			Name: "fault_hits_total",
			Help: "Requests that a fault has hit.",
		}, []string{"fault"}),
		active: add.NewGaugeVec(prometheus.GaugeOpts{
			Name: "active_faults",
			Help: "Faults now injected.",
		}, []string{"fault"}),
	}
}
