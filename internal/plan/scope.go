package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"hapax.dev/hapax/internal/envoygateway"
)

// scope is an object whose policies would apply to a route: the route itself, or something above it.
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
func (g *Gateways) checkForeign(binding *Binding, scopes []scope) bool {
	for i := range g.Foreign {
		foreign := &g.Foreign[i]
		for _, scope := range scopes {
			if scope.targetedBy(foreign.Namespace, foreign.Spec.Targets) {
				binding.report(ForeignPolicy, "EnvoyExtensionPolicy %s/%s applies to %s %s, and Envoy Gateway would run either that one or Hapax's. "+
					"Narrow it to other routes, or target the Service in an Istio mesh.", foreign.Namespace, foreign.Name, scope.kind, scope.object.Name)
				return true
			}
		}
	}
	return false
}

// targetedBy reports whether a policy in namespace applies to any part of the scope.
func (s scope) targetedBy(namespace string, targets envoygateway.Targets) bool {
	sections := s.targetedSections(namespace, targets)
	return s.section == "" && len(sections) > 0 || s.coveredBy(namespace, targets)
}

// coveredBy reports whether it applies to all of it.
func (s scope) coveredBy(namespace string, targets envoygateway.Targets) bool {
	sections := s.targetedSections(namespace, targets)
	return slices.Contains(sections, "") || slices.Contains(sections, s.section)
}

// targetedSections lists the rules or listeners of the scope's object that a policy names, with "" for the whole.
func (s scope) targetedSections(namespace string, targets envoygateway.Targets) []string {
	local := namespace == s.object.Namespace
	refs := targets.TargetRefs
	if targets.TargetRef != nil {
		refs = append([]gatewayv1.LocalPolicyTargetReferenceWithSectionName{*targets.TargetRef}, refs...)
	}

	var sections []string
	for _, ref := range refs {
		if local && string(ref.Kind) == s.kind && string(ref.Name) == s.object.Name {
			sections = append(sections, text(ref.SectionName))
		}
	}
	for _, selector := range targets.TargetSelectors {
		matcher, err := metav1.LabelSelectorAsSelector(&selector.LabelSelector)
		reaches := local || selector.Namespaces != nil && selector.Namespaces.From != "Same"
		if err == nil && reaches && selector.Kind == s.kind && matcher.Matches(labels.Set(s.object.Labels)) {
			sections = append(sections, "")
		}
	}
	return sections
}
