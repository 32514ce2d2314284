package extproc

import (
	"strings"

	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/wire"
)

// fate is what a response's headers show of the request's journey.
type fate struct {
	neverSent bool
	// lost is set if the response is Envoy's own, and the request may have reached the service.
	lost record.Cause
	// retried is true if Envoy tried more than once, which only a data plane that ignores our header does.
	retried bool
}

func (f fate) answered() bool { return !f.neverSent && f.lost == "" }

func fateOf(responseHeaders *request) fate {
	return fateFrom(
		attribute(responseHeaders, wire.AttributeDetails).GetStringValue(),
		int(attribute(responseHeaders, wire.AttributeAttempts).GetNumberValue()),
	)
}

// fateFrom frees a key only on proof. Envoy's wording is no stable API, so whatever is not listed leaves the outcome unknown.
func fateFrom(details string, attempts int) fate {
	switch {
	case details == "via_upstream":
		return fate{retried: attempts > 1}
	case details == "":
		return fate{lost: record.Reset}
	case attempts == 0, attempts == 1 && neverConnected(details):
		return fate{neverSent: true}
	case strings.Contains(details, "timeout"):
		return fate{lost: record.TimedOut}
	default:
		return fate{lost: record.Reset}
	}
}

func neverConnected(details string) bool {
	switch details {
	case "no_healthy_upstream", "cluster_not_found", "route_not_found":
		return true
	}
	reason, isReset := strings.CutPrefix(details, "upstream_reset_before_response_started{")
	if end := strings.IndexAny(reason, "|,}"); end >= 0 {
		reason = reason[:end]
	}
	switch reason {
	case "remote_connection_failure", "local_connection_failure", "connection_timeout", "overflow":
		return isReset
	}
	return false
}
