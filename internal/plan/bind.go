package plan

import (
	"cmp"
	"slices"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/snapshot"
)

// bind resolves a policy's targetRefs and seats it on their targets.
func (p *planner) bind(policy *snapshot.Policy) []Binding {
	var bindings []Binding
	var wanted [][]*Target
	for _, ref := range policy.Spec.TargetRefs {
		if slices.ContainsFunc(bindings, func(b Binding) bool { return b.Ref == ref }) {
			continue
		}
		binding := Binding{Ref: ref}
		if ref.Kind == v1alpha1.TargetService {
			wanted = append(wanted, p.resolveService(&binding))
		} else {
			wanted = append(wanted, p.resolveRoute(&binding))
		}
		bindings = append(bindings, binding)
	}

	all := slices.Concat(wanted...)
	for i, targets := range wanted {
		for _, target := range targets {
			for _, place := range p.places(widest(target, all)) {
				p.seat(&bindings[i], policy, place)
			}
		}
	}
	return bindings
}

// widest lets one filter serve a policy that names both a Service and, say, its canary.
func widest(target *Target, all []*Target) *Target {
	for _, other := range all {
		if other.contains(target) && !target.contains(other) {
			target = other
		}
	}
	return target
}

// places returns the targets that a policy must join to cover wanted. On Envoy Gateway a rule's own configuration
// replaces its route's, so the target of a rule also carries the policies of the whole route.
func (p *planner) places(wanted *Target) []*Target {
	known := p.known(wanted.ID)
	places := []*Target{cmp.Or(known, wanted)}
	for _, other := range p.targets {
		switch {
		case wanted.Route == nil || other == known:
		case wanted.contains(other):
			places = append(places, other)
		case known == nil && other.contains(wanted):
			wanted.Members = slices.Clone(other.Members)
		}
	}
	return places
}

func (p *planner) known(id string) *Target {
	for _, target := range p.targets {
		if target.ID == id {
			return target
		}
	}
	return nil
}

// seat makes the policy a member of the target, with the routes that no older policy has taken.
func (p *planner) seat(binding *Binding, policy *snapshot.Policy, target *Target) {
	// Two targetRefs may lead to one target.
	if last := len(target.Members) - 1; last < 0 || target.Members[last].Policy != policy {
		member := snapshot.Member{Policy: policy, Without: p.contest(binding, policy, target)}
		if len(member.Without) == len(policy.Compiled.Routes) {
			return
		}
		target.Members = append(target.Members, member)
		if p.known(target.ID) == nil {
			p.targets = append(p.targets, target)
		}
	}
	binding.Seats = append(binding.Seats, Seat{Target: target, Receipt: target.Receipt(target.Members[len(target.Members)-1])})
}
