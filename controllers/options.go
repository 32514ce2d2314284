// Package controllers is the operator: it attaches each IdempotencyPolicy to its targets, and reports on it.
package controllers

import (
	"log/slog"
	"time"

	"k8s.io/client-go/rest"
)

// Options configure the operator. None has a default.
type Options struct {
	Config *rest.Config
	Log    *slog.Logger
	// MetricsAddress serves /metrics, /healthz and /readyz.
	MetricsAddress string
	// LeaderElection lets several operators run, of which one acts.
	LeaderElection bool

	// Namespace holds the operator, the proxy, the snapshots and the Secrets.
	Namespace string
	// ProxyService selects the proxy's pods, and serves ext_proc on ProxyPort.
	ProxyService        string
	ProxyPort           int32
	ProxyServiceAccount string

	// TokenSecret holds the key from which Envoy's tokens are derived. The operator makes it if it is missing, and
	// likewise RedisSecret and SelfTestSecret unless they are empty.
	TokenSecret    string
	RedisSecret    string
	SelfTestSecret string

	IstioRootNamespace string
	TrustDomain        string
	ClusterDomain      string
	// EnvoyDrain is how long Envoy keeps serving old connections after a listener has changed.
	EnvoyDrain time.Duration
}
