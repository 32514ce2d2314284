// Package plan decides, for one namespace, which policies are in force on which targets. It reads and writes nothing.
package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/snapshot"
)

// Input is all that a plan depends on. Nothing in it is changed.
type Input struct {
	Install   *Install
	Namespace string
	Policies  []v1alpha1.IdempotencyPolicy
	// Mesh is nil without Istio, and Gateways without Envoy Gateway.
	Mesh     *Mesh
	Gateways *Gateways

	// Previous is the snapshot that was last published.
	Previous snapshot.Snapshot
	// Attached holds the IDs of the targets whose filter is attached.
	Attached sets.Set[string]
	Now      time.Time
}

// Plan is what should be in force in a namespace.
type Plan struct {
	// Verdicts has one entry for each policy, oldest first.
	Verdicts []Verdict
	Targets  []*Target
	// Snapshot holds the Targets, and also those that are still draining. ConfigMap is its stored form.
	Snapshot  *snapshot.Snapshot
	ConfigMap *corev1.ConfigMap
}

// Verdict is what becomes of one policy.
type Verdict struct {
	Source *v1alpha1.IdempotencyPolicy
	// Rejection says why the present generation is not the Accepted one, which is then an earlier one or nil.
	Rejection *Problem
	Accepted  *snapshot.Policy
	// Bindings has one entry for each of Accepted's targetRefs.
	Bindings []Binding
}

// Binding is what becomes of one targetRef.
type Binding struct {
	Ref      v1alpha1.TargetRef
	Seats    []Seat
	Problems []Problem
	Warnings []Problem
}

// Seat is a policy's place on a target.
type Seat struct {
	Target  *Target
	Receipt string
}

func (b *Binding) report(reason Reason, format string, args ...any) {
	b.Problems = append(b.Problems, Problemf(reason, format, args...))
}

func (b *Binding) warn(reason Reason, format string, args ...any) {
	b.Warnings = append(b.Warnings, Problemf(reason, format, args...))
}

// Make plans a namespace. It fails only if the snapshot is too large even without any new generation.
func Make(in *Input) (*Plan, error) {
	tooLarge := sets.New[types.UID]()
	for {
		p := newPlanner(in)
		plan := p.plan(tooLarge)

		var err error
		plan.ConfigMap, err = snapshot.Encode(plan.Snapshot, in.Install.Namespace)
		if errors.Is(err, snapshot.ErrTooLarge) || err == nil && snapshot.Crowded(plan.ConfigMap) {
			if culprit := p.mostGrown(plan.Snapshot.Accepted); culprit != nil {
				tooLarge.Insert(culprit.UID)
				continue
			}
		}
		return plan, err
	}
}

// planner hands out targets to the policies, oldest first.
type planner struct {
	*Input

	lastAccepted map[types.UID]*snapshot.Policy
	targets      []*Target
	ports        map[string][]int32
}

func newPlanner(in *Input) *planner {
	p := &planner{Input: in, lastAccepted: map[types.UID]*snapshot.Policy{}, ports: map[string][]int32{}}
	for _, accepted := range in.Previous.Accepted {
		p.lastAccepted[accepted.UID] = accepted
	}
	return p
}

// fork returns a planner on which a generation can be tried out.
func (p *planner) fork() *planner {
	fork := &planner{Input: p.Input, ports: maps.Clone(p.ports)}
	for _, target := range p.targets {
		copied := *target
		copied.Members = slices.Clip(copied.Members)
		fork.targets = append(fork.targets, &copied)
	}
	return fork
}

func (p *planner) plan(tooLarge sets.Set[types.UID]) *Plan {
	plan := &Plan{Snapshot: &snapshot.Snapshot{Namespace: p.Namespace, Ports: p.ports}}
	for _, source := range oldestFirst(p.Policies) {
		verdict := Verdict{Source: source}
		verdict.Accepted, verdict.Rejection = p.accept(source, tooLarge.Has(source.UID))
		if verdict.Accepted != nil {
			verdict.Bindings = p.bind(verdict.Accepted)
			plan.Snapshot.Accepted = append(plan.Snapshot.Accepted, verdict.Accepted)
		}
		plan.Verdicts = append(plan.Verdicts, verdict)
	}
	for _, verdict := range plan.Verdicts {
		for i := range verdict.Bindings {
			checkFailsOpen(&verdict.Bindings[i], verdict.Accepted)
		}
	}
	plan.Targets = p.targets
	plan.Snapshot.Targets = p.publishedTargets()
	return plan
}

func oldestFirst(policies []v1alpha1.IdempotencyPolicy) []*v1alpha1.IdempotencyPolicy {
	sorted := make([]*v1alpha1.IdempotencyPolicy, len(policies))
	for i := range policies {
		sorted[i] = &policies[i]
	}
	slices.SortFunc(sorted, func(a, b *v1alpha1.IdempotencyPolicy) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return sorted
}

// mostGrown returns the policy that adds most to the previous snapshot, or nil if none adds anything.
func (p *planner) mostGrown(accepted []*snapshot.Policy) *snapshot.Policy {
	size := func(policy *snapshot.Policy) int {
		text, _ := json.Marshal(policy) // which cannot fail for an object that came as JSON
		return len(text)
	}
	var culprit *snapshot.Policy
	most := 0
	for _, policy := range accepted {
		if growth := size(policy) - size(p.lastAccepted[policy.UID]); growth > most {
			culprit, most = policy, growth
		}
	}
	return culprit
}
