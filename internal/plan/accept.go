package plan

import (
	"slices"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/snapshot"
)

// accept chooses the generation of source to enforce, and says why if that is not the present one.
func (p *planner) accept(source *v1alpha1.IdempotencyPolicy, tooLarge bool) (*snapshot.Policy, *Problem) {
	last := p.lastAccepted[source.UID]
	switch {
	case source.DeletionTimestamp != nil:
		return nil, new(Problemf(Deleting, "The policy is being deleted and is no longer enforced. Another controller's finalizer holds it."))
	case last != nil && last.Generation >= source.Generation:
		return last, nil
	case tooLarge:
		return last, new(Problemf(SnapshotTooLarge, "There is no room for this policy: %v. Use fewer routes, with Template and PathPrefix paths.", snapshot.ErrTooLarge))
	}

	present, rejection := compile(source)
	if rejection == nil && last != nil {
		// A mistyped target must not take a sound policy off its traffic. One that is unsound already may be
		// edited freely, or it could not be mended step by step.
		if refusal := p.refusal(present); refusal != nil && p.refusal(last) == nil {
			rejection = refusal
		}
	}
	if rejection != nil {
		return last, rejection
	}
	return present, nil
}

func compile(source *v1alpha1.IdempotencyPolicy) (*snapshot.Policy, *Problem) {
	compiled, err := snapshot.NewPolicy(source)
	if err != nil {
		return nil, new(Problemf(Invalid, "%v.", err))
	}
	onGateway := slices.ContainsFunc(source.Spec.TargetRefs, func(ref v1alpha1.TargetRef) bool { return ref.Kind != v1alpha1.TargetService })
	detached := routeNames(compiled, func(route *policy.Route) bool { return route.Execution == v1alpha1.ExecutionDetached })
	if onGateway && len(detached) > 0 {
		return nil, new(Problemf(DetachedUnsupported,
			"Envoy Gateway cannot run requests Detached, as route %s asks. Set execution to Auto or Inline, or target the Service in an Istio mesh.", Some(detached)))
	}
	return compiled, nil
}

// refusal returns the first thing that would be refused if the policy came next.
func (p *planner) refusal(candidate *snapshot.Policy) *Problem {
	for _, binding := range p.fork().bind(candidate) {
		if refusal := firstRefusal(binding.Problems); refusal != nil {
			return refusal
		}
	}
	return nil
}

func routeNames(of *snapshot.Policy, chosen func(*policy.Route) bool) []string {
	var names []string
	for _, route := range of.Compiled.Routes {
		if chosen(route) {
			names = append(names, route.Name)
		}
	}
	return names
}
