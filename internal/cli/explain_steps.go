package cli

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"hapax.dev/hapax/internal/identity"
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/record"
)

// follow takes the proxy's steps, in the proxy's order.
func (e *explainedRequest) follow(router *policy.Router) (outcome, detail string) {
	request := e.request
	route := router.Match(request.Method, request.Headers.Get(":authority"), request.Target)
	if route == nil {
		return "unmatched", whyUnmatched(router, request.Target) + ", so the request passes untouched"
	}
	e.Policy, e.Route, e.Observed, e.rules = route.Policy.String(), route.Name, route.Observe, route.Identity
	upgrade := request.Headers.Get("upgrade") != ""
	if upgrade && request.Method == http.MethodGet {
		return "upgrade", "a GET with an Upgrade header passes untouched"
	}

	tooLarge := len(request.Body) > route.MaxRequestSize
	if !tooLarge || e.rules.KeyHeader() != "" {
		if outcome, detail = e.identify(route); outcome != "" {
			return outcome, detail
		}
	}
	if tooLarge {
		return "request-too-large", fmt.Sprintf("413, as the body has %d bytes and maxRequestSize is %d", len(request.Body), route.MaxRequestSize)
	}

	if upgrade {
		return "request-unsupported", "400, as only a GET may have an Upgrade header"
	}

	space := record.Space{Namespace: route.Policy.Namespace, Keyspace: route.Policy.Keyspace, Observed: route.Observe}
	e.RedisKey = record.ID{Space: space, Scope: e.Scope, Key: e.Key}.RedisKey()
	e.fingerprint, e.Fallback = e.rules.Fingerprint(request)
	e.Fingerprint, e.BodyReading = hex.EncodeToString(e.fingerprint.Canonical[:]), e.rules.BodyReading(request)
	return outcomeProtected, "it runs at most once"
}

// whyUnmatched names a route that only the method or the host keeps the request from.
func whyUnmatched(router *policy.Router, target string) string {
	for _, route := range router.Routes() {
		takes, host := strings.Join(route.Methods, " or "), ""
		if len(route.Hostnames) > 0 {
			takes, host = takes+" to "+strings.Join(route.Hostnames, " or "), route.Hostnames[0]
		}
		if router.Match(route.Methods[0], host, target) == route {
			return fmt.Sprintf("route %s has this path but takes only %s", route.Name, takes)
		}
	}
	return "no route has this path"
}

func (e *explainedRequest) identify(route *policy.Route) (outcome, detail string) {
	var err error
	e.Key, err = e.rules.Key(e.request)
	switch {
	case errors.Is(err, identity.ErrKeyMissing) && route.KeyOptional:
		return "unkeyed", "there is no key in " + e.rules.KeyPlace() + ", and onMissingKey lets the request pass untouched"
	case errors.Is(err, identity.ErrKeyMissing):
		return "key-missing", "400, as there is no key in " + e.rules.KeyPlace()
	case err != nil:
		return "key-invalid", "400, as " + err.Error()
	}
	if e.Scope, err = e.rules.Scope(e.request); err != nil {
		return "scope-missing", "400, as " + err.Error()
	}
	return "", ""
}
