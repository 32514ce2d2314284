package controllers

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"hapax.dev/hapax/api/v1alpha1"
)

var policyReady = prometheus.NewDesc("hapax_policy_ready",
	"Whether the policy's present generation is in force on every target.", []string{"namespace", "policy", "reason"}, nil)

func newMetricsHandler(policies client.Reader) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(readiness{policies})

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{registry, runtimemetrics.Registry}, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(response http.ResponseWriter, request *http.Request) {
		if _, err := cachedPolicies(request.Context(), policies); err != nil {
			http.Error(response, "the policies are not loaded yet", http.StatusServiceUnavailable)
		}
	})
	return mux
}

func cachedPolicies(ctx context.Context, reader client.Reader) ([]v1alpha1.IdempotencyPolicy, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var list v1alpha1.IdempotencyPolicyList
	err := reader.List(ctx, &list)
	return list.Items, err
}

// readiness reads the policies at each scrape, so it leaves no series behind and is the same on every replica.
type readiness struct{ policies client.Reader }

func (readiness) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- policyReady }

func (r readiness) Collect(metrics chan<- prometheus.Metric) {
	policies, err := cachedPolicies(context.Background(), r.policies)
	if err != nil {
		metrics <- prometheus.NewInvalidMetric(policyReady, err)
	}
	for i := range policies {
		policy := &policies[i]
		value, reason := 0.0, "Pending"
		if ready := meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.ObservedGeneration == policy.Generation {
			reason = ready.Reason
			if ready.Status == metav1.ConditionTrue {
				value = 1
			}
		}
		metrics <- prometheus.MustNewConstMetric(policyReady, prometheus.GaugeValue, value, policy.Namespace, policy.Name, reason)
	}
}
