package plan

import (
	"slices"
	"strings"

	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/snapshot"
)

// contest reports the routes of candidate that older policies claim, and returns those that it must do without.
func (p *planner) contest(binding *Binding, candidate *snapshot.Policy, target *Target) (lost []string) {
	// On one target the first match wins, so a route keeps the requests that the older one leaves.
	for _, older := range target.Members {
		if shadowed := claimed(candidate, older, (*policy.Route).Shadows); len(shadowed) > 0 {
			binding.report(Conflicted, "Route %s is also claimed by the older policy %s, which wins. Remove it from one of the two.", Some(shadowed), older.Policy.Name)
			lost = append(lost, claimed(candidate, older, swallows)...)
		}
	}

	// Two targets are two filters, and a request that both took would be refused as a duplicate of itself.
	for _, other := range p.targets {
		if !target.sharesPods(other) {
			continue
		}
		for _, older := range other.Members {
			shared := claimed(candidate, older, overlaps)
			lost = append(lost, shared...)
			switch {
			case len(shared) == 0:
			case older.Policy == candidate:
				binding.report(Conflicted, "Service %s shares pods and port %d with another target of this policy (%s), and requests would be checked twice. "+
					"Target one Service that selects all the pods.", binding.Ref.Name, target.Workload.Port, other.Workload.Selector)
			default:
				binding.report(Conflicted, "Route %s overlaps a route of the older policy %s, which reaches the same pods and port %d by another selector (%s) and wins. "+
					"Point both policies at one Service, or keep their routes apart.", Some(shared), older.Policy.Name, target.Workload.Port, other.Workload.Selector)
			}
		}
	}
	slices.Sort(lost)
	return slices.Compact(lost)
}

// claimed names the routes of candidate that some route of older takes.
func claimed(candidate *snapshot.Policy, older snapshot.Member, takes func(older, newer *policy.Route) bool) []string {
	theirs := older.Routes()
	return routeNames(candidate, func(route *policy.Route) bool {
		return slices.ContainsFunc(theirs, func(their *policy.Route) bool { return takes(their, route) })
	})
}

// swallows reports whether older matches every request that newer does.
func swallows(older, newer *policy.Route) bool {
	return older.Shadows(newer) &&
		!slices.ContainsFunc(newer.Methods, func(method string) bool { return !slices.Contains(older.Methods, method) }) &&
		!slices.ContainsFunc(newer.Hostnames, func(host string) bool { return !servesHost(older, host) })
}

// overlaps reports whether some request matches both routes.
func overlaps(a, b *policy.Route) bool {
	return slices.ContainsFunc(a.Methods, func(method string) bool { return slices.Contains(b.Methods, method) }) &&
		(len(a.Hostnames) == 0 ||
			slices.ContainsFunc(a.Hostnames, func(host string) bool { return servesHost(b, host) }) ||
			slices.ContainsFunc(b.Hostnames, func(host string) bool { return servesHost(a, host) })) &&
		pathsOverlap(a.Path, b.Path)
}

func pathsOverlap(short, long policy.Pattern) bool {
	if len(short.Segments) > len(long.Segments) {
		short, long = long, short
	}
	return (short.Prefix || len(short.Segments) == len(long.Segments)) &&
		slices.EqualFunc(short.Segments, long.Segments[:len(short.Segments)], func(a, b string) bool {
			return a == b || a == policy.AnySegment || b == policy.AnySegment
		})
}

func servesHost(route *policy.Route, host string) bool {
	return len(route.Hostnames) == 0 || slices.ContainsFunc(route.Hostnames, func(pattern string) bool { return hostMatches(pattern, host) })
}

func hostMatches(pattern, host string) bool {
	suffix, wild := strings.CutPrefix(pattern, "*")
	return pattern == host || wild && strings.HasSuffix(host, suffix)
}
