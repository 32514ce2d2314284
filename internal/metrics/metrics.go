// Package metrics holds the proxy's Prometheus metrics. Label values come from policies and fixed lists, never from traffic.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Proxy is the metrics of one proxy.
type Proxy struct {
	Requests      *prometheus.CounterVec
	HashFallbacks *prometheus.CounterVec
	AnswersSaved  *prometheus.CounterVec
	LeasesLapsed  *prometheus.CounterVec
	OwnTime       *prometheus.HistogramVec

	StoreTime     *prometheus.HistogramVec
	StoreErrors   *prometheus.CounterVec
	StoreUp       prometheus.Gauge
	StoreEvicting prometheus.Gauge
	PendingWrites prometheus.Gauge

	RunsInFlight  prometheus.Gauge
	Waiters       prometheus.Gauge
	BufferedBytes prometheus.Gauge

	StreamsRefused *prometheus.CounterVec
	ReloadFailures prometheus.Counter
}

// NewProxy registers the metrics with registry.
func NewProxy(registry prometheus.Registerer) *Proxy {
	with := promauto.With(registry)
	seconds := []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5}
	return &Proxy{
		Requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hapax_requests_total",
			Help: "Requests to protected routes, by how they ended. In Observe mode, by how Enforce would have ended them.",
		}, []string{"policy", "route", "mode", "outcome"}),
		HashFallbacks: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hapax_hash_fallbacks_total",
			Help: "Requests whose body could not be hashed by the policy's rules, and was hashed whole or as raw bytes.",
		}, []string{"policy", "route", "reason"}),
		AnswersSaved: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hapax_answers_saved_total",
			Help: "Answers recorded after their caller had left.",
		}, []string{"policy", "route"}),
		LeasesLapsed: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hapax_leases_lapsed_total",
			Help: "Runs that a retry found abandoned by their proxy, with an unknown outcome.",
		}, []string{"policy", "route"}),
		OwnTime: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hapax_proxy_duration_seconds", Buckets: seconds,
			Help: "Time in the proxy to decide on a request or to record an answer, with Redis but without waiting for a run.",
		}, []string{"phase"}),
		StoreTime: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hapax_store_duration_seconds", Buckets: seconds,
			Help: "Time of each operation on Redis.",
		}, []string{"operation"}),
		StoreErrors: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hapax_store_errors_total",
			Help: "Operations on Redis that failed, or met a record that cannot be read.",
		}, []string{"operation"}),
		StoreUp: with.NewGauge(prometheus.GaugeOpts{
			Name: "hapax_store_up", Help: "1 if Redis answered the latest check.",
		}),
		StoreEvicting: with.NewGauge(prometheus.GaugeOpts{
			Name: "hapax_store_evicting", Help: "1 if Redis is set to evict keys when it is full, which lets a request run twice.",
		}),
		PendingWrites: with.NewGauge(prometheus.GaugeOpts{
			Name: "hapax_pending_writes", Help: "Endings of runs that Redis has not taken yet, and that are being retried.",
		}),
		RunsInFlight: with.NewGauge(prometheus.GaugeOpts{
			Name: "hapax_runs_in_flight", Help: "Requests that hold a key and have not ended.",
		}),
		Waiters: with.NewGauge(prometheus.GaugeOpts{
			Name: "hapax_waiters", Help: "Duplicates that are waiting for a first answer.",
		}),
		BufferedBytes: with.NewGauge(prometheus.GaugeOpts{
			Name: "hapax_buffered_bytes", Help: "Memory set aside for request and answer bodies.",
		}),
		StreamsRefused: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hapax_streams_refused_total",
			Help: "Streams from Envoy that were refused for an unknown target, a wrong token or a spent ticket.",
		}, []string{"reason"}),
		ReloadFailures: with.NewCounter(prometheus.CounterOpts{
			Name: "hapax_policy_reload_failures_total", Help: "Edits of the policy file that were refused.",
		}),
	}
}
