package plan

import (
	"slices"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/snapshot"
)

// CarriesGRPC reports whether the proxy needs the trailers of a route target's answers, which hold a call's status.
func (t *Target) CarriesGRPC() bool {
	return t.Route.Kind == v1alpha1.TargetGRPCRoute || t.hasRoute(func(route *policy.Route) bool { return route.GRPC })
}

// FailsOpen reports whether a route target's requests pass while the proxy is down. Envoy Gateway has one setting for
// all of them, and forbids it with the only mode that can hold back a large request or show trailers.
func (t *Target) FailsOpen() bool {
	return !t.CarriesGRPC() && !t.hasRoute(func(route *policy.Route) bool { return !route.Observe })
}

func (t *Target) hasRoute(such func(*policy.Route) bool) bool {
	return slices.ContainsFunc(t.Members, func(member snapshot.Member) bool { return slices.ContainsFunc(member.Routes(), such) })
}

// checkFailsOpen must wait until every policy is seated, as a newer one can close a target that an older one left open.
func checkFailsOpen(binding *Binding, accepted *snapshot.Policy) {
	open := routeNames(accepted, func(route *policy.Route) bool { return route.FailsOpen() })
	if len(open) == 0 || !slices.ContainsFunc(binding.Seats, func(seat Seat) bool { return seat.Target.Route != nil && !seat.Target.FailsOpen() }) {
		return
	}
	binding.warn(FailsClosed, "Route %s cannot fail open on %s %s: its requests pass while Redis is down, but are refused while the proxy is. "+
		"Envoy Gateway can fail open only on a target whose routes are all in Observe mode, and not gRPC. "+
		"Keep several proxy replicas, or give observed routes a rule of their own.", Some(open), binding.Ref.Kind, binding.Ref.Name)
}
