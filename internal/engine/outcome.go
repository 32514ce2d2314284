package engine

import (
	"hapax.dev/hapax/internal/metrics"
	"hapax.dev/hapax/internal/policy"
)

// Outcome is how a request ended, in metrics, traces and Envoy's access log.
type Outcome string

// The outcomes of a request that ran.
const (
	Executed Outcome = "executed"
	Failed   Outcome = "failed"
	Unknown  Outcome = "unknown"
	Released Outcome = "released"
)

// The outcomes of a request that met a record.
const (
	Replayed      Outcome = "replayed"
	InProgress    Outcome = "in_progress"
	KeyReused     Outcome = "key_reused"
	NotReplayable Outcome = "not_replayable"
	Blocked       Outcome = "blocked"
)

// The outcomes of a request that was refused before that.
const (
	KeyMissing       Outcome = "key_missing"
	KeyInvalid       Outcome = "key_invalid"
	ScopeMissing     Outcome = "scope_missing"
	TooLarge         Outcome = "too_large"
	Unsupported      Outcome = "unsupported"
	StoreUnavailable Outcome = "store_unavailable"
	Overloaded       Outcome = "overloaded"
)

// The outcomes of a request that passed unprotected.
const (
	Bypassed Outcome = "bypassed"
	Unkeyed  Outcome = "unkeyed"
	Skipped  Outcome = "skipped"
)

func modeOf(route *policy.Route) string {
	if route.Observe {
		return "observe"
	}
	return "enforce"
}

// Declare shows a route's alarming series at zero. Prometheus cannot see the rise of a series that starts at one.
func Declare(into *metrics.Proxy, route *policy.Route) {
	for _, outcome := range []Outcome{Unknown, Bypassed} {
		into.Requests.WithLabelValues(route.Policy.String(), route.Name, modeOf(route), string(outcome))
	}
	into.LeasesLapsed.WithLabelValues(route.Policy.String(), route.Name)
}
