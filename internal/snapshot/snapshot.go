// Package snapshot carries the operator's decisions to the proxy, in one ConfigMap for each namespace with policies.
package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/policy"
)

// Snapshot is what is in force in one namespace. It is also all that the operator remembers across a restart.
type Snapshot struct {
	Namespace string
	// Accepted holds the last accepted generation of each policy, whether or not it has a target.
	Accepted []*Policy
	Targets  []Target
	// Ports holds the numbers that each named port last had, for workloads that are scaled to zero.
	Ports map[string][]int32
}

// Empty reports whether there is nothing to enforce or remember.
func (s *Snapshot) Empty() bool { return len(s.Accepted) == 0 && len(s.Targets) == 0 }

// Target is one place where the filter is attached, is about to be, or was until lately.
type Target struct {
	ID          string
	TokenDigest [sha256.Size]byte
	// Members are tried in this order.
	Members []Member
	// LongestRun is the longest that a request could take under any policy that the target has had.
	LongestRun time.Duration
	// Expires is set once the filter has been taken off.
	Expires time.Time
}

// Member is one policy's part in a target.
type Member struct {
	Policy *Policy
	// Without names the routes that it lost to an older policy.
	Without []string
}

// Routes lists the routes that are in force.
func (m Member) Routes() []*policy.Route {
	if len(m.Without) == 0 {
		return m.Policy.Compiled.Routes
	}
	return slices.DeleteFunc(slices.Clone(m.Policy.Compiled.Routes), func(route *policy.Route) bool {
		return slices.Contains(m.Without, route.Name)
	})
}

// Router finds the route of a request to the target.
func (t *Target) Router() *policy.Router {
	policies := make([]*policy.Policy, len(t.Members))
	for i, member := range t.Members {
		policies[i] = &policy.Policy{Routes: member.Routes()}
	}
	return policy.NewRouter(policies...)
}

// Receipt stands for one generation of one policy on this target. Replicas confirm receipts rather than whole
// snapshots, so that an edit of one policy never makes another unready.
func (t *Target) Receipt(member Member) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %x %s %d %s", t.ID, t.TokenDigest, member.Policy.UID, member.Policy.Generation, member.Without))
	return hex.EncodeToString(digest[:8])
}

// Receipts lists the receipt of each member.
func (t *Target) Receipts() []string {
	receipts := make([]string, len(t.Members))
	for i, member := range t.Members {
		receipts[i] = t.Receipt(member)
	}
	return receipts
}

// Policy is one generation of an IdempotencyPolicy.
type Policy struct {
	Name       string                         `json:"name"`
	UID        types.UID                      `json:"uid"`
	Generation int64                          `json:"generation"`
	Spec       v1alpha1.IdempotencyPolicySpec `json:"spec"`
	Compiled   *policy.Policy                 `json:"-"`
}

// NewPolicy compiles the present generation of source.
func NewPolicy(source *v1alpha1.IdempotencyPolicy) (*Policy, error) {
	created := &Policy{Name: source.Name, UID: source.UID, Generation: source.Generation, Spec: source.Spec}
	if err := created.compile(source.Namespace); err != nil {
		return nil, err
	}
	return created, nil
}

func (p *Policy) compile(namespace string) (err error) {
	p.Compiled, err = policy.Compile(&v1alpha1.IdempotencyPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: p.Name},
		Spec:       p.Spec,
	})
	return err
}
