package plan

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"hapax.dev/hapax/internal/envoygateway"
)

const extProcFilter = "envoy.filters.http.ext_proc"

// guardFilters turn callers away. Each runs after ext_proc unless an EnvoyProxy says otherwise.
var guardFilters = []string{"envoy.filters.http.rbac", "envoy.filters.http.local_ratelimit", "envoy.filters.http.ratelimit"}

// scope is an object whose EnvoyExtensionPolicy would apply to a route: the route itself, or something above it.
type scope struct {
	kind    string
	object  *metav1.ObjectMeta
	section string
	parent  *Parent
}

func (g *Gateways) scopesOf(route *GatewayRoute, rule string) []scope {
	scopes := []scope{{kind: route.Kind, object: &route.ObjectMeta, section: rule}}
	add := func(ref gatewayv1.ParentReference, from string) *Parent {
		wanted := nameOfParent(ref, from)
		for i := range g.Parents {
			if parent := &g.Parents[i]; wanted == (parentName{parent.Kind, parent.Namespace, parent.Name}) {
				scopes = append(scopes, scope{kind: parent.Kind, object: &parent.ObjectMeta, section: text(ref.SectionName), parent: parent})
				return parent
			}
		}
		return nil
	}
	for _, ref := range route.Spec.ParentRefs {
		if parent := add(ref, route.Namespace); parent != nil && parent.Spec.ParentRef != nil {
			add(*parent.Spec.ParentRef, parent.Namespace)
		}
	}
	return scopes
}

// checkForeign reports someone else's policy on the route or above it. Envoy Gateway applies only one to a request.
func (g *Gateways) checkForeign(binding *Binding, scopes []scope) (found bool) {
	for i := range g.Foreign {
		foreign := &g.Foreign[i]
		for _, scope := range scopes {
			if scope.targetedBy(foreign) {
				binding.report(ForeignPolicy, "EnvoyExtensionPolicy %s/%s applies to %s %s, and Envoy Gateway would run either that one or Hapax's. "+
					"Narrow it to other routes, or target the Service in an Istio mesh.", foreign.Namespace, foreign.Name, scope.kind, scope.object.Name)
				return true
			}
		}
	}
	return false
}

func (s scope) targetedBy(policy *envoygateway.ExtensionPolicy) bool {
	local := policy.Namespace == s.object.Namespace
	names := func(ref gatewayv1.LocalPolicyTargetReferenceWithSectionName) bool {
		section := text(ref.SectionName)
		return local && string(ref.Kind) == s.kind && string(ref.Name) == s.object.Name && (section == "" || s.section == "" || section == s.section)
	}
	chooses := func(selector envoygateway.TargetSelector) bool {
		matcher, err := metav1.LabelSelectorAsSelector(&selector.LabelSelector)
		reaches := local || selector.Namespaces != nil && selector.Namespaces.From != "Same"
		return err == nil && reaches && selector.Kind == s.kind && matcher.Matches(labels.Set(s.object.Labels))
	}
	return policy.Spec.TargetRef != nil && names(*policy.Spec.TargetRef) ||
		slices.ContainsFunc(policy.Spec.TargetRefs, names) || slices.ContainsFunc(policy.Spec.TargetSelectors, chooses)
}

func (g *Gateways) checkFilterOrder(binding *Binding, scopes []scope) {
	var early []string
	for _, scope := range scopes {
		if scope.kind == kindGateway && !guardsComeFirst(g.filterOrder(scope.parent)) {
			early = append(early, scope.object.Namespace+"/"+scope.object.Name)
		}
	}
	if len(early) > 0 {
		binding.Warnings = append(binding.Warnings, Problemf(RunsBeforeAuthorization,
			"On Gateway %s, Hapax runs before authorization rules and rate limits, so a caller whom they deny can still get a replay. "+
				"In the Gateway's EnvoyProxy, add three filterOrder entries with name %s, and after: %s, %s and %s.",
			Some(early), extProcFilter, guardFilters[0], guardFilters[1], guardFilters[2]))
	}
}

// filterOrder comes from the Gateway's own EnvoyProxy, or else from its class's.
func (g *Gateways) filterOrder(gateway *Parent) []envoygateway.FilterPosition {
	var namespace, name string
	for i := range g.Classes {
		if ref := g.Classes[i].Spec.ParametersRef; ref != nil && g.Classes[i].Name == gateway.Spec.GatewayClassName {
			namespace, name = text(ref.Namespace), ref.Name
		}
	}
	if own := cmp.Or(gateway.Spec.Infrastructure, &gatewayv1.GatewayInfrastructure{}).ParametersRef; own != nil {
		namespace, name = gateway.Namespace, own.Name
	}
	for i := range g.Proxies {
		if proxy := &g.Proxies[i]; proxy.Namespace == namespace && proxy.Name == name {
			return proxy.Spec.FilterOrder
		}
	}
	return nil
}

// guardsComeFirst makes the moves one after the other, as Envoy Gateway does, so a later one can undo an earlier one.
// It tries each set of guards, because a move is skipped where its other filter is not in use.
func guardsComeFirst(moves []envoygateway.FilterPosition) bool {
	for inUse := 1; inUse < 1<<len(guardFilters); inUse++ {
		order := []string{extProcFilter}
		for i, guard := range guardFilters {
			if inUse&(1<<i) != 0 {
				order = append(order, guard)
			}
		}
		for _, move := range moves {
			order = moved(order, move)
		}
		if order[len(order)-1] != extProcFilter {
			return false
		}
	}
	return true
}

func moved(order []string, move envoygateway.FilterPosition) []string {
	rest := slices.DeleteFunc(slices.Clone(order), func(name string) bool { return name == move.Name })
	at := slices.Index(rest, cmp.Or(move.Before, move.After))
	if at < 0 || len(rest) == len(order) {
		return order
	}
	if move.Before == "" {
		at++
	}
	return slices.Insert(rest, at, move.Name)
}
