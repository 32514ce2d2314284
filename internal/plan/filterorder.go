package plan

import (
	"cmp"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"hapax.dev/hapax/internal/envoygateway"
)

const extProcFilter = "envoy.filters.http.ext_proc"

// guardFilters turn callers away. Each runs after ext_proc unless an EnvoyProxy says otherwise.
var guardFilters = []string{"envoy.filters.http.rbac", "envoy.filters.http.local_ratelimit", "envoy.filters.http.ratelimit"}

func (g *Gateways) checkFilterOrder(binding *Binding, scopes []scope) {
	var early []string
	for _, scope := range scopes {
		if scope.kind == kindGateway && !guardsComeFirst(g.filterOrder(scope.parent)) {
			early = append(early, scope.object.Namespace+"/"+scope.object.Name)
		}
	}
	if len(early) > 0 {
		binding.warn(RunsBeforeAuthorization,
			"On Gateway %s, Hapax runs before authorization rules and rate limits, so a caller whom they deny can still get a replay. "+
				"In the Gateway's EnvoyProxy, add three filterOrder entries with name %s, and after: %s, %s and %s.",
			Some(early), extProcFilter, guardFilters[0], guardFilters[1], guardFilters[2])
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
