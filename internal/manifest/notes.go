package manifest

import (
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
	for i, route := range compiled.Routes {
		if first := slices.IndexFunc(compiled.Routes[:i], func(earlier *policy.Route) bool { return hides(earlier, route) }); first >= 0 {
			found = append(found, remark(fmt.Sprintf("spec.routes[%d]", i), "%s is never reached, as the first match wins: move it above %s",
				route.Name, compiled.Routes[first].Name))
		}
	}
	return found
}

func hides(earlier, later *policy.Route) bool {
	everyHost := len(earlier.Hostnames) == 0 || (len(later.Hostnames) > 0 && containsAll(earlier.Hostnames, later.Hostnames))
	return everyHost && containsAll(earlier.Methods, later.Methods) && earlier.Shadows(later)
}

func containsAll(set, members []string) bool {
	return !slices.ContainsFunc(members, func(member string) bool { return !slices.Contains(set, member) })
}

// remark makes an error whose detail is the whole message.
func remark(path, format string, args ...any) *field.Error {
	return &field.Error{Type: field.ErrorTypeForbidden, Field: path, Detail: fmt.Sprintf(format, args...)}
}
