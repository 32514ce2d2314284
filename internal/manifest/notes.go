package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/policy"
)

func notes(source *v1alpha1.IdempotencyPolicy, compiled *policy.Policy) (found field.ErrorList) {
	if len(source.Spec.TargetRefs) == 0 {
		found = append(found, remark("spec.targetRefs", "not set, which suits hapax run and hapax proxy -f; a cluster requires it"))
	}
	for i, scope := range source.Spec.Scope {
		if scope.From == v1alpha1.ScopeFromHeader && strings.EqualFold(scope.Name, "Authorization") {
			found = append(found, remark(fmt.Sprintf("spec.scope[%d]", i),
				"a retry with a refreshed token would count as another caller's and run again: unless these credentials never change, use JWTClaim"))
		}
	}
	found = append(found, settingNotes("spec", source.Spec.Settings)...)
	for i, route := range compiled.Routes {
		found = append(found, settingNotes(fmt.Sprintf("spec.routes[%d]", i), source.Spec.Routes[i].Settings)...)
		if first := slices.IndexFunc(compiled.Routes[:i], func(earlier *policy.Route) bool { return hides(earlier, route) }); first >= 0 {
			found = append(found, remark(fmt.Sprintf("spec.routes[%d]", i), "%s is never reached, as the first match wins: move it above %s",
				route.Name, compiled.Routes[first].Name))
		}
	}
	return found
}

// perAttemptHeaders get a new value with each attempt, from Envoy, a tracer or the client's library.
var perAttemptHeaders = []string{"date", "traceparent", "x-b3-spanid", "x-request-id"}

func settingNotes(at string, settings v1alpha1.Settings) (found field.ErrorList) {
	if key := settings.Key; key != nil && cmp.Or(key.From, v1alpha1.KeyFromHeader) == v1alpha1.KeyFromHeader && strings.EqualFold(key.Name, "X-Request-Id") {
		found = append(found, remark(at+".key.name",
			"Envoy makes up this header where it is absent, and a gateway may replace it, so a retry could run again: use a header of your own"))
	}
	if settings.Hashing != nil {
		for i, name := range settings.Hashing.Headers {
			if slices.Contains(perAttemptHeaders, strings.ToLower(name)) {
				found = append(found, remark(fmt.Sprintf("%s.hashing.headers[%d]", at, i), "%s changes with each attempt, so a retry would get 422", name))
			}
		}
	}
	for i, status := range settings.ReleaseOn {
		if strings.HasPrefix(string(status), "2") {
			found = append(found, remark(fmt.Sprintf("%s.releaseOn[%d]", at, i),
				"a success would free its key, and a retry run again: list only answers which mean that nothing happened"))
		}
	}
	return found
}

// hides reports whether earlier shadows later for every one of its methods and hosts.
func hides(earlier, later *policy.Route) bool {
	sparesMethod := func(method string) bool { return !slices.Contains(earlier.Methods, method) }
	sparesHost := func(host string) bool {
		return !earlier.Shadows(&policy.Route{Path: later.Path, Methods: later.Methods, Hostnames: []string{host}})
	}
	return earlier.Shadows(later) && !slices.ContainsFunc(later.Methods, sparesMethod) && !slices.ContainsFunc(later.Hostnames, sparesHost)
}

// remark makes an error whose detail is the whole message.
func remark(path, format string, args ...any) *field.Error {
	return &field.Error{Type: field.ErrorTypeForbidden, Field: path, Detail: fmt.Sprintf(format, args...)}
}
