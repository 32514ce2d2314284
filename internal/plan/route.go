package plan

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"hapax.dev/hapax/internal/envoygateway"
)

const (
	kindGateway     = "Gateway"
	kindListenerSet = "ListenerSet"
)

// Gateways is what decides how Envoy Gateway serves a namespace's routes. All but Routes come from every namespace.
type Gateways struct {
	Routes []GatewayRoute
	// Parents are the Gateways and ListenerSets.
	Parents []Parent
	Classes []gatewayv1.GatewayClass
	Proxies []envoygateway.Proxy
	Traffic []envoygateway.TrafficPolicy
	// Foreign are the EnvoyExtensionPolicies that Hapax did not make.
	Foreign []envoygateway.ExtensionPolicy
}

// GatewayRoute is what an HTTPRoute and a GRPCRoute have in common.
type GatewayRoute struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		ParentRefs []gatewayv1.ParentReference `json:"parentRefs"`
		Rules      []GatewayRule               `json:"rules"`
	} `json:"spec"`
}

// GatewayRule is one rule of a route.
type GatewayRule struct {
	Name  string                    `json:"name"`
	Retry *gatewayv1.HTTPRouteRetry `json:"retry"`
}

// Parent is a Gateway, or a ListenerSet, which has a parent of its own.
type Parent struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		GatewayClassName string                           `json:"gatewayClassName"`
		Infrastructure   *gatewayv1.GatewayInfrastructure `json:"infrastructure"`
		ParentRef        *gatewayv1.ParentReference       `json:"parentRef"`
	} `json:"spec"`
}

// parentName names a Gateway or a ListenerSet.
type parentName struct{ Kind, Namespace, Name string }

func (id parentName) String() string { return id.Kind + " " + id.Namespace + "/" + id.Name }

func nameOfParent(ref gatewayv1.ParentReference, from string) parentName {
	return parentName{Kind: cmp.Or(text(ref.Kind), kindGateway), Namespace: cmp.Or(text(ref.Namespace), from), Name: string(ref.Name)}
}

func text[T ~string](value *T) string {
	if value == nil {
		return ""
	}
	return string(*value)
}

func (p *planner) resolveRoute(binding *Binding) []*Target {
	ref := binding.Ref
	if p.Gateways == nil {
		binding.report(EnvoyGatewayNotInstalled, "A route is protected by Envoy Gateway, and this cluster has no EnvoyExtensionPolicy API. Install Envoy Gateway, or target the Service in an Istio mesh.")
		return nil
	}
	at := slices.IndexFunc(p.Gateways.Routes, func(route GatewayRoute) bool { return route.Kind == string(ref.Kind) && route.Name == ref.Name })
	if at < 0 {
		binding.report(TargetNotFound, "%s %s is not in namespace %s. Create it, or correct targetRefs.", ref.Kind, ref.Name, p.Namespace)
		return nil
	}
	route := &p.Gateways.Routes[at]
	if ref.SectionName != "" && !slices.ContainsFunc(route.Spec.Rules, func(rule GatewayRule) bool { return rule.Name == ref.SectionName }) {
		binding.report(TargetNotFound, "%s %s has no rule named %s. Set sectionName to the name of one of its rules, or leave it out.", ref.Kind, ref.Name, ref.SectionName)
		return nil
	}

	target := p.Install.routeTarget(p.Namespace, &Route{Kind: ref.Kind, Name: ref.Name, Rule: ref.SectionName})
	for _, parent := range route.Spec.ParentRefs {
		if id := nameOfParent(parent, p.Namespace); id.Kind == kindGateway || id.Kind == kindListenerSet {
			target.Route.parents = append(target.Route.parents, id)
		}
	}
	scopes := p.Gateways.scopesOf(route, ref.SectionName)
	target.Held = p.Gateways.checkForeign(binding, scopes)
	p.Gateways.checkRetries(binding, route, scopes)
	p.Gateways.checkFilterOrder(binding, scopes)
	return []*Target{target}
}

// Mirror reads Envoy Gateway's verdict on the route's EnvoyExtensionPolicy, and returns nil if every Gateway took it.
func (r *Route) Mirror(child *envoygateway.ExtensionPolicy) *Problem {
	accepted := map[parentName]bool{}
	for _, ancestor := range child.Status.Ancestors {
		id := nameOfParent(ancestor.AncestorRef, child.Namespace)
		for _, condition := range ancestor.Conditions {
			if condition.Type != string(gatewayv1.PolicyConditionAccepted) || condition.ObservedGeneration != child.Generation {
				continue
			}
			if condition.Status == metav1.ConditionFalse {
				return new(Problemf(GatewayRejected, "Envoy Gateway rejects EnvoyExtensionPolicy %s on %s (%s): %s", child.Name, id, condition.Reason, HideTokens(condition.Message)))
			}
			accepted[id] = condition.Status == metav1.ConditionTrue
		}
	}
	if len(r.parents) == 0 {
		return new(Problemf(GatewayPending, "%s %s is attached to no Gateway. Add one of Envoy Gateway's to its parentRefs.", r.Kind, r.Name))
	}
	for _, parent := range r.parents {
		if !accepted[parent] {
			return new(Problemf(GatewayPending, "Envoy Gateway has not yet accepted EnvoyExtensionPolicy %s on %s. If this lasts, check that Envoy Gateway runs and serves that parent.", child.Name, parent))
		}
	}
	return nil
}
